"""The items or new texts that a command is asked about."""

import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl

from taglore.cli.naming import ItemNames
from taglore.cli.terminal import note
from taglore.data.report import ReadLog
from taglore.errors import DataError, SettingError, UnknownNameError
from taglore.readers.decoding import as_utf8

_STDIN = "-"
_LONGEST_NAME = 50


@dataclass
class Subjects:
    names: ItemNames
    items: Sequence[str | None]
    texts: Sequence[str | None]
    latest: range = range(0)  # that were asked about. An answer alone omits those with no rows.

    @classmethod
    def given(
        cls,
        names: ItemNames,
        items: list[str] | None,
        everything: bool,
        texts: list[str] | None,
        file: Path | None,
        on_unknown: str,
        *,
        optional: bool = False,
        tagged: str | None = None,
    ) -> "Subjects":
        """A lone text may go with some items, in place of their own."""
        texts = [_read(Path(_STDIN)) if text == _STDIN else text for text in texts or ()]
        n_ways = bool(items or texts) + everything + (file is not None)
        if n_ways > 1 or not (n_ways or optional) or (items and len(texts) > 1):
            raise SettingError(
                "Give an ITEM or --text, or else --file (which is - for stdin), or else --all."
            )
        if file is not None:
            content = _read(file)
            lines = content.removesuffix("\n").split("\n") if content else []
            return cls(names, [None] * len(lines), [line.removesuffix("\r") for line in lines])
        if everything:
            ids: Sequence[str | None] = names.every_id(tagged)
        elif not items:
            return cls(names, [None] * max(len(texts), 1), texts or [None])
        else:
            try:
                ids = names.ids(items, required=on_unknown == "raise")
            except UnknownNameError as error:
                hint = " For a new text, use --text." * str(error).startswith("There is no")
                raise UnknownNameError(f"{error}{hint}") from None
        return cls(names, ids, [texts[0] if texts else None] * len(ids))

    @property
    def numbers(self) -> range:
        return range(len(self.items))

    def asking(
        self, question: Callable[..., pl.DataFrame], **options: Any
    ) -> Callable[[range], pl.DataFrame]:
        """The question about some of the `numbers`, with an `item` column if there are several."""
        has_texts = not self.texts or self.texts[0] is not None

        def ask(numbers: range) -> pl.DataFrame:
            items, texts = ([column[n] for n in numbers] for column in (self.items, self.texts))
            answer = question(item=items, text=texts if has_texts else None, **options)
            if len(self.items) < 2 or self.items[0] is None:
                return answer
            return answer.insert_column(2, pl.Series("item", items).gather(answer["query"]))

        return ask

    def turn_to(self, numbers: range) -> None:
        self.latest = numbers

    def name(self, query: int) -> str | None:
        item, text = self.items[query], self.texts[query]
        if item is not None or text is None:
            return item and self.names.shown(item)
        start = " ".join(text.split())
        start = start if len(start) <= _LONGEST_NAME else f"{start[:_LONGEST_NAME]}..."
        return f'text {query + 1}, "{start}"' if len(self.texts) > 1 else f'"{start}"'

    def text(self, query: int) -> str:
        text = self.texts[query]
        return self.names.text(self.items[query] or "") if text is None else text


def _read(path: Path) -> str:
    report, is_stdin = ReadLog(), str(path) == _STDIN
    try:
        content = sys.stdin.buffer.read() if is_stdin else path.read_bytes()
    except OSError as error:
        raise DataError(f"Cannot read {path}: {error.strerror}.") from None
    text = as_utf8(content, "stdin" if is_stdin else str(path), report).decode()
    note(*(f"{line}." for line in report.notes))
    return text
