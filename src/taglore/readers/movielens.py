"""GroupLens's MovieLens folders: movies.csv, with ratings.csv and tags.csv."""

from pathlib import Path

import polars as pl

from taglore.data.cleaning import Part
from taglore.data.report import ReadReport
from taglore.readers.columns import with_tag_lists
from taglore.readers.folder import Folder

_NO_GENRE = "(no genres listed)"
_ROLES = {"movieid": "item", "userid": "user", "timestamp": "time", "genres": "tags"}


def recognises(folder: Path) -> bool:
    movies = folder / "movies.csv"
    if not movies.is_file():
        return False
    with movies.open("rb") as file:
        header = file.readline(200)
    return b"movieId" in header and b"genres" in header


def read_parts(path: Path, report: ReadReport) -> tuple[list[Part], set[str]]:
    """The tables, and the names of the files that they came from."""
    folder = Folder(path, report, quoted=True)
    movies = folder.table("movies.csv", "movieid", "title", "genres").rename(_ROLES, strict=False)
    genres = with_tag_lists(movies).filter(pl.col("tag") != _NO_GENRE)
    parts = [Part("items", movies, "movies.csv"), Part("taggings", genres, "movies.csv")]
    for name, table, column in (
        ("tags.csv", "taggings", "tag"),
        ("ratings.csv", "interactions", "rating"),
    ):
        if folder.first_of(name):
            rows = folder.table(name, "userid", "movieid", column).rename(_ROLES, strict=False)
            parts.append(Part(table, rows, name))
    return parts, folder.used
