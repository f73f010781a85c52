"""Seeded splits of a collection into a part to train on and a part held out."""

import numpy as np
import polars as pl

from taglore.data.encoded import Encoded


def by_user(data: Encoded, share: float, random: np.random.Generator) -> tuple[Encoded, Encoded]:
    """Hold out all that some users did. Taggings without a user are trained on."""
    is_held = pl.Series(random.random(len(data.users)) < share)

    def held(table: pl.DataFrame) -> pl.Series:
        if "user" not in table.columns:
            return pl.Series(np.zeros(len(table), np.bool_))
        return is_held.gather(table["user"]).fill_null(False)

    return _split(data, held(data.taggings), held(data.interactions))


def by_post(data: Encoded, share: float, random: np.random.Generator) -> tuple[Encoded, Encoded]:
    """Hold out some posts: all that one user did to one item that they tagged."""
    pair = pl.col("user").cast(pl.Int64) * len(data.items) + pl.col("item")
    if "user" not in data.taggings.columns:
        return by_user(data, 0, random)
    posts = data.taggings.select(pair.drop_nulls().unique().sort()).to_series()
    held = pair.is_in(posts.filter(random.random(len(posts)) < share).implode()).fill_null(False)
    return _split(data, *(t.select(held).to_series() for t in (data.taggings, data.interactions)))


def by_item_tag(
    data: Encoded, share: float, random: np.random.Generator
) -> tuple[Encoded, Encoded]:
    """Hold out some of each item's tags, whoever gave them."""
    items, tags = (data.taggings[column].to_numpy().astype(np.int64) for column in ("item", "tag"))
    pairs, pair_of_row = np.unique(items * len(data.tags) + tags, return_inverse=True)
    held = (random.random(len(pairs)) < share)[pair_of_row]
    return _split(data, pl.Series(held), pl.Series(np.zeros(len(data.interactions), np.bool_)))


def _split(data: Encoded, taggings: pl.Series, interactions: pl.Series) -> tuple[Encoded, Encoded]:
    return (
        data.keeping(taggings=~taggings, interactions=~interactions),
        data.keeping(taggings=taggings, interactions=interactions),
    )
