"""GroupLens's MovieLens folders. Their tables are ordinary, but only three of them are wanted."""

from taglore.data.cleaning import Part
from taglore.readers.delimited import read_tables
from taglore.readers.parts import Understood
from taglore.readers.sets.folder import Folder


def recognises(folder: Folder) -> bool:
    if folder.has("movies.dat") and folder.has("ratings.dat"):
        return True
    has_others = folder.has("ratings.csv", "userid", "movieid") or folder.has("links.csv", "imdbid")
    return folder.has("movies.csv", "movieid", "genres") and has_others


def read_parts(folder: Folder) -> list[Part]:
    names = (
        folder.first_of(f"{stem}.csv", f"{stem}.dat") for stem in ("movies", "tags", "ratings")
    )
    return [
        part
        for name in filter(None, names)
        for table in read_tables(folder.take(name), folder.reading)
        for part in Understood.of(table, folder.reading, explain=False).parts(folder.reading)
    ]
