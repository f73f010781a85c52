"""XML in which each element is a row with its values in attributes, such as Pinboard's."""

import codecs
import re
from collections.abc import Iterator
from typing import NoReturn
from xml.parsers import expat

from taglore.errors import DataError
from taglore.readers.columns import NoTableError
from taglore.readers.context import ReadContext, Table
from taglore.readers.files import MAX_FIELD_BYTES, MAX_NESTING, File, too_deep, too_long
from taglore.readers.records import frame_of

_CHUNK, _LONGEST_REFERENCE = 2**22, 12
_CONTROLS_AS_SPACES = bytes(code if code > 31 or code in b"\t\n\r" else 32 for code in range(256))
_FORBIDDEN_REFERENCE = re.compile(
    rb"&#(?i:x0*(?:[0-8bcef]|1[\da-f]|d[89a-f][\da-f]{2}|fff[ef])|0*(?:[0-8]|1[124-9]|2\d|3[01]));"
)


def recognises(preview: str) -> bool:
    return re.match(r"\s*<(?:\?xml|!DOCTYPE|!--|[a-zA-Z])", preview) is not None


def read_tables(file: File, context: ReadContext) -> Iterator[Table]:
    if not re.search(r"<posts\b", context.preview(file)):
        raise NoTableError(
            f"{file.name} is XML or HTML, but not bookmarks, a feed, a WordPress export or Stack "
            "Exchange's Posts.xml. Export the data as CSV or JSON."
        )
    posts = list(elements(file, context, "post"))
    if not posts:
        raise NoTableError(f"{file.name} has no posts.")
    frame = frame_of([post for _, post in posts], [line for line, _ in posts])
    yield Table(frame, file.name, context.dialect())


def elements(file: File, context: ReadContext, wanted: str) -> Iterator[tuple[int, dict[str, str]]]:
    """Streams the line number and the attributes of each element with the `wanted` name."""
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
    n_blank_lines = n_bytes = 0
    try:
        for chunk in _valid_chunks(file, context):
            if not n_bytes:  # nothing may come before the declaration
                blank, chunk = chunk, chunk.lstrip(b" \t\r\n").removeprefix(codecs.BOM_UTF8)
                n_blank_lines += blank.count(b"\n") - chunk.count(b"\n")
            parser.Parse(chunk, False)
            if (n_bytes := n_bytes + len(chunk)) - parser.CurrentByteIndex > MAX_FIELD_BYTES:
                raise too_long(f"{file.name}, line {parser.CurrentLineNumber}")
            yield from found
            found.clear()
        parser.Parse(b"", True)
        yield from found
    except expat.ExpatError as error:
        line, cause = error.lineno + n_blank_lines, expat.ErrorString(error.code)
        raise DataError(f"{file.name}, line {line} is not valid XML: {cause}.") from None


def without_control_characters(xml: bytes) -> bytes:
    """XML forbids them, but the programs that write it do not check what people typed."""
    return _FORBIDDEN_REFERENCE.sub(b" ", xml.translate(_CONTROLS_AS_SPACES))


def _valid_chunks(file: File, context: ReadContext) -> Iterator[bytes]:
    """In UTF-8, and cut where no character reference is split."""
    encoding, rest = context.encoding_for(file), b""
    for text in codecs.iterdecode(file.chunks(_CHUNK), encoding, "replace"):
        if "\ufffd" in text:
            context.report.note(
                f"{file.name} has characters that are not {encoding}, kept as \ufffd"
            )
        chunk = rest + text.replace("\uffff", " ").replace("\ufffe", " ").encode(errors="replace")
        cut = chunk.rfind(b"&", -_LONGEST_REFERENCE) % (len(chunk) + 1)
        yield without_control_characters(chunk[:cut])
        rest = chunk[cut:]
    yield without_control_characters(rest)
