"""XML in which each element is a row with its values in attributes, such as Pinboard's."""

import re
from collections.abc import Iterator
from typing import NoReturn
from xml.parsers import expat

from taglore.errors import DataError
from taglore.readers.columns import NoTableError
from taglore.readers.context import ReadContext, Table
from taglore.readers.files import MAX_FIELD_BYTES, MAX_NESTING, File, too_deep, too_long
from taglore.readers.records import frame_of

_CHUNK = 2**22


def recognises(preview: str) -> bool:
    return re.match(r"\s*<(?:\?xml|!DOCTYPE|!--|[a-zA-Z])", preview) is not None


def read_tables(file: File, context: ReadContext) -> Iterator[Table]:
    if not re.search(r"<posts\b", context.preview(file)):
        raise NoTableError(
            f"{file.name} is XML or HTML, but not bookmarks, Pinboard's posts or Stack Exchange's."
        )
    posts = list(elements(file, context, "post"))
    if not posts:
        raise NoTableError(f"{file.name} has no posts.")
    frame = frame_of([post for _, post in posts], [line for line, _ in posts])
    yield Table(frame, file.name, context.dialect())


def elements(file: File, context: ReadContext, wanted: str) -> Iterator[tuple[int, dict[str, str]]]:
    """Yields the line number and the attributes of each element with the `wanted` name."""
    parser, depth = expat.ParserCreate("utf-8"), 0
    found: list[tuple[int, dict[str, str]]] = []

    def start(name: str, attributes: dict[str, str]) -> None:
        nonlocal depth
        if (depth := depth + 1) > MAX_NESTING:
            raise too_deep(f"{file.name}, line {parser.CurrentLineNumber}")
        if name == wanted:
            found.append((parser.CurrentLineNumber + n_blank_lines, attributes))

    def end(_name: str) -> None:
        nonlocal depth
        depth -= 1

    def refuse(*_: object) -> NoReturn:
        raise DataError(
            f"{file.name} has a DOCTYPE, and XML entities are never expanded. Remove it."
        )

    parser.StartElementHandler, parser.EndElementHandler = start, end
    parser.StartDoctypeDeclHandler = refuse
    content = context.utf8(file)
    first = content.find(b"<")
    n_blank_lines = content.count(b"\n", 0, first)
    try:
        for at in range(first, len(content), _CHUNK):
            parser.Parse(content[at : at + _CHUNK], at + _CHUNK >= len(content))
            if at - first - parser.CurrentByteIndex > MAX_FIELD_BYTES:
                raise too_long(f"{file.name}, line {parser.CurrentLineNumber}")
            yield from found
            found.clear()
    except expat.ExpatError as error:
        line, cause = error.lineno + n_blank_lines, expat.ErrorString(error.code)
        raise DataError(f"{file.name}, line {line} is not valid XML: {cause}.") from None
