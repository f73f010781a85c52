"""Recognising a file's format by its content. Parquet, which Polars parses, is also read here."""

import codecs
import io
import re
from collections.abc import Iterator
from types import ModuleType

import polars as pl

from taglore.data.cleaning import LINE
from taglore.errors import DataError
from taglore.readers import (
    bibtex,
    bookmarks,
    delimited,
    feeds,
    json_files,
    labelled_texts,
    ris,
    sheets,
    sql,
    xml_files,
)
from taglore.readers.columns import NoTableError
from taglore.readers.context import ReadContext, Table
from taglore.readers.files import File

# Anything else is taken as delimited.
_TEXT_FORMATS = (bookmarks, feeds, xml_files, json_files, ris, labelled_texts, bibtex)
_UNSUPPORTED = {
    b"mozLz40": "Firefox's compressed backup. In its Library, choose Backup or Export to HTML",
    b"Rar!\x1a": "a RAR archive. Unpack it first",
    b"\x28\xb5\x2f\xfd": "compressed with Zstandard. Unpack it first",
    b"%PDF-": "a PDF. Export the data as CSV",
}
_DOCS_OR_CODE = re.compile(
    r"(?i)(readme|licen[cs]e|copying|changelog)\b|.*\.(md|rst|py|js|ipynb|bak)$"
)
_OWN_OUTPUT = re.compile(r'query,rank,|verdict.proposal.confidence|\[\s*\{"query": \d')
_PARQUET_BYTES_PER_ROW = 8


def tables_in(file: File, context: ReadContext) -> Iterator[Table]:
    """Reads the tables in a file, and raises `NoTableError` if it holds none."""
    if file.logical_path.suffix == ".lore":
        raise NoTableError(f"{file.name} is a model, not data. taglore.load opens it.")
    if sql.is_sqlite(file):
        raise NoTableError(sql.query_needed_message(file))
    for magic, what in _UNSUPPORTED.items():
        if file.head.startswith(magic):
            raise NoTableError(f"{file.name} is {what}.")
    if file.head.startswith(b"PAR1"):
        return _read_parquet(file, context)
    if sheets.recognises(file):
        return sheets.read_tables(file, context)
    if not context.preview(file) and len(file.head) > len(codecs.BOM_UTF32):
        raise NoTableError(f"{file.name} is not a text file, a workbook, Parquet or an archive.")
    return (text_reader(file, context) or delimited).read_tables(file, context)


def text_reader(file: File, context: ReadContext) -> ModuleType | None:
    """None for a binary file."""
    if not (start := context.preview(file)):
        return None
    return next((reader for reader in _TEXT_FORMATS if reader.recognises(start)), delimited)


def is_auxiliary(file: File, context: ReadContext) -> bool:
    """Whether a file in a folder is no data: documentation, code, a backup or taglore's output."""
    if file.is_explicit:
        return False
    name = file.logical_path.name
    return bool(_DOCS_OR_CODE.match(name) or _OWN_OUTPUT.match(context.preview(file)))


def _read_parquet(file: File, context: ReadContext) -> Iterator[Table]:
    try:
        rows = pl.scan_parquet(io.BytesIO(file.read()))
        file.budget.spend(_PARQUET_BYTES_PER_ROW * rows.select(pl.len()).collect().item())
        frame = rows.drop(LINE, strict=False).with_row_index(LINE, offset=1).collect()
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        cause = str(error).partition("\n")[0].rstrip(".")
        raise DataError(f"Cannot read {file.name}: it is damaged ({cause}).") from None
    yield Table(frame, file.name, context.dialect("row"))
