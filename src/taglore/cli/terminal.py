"""Writing to a terminal, where users' text must stay text."""

import re
import sys
from contextlib import suppress

# Control characters, and those that reorder or break a line.
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


def inert(text: str) -> str:
    """The text on one line, with any character that could drive a terminal spelled out."""
    return _UNSAFE.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def note(*lines: str) -> None:
    """Lines for the person, not for the pipe."""
    with suppress(OSError):  # a full log must not stop the work
        for line in lines:
            print(inert(line), file=sys.stderr)
