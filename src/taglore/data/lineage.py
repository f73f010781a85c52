"""Mapping items, users, tags and tokens from one version of a collection to the next."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from taglore.data.encoded import Encoded
from taglore.data.vocabulary import Vocabulary

Places = NDArray[np.int32]  # indices, with -1 for no match


@dataclass(frozen=True)
class Lineage:
    """Two versions of the data. `items`, `users` and `tags` map old codes to new ones."""

    old: Encoded
    new: Encoded

    @cached_property
    def items(self) -> Places:
        return recoded(self.old.items, self.new.items)

    @cached_property
    def users(self) -> Places:
        """The anonymous tagger is last."""
        return np.append(recoded(self.old.users, self.new.users), np.int32(len(self.new.users)))

    @cached_property
    def tags(self) -> Places:
        return recoded(self.old.tags, self.new.tags)

    @cached_property
    def changes(self) -> dict[str, tuple[int, int]]:
        """The number of rows added and removed, for the taggings and for the interactions."""
        codes, changes = {"item": self.items, "user": self.users, "tag": self.tags}, {}
        for table in ("taggings", "interactions"):
            old, new = (_counted_rows(data, table) for data in (self.old, self.new))
            names = old.columns[:-1]
            old = old.with_columns(pl.Series(n, codes[n][old[n].to_numpy()]) for n in names)
            n_kept = old.join(new, on=names).select(pl.min_horizontal("^len.*$").sum()).item()
            changes[table] = int(new["len"].sum()) - n_kept, int(old["len"].sum()) - n_kept
        return changes

    @property
    def share_changed(self) -> float:
        return sum(map(sum, self.changes.values())) / max(self.old.n_rows, self.new.n_rows, 1)


def recoded(old: Vocabulary, new: Vocabulary) -> Places:
    """Where two old names are now spellings of one, only the first carries over."""
    codes = pl.Series([new.code(name) for name in old.listed], dtype=pl.Int32)
    return codes.set(~codes.is_first_distinct(), None).fill_null(-1).to_numpy().copy()


def match_tokens(old: Sequence[NDArray[Any]], new: Sequence[NDArray[Any]]) -> Places:
    """Returns, for each new token, the index of an old one that is equal in every column.

    Both sets of columns use the new codes, and equal tokens must be adjacent.
    """
    before, after = _numbered(old), _numbered(new)
    pairs = after.join(before.with_row_index(), after.columns, how="left", maintain_order="left")
    return pairs["index"].cast(pl.Int32).fill_null(-1).to_numpy()


def _numbered(columns: Sequence[NDArray[Any]]) -> pl.DataFrame:
    """Adds a column that numbers the repeats of a token, so that each is matched only once."""
    positions = np.arange(len(columns[0]), dtype=np.int32)
    is_first = np.zeros(len(positions), np.bool_)
    for column in columns:
        is_first[1:] |= column[1:] != column[:-1]
    repeat = positions - np.maximum.accumulate(positions * is_first)
    return pl.DataFrame([column.astype(np.int32, copy=False) for column in (*columns, repeat)])


def _counted_rows(data: Encoded, table: str) -> pl.DataFrame:
    rows: pl.DataFrame = getattr(data, table)
    user = pl.col("user") if "user" in rows else pl.lit(None, pl.UInt32)
    rows = rows.with_columns(user=user.fill_null(len(data.users)))
    names = ["item", "user", *(["tag"] if table == "taggings" else [])]
    return rows.select(pl.col(names).cast(pl.Int32)).group_by(names).len()
