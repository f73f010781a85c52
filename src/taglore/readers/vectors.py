"""Vectors for tags, from a fastText `.vec` file or from an embedding model."""

import gzip
import math
import re
import zlib
from itertools import takewhile
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from taglore.errors import DataError
from taglore.readers.encoder import MODEL_NAME, Encoder

_WORD_SEPARATOR = re.compile(r"[\s_/-]+")
_FILE_SUFFIXES = (".vec", ".gz", ".txt", ".bin")
_MAX_TOKENS = 64


def read_vectors(source: str, tags: list[str]) -> NDArray[np.float64]:
    """Returns a vector for each tag, which is zero for an unknown tag."""
    path = Path(source)
    if path.is_file():
        return _from_file(path, tags)
    if path.is_dir() or (MODEL_NAME.fullmatch(source) and not source.endswith(_FILE_SUFFIXES)):
        encoder = Encoder(source, quantized=False)
        phrases = (" ".join(_WORD_SEPARATOR.split(tag)) for tag in tags)
        return np.array([encoder.encode(phrase, _MAX_TOKENS) for phrase in phrases], np.float64)
    raise DataError(f"There is no file of vectors at {source}, and it is no model's OWNER/NAME.")


def _from_file(path: Path, tags: list[str]) -> NDArray[np.float64]:
    """A tag that is not in the file gets the sum of its words that are."""
    parts = [(tag.lower(), _WORD_SEPARATOR.split(tag.lower())) for tag in tags]
    try:
        found, size = _scan(path, {word for whole, words in parts for word in (whole, *words)})
    except (OSError, EOFError, zlib.error) as error:
        raise DataError(f"Cannot read the vectors in {path}: {error}.") from None
    rows = np.zeros((len(tags), size))
    for row, (whole, words) in zip(rows, parts, strict=True):
        for word in [whole] if whole in found else words:
            row += found.get(word, 0)
    return rows


def _scan(path: Path, names: set[str]) -> tuple[dict[str, NDArray[np.float64]], int]:
    """Returns the vectors of `names` and their size, parsing few of the millions of lines.

    The first spelling of a name is used, because these files list the most frequent first.
    """
    found: dict[str, NDArray[np.float64]] = {}
    size, first_words = 0, {name.partition(" ")[0] for name in names}
    opener = gzip.open if path.suffix == ".gz" else open
    with opener(path, "rt", encoding="utf-8-sig", errors="replace") as lines:
        for number, line in enumerate(lines, start=1):
            word, _, rest = line.replace("\t", " ", 1).partition(" ")
            if not size and word.isdecimal() and rest.strip().isdecimal():
                size = int(rest)  # the header, which is optional
            elif word.lower() in first_words or (not size and line.strip()):
                more_words, vector = _split(rest.split(), size, f"{path}, line {number}")
                size = len(vector)
                if (name := " ".join([word, *more_words]).lower()) in names:
                    found.setdefault(name, vector)
                if len(found) == len(names):
                    break
    return found, size if found else 1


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
