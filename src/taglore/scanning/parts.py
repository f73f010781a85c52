"""What a worker does with one part: a file, or a partition of a Dask DataFrame."""

import glob
import os
import re
from copy import deepcopy
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl

from taglore.data.cleaning import ATTRIBUTES, Part, attribute_rows, clean
from taglore.data.encoded import Encoded, table_of
from taglore.data.frames import as_frame
from taglore.data.parsing import map_distinct
from taglore.data.ratings import count_ratings
from taglore.data.report import ReadLog
from taglore.data.vocabulary import distinct_names
from taglore.errors import DataError, NoRowsError
from taglore.readers.archives import files_at, walk
from taglore.readers.collecting import Collector
from taglore.readers.context import ReadContext, Table
from taglore.readers.files import as_data_error

# One table for both kinds of row. An interaction's tag, and an anonymous user, are past the last.
CODES = {"item": pl.UInt32, "user": pl.UInt32, "tag": pl.UInt32}
VALUES = "count", "rating"

_TABLES = "taggings", "interactions"
_PART_NAME = re.compile(r"(?i)(?!_).*\.(parquet|parq|pq|csv|tsv)(\.(gz|bz2|xz))?")


class Source(NamedTuple):
    name: str
    content: Any  # a path, or a pandas frame


def listed(patterns: list[str]) -> tuple[list[str], list[str]]:
    """The parts, each once, and the folders' other files."""
    parts, unused = dict[str, str](), []
    for pattern in patterns:
        found = [pattern] if os.path.exists(pattern) else sorted(glob.glob(pattern))
        if not found:
            raise DataError(f"The workers find no file or folder at {pattern}.")
        for path in found:
            with as_data_error(path):
                inside = sorted(walk(Path(path))) if os.path.isdir(path) else None
            own = [path] if inside is None else [f for f in inside if _PART_NAME.fullmatch(f.name)]
            if not own:
                raise DataError(f"The workers find no Parquet or CSV file in {path}.")
            unused += [file.name for file in inside or () if not _PART_NAME.fullmatch(file.name)]
            for file in own:
                parts.setdefault(os.path.realpath(file), str(file))
    return [*parts.values()], unused


class Summary(NamedTuple):
    """The names in some parts, and all else that is needed before their rows can be encoded."""

    spellings: pl.DataFrame  # each `tag` as it is written, with its `rows` and their `count`
    items: pl.Series
    users: pl.Series
    ratings: pl.DataFrame
    n_interactions: int
    values: frozenset[str]  # those of `VALUES` that any part has
    described: list[Part]  # the items' descriptions and attributes
    context: ReadContext


def summarised(source: Source, context: ReadContext, kept: pl.Series | None) -> Summary:
    """Only the taggings with a spelling that is `kept` count for the items and the users."""
    parts, context = _read(source, context)
    taggings, interactions = (table_of(n, parts, context.report) for n in _TABLES)
    count = pl.col("count").fill_null(1).cast(pl.Float64).sum() if "count" in taggings else pl.len()
    spellings = taggings.group_by("tag").agg(rows=pl.len(), count=count)
    if kept is not None:
        taggings = taggings.filter(_codes(taggings["tag"], kept).is_not_null())
    tables = taggings, interactions
    items, users = (
        distinct_names(t[name] for t in tables if name in t) for name in ("item", "user")
    )
    return Summary(
        spellings.cast({"tag": pl.String, "rows": pl.Int64, "count": pl.Float64}),
        items,
        users,
        count_ratings(interactions),
        len(interactions),
        frozenset(name for name in VALUES for table in tables if name in table),
        [_described(part, context.report) for part in parts if part.table not in _TABLES],
        context,
    )


def combined(*summaries: Summary) -> Summary:
    spellings, items, users, ratings, n_rows, values, described, contexts = zip(
        *summaries, strict=True
    )
    first, *others = deepcopy(contexts)
    for other in others:
        first.include(other)
    return Summary(
        pl.concat(spellings).group_by("tag").sum(),
        distinct_names(items),
        distinct_names(users),
        pl.concat(ratings).group_by("rating").sum(),
        sum(n_rows),
        frozenset().union(*values),
        _without_repeats([part for parts in described for part in parts]),
        first,
    )


class Coding(NamedTuple):
    """How names become codes, and codes the tables that the library works on."""

    empty: Encoded  # which has the vocabularies and the settings
    spellings: pl.Series
    tags: pl.Series  # each spelling's code, or null where its rows are left out
    values: list[str]

    @property
    def schema(self) -> dict[str, Any]:
        return CODES | dict.fromkeys(self.values, pl.Float64)

    def encoded(self, source: Source, context: ReadContext) -> pl.DataFrame:
        parts, data = _read(source, context)[0], self.empty
        taggings, interactions = (table_of(name, parts, ReadLog()) for name in _TABLES)
        tags = self.tags.gather(_known_codes(taggings["tag"], self.spellings, source))
        tables = taggings.with_columns(tag=tags).drop_nulls("tag"), interactions
        rows = pl.concat(
            [t.select(n for n in self.schema if n in t) for t in tables], how="diagonal"
        )
        return rows.select(
            _known_codes(rows["item"], data.items.names, source),
            _known_codes(rows["user"], data.users.names, source).fill_null(len(data.users)),
            pl.col("tag").fill_null(len(data.tags)),
            *(pl.col(name) if name in rows else pl.lit(None).alias(name) for name in self.values),
        ).cast(pl.Schema(self.schema))

    def data(self, rows: pl.DataFrame) -> Encoded:
        empty = self.empty
        rows = rows.with_columns(pl.col("user").replace(len(empty.users), None))
        is_tagging = pl.col("tag") < len(empty.tags)
        taggings = rows.filter(is_tagging).drop("rating", strict=False)
        return replace(empty, taggings=taggings, interactions=rows.filter(~is_tagging).drop("tag"))


def changed(name: str) -> DataError:
    return DataError(f"{name} changed while the workers were reading. Run it again.")


def _read(source: Source, context: ReadContext) -> tuple[list[Part], ReadContext]:
    collector = Collector(context := deepcopy(context))
    if isinstance(source.content, str):
        collector.add_files(files_at(Path(source.content)))
    elif len(source.content):
        frame = as_frame(source.content, source.name)
        collector.add_tables(Table(frame, source.name, context.dialect("row")))
    try:
        return collector.parts(), context
    except NoRowsError:
        return [], context


def _described(part: Part, report: ReadLog) -> Part:
    if part.table == ATTRIBUTES:
        rows = attribute_rows(part)
        frame = rows.select("item", rows.drop("item").to_struct(ATTRIBUTES))
        frame = frame.with_columns(user=None) if "user" in part.frame else frame
    else:
        frame = clean(part, report).drop("user", strict=False).cast({"item": pl.String})
    return _without_repeats([replace(part, frame=frame, has_authors=False)])[0]


def _without_repeats(parts: list[Part]) -> list[Part]:
    """Every part may repeat an item's title. The first description stands, and the last value."""
    alike: dict[tuple[str, str], list[Part]] = {}
    for part in parts:
        alike.setdefault((part.table, str(part.frame.schema)), []).append(part)
    return [
        replace(
            own[0],
            frame=pl.concat(part.frame for part in own).unique(
                keep="last" if table == ATTRIBUTES else "first", maintain_order=True
            ),
        )
        for (table, _), own in alike.items()
    ]


def _codes(column: pl.Series, names: pl.Series) -> pl.Series:
    """Null for a name that is not among them."""

    def positions(distinct: pl.Series) -> pl.Series:
        table = names.to_frame("name").with_row_index()
        return distinct.to_frame("name").join(table, "name", "left", maintain_order="left")["index"]

    return map_distinct(column, positions)


def _known_codes(column: pl.Series, names: pl.Series, source: Source) -> pl.Series:
    codes = _codes(column, names)
    if codes.null_count() > column.null_count():
        raise changed(source.name)
    return codes
