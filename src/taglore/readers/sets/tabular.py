"""Readers for the folders of MovieLens, HetRec 2011, CiteULike and goodbooks-10k."""

from dataclasses import dataclass

import polars as pl

from taglore.data.cleaning import LINE, Part
from taglore.readers.delimited import read_tables
from taglore.readers.parts import MappedTable
from taglore.readers.sets.folder import Folder

_SAVES, _ITEM_TAGS, _TAG_NAMES = "users.dat", "item-tag.dat", "tags.dat"


_BOOKS, _SHELVES, _NAMES, _RATINGS = "books.csv", "book_tags.csv", "tags.csv", "ratings.csv"


def is_movielens(folder: Folder) -> bool:
    if folder.has("movies.dat") and folder.has("ratings.dat"):
        return True
    has_others = folder.has("ratings.csv", "userid", "movieid") or folder.has("links.csv", "imdbid")
    return folder.has("movies.csv", "movieid", "genres") and has_others


def read_movielens(folder: Folder) -> list[Part]:
    names = (
        folder.first_of(f"{stem}.csv", f"{stem}.dat") for stem in ("movies", "tags", "ratings")
    )
    return [
        part
        for name in filter(None, names)
        for table in read_tables(folder.take(name), folder.context)
        for part in MappedTable.of(table, folder.context, explain=False).parts(folder.context)
    ]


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


def is_hetrec(folder: Folder) -> bool:
    return _edition(folder) is not None


def read_hetrec(folder: Folder) -> list[Part]:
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


def is_citeulike(folder: Folder) -> bool:
    return all(map(folder.has, (_SAVES, _ITEM_TAGS, _TAG_NAMES)))


def read_citeulike(folder: Folder) -> list[Part]:
    names = folder.lines(_TAG_NAMES).select(tagid=pl.col(LINE).cast(pl.Int64) - 1, tag="line")
    taggings = _lists(folder, _ITEM_TAGS, "item", "tagid")
    taggings = folder.joined(taggings, names, _ITEM_TAGS, f"a tag id that {_TAG_NAMES} lacks")
    return [
        folder.part("taggings", taggings, _ITEM_TAGS),
        folder.part("interactions", _lists(folder, _SAVES, "user", "item"), _SAVES),
    ]


def _lists(folder: Folder, name: str, owner: str, member: str) -> pl.DataFrame:
    """A row for each id in each line."""
    numbers = pl.col("line").str.extract_all(r"\S+").cast(pl.List(pl.Int64), strict=False)
    lines = folder.lines(name).select(LINE, numbers=numbers)
    numbers = pl.col("numbers")
    lines = lines.filter(numbers.list.len() > 0)
    is_sound = (numbers.list.first() == numbers.list.len() - 1) & ~numbers.list.contains(None)
    broken = lines.filter(~is_sound.fill_null(False))[LINE]
    folder.context.report.skip(name, "skipped for not being a count and then that many ids", broken)
    columns = {owner: pl.col(LINE) - 1, member: numbers.list.slice(1)}
    return lines.filter(is_sound, numbers.list.len() > 1).select(LINE, **columns).explode(member)


def is_goodbooks(folder: Folder) -> bool:
    return folder.has(_SHELVES, "goodreadsbookid", "tagid")


def read_goodbooks(folder: Folder) -> list[Part]:
    books = folder.table(_BOOKS, "bookid", "title")
    if "id" in books.columns and "goodreadsbookid" not in books.columns:  # the first edition
        books = books.rename({"id": "bookid", "bookid": "goodreadsbookid"})
    names = folder.table(_NAMES, "tagid", "tagname").select("tagid", tag="tagname")
    shelves = folder.table(_SHELVES, "goodreadsbookid", "tagid")
    shelves = folder.joined(shelves, names, _SHELVES, f"a tag id that {_NAMES} lacks")
    ids = books.select(
        books.get_column("goodreadsbookid", default=books["bookid"]).alias("goodreadsbookid"),
        item="bookid",
    )
    shelves = folder.joined(shelves, ids, _SHELVES, f"a book that {_BOOKS} lacks")
    parts = [
        folder.part("items", books.select(LINE, "title", item="bookid"), _BOOKS),
        folder.part("taggings", shelves, _SHELVES),
    ]
    if folder.has(_RATINGS):
        ratings = folder.table(_RATINGS, "userid", "bookid", "rating")
        rows = ratings.select(LINE, "rating", user="userid", item="bookid")
        parts.append(folder.part("interactions", rows, _RATINGS))
    return parts
