"""Resolves the ids, titles and new texts that a command is asked about."""

import gzip
import re
import sys
import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import polars as pl

from taglore.answers.explain import as_written
from taglore.cli.options import TextOptions
from taglore.cli.terminal import note
from taglore.data.lexicon import text_of
from taglore.data.report import ReadLog, counted
from taglore.errors import DataError, SettingError, UnknownNameError
from taglore.lore import Lore, trained_of
from taglore.readers.decoding import as_utf8
from taglore.storage.archive import is_model

_STDIN = "-"
_LONGEST_NAME = 50


class ItemNames:
    """Looks items up by id or by title."""

    def __init__(self, lore: Lore, *, by_id: bool = False, by_title: bool = False) -> None:
        if by_id and by_title:
            raise SettingError("Give --id or --title, not both.")
        self._catalog, self._by_id, self._by_title = trained_of(lore).catalog, by_id, by_title
        self._items = self._catalog.data.items

    def ids(self, texts: list[str], *, required: bool, hint: str = "") -> list[str]:
        """A name that matches nothing stays unknown, or if `required` is an error with `hint`."""
        return [self._id(text, required, hint) for text in texts]

    def listed(self, texts: list[str] | None, file: Path | None) -> list[str] | None:
        """A filter's ids. A file may be a spreadsheet's one column, with quotes and a header."""
        if file is None:
            return self.ids(texts, required=False) if texts else None
        if is_model(file) or "\0" in (content := read_text(file)):
            raise DataError(f"{file} is not text with an item on each line.")
        lines = [line.strip() for line in content.splitlines() if line.strip()]
        lines = [
            re.sub(r'^"(.*)"$', lambda inner: inner[1].replace('""', '"'), one) for one in lines
        ]
        # Ids come first and titles must be exact, since a file may have very many.
        by_title = dict(zip(self._catalog.data.titles, self._items.listed, strict=True))
        ids = [
            line
            if self._by_id or (self._items.code(line) is not None and not self._by_title)
            else by_title.get(line, "")
            for line in lines
        ]
        unknown = [
            line for line, one in zip(lines, ids, strict=True) if self._items.code(one) is None
        ]
        if lines and len(unknown) == len(lines):
            raise DataError(
                f"No line of {file} is an item's id or title. The first is {lines[0][:60]!r}."
            )
        if unknown:
            note(
                f"{file}: passed over {counted(len(unknown), 'line')}, such as {unknown[0][:60]!r}."
            )
        return self.ids(texts or [], required=False) + ids

    def every_id(self, tagged: str | None = None) -> list[str]:
        items = self._catalog.tagged([] if tagged is None else [tagged], required=True)
        return self._items.names.gather(items).to_list()

    def text(self, item: str) -> str:
        code = self._items.code(item)
        return "" if code is None else as_written(text_of(self._catalog.data, code))

    def title(self, item: str) -> str | None:
        code = self._items.code(item)
        return None if code is None else self._catalog.data.titles[code]

    def shown(self, item: str) -> str:
        title = self.title(item)
        return item if title in (None, item) else f"{title} ({item})"

    def _id(self, text: str, required: bool, hint: str) -> str:
        catalog = self._catalog
        as_id = None if self._by_title else self._items.code(text)
        titled = [] if self._by_id else (catalog.data.titles == text).arg_true().to_list()
        if as_id is None and len(titled) != 1 and not self._by_id:  # the index is slow to build
            titled = catalog.title_index.named(text)
        elif as_id is not None:  # which is ambiguous only if it is exactly another's title
            if others := [code for code in titled if code != as_id]:
                raise UnknownNameError(
                    f"{text!r} is both the id of {catalog.describe(as_id)} and the title of "
                    f"{catalog.describe(others[0])}. Add --id or --title."
                )
            return text
        if len(titled) > 1:
            listed = ", ".join(catalog.describe(code) for code in titled[:5])
            raise UnknownNameError(f"{len(titled)} items match {text!r}: {listed}. Give an id.")
        if titled:
            return str(self._items.names[titled[0]])
        if required:
            is_title = text in catalog.data.titles  # the error then gives its id
            raise UnknownNameError(f"{catalog.unknown_item(text)}{'' if is_title else hint}")
        return "" if self._by_title and self._items.code(text) is not None else text


@dataclass
class Subjects:
    """The queries of `suggest`, `explain` or `snippet`. Each has an item, a text or both."""

    names: ItemNames
    items: Sequence[str | None]
    texts: Sequence[str | None]
    batch: range = range(1)  # the queries being written, some of which may have no rows
    is_listed: bool = False  # whether even a single item's answer names it

    @classmethod
    def of(
        cls,
        given: TextOptions,
        lore: Lore,
        everything: bool,
        *,
        optional: bool = False,
        tagged: str | None = None,
    ) -> "Subjects":
        """A single text that is given with items replaces their own texts."""
        names, items, file = given.names(lore), given.items, given.file
        texts = typed_texts(given.text)
        n_ways = bool(items or texts) + everything + (file is not None)
        if n_ways > 1 or not (n_ways or optional) or (items and len(texts) > 1):
            raise SettingError(
                "Give an ITEM or --text, or else --file (which is - for stdin), or else --all."
            )
        if file is not None:
            content = read_text(file)
            lines = content.removesuffix("\n").split("\n") if content else []
            return cls(names, [None] * len(lines), [line.removesuffix("\r") for line in lines])
        if everything:
            ids = names.every_id(tagged)
        elif items:
            required = given.on_unknown == "raise"
            ids = names.ids(items, required=required, hint=" For a new text, use --text.")
        else:
            return cls(names, [None] * max(len(texts), 1), texts or [None])
        return cls(names, ids, [texts[0] if texts else None] * len(ids))

    def untagged(self, lore: Lore) -> "Subjects":
        catalog = trained_of(lore).catalog
        items = catalog.data.items.names.filter(catalog.item_sizes == 0).to_list()
        if not items:
            raise SettingError("Every item has a tag. `taglore missing` lists the ones they lack.")
        return replace(self, items=items, texts=[None] * len(items), is_listed=True)

    @property
    def numbers(self) -> range:
        return range(len(self.items))

    def ask(
        self, question: Callable[..., pl.DataFrame], numbers: range, **options: Any
    ) -> pl.DataFrame:
        """Answer some of the `numbers`, adding `item` and `title` if there are several items."""
        has_texts = not self.texts or self.texts[0] is not None
        items, texts = ([column[n] for n in numbers] for column in (self.items, self.texts))
        answer = question(item=items, text=texts if has_texts else None, **options)
        if (len(self.items) < 2 and not self.is_listed) or self.items[0] is None:
            return answer
        # Last, so that no earlier column moves.
        titles = pl.Series("title", [self.names.title(item or "") for item in items], pl.String)
        return with_query_column(answer, "item", items).with_columns(titles.gather(answer["query"]))

    def set_batch(self, numbers: range) -> None:
        self.batch = numbers

    def name(self, query: int) -> str:
        item, text = self.items[query], self.texts[query]
        if item is not None or text is None:
            return self.names.shown(item) if item else ""
        return f"text {query + 1}, {quoted(text)}" if len(self.texts) > 1 else quoted(text)

    def text(self, query: int) -> str:
        text = self.texts[query]
        return self.names.text(self.items[query] or "") if text is None else text


def typed_texts(given: list[str] | None) -> list[str]:
    return [read_text(Path(_STDIN)) if text == _STDIN else text for text in given or ()]


def quoted(text: str) -> str:
    start = " ".join(text.split())
    return f'"{start}"' if len(start) <= _LONGEST_NAME else f'"{start[:_LONGEST_NAME]}..."'


def with_query_column(
    answer: pl.DataFrame, name: str, values: Sequence[str | None]
) -> pl.DataFrame:
    """Add a column that says what each row's query was about, given a value for each query."""
    return answer.insert_column(2, pl.Series(name, values, pl.String).gather(answer["query"]))


def read_text(path: Path, encoding: str | None = None, *, is_gzipped: bool = False) -> str:
    report, is_stdin = ReadLog(), str(path) == _STDIN
    try:
        content = sys.stdin.buffer.read() if is_stdin else path.read_bytes()
        content = gzip.decompress(content) if is_gzipped else content
    except (OSError, EOFError, zlib.error) as error:
        cause = getattr(error, "strerror", None) or error
        raise DataError(f"Cannot read {path}: {cause}.") from None
    text = as_utf8(content, "stdin" if is_stdin else str(path), report, encoding).decode()
    note(*(f"{line}." for line in report.notes))
    return text
