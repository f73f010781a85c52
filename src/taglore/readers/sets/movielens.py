"""MovieLens's folders: the usual one, the 100k set, and the tag genome of 2014."""

import polars as pl

from taglore.data.cleaning import LINE, Part
from taglore.readers.context import Table
from taglore.readers.delimited import read_columns, read_tables
from taglore.readers.mapping import MappedTable
from taglore.readers.parts import parts_of
from taglore.readers.sets.folder import Folder

_GENRES = (  # of the 100k set, in the order of its flags
    *("unknown", "Action", "Adventure", "Animation", "Children's", "Comedy", "Crime"),
    *("Documentary", "Drama", "Fantasy", "Film-Noir", "Horror", "Musical", "Mystery", "Romance"),
    *("Sci-Fi", "Thriller", "War", "Western"),
)
_RELEVANCE = "tag_relevance.dat"


def is_usual(folder: Folder) -> bool:
    if folder.has("movies.dat") and folder.has("ratings.dat"):
        return True
    has_others = folder.has("ratings.csv", "userid", "movieid") or folder.has("links.csv", "imdbid")
    return folder.has("movies.csv", "movieid", "genres") and has_others


def read_usual(folder: Folder) -> list[Part]:
    """Reads the movies, tags and ratings as ordinary tables, and ignores the other files."""
    stems = ["movies", "tags", *["ratings"] * ("user" not in folder.context.columns.disabled)]
    names = filter(None, (folder.first_of(f"{stem}.csv", f"{stem}.dat") for stem in stems))
    tables = (table for name in names for table in read_tables(folder.take(name), folder.context))
    return [part for table in tables for part in _parts(table, folder)]


def is_100k(folder: Folder) -> bool:
    return folder.has("u.item")


def read_100k(folder: Folder) -> list[Part]:
    """The folder's splits repeat the ratings in u.data, and are ignored."""
    genres = list(_GENRES)
    if folder.has("u.genre"):
        genres = _read(folder, "u.genre", "|", ["genre", "number"])["genre"].to_list()
    flags = [f"is {number}" for number in range(len(genres))]
    movies = _read(folder, "u.item", "|", ["item", "title", "released", "on video", "url", *flags])
    named = zip(flags, genres, strict=True)
    tags = [
        pl.when(pl.col(flag).str.contains("1")).then(pl.lit(g))
        for flag, g in named
        if g != "unknown"
    ]
    taggings = movies.select(LINE, "item", tag=pl.concat_list(tags or [None]).list.drop_nulls())
    taggings = taggings.filter(pl.col("tag").list.len() > 0)
    parts = [folder.part("items", movies, "u.item"), folder.part("taggings", taggings, "u.item")]
    if folder.has("u.data"):
        ratings = _read(folder, "u.data", "\t", ["user", "item", "rating", "time"])
        parts.append(folder.part("interactions", ratings, "u.data"))
    return parts


def is_genome(folder: Folder) -> bool:
    return folder.has(_RELEVANCE)


def read_genome(folder: Folder) -> list[Part]:
    names = _read(folder, "tags.dat", "\t", ["id", "tag", "popularity"])["id", "tag"]
    scores = _read(folder, _RELEVANCE, "\t", ["item", "id", "relevance"])
    scores = folder.joined(scores, names, _RELEVANCE, "a tag id that tags.dat lacks").drop("id")
    parts = _parts(Table(scores, _RELEVANCE, folder.context.dialect()), folder)
    if folder.has("movies.dat"):
        movies = _read(folder, "movies.dat", "\t", ["item", "title", "popularity"])
        parts.append(folder.part("items", movies, "movies.dat"))
    return parts


def _read(folder: Folder, name: str, separator: str, columns: list[str]) -> pl.DataFrame:
    return read_columns(folder.take(name), folder.context, separator, columns)


def _parts(table: Table, folder: Folder) -> list[Part]:
    return parts_of(MappedTable.of(table, folder.context), folder.context)
