"""Held-out rows in a trained model's codes, for the models of P(item | user) or P(item | tag)."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from taglore.data.encoded import Encoded
from taglore.data.folksonomy import unwrap
from taglore.data.lineage import Lineage, Places
from taglore.data.matrices import Mask
from taglore.models.documents import as_rows

_LEAST_PROB = 1e-12  # a model without a prior gives some rows 0, which would leave no mean


@dataclass(frozen=True)
class HeldOutRows:
    """A code is -1 where the row has none, or has a name that is unknown."""

    frame: pl.DataFrame
    items: Places
    users: Places
    tags: Places

    @property
    def known(self) -> Mask:
        return (self.items >= 0) & (np.maximum(self.users, self.tags) >= 0)

    def scored(self, known: Mask, probs: NDArray[np.floating]) -> pl.DataFrame:
        logs = np.full(len(known), np.nan)
        logs[known] = np.log(np.maximum(probs, _LEAST_PROB))
        return self.frame.with_columns(pl.Series("log_likelihood", logs, nan_to_null=True))


def held_out_rows(data: Any, trained: Encoded, *, with_tags: bool) -> HeldOutRows:
    """The interactions, or without any the taggers' items, and perhaps the taggings."""
    given = unwrap(as_rows(data))
    pairs = given.interactions
    if pairs.is_empty() and "user" in given.taggings:
        pairs = given.taggings.select("user", "item").drop_nulls().unique(maintain_order=True)
    tagged = [given.taggings.select("item", "tag")] * with_tags
    rows, lineage = pl.concat([pairs, *tagged], how="diagonal"), Lineage(given, trained)

    def recoded(column: str, codes: Places) -> Places:
        own = rows.get_column(column, default=pl.repeat(None, len(rows), eager=True))
        return np.append(codes, np.int32(-1))[own.cast(pl.Int64).fill_null(-1).to_numpy()]

    codes = ("item", lineage.items), ("user", lineage.users), ("tag", lineage.tags)
    return HeldOutRows(given.decode(rows), *(recoded(*pair) for pair in codes))
