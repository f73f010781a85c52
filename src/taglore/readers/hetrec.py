"""The three HetRec 2011 folders: Last.fm, Delicious and MovieLens."""

from dataclasses import dataclass
from pathlib import Path

import polars as pl

from taglore.data.cleaning import LINE, Part
from taglore.data.report import ReadReport
from taglore.readers.folder import Folder


@dataclass(frozen=True)
class _Edition:
    thing: str  # what it calls an item
    interactions: str | None

    @property
    def taggings(self) -> str:
        return f"user_tagged{self.thing}s"


_EDITIONS = (
    _Edition("artist", "user_artists"),
    _Edition("bookmark", None),
    _Edition("movie", "user_ratedmovies"),
)
_CLOCK = ("year", "month", "day", "hour", "minute", "second")


def recognises(folder: Path) -> bool:
    return _edition(folder) is not None


def read_parts(path: Path, report: ReadReport) -> tuple[list[Part], set[str]]:
    """The tables, and the names of the files that they came from."""
    folder, edition = Folder(path, report, quoted=False), _edition(path)
    assert edition is not None
    item = f"{edition.thing}id"
    roles = {item: "item", "userid": "user", "weight": "count", "timestamp": "time"}
    parts = []
    if name := folder.first_of(*_file_names(edition.taggings)):
        rows = folder.table(name, "userid", item, "tagid").rename(roles, strict=False)
        rows = folder.with_tag_names(rows, _tag_names(folder), name)
        parts.append(Part("taggings", _with_time(rows), name))
    if edition.interactions and (name := folder.first_of(*_file_names(edition.interactions))):
        rows = folder.table(name, "userid", item).rename(roles, strict=False)
        parts.append(Part("interactions", _with_time(rows), name))
    if name := folder.first_of(f"{edition.thing}s.dat"):
        rows = folder.table(name, "id").rename({"id": "item", "name": "title"}, strict=False)
        parts.append(Part("items", rows, name))
    return parts, folder.used


def _file_names(stem: str) -> tuple[str, str]:
    return f"{stem}-timestamps.dat", f"{stem}.dat"


def _edition(folder: Path) -> _Edition | None:
    for edition in _EDITIONS:
        if any((folder / name).is_file() for name in _file_names(edition.taggings)):
            return edition
    return None


def _tag_names(folder: Folder) -> pl.DataFrame:
    names = folder.table("tags.dat").drop(LINE)
    return names.select(tagid=pl.nth(0), tag=pl.nth(1)).unique("tagid", keep="first")


def _with_time(rows: pl.DataFrame) -> pl.DataFrame:
    """The columns that hold a date's parts, as one ISO 8601 time."""
    rows = rows.rename(lambda name: name.removeprefix("date_"))
    if not set(_CLOCK[:3]) <= set(rows.columns):
        return rows
    pieces = [
        pl.col(name).str.zfill(2) if name in rows.columns else pl.lit("00") for name in _CLOCK
    ]
    return rows.with_columns(time=pl.format("{}-{}-{} {}:{}:{}", *pieces))
