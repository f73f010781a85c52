"""Reads the files of `fit --documents`, which have no ids."""

import json
import re
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

from scipy import io, sparse

from taglore.cli.subjects import read_text
from taglore.data.folksonomy import Folksonomy
from taglore.errors import DataError, SettingError
from taglore.models.documents import as_documents, collection_of, column_words


def read(paths: list[Path], vocabulary: Path | None) -> Folksonomy:
    if len(paths) > 1:
        raise SettingError("--documents reads one file.")
    documents, words = as_documents(_content(paths[0])), None
    if not isinstance(documents, list):
        names = vocabulary and [word.strip() for word in _lines(vocabulary)]
        words = column_words(None, documents, names)
    elif vocabulary:
        raise SettingError(f"--vocabulary names the columns of a matrix, and {paths[0]} is none.")
    return collection_of(documents, words)


def _content(path: Path) -> Any:
    name = path.name.lower()
    try:
        if name.endswith((".mtx", ".mm", ".mtx.gz", ".mm.gz")):
            return sparse.csr_array(io.mmread(path, spmatrix=False))
        if name.endswith(".npz"):
            return sparse.load_npz(path)
    except (OSError, ValueError, BadZipFile, EOFError) as error:
        raise DataError(f"Cannot read {path} as a matrix: {error}") from None
    lines = _lines(path)
    if not name.endswith((".jsonl", ".ndjson")):
        return lines
    try:
        return [json.loads(line) if line.strip() else None for line in lines]
    except json.JSONDecodeError as error:
        number = lines.index(error.doc) + 1
        raise DataError(f"{path}, line {number}, is not JSON: {error.msg}.") from None


def _lines(path: Path) -> list[str]:
    """`splitlines` would also cut at a form feed or a paragraph mark inside a text."""
    return re.split(r"\r\n?|\n", read_text(path).rstrip("\r\n"))
