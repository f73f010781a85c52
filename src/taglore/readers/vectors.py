"""Vectors for tags, from a file of word vectors or from an embedding model."""

import io
import math
import re
from collections.abc import Iterator
from itertools import takewhile
from pathlib import Path
from typing import IO

import numpy as np
from numpy.typing import NDArray

from taglore.errors import DataError
from taglore.readers.archives import files_at
from taglore.readers.encoder import MODEL_NAME, Encoder
from taglore.readers.files import File, as_data_error

Entries = Iterator[tuple[str, NDArray[np.float64]]]

_WORD_SEPARATOR = re.compile(r"[\s_/-]+")
_FILE_SUFFIXES = (".vec", ".gz", ".txt", ".bin", ".zip")
_MAX_TOKENS = 64
_BINARY = re.compile(rb"\d+ (\d{1,4})\s*\n[^ ]+ (?![\t -~]{8}|[-\d.e +]+(?:\r?\n|$))")  # word2vec's
_FASTTEXT_MODEL = b"\xba\x16O/"


def read_vectors(source: str, tags: list[str]) -> NDArray[np.float64]:
    """Returns a vector for each tag, which is zero for an unknown tag."""
    path = Path(source)
    if path.is_file():
        return _from_file(_only_file(path), tags)
    if path.is_dir() or (MODEL_NAME.fullmatch(source) and not source.endswith(_FILE_SUFFIXES)):
        encoder = Encoder(source, quantized=False)
        phrases = (" ".join(_WORD_SEPARATOR.split(tag)) for tag in tags)
        return np.array([encoder.encode(phrase, _MAX_TOKENS) for phrase in phrases], np.float64)
    raise DataError(f"There is no file of vectors at {source}, and it is no model's OWNER/NAME.")


def _only_file(path: Path) -> File:
    files = [
        f for f in files_at(path) if not re.match("(?i)readme|licen|meta", f.logical_path.name)
    ]
    if len(files) != 1:
        names = ", ".join(file.logical_path.name for file in files[:5]) or "nothing"
        raise DataError(f"{path} should hold one file of vectors, but has {names}. Unpack one.")
    if files[0].head.startswith(_FASTTEXT_MODEL):
        raise DataError(
            f"{files[0].name} is a fastText model. Give the .vec file that goes with it."
        )
    return files[0]


def _from_file(file: File, tags: list[str]) -> NDArray[np.float64]:
    """A tag that is not in the file, in any spelling, gets the sum of its words that are."""
    words = [_WORD_SEPARATOR.split(tag.lower()) for tag in tags]
    wholes = [
        (tag.lower(), *(j.join(w) for j in "_- ")) for tag, w in zip(tags, words, strict=True)
    ]
    names = {name for own in (*wholes, *words) for name in own}
    found: dict[str, NDArray[np.float64]] = {}
    with as_data_error(file.name), file.opener() as stream:
        binary = _BINARY.match(file.head)
        entries = (
            _unpacked(stream, int(binary[1]), names) if binary else _parsed(stream, file, names)
        )
        for name, vector in entries:
            found.setdefault(name, vector)  # these files list the most frequent spelling first
    rows = np.zeros((len(tags), max(map(len, found.values()), default=1)))
    for row, spellings, own in zip(rows, wholes, words, strict=True):
        for name in [name for name in spellings if name in found][:1] or own:
            row += found.get(name, 0)
    return rows


def _parsed(stream: IO[bytes], file: File, names: set[str]) -> Entries:
    """Parses few of the millions of lines."""
    size, first_words = 0, {name.partition(" ")[0] for name in names}
    with io.TextIOWrapper(stream, "utf-8-sig", "replace") as lines:
        for number, line in enumerate(lines, start=1):
            word, _, rest = line.replace("\t", " ", 1).partition(" ")
            if not size and word.isdecimal() and rest.strip().isdecimal():
                size = int(rest)  # the header, which is optional
            elif word.lower() in first_words or (number <= 2 and line.strip()):
                more_words, vector = _split(rest.split(), size, f"{file.name}, line {number}")
                size = len(vector)
                if (name := " ".join([word, *more_words]).lower()) in names:
                    yield name, vector


def _unpacked(stream: IO[bytes], size: int, names: set[str]) -> Entries:
    """word2vec's binary form: a header, and then each word, a space and its 32-bit numbers."""
    entry, rest = re.compile(rb"(?s)\n?([^ ]*+) (.{%d})" % (4 * size)), b""
    stream.readline()
    while chunk := stream.read(2**22):
        content, at = rest + chunk, 0
        while found := entry.match(content, at):
            if (name := found[1].decode(errors="replace").lower()) in names:
                yield name, np.nan_to_num(np.frombuffer(found[2], "<f4")).astype(np.float64)
            at = found.end()
        rest = content[at:]
    if rest.strip():
        raise ValueError("its last vector is cut off")


def _split(fields: list[str], size: int, where: str) -> tuple[list[str], NDArray[np.float64]]:
    """Splits a name from its vector, counting from the end because a name may have spaces."""
    numbers = list(takewhile(math.isfinite, map(_number, reversed(fields))))
    if len(numbers) < max(size, 1):
        raise DataError(
            f"{where}: expected a word and {size or 'some'} numbers, as in a .vec file."
        )
    size = size or len(numbers)
    return fields[:-size], np.flip(numbers[:size])


def _number(field: str) -> float:
    try:
        return float(field)
    except ValueError:
        return math.nan
