"""Reads the files of `fit --documents`, which have no ids."""

import json
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

from scipy import io, sparse

from taglore.cli.subjects import read_text
from taglore.data.folksonomy import Folksonomy
from taglore.errors import DataError, SettingError
from taglore.models.documents import as_documents, collection_of, column_words


def read(
    paths: list[Path], encoding: str | None, vocabulary: list[str] | None
) -> tuple[Folksonomy, list[str] | None]:
    """The documents, and for a matrix the words of its columns."""
    if len(paths) > 1:
        raise SettingError("--documents reads one file.")
    documents = as_documents(_content(paths[0], encoding))
    if isinstance(documents, list):
        return collection_of(documents, None), vocabulary
    words = column_words(None, documents, vocabulary)
    return collection_of(documents, words), words.listed


def read_vocabulary(path: Path | None, encoding: str | None) -> list[str] | None:
    return [word.strip() for word in _lines(_text(path, encoding))] if path else None


def _content(path: Path, encoding: str | None) -> Any:
    kind = Path(path.name.lower().removesuffix(".gz")).suffix
    if kind in (".mtx", ".mm", ".npz"):
        try:
            return sparse.load_npz(path) if kind == ".npz" else io.mmread(path, spmatrix=False)
        except (OSError, ValueError, BadZipFile, EOFError) as error:
            raise DataError(f"Cannot read {path} as a matrix: {error}") from None
    lines = _lines(text := _text(path, encoding))
    if kind not in (".json", ".jsonl", ".ndjson"):
        return lines
    try:
        if kind == ".json":
            return json.loads(text)
        return [json.loads(line) if line.strip() else None for line in lines]
    except json.JSONDecodeError as error:
        number = error.lineno if kind == ".json" else lines.index(error.doc) + 1
        raise DataError(f"{path}, line {number}, is not JSON: {error.msg}.") from None


def _text(path: Path, encoding: str | None) -> str:
    return read_text(path, encoding, is_gzipped=path.suffix.lower() == ".gz")


def _lines(text: str) -> list[str]:
    """`splitlines` would also cut at a form feed or a paragraph mark inside a text."""
    return text.rstrip("\n").split("\n")
