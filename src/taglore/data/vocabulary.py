"""Names and the integer codes that stand for them."""

import re
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property
from numbers import Integral
from typing import Any
from unicodedata import normalize

import numpy as np
import polars as pl

from taglore.errors import SettingError

# Joiners are left alone, since they change an emoji or a Persian word.
_INVISIBLE = re.compile(
    "[\u00ad\u200b\u200e\u200f\u202a-\u202e\u2060\ufe00-\ufe0f\ufeff\U000e0100-\U000e01ef]"
)
_OTHER_WIDTH = re.compile("[\u00a0\u3000\uff00-\uffef]+")
_SCHEMES = "http://", "https://"
_TRACKING = re.compile(
    r"[?&](utm_\w+|(?:fb|g|d|ms|tw|y)clk?id|[gw]braid|igshid|mc_[ce]id|mkt_tok|_hs(?:enc|mi)|_ga)="
)
_LAST_SLASH = re.compile(r"^([^?#]*[^/?#])/(?=[?#]|$)")


class Vocabulary:
    """Distinct names; a name's code is its position."""

    def __init__(self, names: pl.Series) -> None:
        self.names = names.rename("name")

    @classmethod
    def of(cls, columns: Iterable[pl.Series]) -> "Vocabulary":
        """Collects the names in some columns, sorted so that the order of rows does not matter.

        Shorter names come first, which puts numbers in their natural order.
        """
        names = distinct_names(columns)
        return cls(names.to_frame().sort(pl.col("name").str.len_bytes(), "name").to_series())

    def __len__(self) -> int:
        return len(self.names)

    def encode(self, column: pl.Series) -> pl.Series:
        if not isinstance(column.dtype, pl.Categorical) or not len(self):
            return column.cast(pl.Enum(self.names)).to_physical().cast(pl.UInt32)
        # Mapping the categorical's physical codes avoids hashing every row's text again.
        numbers = self.names.cast(column.dtype).to_physical().to_numpy()
        codes = np.zeros(numbers.max() + 1, np.uint32)
        codes[numbers] = np.arange(len(self))
        return pl.Series(column.name, codes).gather(column.to_physical())

    def decode(self, codes: pl.Series) -> pl.Series:
        return self.names.gather(codes).rename(codes.name)

    def code(self, name: str) -> int | None:
        """Two stored names may share a key, and each is still found by its own spelling."""
        code = self._codes.get(name)
        return self._other_spelling(name) if code is None else code

    def key(self, name: str) -> str:
        """Returns the form in which names are compared. An address has several spellings."""
        return address_key(name)

    def respelled(self, name: str) -> str:
        """The stored spelling of a name, or else the name."""
        return name if (code := self.code(name)) is None else self.listed[code]

    @cached_property
    def listed(self) -> list[str]:
        """The names as a list, which is quicker to index."""
        return self.names.to_list()

    def _other_spelling(self, name: str) -> int | None:
        return self._codes_by_key.get(self.key(name)) if name.startswith(_SCHEMES) else None

    @cached_property
    def _codes(self) -> dict[str, int]:
        return {name: code for code, name in enumerate(self.listed)}

    @cached_property
    def _codes_by_key(self) -> dict[str, int]:
        return {self.key(name): code for code, name in enumerate(self.listed)}


class TagVocabulary(Vocabulary):
    """Tags in their most used spelling, which can be looked up by any equivalent spelling."""

    def __init__(self, names: pl.Series, fold_case: bool) -> None:
        super().__init__(names)
        self.fold_case = fold_case

    def key(self, name: str) -> str:
        return tag_key(name, self.fold_case)

    def _other_spelling(self, name: str) -> int | None:
        return self._codes_by_key.get(self.key(name))


def distinct_names(columns: Iterable[pl.Series]) -> pl.Series:
    """In no particular order."""
    distinct = [column.unique().cast(pl.String).rename("name") for column in columns]
    return pl.concat([pl.Series("name", [], pl.String), *distinct]).drop_nulls().unique()


def as_name(value: Any) -> str:
    """Converts an id or a tag to text. None becomes the empty string, which matches nothing."""
    if value is None or isinstance(value, str):
        return (value or "").encode(errors="replace").decode()  # Polars refuses a lone surrogate
    is_whole = isinstance(value, float) and value.is_integer()
    if is_whole or (isinstance(value, Integral) and not isinstance(value, bool)):
        return str(int(value))
    if isinstance(value, float):
        return str(value)
    raise SettingError(f"An id or a tag must be text or an integer, not {value!r:.60}.")


def tag_key(tag: str, fold_case: bool) -> str:
    """The same for spellings that differ only in width, in invisible marks or perhaps in case."""
    if not tag.isascii():
        tag = _OTHER_WIDTH.sub(lambda run: normalize("NFKC", run[0]), _INVISIBLE.sub("", tag))
    tag = tag_spelling(tag)
    # Folding leaves İ a dot too many, and can undo the composition, as for ǰ.
    return normalize("NFC", tag.casefold().replace("i\u0307", "i")) if fold_case else tag


def tag_spelling(tag: str) -> str:
    return normalize("NFC", tag.strip())


def address_key(name: str) -> str:
    """A web address without its tracking parameters and its last slash; any other name as it is."""
    if not name.startswith(_SCHEMES):
        return name
    if tracking := _TRACKING.findall(name):
        from w3lib.url import url_query_cleaner

        with suppress(ValueError):  # it is not a valid address
            name = url_query_cleaner(name, tracking, remove=True, unique=False, keep_fragments=True)
    return _LAST_SLASH.sub(r"\1", name)
