"""Runs `taglore update` and `taglore forget`, with checks against losing data by mistake."""

import time
from dataclasses import replace
from pathlib import Path
from typing import Any

from taglore import _checks
from taglore.cli.long_runs import noting_warnings
from taglore.cli.options import NameOptions, ReadOptions
from taglore.cli.terminal import note
from taglore.data.cleaning import OPTIONAL
from taglore.data.encoded import Encoded, rating_notes
from taglore.data.folksonomy import unwrap, wrap
from taglore.data.lineage import Lineage
from taglore.data.report import counted
from taglore.data.revising import knows, n_given, refuse_missed_users
from taglore.errors import DataError, NoRowsError
from taglore.lore import Lore, load, trained_of

_TABLES = {"tagging": "taggings", "interaction": "interactions", "item description": "details"}
_OUTPUT_HINT = "If that is meant, name the file to write with -o."


class Revision:
    """Loads a model file, and writes its next version to `output` or else in place."""

    def __init__(self, model: Path, output: Path | None) -> None:
        self._model, self._output = model, output
        self._lore, self._started = load(model), time.perf_counter()
        self._old = trained_of(self._lore).catalog.data

    def update(self, source: ReadOptions, mode: Any, **how: Any) -> None:
        old = self._old
        fold_case = source.fold_case and old.tag_rules.fold_case
        try:  # rare tags can be counted only once the old and new rows are joined
            data = unwrap(
                replace(source, fold_case=fold_case, min_tag_count=1).read(old.read_options)
            )
        except NoRowsError:
            if mode != "add":
                raise
            note("There are no rows to add.")
            is_in_place = (self._output or self._model).resolve() == self._model.resolve()
            return None if is_in_place else self._save(self._lore)
        least = _checks.whole_number("--min-tag-count", source.min_tag_count, least=1)
        data = replace(data, tag_rules=replace(data.tag_rules, min_count=least))
        if self._output is None:
            if mode == "replace" or n_given(old.taggings, "user") == len(old.taggings):
                refuse_missed_users(old, data, adding=mode == "add")
            if mode == "replace":
                _refuse_large_loss(old, data)
        # The threshold for a like may be the model's, so it is reported after the update.
        deferred = rating_notes(data.interactions, data.min_rating)
        notes = [line for line in data.report.notes if line not in deferred]
        note(*replace(data.report, notes=notes).lines())
        with noting_warnings():
            updated = self._lore.update(wrap(data), mode=mode, **how)
        before, after = (trained_of(lore).tasks for lore in (self._lore, updated))
        lost = " or ".join(job for job in before if job not in after)
        if lost and self._output is None:
            raise DataError(f"The data does not support {lost}, as the model does. {_OUTPUT_HINT}")
        new = unwrap(updated.data)
        note(*(f"{line}." for line in rating_notes(new.interactions, new.min_rating)))
        return self._save(updated)

    def forget(self, users: list[str], items: list[str], naming: NameOptions, **how: Any) -> None:
        names, ids = naming.names(self._lore), []
        for item in items:
            is_gone = self._old.items.code(item) is None and knows(self._old, "item", item)
            required = how["on_unknown"] == "raise"
            ids += [item] if is_gone else names.ids([item], required=required)
        with noting_warnings():
            updated = self._lore.forget(users=users, items=ids, **how)
        for column, given in ("user", users), ("item", ids):
            note(
                *(f"No {column} {n!r} has rows." for n in given if not knows(self._old, column, n))
            )
        self._save(updated)
        if n_items := _n_left_without_tags(self._old, trained_of(updated).catalog.data):
            note(
                f"{counted(n_items, 'item')} lost every tag, but not the title or text; see --item."
            )
        note("They are left out of later updates too, but not out of a new `taglore fit`.")

    def _save(self, lore: Lore) -> None:
        path = self._output or self._model
        lore.save(path)
        note(_changes(self._old, trained_of(lore).catalog.data))
        note(f"Wrote {path} after {time.perf_counter() - self._started:.0f} s.")


def _refuse_large_loss(old: Encoded, new: Encoded) -> None:
    """Losing over half of the rows suggests that a file, a column or --mode add was omitted."""
    for noun, table in _TABLES.items():
        before, now = (len(getattr(data, table)) for data in (old, new))
        if 2 * now < before:
            raise DataError(
                f"The data has {counted(now, noun)}, and would replace the model's {before:,}. "
                "Give every file of the export, or for new rows use --mode add. To drop the "
                "other rows, name the file to write with -o."
            )
    for (noun, table), roles in zip(_TABLES.items(), OPTIONAL.values(), strict=True):
        for role in roles:
            before, now = (n_given(getattr(data, table), role) for data in (old, new))
            if 2 * now < before:
                raise DataError(
                    f"The data has {counted(now, noun)} with a {role}, and the model has "
                    f"{before:,}. Name the column with --columns {role}=NAME. {_OUTPUT_HINT}"
                )


def _changes(old: Encoded, new: Encoded) -> str:
    lineage = Lineage(old, new)
    counts = {table.removesuffix("s"): change for table, change in lineage.changes.items()}
    counts["item description"] = _added_and_removed(_items(old, "details"), _items(new, "details"))
    for noun in "user", "item", "tag":
        vocabularies = getattr(old, f"{noun}s"), getattr(new, f"{noun}s")
        counts[noun] = _added_and_removed(*({*map(v.key, v.names.to_list())} for v in vocabularies))
    added, removed = (
        ", ".join(counted(count[side], noun) for noun, count in counts.items() if count[side])
        for side in (0, 1)
    )
    if added or removed:
        return f"New: {added or 'nothing'}. Gone: {removed or 'nothing'}."
    return (
        "No row has changed." if old.digest == new.digest else "Only values in rows have changed."
    )


def _n_left_without_tags(old: Encoded, new: Encoded) -> int:
    return len((_items(old, "taggings") - _items(new, "taggings")) & _items(new, "details"))


def _items(data: Encoded, table: str) -> set[str]:
    return set(data.items.decode(getattr(data, table)["item"].unique()))


def _added_and_removed(before: set[str], now: set[str]) -> tuple[int, int]:
    return len(now - before), len(before - now)
