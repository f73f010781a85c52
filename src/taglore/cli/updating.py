"""Runs `taglore update`, `forget` and `review`, with checks against losing data by mistake."""

import time
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl

from taglore import _checks
from taglore.cli.long_runs import noting_warnings
from taglore.cli.options import NameOptions, ReadOptions
from taglore.cli.terminal import note
from taglore.data.cleaning import OPTIONAL
from taglore.data.encoded import Encoded
from taglore.data.folksonomy import Folksonomy, unwrap, wrap
from taglore.data.frames import key
from taglore.data.lineage import Lineage
from taglore.data.ratings import count_ratings, rating_notes
from taglore.data.report import counted
from taglore.data.revising import kinds_of_tagger, knows, n_given, refuse_missed_users
from taglore.errors import DataError, NoRowsError, SettingError
from taglore.lore import Lore, load, trained_of
from taglore.storage.journal import Journal

_TABLES = {"tagging": "taggings", "interaction": "interactions", "item description": "details"}
_OUTPUT_HINT = "If that is meant, name the file to write with -o."


class Revision:
    """Loads a model file, and writes its next version to `output` or else in place."""

    def __init__(
        self, model: Path, output: Path | None, journal: Path | None, *, rows: bool | None = None
    ) -> None:
        self._model, self._output, self._journal = model, output, journal
        self._lore, self._started = load(model), time.perf_counter()
        self._old = trained_of(self._lore).catalog.data
        self._keeps_rows = not self._old.marginals if rows is None else rows
        if rows is False and not self._old.marginals and output is None:
            raise SettingError(f"--no-rows would remove the rows from {model}. {_OUTPUT_HINT}")

    def update(self, source: ReadOptions, mode: Any, **how: Any) -> None:
        data = self._read(source, mode) if source.sources else None
        if data is None and self._journal is None:
            is_in_place = (self._output or self._model).resolve() == self._model.resolve()
            return None if is_in_place and self._keeps_rows else self._save(self._lore)
        with noting_warnings():
            updated = self._lore.update(data, mode=mode, journal=self._journal, **how)
        before, after = (trained_of(lore).tasks for lore in (self._lore, updated))
        lost = " or ".join(job for job in before if job not in after)
        if lost and self._output is None:
            raise DataError(f"The data does not support {lost}, as the model does. {_OUTPUT_HINT}")
        new = unwrap(updated.data)
        if data is not None and mode == "replace":
            given = {key(name) for name in unwrap(data).attributes.columns}
            for name in (name for name in new.attributes.columns if key(name) not in given):
                note(
                    f"The data has no {name!r}, so its old values stay. --columns {name}= drops it."
                )
        note(
            *(f"{line}." for line in rating_notes(count_ratings(new.interactions), new.min_rating))
        )
        return self._save(updated)

    def forget(self, users: list[str], items: list[str], naming: NameOptions, **how: Any) -> None:
        names, ids = naming.names(self._lore), []
        for item in items:
            is_id = self._old.items.code(item) is None and self._knows("item", item)
            ids += [item] if is_id else names.ids([item], required=how["on_unknown"] == "raise")
        given = [*(("user", name) for name in users), *(("item", name) for name in ids)]
        unknown = [
            f"No {column} {n!r} has rows." for column, n in given if not self._knows(column, n)
        ]
        with noting_warnings():
            updated = self._lore.forget(users=users, items=ids, journal=self._journal, **how)
        note(*unknown)
        self._save(updated)
        if n_items := _n_left_without_tags(self._old, trained_of(updated).catalog.data):
            note(
                f"{counted(n_items, 'item')} lost every tag, but not the title or text; see --item."
            )
        if self._journal is not None:
            note(f"Their events are erased from {self._journal}.")
        elif self._old.journals:
            note("Their events stay in a journal until it is next used. See --journal.")
        note("They are left out of later updates too, but not out of a new `taglore fit`.")

    def decide(self, rows: pl.DataFrame, **how: Any) -> None:
        if rows.is_empty():
            raise DataError("The sheet has no verdict. Write yes or no in its first column.")
        with noting_warnings():
            decided = self._lore.decide(rows, **how)
        counts = rows["verdict"].value_counts().sort("verdict").iter_rows()
        note(f"Verdicts: {', '.join(f'{number:,} to {verdict}' for verdict, number in counts)}.")
        self._save(decided)
        note("`taglore apply` makes the accepted changes in your own files.")

    def _read(self, source: ReadOptions, mode: str) -> Folksonomy | None:
        """None if there are no rows to add."""
        old = self._old
        fold_case = source.fold_case and old.tag_rules.fold_case
        try:  # rare tags can be counted only once the old and new rows are joined
            data = unwrap(replace(source, fold_case=fold_case, min_tag_count=1).read(old))
        except NoRowsError:
            if mode != "add":
                raise
            note("There are no rows to add.")
            return None
        least = _checks.whole_number("--min-tag-count", source.min_tag_count, least=1)
        data = replace(data, tag_rules=replace(data.tag_rules, min_count=least))
        if self._output is None:
            if mode == "replace" or not kinds_of_tagger(old)[1]:
                refuse_missed_users(old, data, adding=mode == "add")
            if mode == "replace":
                _refuse_large_loss(old, data)
        # The threshold for a like may be the model's, so it is reported after the update.
        deferred = rating_notes(count_ratings(data.interactions), data.min_rating)
        notes = [line for line in data.report.notes if line not in deferred]
        note(*replace(data.report, notes=notes).lines())
        if mode == "replace" and old.journals:
            note("The export also replaces the events that were added from a journal.")
        return wrap(data)

    def _knows(self, column: str, name: str) -> bool:
        if knows(self._old, column, name) or self._journal is None:
            return knows(self._old, column, name)
        with closing(Journal(self._journal)) as journal:
            return journal.has(column, name)

    def _save(self, lore: Lore) -> None:
        path = self._output or self._model
        lore.save(path, rows=self._keeps_rows)
        note(_changes(self._old, trained_of(lore).catalog.data))
        note(f"Wrote {path} after {time.perf_counter() - self._started:.0f} s.")


def _refuse_large_loss(old: Encoded, new: Encoded) -> None:
    """Losing over half of the rows suggests that a file, a column or --mode add was omitted."""
    for noun, table in _TABLES.items():
        before, now = (_n_rows(data, table) for data in (old, new))
        if 2 * now < before:
            raise DataError(
                f"The data has {counted(now, noun)}, and would replace the model's {before:,}. "
                "Give every file of the export, or for new rows use --mode add. To drop the "
                "other rows, name the file to write with -o."
            )
    for (noun, table), roles in zip(_TABLES.items(), OPTIONAL.values(), strict=True):
        for role in roles if table == "details" or not old.marginals else ():
            before, now = (n_given(getattr(data, table), role) for data in (old, new))
            if 2 * now < before:
                raise DataError(
                    f"The data has {counted(now, noun)} with a {role}, and the model has "
                    f"{before:,}. Name the column with --columns {role}=NAME. {_OUTPUT_HINT}"
                )


def _n_rows(data: Encoded, table: str) -> int:
    return len(data.details) if table == "details" else getattr(data, f"n_{table}")


def _changes(old: Encoded, new: Encoded) -> str:
    if old.marginals:
        return f"It now has {counted(new.n_rows, 'row')}, and had been trained on {old.n_rows:,}."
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
    if old.digest != new.digest:
        return "Only values in rows have changed."
    if not old.verdicts.drop("was_added").equals(new.verdicts.drop("was_added")):
        return "Only verdicts have changed, so nothing was trained."
    if old.attributes.sort("item").equals(new.attributes.sort("item")):
        return "No row has changed."
    return "Only attributes have changed, so nothing was trained."


def _n_left_without_tags(old: Encoded, new: Encoded) -> int:
    return len((_items(old, "taggings") - _items(new, "taggings")) & _items(new, "details"))


def _items(data: Encoded, table: str) -> set[str]:
    return set(data.items.decode(getattr(data, table)["item"].unique()))


def _added_and_removed(before: set[str], now: set[str]) -> tuple[int, int]:
    return len(now - before), len(before - now)
