"""Held-out posts, as questions."""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from taglore.data.encoded import Encoded


class Post(NamedTuple):
    """The tags that one user gave one item."""

    user: int | None
    item: int
    tags: NDArray[np.intp]


def posts_of(
    held_out: Encoded, most: int, random: np.random.Generator, *, by_user: bool = True
) -> list[Post]:
    """In random order. If not `by_user`, all of an item's tags are one post, of nobody's."""
    taggings = held_out.taggings
    if by_user and "user" not in taggings:
        return []
    rows = taggings.drop_nulls("user") if by_user else taggings.with_columns(user=None)
    return list(islice(_shuffled(rows.cast({"user": pl.UInt32}), random), most))


def answerable_posts(
    train: Encoded, held_out: Encoded, random: np.random.Generator
) -> Iterator[Post]:
    """In random order, those whose user, item and tags are in the taggings trained on."""
    if "user" not in held_out.taggings.columns:
        return
    seen = train.taggings.filter(train.tokens_by_tagging() > 0)
    known = (pl.col(name).is_in(seen[name].unique().implode()) for name in ("user", "item", "tag"))
    yield from _shuffled(held_out.taggings.filter(*known), random)


def _shuffled(taggings: pl.DataFrame, random: np.random.Generator) -> Iterator[Post]:
    posts = taggings.group_by("user", "item").agg("tag").sort("user", "item")
    for user, item, tags in posts[random.permutation(len(posts))].iter_rows():
        yield Post(user, item, np.unique(tags))
