"""Zygmunt Zając's goodbooks-10k, whose shelves and ratings know a book by different ids."""

from taglore.data.cleaning import LINE, Part
from taglore.readers.sets.folder import Folder

_BOOKS, _SHELVES, _NAMES, _RATINGS = "books.csv", "book_tags.csv", "tags.csv", "ratings.csv"


def recognises(folder: Folder) -> bool:
    return folder.has(_SHELVES, "goodreadsbookid", "tagid")


def read_parts(folder: Folder) -> list[Part]:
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
