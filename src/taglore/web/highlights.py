"""A text cut into paragraphs and pieces, each with the tag that it earned."""

import re
from collections import Counter
from dataclasses import dataclass
from typing import Any

from taglore.answers.explain import clearly_credited, credited_pieces
from taglore.data.tokenizer import without_markup

_N_COLOURS = 6  # and a seventh, grey, for all other tags
_BREAK = re.compile(r"\n\s*\n|(?i:</(?:p|li|pre|h\d)>)")


@dataclass(frozen=True)
class Piece:
    text: str
    tag: str | None = None
    is_clear: bool = False


@dataclass(frozen=True)
class Highlighted:
    paragraphs: list[list[Piece]]
    colours: dict[str, int]  # by tag, the one with the most words first


def highlighted(text: str, words: list[dict[str, Any]]) -> Highlighted:
    """`words` are rows of `explain`. Markup is left out, as it is no part of what was read."""
    words = [word for word in words if word["tag"] is not None]
    by_use = Counter(word["tag"] for word in words).most_common()
    clear = {word["start"] for word in words and clearly_credited(words)}
    pieces = credited_pieces(text, words)
    # A mark stands in for each break while the markup goes, as a break may lie inside a comment.
    bare = without_markup([_BREAK.sub("\0", piece.replace("\0", "")) for piece, _ in pieces])
    paragraphs: list[list[Piece]] = [[]]
    for shown, (_, word) in zip(bare, pieces, strict=True):
        if word is not None:
            paragraphs[-1].append(Piece(shown, word["tag"], word["start"] in clear))
            continue
        first, *others = shown.split("\0")
        paragraphs[-1].append(Piece(first))
        paragraphs += [[Piece(other)] for other in others]
    return Highlighted(
        [pieces for pieces in paragraphs if any(piece.text.strip() for piece in pieces)],
        {tag: min(place, _N_COLOURS) for place, (tag, _) in enumerate(by_use)},
    )
