"""Typesets TeX as MathML, which browsers draw without a script."""

import html
import re
from xml.etree.ElementTree import Element

from latex2mathml.converter import convert_to_element
from markupsafe import Markup

from taglore.data.markup import spans_as_written

_DELIMITERS = re.compile(r"\A(?:\$+|\\[(\[])|(?:(?<!\\)\$+|\\[)\]])\Z|<br ?/?>")
_DEFINITION = re.compile(r"\\(?:(?:re)?new|def|Declare)")  # whose expansion has no bound
_LONGEST = 4000
# TeX can also set links, classes and styles, which are not for a text's author to choose.
_ATTRIBUTES = re.compile(
    "accent|accentunder|display|displaystyle|fence|form|largeop|linethickness|mathvariant"
    "|movablelimits|scriptlevel|separator|stretchy"
)


def typeset(tex: str, *, is_display: bool = False) -> Markup:
    """A formula with its delimiters. One that cannot be read is shown as it was written."""
    if len(tex) <= _LONGEST and not _DEFINITION.search(tex):
        try:
            style = "block" if is_display else "inline"
            return _markup(convert_to_element(_DELIMITERS.sub("", tex), display=style))
        except Exception:  # the converter's errors have no base class
            pass
    return Markup("<code>{}</code>").format(tex)


def with_formulas(title: str) -> Markup:
    return Markup().join(
        title[start:end] if kind == "prose" else typeset(title[start:end])
        for kind, start, end in spans_as_written(title)
    )


def _markup(element: Element) -> Markup:
    """The converter's own serialiser lets the markup in a \\text{...} through."""
    kept = ((name, value) for name, value in element.items() if _ATTRIBUTES.fullmatch(name))
    return Markup("<{0}{1}>{2}{3}</{0}>").format(
        element.tag,
        Markup().join(Markup(' {}="{}"').format(*pair) for pair in kept),
        html.unescape(element.text or ""),
        Markup().join(map(_markup, element)),
    )
