"""Converting text in any encoding to UTF-8, which Polars reads without a copy."""

import codecs
import re

from taglore.data.report import ReadLog
from taglore.errors import DataError

_BOMS = {  # UTF-32 is first, because its mark starts with UTF-16's
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
_NO_BOM = {re.compile(rb"([^\0]\0){4}"): "utf-16-le", re.compile(rb"(\0[^\0]){4}"): "utf-16-be"}
_DECLARED = re.compile(rb"""(?i)<(?:\?xml|meta)[^<>]*(?:encoding|charset)=["']?([\w-]+)""")
_INVALID_BYTES = re.compile("[\udc80-\udcff]+")
_CP1252 = {0xDC00 + n: bytes([n]).decode("cp1252", "replace") for n in range(0x80, 0x100)}
_CHUNK = 2**18  # bytes, few enough to stay in the CPU cache
_HINT = "Name its encoding with --encoding, such as cp1251 or shift_jis (in Python, encoding=)."


def preview(head: bytes, encoding: str | None) -> str | None:
    """Decodes the start of a file, or returns None if the file is binary."""
    if encoding := _wide_encoding(head) or encoding:
        text = head.decode(encoding, "replace")
    else:
        text = _unescape_cp1252(head.decode("utf-8", "surrogateescape"))
    text = text.lstrip("\ufeff")
    is_binary = "\0" in text.partition("\n")[0] or text.count("\0") > 1 + len(text) / 20
    return None if is_binary else text


def as_utf8(content: bytes, source: str, report: ReadLog, encoding: str | None = None) -> bytes:
    """Returns UTF-8 without a byte-order mark, in which every line ends in a line feed."""
    if preview(content[: 2**12], encoding) is None:
        raise DataError(f"{source} is not a text file.")
    if encoding := _wide_encoding(content) or encoding:
        content = _transcode(content, source, encoding)
    elif not is_utf8(content):
        if declared := _declared_encoding(content):
            content = _transcode(content, source, declared)
        else:
            content = _repair_as_cp1252(content, source, report)
    content = content.removeprefix(codecs.BOM_UTF8)
    first_line = content[: content.find(b"\n") % (len(content) + 1)]
    if b"\r" in first_line.rstrip(b"\r"):
        content = content.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    return content


def _wide_encoding(content: bytes) -> str | None:
    marked = (name for mark, name in _BOMS.items() if content.startswith(mark))
    unmarked = (name for pattern, name in _NO_BOM.items() if pattern.match(content))
    return next(marked, None) or next(unmarked, None)


def is_utf8(content: bytes) -> bool:
    if content.isascii():
        return True
    chunks = (content[start : start + _CHUNK] for start in range(0, len(content), _CHUNK))
    try:
        for _ in codecs.iterdecode(chunks, "utf-8"):
            pass
    except UnicodeDecodeError:
        return False
    return True


def _declared_encoding(content: bytes) -> str | None:
    """Returns the encoding that an XML or HTML file declares, if it is plausible."""
    head = content[:1000]
    if not head.lstrip().startswith(b"<") or not (found := _DECLARED.search(head)):
        return None
    try:
        name = codecs.lookup(found[1].decode()).name
        return name if b"<a".decode(name) == "<a" and name not in ("utf-8", "ascii") else None
    except (LookupError, ValueError):
        return None


def _transcode(content: bytes, source: str, encoding: str) -> bytes:
    try:
        return content.decode(encoding).encode()
    except UnicodeError as error:
        line = content[: getattr(error, "start", 0)].count(b"\n") + 1
        raise DataError(f"{source}, line {line} is not in {encoding}. {_HINT}") from None


def _repair_as_cp1252(content: bytes, source: str, report: ReadLog) -> bytes:
    """Decodes only the invalid bytes as Windows-1252, so that valid UTF-8 is not garbled."""
    text = content.decode("utf-8", "surrogateescape")
    runs = [len(run) for run in _INVALID_BYTES.findall(text)]
    # Western text has isolated non-ASCII bytes, whereas other scripts have long runs of them.
    if 2 * sum(length for length in runs if length > 2) > sum(runs) > 3:
        raise DataError(f"{source} is neither UTF-8 nor Windows-1252. {_HINT}")
    report.note(f"{source} is not UTF-8, and was read as Windows-1252")
    return _unescape_cp1252(text).encode()


def _unescape_cp1252(escaped: str) -> str:
    return _INVALID_BYTES.sub(lambda run: run[0].translate(_CP1252), escaped)
