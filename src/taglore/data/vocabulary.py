"""Names and the integer codes that stand for them."""

import unicodedata
from collections.abc import Iterable
from functools import cached_property
from numbers import Integral
from typing import Any

import numpy as np
import polars as pl

from taglore.errors import SettingError


class Vocabulary:
    """Distinct names; a name's code is its position."""

    def __init__(self, names: pl.Series) -> None:
        self.names = names.rename("name")

    @classmethod
    def of(cls, columns: Iterable[pl.Series]) -> "Vocabulary":
        """Collects the names in some columns, sorted so that the order of rows does not matter.

        Shorter names come first, which puts numbers in their natural order.
        """
        distinct = [column.unique().cast(pl.String).rename("name") for column in columns]
        names = pl.concat([pl.Series("name", [], pl.String), *distinct]).drop_nulls().unique()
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
        return self._codes.get(self.key(name))

    def key(self, name: str) -> str:
        """Returns the form in which names are compared."""
        return name

    @cached_property
    def listed(self) -> list[str]:
        """The names as a list, which is quicker to index."""
        return self.names.to_list()

    @cached_property
    def _codes(self) -> dict[str, int]:
        return {self.key(name): code for code, name in enumerate(self.listed)}


class TagVocabulary(Vocabulary):
    """Tags in their most used spelling, which can be looked up by any equivalent spelling."""

    def __init__(self, names: pl.Series, fold_case: bool) -> None:
        super().__init__(names)
        self.fold_case = fold_case

    def key(self, name: str) -> str:
        return tag_key(name, self.fold_case)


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
    trimmed = unicodedata.normalize("NFC", tag.strip())
    # Folding can undo the composition, as for ǰ.
    return unicodedata.normalize("NFC", trimmed.casefold()) if fold_case else trimmed
