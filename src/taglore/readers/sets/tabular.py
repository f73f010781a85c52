"""Readers for the folders of HetRec 2011, CiteULike and goodbooks-10k."""

import polars as pl

from taglore.data.cleaning import ATTRIBUTES, LINE, Part
from taglore.readers.mapping import left_out
from taglore.readers.sets.folder import Folder

# What each HetRec edition calls an item, and the stem of its file of interactions.
_HETREC_EDITIONS = {"artist": "user_artists", "bookmark": None, "movie": "user_ratedmovies"}
_DATE_PARTS = ("year", "month", "day", "hour", "minute", "second")
_SAVES, _ITEM_TAGS, _TAG_NAMES = "users.dat", "item-tag.dat", "tags.dat"  # CiteULike
_BOOKS, _SHELVES, _NAMES, _RATINGS = "books.csv", "book_tags.csv", "tags.csv", "ratings.csv"
_BOOK_COLUMNS = (
    "authors",
    "originalpublicationyear",
    "languagecode",
    "averagerating",
    "ratingscount",
)


def is_hetrec(folder: Folder) -> bool:
    return any(_hetrec_file(folder, f"user_tagged{noun}s") for noun in _HETREC_EDITIONS)


def read_hetrec(folder: Folder) -> list[Part]:
    """Reads the Last.fm, Delicious or MovieLens edition."""
    files = ((noun, _hetrec_file(folder, f"user_tagged{noun}s")) for noun in _HETREC_EDITIONS)
    noun, taggings = next((noun, name) for noun, name in files if name)
    item = f"{noun}id"
    roles = {item: "item", "userid": "user", "weight": "count", "timestamp": "time"}
    rows = folder.table(taggings, "userid", item, "tagid", quoted=False).rename(roles, strict=False)
    tags = folder.table("tags.dat", quoted=False).drop(LINE).select(tagid=pl.nth(0), tag=pl.nth(-1))
    rows = folder.joined(rows, tags, taggings, "a tag id that tags.dat lacks")
    parts = [folder.part("taggings", _with_time(rows), taggings)]
    if (stem := _HETREC_EDITIONS[noun]) and (name := _hetrec_file(folder, stem)):
        rows = folder.table(name, "userid", item, quoted=False).rename(roles, strict=False)
        parts.append(folder.part("interactions", _with_time(rows), name))
    if name := folder.first_of(f"{noun}s.dat"):
        rows = folder.table(name, "id", quoted=False)
        rows = rows.rename({"id": "item", "name": "title"}, strict=False)
        parts.append(folder.part("items", rows, name))
        if unread := set(rows.columns) - {LINE, *parts[-1].columns}:
            folder.context.report.note(f"{name}: {left_out(sorted(unread))}")
    return parts


def _hetrec_file(folder: Folder, stem: str) -> str | None:
    return folder.first_of(f"{stem}-timestamps.dat", f"{stem}.dat")


def _with_time(rows: pl.DataFrame) -> pl.DataFrame:
    """Joins the columns that hold the parts of a date into one ISO 8601 time."""
    rows = rows.rename(lambda name: name.removeprefix("date"))
    if not set(_DATE_PARTS[:3]) <= set(rows.columns):
        return rows
    pieces = [
        pl.col(name).str.zfill(2) if name in rows.columns else pl.lit("00") for name in _DATE_PARTS
    ]
    return rows.with_columns(time=pl.format("{}-{}-{} {}:{}:{}", *pieces))


def is_citeulike(folder: Folder) -> bool:
    return all(map(folder.has, (_SAVES, _ITEM_TAGS, _TAG_NAMES)))


def read_citeulike(folder: Folder) -> list[Part]:
    """Reads Wang, Chen and Li's files. A line is `count id id ...`, and its number is its id."""
    names = folder.lines(_TAG_NAMES).select(tagid=pl.col(LINE).cast(pl.Int64) - 1, tag="line")
    taggings = _id_lists(folder, _ITEM_TAGS, "item", "tagid")
    taggings = folder.joined(taggings, names, _ITEM_TAGS, f"a tag id that {_TAG_NAMES} lacks")
    return [
        folder.part("taggings", taggings, _ITEM_TAGS),
        folder.part("interactions", _id_lists(folder, _SAVES, "user", "item"), _SAVES),
    ]


def _id_lists(folder: Folder, name: str, owner: str, member: str) -> pl.DataFrame:
    """Returns a row for each id on each line."""
    numbers = pl.col("line").str.extract_all(r"\S+").cast(pl.List(pl.Int64), strict=False)
    lines = folder.lines(name).select(LINE, numbers=numbers)
    numbers = pl.col("numbers")
    lines = lines.filter(numbers.list.len() > 0)
    is_valid = (numbers.list.first() == numbers.list.len() - 1) & ~numbers.list.contains(None)
    broken = lines.filter(~is_valid.fill_null(False))[LINE]
    folder.context.report.skip(name, "skipped for not being a count and then that many ids", broken)
    columns = {owner: pl.col(LINE) - 1, member: numbers.list.slice(1)}
    return lines.filter(is_valid, numbers.list.len() > 1).select(LINE, **columns).explode(member)


def is_goodbooks(folder: Folder) -> bool:
    return folder.has(_SHELVES, "goodreadsbookid", "tagid")


def read_goodbooks(folder: Folder) -> list[Part]:
    """Reads Zygmunt Zając's files, in which shelves and ratings use different ids for a book."""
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
    wishes = {name: folder.context.columns.wish_for(name) for name in books.columns}
    if kept := [n for n, wish in wishes.items() if (n in _BOOK_COLUMNS if wish is None else wish)]:
        rows = books.select(books[kept].to_struct(ATTRIBUTES), item="bookid")
        parts.append(folder.part(ATTRIBUTES, rows, _BOOKS))
    if unread := set(books.columns) - {LINE, "title", "bookid", "goodreadsbookid", *kept}:
        folder.context.report.note(f"{_BOOKS}: {left_out(sorted(unread))}")
    if folder.has(_RATINGS):
        ratings = folder.table(_RATINGS, "userid", "bookid", "rating")
        rows = ratings.select(LINE, "rating", user="userid", item="bookid")
        parts.append(folder.part("interactions", rows, _RATINGS))
    return parts
