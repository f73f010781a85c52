"""The three HetRec 2011 folders: Last.fm, Delicious and MovieLens."""

from dataclasses import dataclass

import polars as pl

from taglore.data.cleaning import LINE, Part
from taglore.readers.sets.folder import Folder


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


def recognises(folder: Folder) -> bool:
    return _edition(folder) is not None


def read_parts(folder: Folder) -> list[Part]:
    edition = _edition(folder)
    assert edition is not None
    item = f"{edition.thing}id"
    roles = {item: "item", "userid": "user", "weight": "count", "timestamp": "time"}
    parts = []
    if name := folder.first_of(*_file_names(edition.taggings)):
        rows = folder.table(name, "userid", item, "tagid", quoted=False).rename(roles, strict=False)
        rows = folder.joined(rows, _tag_names(folder), name, "a tag id that tags.dat lacks")
        parts.append(folder.part("taggings", _with_time(rows), name))
    if edition.interactions and (name := folder.first_of(*_file_names(edition.interactions))):
        rows = folder.table(name, "userid", item, quoted=False).rename(roles, strict=False)
        parts.append(folder.part("interactions", _with_time(rows), name))
    if name := folder.first_of(f"{edition.thing}s.dat"):
        rows = folder.table(name, "id", quoted=False)
        rows = rows.rename({"id": "item", "name": "title"}, strict=False)
        parts.append(folder.part("items", rows, name))
    return parts


def _file_names(stem: str) -> tuple[str, str]:
    return f"{stem}-timestamps.dat", f"{stem}.dat"


def _edition(folder: Folder) -> _Edition | None:
    for edition in _EDITIONS:
        if folder.first_of(*_file_names(edition.taggings)):
            return edition
    return None


def _tag_names(folder: Folder) -> pl.DataFrame:
    names = folder.table("tags.dat", quoted=False).drop(LINE)
    return names.select(tagid=pl.nth(0), tag=pl.nth(-1))


def _with_time(rows: pl.DataFrame) -> pl.DataFrame:
    """The columns that hold a date's parts, as one ISO 8601 time."""
    rows = rows.rename(lambda name: name.removeprefix("date"))
    if not set(_CLOCK[:3]) <= set(rows.columns):
        return rows
    pieces = [
        pl.col(name).str.zfill(2) if name in rows.columns else pl.lit("00") for name in _CLOCK
    ]
    return rows.with_columns(time=pl.format("{}-{}-{} {}:{}:{}", *pieces))
