"""Converting text to UTF-8, which Polars reads without a copy."""

import re

from taglore.data.report import ReadLog
from taglore.errors import DataError

# Offered more code pages, chardet takes a few short Western tags for Russian or Chinese.
_ENCODINGS = "ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"
_HINT = "Name its encoding with --encoding, such as cp1251 or shift_jis (in Python, encoding=)."


def encoding_of(content: bytes) -> str | None:
    """Returns None for what seems to be binary."""
    import chardet

    options = {"include_encodings": _ENCODINGS, "compat_names": False}
    return chardet.detect(content, max_bytes=len(content) + 1, **options)["encoding"]  # type: ignore[arg-type]


def as_utf8(content: bytes, source: str, report: ReadLog, encoding: str | None = None) -> bytes:
    """Returns UTF-8 without a byte-order mark, in which every line ends in a line feed."""
    found = None if encoding else encoding_of(content)
    # chardet has checked all but a last character that is cut off.
    if found not in ("ascii", "utf-8") or not content[-1:].isascii():
        try:
            content = content.decode(name := encoding or found or "utf-8").lstrip("\ufeff").encode()
        except UnicodeError as error:
            line = content[: getattr(error, "start", 0)].count(b"\n") + 1
            raise DataError(f"{source}, line {line} is not in {name}. {_HINT}") from None
    if found == "cp1252":
        _check_is_western(content.decode(), source)
        report.note(f"{source} is not UTF-8, and was read as Windows-1252")
    first_line = content[: content.find(b"\n") % (len(content) + 1)]
    if b"\r" in first_line.rstrip(b"\r"):
        content = content.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    return content


def _check_is_western(text: str, source: str) -> None:
    """Any bytes pass for Windows-1252. Other scripts show as runs of accents, and UTF-8 as Ã."""
    runs = re.findall("[^\0-\x7f]+", text)
    garbled = sum(len(run) for run in runs if len(run) > 2 or re.match("[ÂÃ].", run))
    if 2 * garbled > sum(map(len, runs)) > 2:
        raise DataError(f"{source} is neither UTF-8 nor Windows-1252, or mixes them. {_HINT}")
