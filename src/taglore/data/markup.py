"""Splitting a text into what a reader sees: prose, code, formulas, images and breaks.

The spans keep their offsets in the text, so that the words which `explain` credits can be found in
them. The tokenizer drops whatever looks like a tag, but here only HTML's own elements are markup.
"""

import re
from collections.abc import Iterator
from typing import Any, Literal, NamedTuple

Kind = Literal[
    "prose", "code", "listing", "formula", "display", "image", "paragraph", "line", "item"
]

_BLOCKS = "p|div|h[1-6]|blockquote|ul|ol|dl|table|hr|figure|section|article|details"
_LINES = "br|tr|dt|dd|figcaption|summary"
_INLINE = (
    "a|abbr|b|big|body|center|cite|code|del|em|font|html|i|iframe|ins|kbd|li|mark|pre|s|small|span"
    "|strike|strong|sub|sup|tbody|td|th|thead|tt|u"
)
_ELEMENTS = f"{_BLOCKS}|{_LINES}|{_INLINE}"
_TAG_END = r"(?:\s[^<>]*)?/?>"
_IS_HTML = re.compile(rf"</(?:{_ELEMENTS})>|<(?:br|hr|img){_TAG_END}", re.IGNORECASE)
_HAS_BREAKS = re.compile(rf"</(?:p|div|li)>|<br{_TAG_END}", re.IGNORECASE)


def _between(start: str, end: str) -> str:
    """It stops at the next start, so that many which never end are not each read to the last."""
    return rf"{start}(?:(?!{start}|</p>).)+?{end}"


# Between single dollars is a formula if it has TeX's signs or no word. So prices stay prose.
_IN_DOLLARS = r"(?:\\.|(?!\n\n|</?p>|<code|<pre)[^$\\])"
_FORMULAS = {
    "display": "|".join(
        (
            _between(r"\$\$", r"\$\$"),
            _between(r"\\\[", r"\\\]"),
            _between(
                r"\\begin\{(?:equation|align|eqnarray|gather)", r"\\end\{[aeg][a-z]{4,7}\*?\}"
            ),
        )
    ),
    "formula": "|".join(
        (
            rf"(?<!\\)\$(?=[^$]*(?:\\[a-zA-Z$]|\^|_\{{| = \d)){_IN_DOLLARS}+\$(?!\d)",
            rf"(?<!\\)\$(?!\s|[^$]*[a-z]{{5}}){_IN_DOLLARS}+(?<!\s)\$(?![\dA-Z])",
            _between(r"\\\(", r"\\\)"),
        )
    ),
}
_MARKDOWN = {
    "listing": r"(?m:^```.*?(?:^```|\Z))",
    "code": r"`[^`\n]+`",
    "image": r"!\[[^\[\]\n]*\]\([^()\n]*\)",
}
_HTML = {
    "hidden": r"(?i:<!--.*?(?:-->|\Z)|<(?:script|style)\b.*?(?:</(?:script|style)>|\Z))",
    "listing": rf"(?i:<pre{_TAG_END}.*?(?:</pre>|\Z))",
    "code": rf"(?i:{_between('<code' + _TAG_END, '</code>')})",
    "image": rf"(?i:<img{_TAG_END})",
    "item": rf"(?i:<li{_TAG_END})",
    "paragraph": rf"(?i:</?(?:{_BLOCKS}){_TAG_END})",
    "line": rf"(?i:<(?:{_LINES}){_TAG_END})",
}
_TAG = re.compile(rf"</?(?:{_ELEMENTS}){_TAG_END}", re.IGNORECASE)
_FENCE = re.compile(r"\A```.*\n?|\n?```\Z|\A`|`\Z")


def _scanner(*tables: dict[str, str]) -> re.Pattern[str]:
    """The name of each group is its kind of span, and a digit that makes it unique."""
    groups = (f"(?P<{k}{n}>{one})" for n, table in enumerate(tables) for k, one in table.items())
    return re.compile("|".join(groups), re.DOTALL)


_NEWLINES = {"paragraph": r"\r?\n(?:[ \t]*\r?\n)+", "line": r"\r?\n"}
_AS_WRITTEN = _scanner(_FORMULAS)
_PLAIN = _scanner(_MARKDOWN, _FORMULAS, _NEWLINES)
_MIXED = _scanner(_HTML, _MARKDOWN, _FORMULAS, _NEWLINES)  # as in notes
_PAGE = _scanner(_HTML, _FORMULAS)


class Span(NamedTuple):
    kind: Kind
    start: int
    end: int


def is_html(text: str) -> bool:
    return bool(_IS_HTML.search(text))


def spans_of(text: str) -> Iterator[Span]:
    """In order. Markup is in none of them, but entities and a formula's delimiters are."""
    has_markup = is_html(text)
    scanner = _PAGE if _HAS_BREAKS.search(text) else _MIXED if has_markup else _PLAIN
    for kind, start, end in _scanned(scanner, text):
        if kind in ("code", "listing") and text[start] == "`":
            yield from _outside(_FENCE, text, Span(kind, start, end))
        elif kind in ("prose", "code", "listing") and has_markup:
            yield from _outside(_TAG, text, Span(kind, start, end))
        elif kind != "hidden":
            yield Span(kind, start, end)


def spans_as_written(text: str) -> Iterator[Span]:
    """Only prose and formulas, which together are the whole text."""
    return (Span(*found) for found in _scanned(_AS_WRITTEN, text))


def _scanned(scanner: re.Pattern[str], text: str) -> Iterator[tuple[Any, int, int]]:
    done = 0
    for found in scanner.finditer(text):
        if done < found.start():
            yield "prose", done, found.start()
        yield str(found.lastgroup)[:-1], found.start(), (done := found.end())
    if done < len(text):
        yield "prose", done, len(text)


def _outside(markup: re.Pattern[str], text: str, span: Span) -> Iterator[Span]:
    found = markup.finditer(text[span.start : span.end])
    edges = [span.start, *(span.start + edge for one in found for edge in one.span()), span.end]
    return (Span(span.kind, a, b) for a, b in zip(edges[::2], edges[1::2], strict=True) if a < b)
