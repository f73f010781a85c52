"""`taglore update` and `taglore forget`."""

import time
from collections.abc import Sized
from dataclasses import replace
from pathlib import Path
from typing import Any

from taglore.cli.long_runs import noting_warnings
from taglore.cli.naming import ItemNames
from taglore.cli.reading import Data
from taglore.cli.terminal import note
from taglore.data.encoded import Encoded
from taglore.data.folksonomy import unwrap
from taglore.data.lineage import Lineage
from taglore.data.report import counted
from taglore.data.revising import knows
from taglore.errors import DataError, ModelFileError
from taglore.lore import Lore, load
from taglore.storage.atomic import stamp


class Revision:
    """A model file, and where its next version goes."""

    def __init__(self, model: Path, output: Path | None) -> None:
        self._model, self._output, self._stamp = model, output, stamp(model)
        self._lore, self._started = load(model), time.perf_counter()
        self._old = self._lore._catalog.data

    def update(self, source: Data, mode: Any, **how: Any) -> None:
        old = self._old
        data = replace(
            source,
            fold_case=source.fold_case and old.tag_rules.fold_case,
            min_rating=old.min_rating if source.min_rating is None else source.min_rating,
        ).read()
        n_rows = unwrap(data).n_rows
        if mode == "replace" and self._output is None and 2 * n_rows < old.n_rows:
            raise DataError(
                f"The data has {counted(n_rows, 'row')}, and would replace the model's "
                f"{old.n_rows:,}. For new rows use --mode add; if the rest is to go, name the "
                "file to write with -o."
            )
        note(*data.report.lines())
        with noting_warnings():
            updated = self._lore.update(data, mode=mode, **how)
        self._save(updated)

    def forget(
        self, users: list[str], items: list[str], naming: dict[str, bool], **how: Any
    ) -> None:
        names, ids = ItemNames(self._lore, **naming), []
        for item in items:
            is_gone = self._old.items.code(item) is None and knows(self._old, "item", item)
            required = how["on_unknown"] == "raise"
            ids += [item] if is_gone else names.ids([item], required=required)
        with noting_warnings():
            forgetful = self._lore.forget(users=users, items=ids, **how)
        self._save(forgetful)
        note("They are left out of later updates too, but not out of a new `taglore fit`.")

    def _save(self, lore: Lore) -> None:
        path = self._output or self._model
        if stamp(path) != self._stamp and path.resolve() == self._model.resolve():
            raise ModelFileError(
                f"{path} was changed in the meantime, and that would be undone. Run this again."
            )
        lore.save(path)
        note(_changes(self._old, lore._catalog.data))
        note(f"Wrote {path} after {time.perf_counter() - self._started:.0f} s.")


def _changes(old: Encoded, new: Encoded) -> str:
    lineage = Lineage(old, new)
    came, went = ([counted(n, "row")] * bool(n) for n in lineage.changes)
    kinds: dict[str, tuple[Any, Sized]] = {
        "user": (lineage.users[:-1], new.users),
        "item": (lineage.items, new.items),
        "tag": (lineage.tags, new.tags),
    }
    for noun, (codes, now) in kinds.items():
        n_kept = int((codes >= 0).sum())
        for words, count in (came, len(now) - n_kept), (went, len(codes) - n_kept):
            words += [counted(count, noun)] * bool(count)
    return f"New: {', '.join(came) or 'nothing'}. Gone: {', '.join(went) or 'nothing'}."
