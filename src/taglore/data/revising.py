"""The next version of a collection: with other rows, with more rows, or without someone."""

import hashlib
import warnings
from collections.abc import Iterable, Mapping
from dataclasses import replace

import polars as pl

from taglore.data.cleaning import NAMES, Part
from taglore.data.encoded import Encoded
from taglore.data.report import ReadLog, counted
from taglore.data.tags import TagRules
from taglore.errors import DataError, DataWarning


def revised(old: Encoded, given: Encoded, *, adding: bool) -> Encoded:
    """The old version's settings hold, along with any that `given` was read with."""
    before, after = old.tag_rules, given.tag_rules
    if after.fold_case and not before.fold_case and not given.taggings.is_empty():
        raise DataError("This model tells Rock from rock, so read the data with fold_case=False.")
    targets = {old.tags.key(target) for target in after.merge.values()}
    merges = {tag: target for tag, target in before.merge.items() if tag not in targets}
    rated = given if given.is_min_rating_given else old
    settings = replace(
        old,
        tag_rules=TagRules.checked(
            before.fold_case,
            before.ignore | after.ignore,
            {**merges, **after.merge},
            after.min_count if after.min_count > 1 else before.min_count,
        ),
        min_rating=rated.min_rating,
        is_min_rating_given=rated.is_min_rating_given,
        tagger_cap=given.tagger_cap or old.tagger_cap,
        forgotten=old.forgotten | given.forgotten,
    )
    if not adding:
        return _encoded(_parts(given), settings)
    kept, added = _parts(old), _parts(given)
    _warn_of_repeats(kept, added)
    # An item's first description is the one that counts.
    return _encoded(sorted(kept + added, key=lambda p: p.table != "items" or p in kept), settings)


def without(old: Encoded, names: Mapping[str, Iterable[str]]) -> Encoded:
    """Less the rows of some names, by column. These are left out of later versions too."""
    marks = {mark(column, name) for column, own in names.items() for name in own}
    return _encoded(_parts(old), replace(old, forgotten=old.forgotten | marks))


def knows(data: Encoded, column: str, name: str) -> bool:
    """Whether a user or item has rows, or had until it was forgotten."""
    rare, vocabulary = data.rare_taggings, data.users if column == "user" else data.items
    return (
        vocabulary.code(name) is not None
        or mark(column, name) in data.forgotten
        or (rare is not None and column in rare and name in rare[column])
    )


def mark(column: str, name: str) -> str:
    """What is stored of a forgotten name: enough to know it again, but not to read it."""
    return hashlib.sha256(f"{column}:{name}".encode(errors="surrogatepass")).hexdigest()[:32]


def _parts(data: Encoded) -> list[Part]:
    vocabularies = {"item": data.items, "user": data.users, "tag": data.tags}
    tables = {"taggings": data.taggings, "interactions": data.interactions, "items": data.details}
    parts = [
        Part(
            name,
            table.with_columns(
                vocabulary.names.cast(NAMES).gather(table[column]).rename(column)
                for column, vocabulary in vocabularies.items()
                if column in table
            ),
            name,
        )
        for name, table in tables.items()
        if len(table)
    ]
    if (rare := data.rare_taggings) is not None:
        parts.append(Part("taggings", rare.cast({pl.String: NAMES}), "taggings"))
    return parts


def _encoded(parts: list[Part], settings: Encoded) -> Encoded:
    if settings.forgotten:
        parts = [replace(part, frame=_remembered(part.frame, settings.forgotten)) for part in parts]
    if not (parts := [part for part in parts if len(part.frame)]):
        raise DataError("Without the forgotten users and items there would be no data left.")
    report, min_rating = ReadLog(), settings.min_rating if settings.is_min_rating_given else None
    data = Encoded.from_parts(parts, settings.tag_rules, min_rating, report)
    report.skipped = [skipped for skipped in report.skipped if skipped.source != "items"]
    return replace(data, tagger_cap=settings.tagger_cap, forgotten=settings.forgotten)


def _remembered(rows: pl.DataFrame, forgotten: frozenset[str]) -> pl.DataFrame:
    for column in {"item", "user"} & set(rows.columns):
        names = rows[column].unique().drop_nulls().to_list()
        gone = pl.Series([name for name in names if mark(column, name) in forgotten], dtype=NAMES)
        rows = rows.filter(~pl.col(column).is_in(gone.implode()).fill_null(False))
    return rows


def _warn_of_repeats(kept: list[Part], added: list[Part]) -> None:
    """Rows without a user are left alone: many people may well have said the same."""
    n_repeats = 0
    for old, new in ((a, b) for a in kept for b in added if a.table == b.table):
        if "user" in (shared := [name for name in old.frame.columns if name in new.frame]):
            on = [pl.col(n).cast(pl.Float64) if n == "count" else pl.col(n) for n in shared]
            signed = new.frame.drop_nulls("user")
            n_repeats += len(signed.join(old.frame, on, how="semi", nulls_equal=True))
    if n_repeats:
        message = (
            f"The model already had {counted(n_repeats, 'row')} just like those added, and now "
            "counts both. For a full export the mode is replace."
        )
        warnings.warn(message, DataWarning, stacklevel=4)
