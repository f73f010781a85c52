"""Held-out posts, as questions."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from taglore.data.encoded import Encoded


class Post(NamedTuple):
    """The tags that one user gave one item."""

    user: int
    item: int
    tags: NDArray[np.intp]


def answerable_posts(
    train: Encoded, held_out: Encoded, random: np.random.Generator
) -> Iterator[Post]:
    """In random order, those whose user, item and tags are in the taggings trained on."""
    if "user" not in held_out.taggings.columns:
        return
    seen = train.taggings.filter(train.tokens_by_tagging() > 0)
    known = (pl.col(name).is_in(seen[name].unique().implode()) for name in ("user", "item", "tag"))
    posts = (
        held_out.taggings.filter(*known).group_by("user", "item").agg("tag").sort("user", "item")
    )
    for user, item, tags in posts[random.permutation(len(posts))].iter_rows():
        yield Post(user, item, np.unique(tags))
