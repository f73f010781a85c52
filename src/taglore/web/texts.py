"""Lays a text out in paragraphs and listings, with its words marked by the tags they earned."""

import html
from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from taglore.answers.explain import Word, clearly_credited, credited_pieces
from taglore.data.markup import Span, spans_as_written, spans_of
from taglore.web.charts import N_COLOURS
from taglore.web.formulas import typeset

_WITH_WORDS = "prose", "code", "listing"


class Piece(NamedTuple):
    kind: str  # that of its span
    text: str
    tag: str | None = None
    is_clear: bool = False


@dataclass
class Block:
    kind: str  # "paragraph", "item" of a list, "listing" or "pasted"
    pieces: list[Piece] = field(default_factory=list)


class Marked(NamedTuple):
    blocks: list[Block]
    colours: dict[str, int]  # by tag, the one with most words first; the rest share the last
    clear: set[str | None]  # the tags that have a clear word


def pasted(text: str, words: list[Word]) -> Marked:
    """Exactly as it was written. `words` are rows of `explain`."""
    pieces = _pieces(text, list(spans_as_written(text)), words, str)
    return _marked([Block("pasted", [piece._replace(kind="prose") for piece in pieces])])


def formatted(text: str, words: list[Word]) -> Marked:
    """As its HTML or Markdown asks, and with its formulas typeset."""
    return _marked(_blocks(_pieces(text, list(spans_of(text)), words, html.unescape)))


def excerpt(text: str, start: int, end: int) -> list[Piece]:
    """To be shown on one line. A formula that it cuts is kept whole."""
    spans = [span for span in spans_of(text) if span.start < end and start < span.end]
    for place, span in enumerate(spans):
        if span.kind in _WITH_WORDS:
            spans[place] = Span(span.kind, max(span.start, start), min(span.end, end))
    inline = {"listing": "code", "display": "formula"}
    return [
        _typeset(piece._replace(kind=inline.get(piece.kind, piece.kind)))
        if piece.kind not in ("paragraph", "line", "item")
        else Piece("prose", " ")
        for piece in _pieces(text, spans, [], html.unescape)
    ]


def _pieces(
    text: str, spans: list[Span], words: list[Word], decoded: Callable[[str], str]
) -> Iterator[Piece]:
    """A word counts as clear by comparison with the others that are shown."""
    words = [word for word in words if word["tag"] is not None]
    starts = [word["start"] for word in words]
    by_span = [
        words[bisect_left(starts, start) : bisect_left(starts, end)] if kind in _WITH_WORDS else []
        for kind, start, end in spans
    ]
    shown = [word for own in by_span for word in own]
    clear = {word["start"] for word in shown and clearly_credited(shown)}
    for (kind, start, end), own in zip(spans, by_span, strict=True):
        within = [one | {"start": one["start"] - start, "end": one["end"] - start} for one in own]
        for written, word in credited_pieces(text[start:end], within):
            if written and word:
                yield Piece(kind, decoded(written), word["tag"], word["start"] + start in clear)
            elif written:
                yield Piece(kind, decoded(written))


def _blocks(pieces: Iterable[Piece]) -> list[Block]:
    blocks = [Block("paragraph")]
    for piece in pieces:
        last, is_listing = blocks[-1], piece.kind == "listing"
        if piece.kind in ("paragraph", "item"):
            if last.pieces or last.kind != "item":  # an item's text may be in a paragraph
                blocks.append(Block(piece.kind))
            continue
        if is_listing != (last.kind == "listing"):
            blocks.append(last := Block("listing" if is_listing else "paragraph"))
        if last.pieces or is_listing or (piece.text.strip() and piece.kind != "line"):
            last.pieces.append(_typeset(piece))
    return [block for block in blocks if block.pieces]


def _typeset(piece: Piece) -> Piece:
    if piece.kind not in ("formula", "display"):
        return piece
    return piece._replace(text=typeset(piece.text, is_display=piece.kind == "display"))


def _marked(blocks: list[Block]) -> Marked:
    pieces = [piece for block in blocks for piece in block.pieces]
    clear = Counter(piece.tag for piece in pieces if piece.is_clear)
    tags = sorted(dict.fromkeys(p.tag for p in pieces if p.tag), key=lambda tag: -clear[tag])
    return Marked(
        blocks, {tag: min(place, N_COLOURS) for place, tag in enumerate(tags)}, set(clear)
    )
