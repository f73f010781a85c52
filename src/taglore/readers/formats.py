"""Recognising a file's format by its content."""

import re
from collections.abc import Iterator

from taglore.readers import (
    bibtex,
    bookmarks,
    delimited,
    json_files,
    parquet,
    sheets,
    sql,
    xml_files,
)
from taglore.readers.columns import NoTableError
from taglore.readers.decoding import glimpse
from taglore.readers.files import File
from taglore.readers.reading import Reading, Table

_BINARY_FORMATS = (parquet, sheets)
_TEXT_FORMATS = (bookmarks, xml_files, json_files, bibtex)  # anything else is taken as delimited
_NOT_OPENED = {
    b"7z\xbc\xaf": "a 7z archive. Unpack it first",
    b"Rar!\x1a": "a RAR archive. Unpack it first",
    b"\x28\xb5\x2f\xfd": "compressed with Zstandard. Unpack it first",
    b"%PDF-": "a PDF. Export the data as CSV",
}
_PROSE = re.compile(r"(?i)(readme|licen[cs]e|copying|changelog)\b|.*\.(md|rst|py|js|ipynb)$")
_ANSWERS = re.compile(r'query,rank,|\[\s*\{"query": \d')


def tables_in(file: File, reading: Reading) -> Iterator[Table]:
    """Raises `NoTableError` for a file that holds none."""
    if file.place.suffix == ".lore":
        raise NoTableError(f"{file.name} is a model, not data. taglore.load opens it.")
    if sql.is_sqlite(file):
        raise NoTableError(sql.asking_for_query(file))
    for mark, what in _NOT_OPENED.items():
        if file.head.startswith(mark):
            raise NoTableError(f"{file.name} is {what}.")
    for binary_format in _BINARY_FORMATS:
        if binary_format.recognises(file):
            return binary_format.read_tables(file, reading)
    if (start := glimpse(file.head, reading.encoding)) is None:
        raise NoTableError(f"{file.name} is not a text file, a workbook, Parquet, zip or gzip.")
    reader = next((reader for reader in _TEXT_FORMATS if reader.recognises(start)), delimited)
    return reader.read_tables(file, reading)


def is_beside_the_data(file: File, reading: Reading) -> bool:
    """Whether it is the kind of file that lies in a data folder, and may look like data."""
    if file.is_named:
        return False
    return bool(_PROSE.match(file.place.name) or _ANSWERS.match(reading.glimpse(file)))
