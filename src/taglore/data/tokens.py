"""How many tokens each tagging stands for. Stored models depend on these rules staying the same."""

import numpy as np
import polars as pl
from numpy.typing import NDArray


def damped_counts(taggings: pl.DataFrame) -> NDArray[np.int32]:
    """1 + ⌊log₂ count⌋, and at least one."""
    if "count" not in taggings.columns:
        return np.ones(len(taggings), np.int32)
    _, exponent = np.frexp(taggings["count"].fill_null(1).to_numpy().astype(np.float64))
    return np.maximum(exponent, 1, dtype=np.int32)


def capped_counts(taggings: pl.DataFrame, cap: int) -> NDArray[np.int32]:
    """The same, with about `cap` tokens for each user who would have more.

    Such a user's items take turns, each giving its commonest tag next. Every post and every tag
    keeps one token whatever the cap, so that no item or tag drops out of the collection.
    """
    tokens, turn = pl.col("tokens"), pl.col("turn")
    in_turns = (
        taggings.select("user", "item", "tag", tokens=damped_counts(taggings))
        .with_row_index()
        .sort(-pl.len().over("tag").cast(pl.Int64), "tag", "tokens")
        .with_columns(turn=pl.int_range(pl.len()).over("user", "item"))
        .sort("turn", "item", "user")
    )
    room = cap - (tokens.cum_sum() - tokens).over("user")
    capped = pl.max_horizontal(pl.min_horizontal(tokens, room), (turn == 0).cast(pl.Int32))
    would_drop_out = (tokens.max().over("tag") == 0) & pl.col("tag").is_first_distinct()
    return (
        in_turns.with_columns(
            tokens=pl.when(pl.col("user").is_null()).then(tokens).otherwise(capped)
        )
        .with_columns(tokens=(tokens + would_drop_out).cast(pl.Int32))
        .sort("index")["tokens"]
        .to_numpy()
    )
