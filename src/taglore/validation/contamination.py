"""Planting false tags, to see whether an audit finds them."""

from dataclasses import replace

import numpy as np
import polars as pl
from numpy.typing import NDArray

from taglore.data import matrices
from taglore.data.encoded import Encoded


def planted_cells(
    data: Encoded, share: float, most: int, random: np.random.Generator
) -> tuple[Encoded, pl.DataFrame]:
    """One false tag each for some of the tagged items, in random order."""
    items = random.permutation(data.taggings["item"].unique().sort().to_numpy())
    return with_false_tags(data, items[: min(int(share * len(items)), most)], 1, random)


def with_false_tags(
    data: Encoded, items: NDArray[np.integer], n: int, random: np.random.Generator
) -> tuple[Encoded, pl.DataFrame]:
    """And the `item` and `tag` of each. An item gets n that it lacks, by their numbers of items.

    They are given once, by nobody.
    """
    counts, pairs = matrices.tag_counts(data), []
    sizes = np.bincount(counts.indices, minlength=counts.shape[1])
    n_used, running = int(np.count_nonzero(sizes)), np.cumsum(sizes)
    for item in items.tolist():
        taken = dict.fromkeys(matrices.row_of(counts, item)[0].tolist())
        n_own, wanted = len(taken), min(len(taken) + n, n_used)
        while len(taken) < wanted:
            drawn = running.searchsorted(random.integers(running[-1], size=n + 16), "right")
            taken |= dict.fromkeys(drawn.tolist())
        pairs += [(item, tag) for tag in [*taken][n_own:wanted]]
    false = pl.DataFrame(pairs, data.taggings.select("item", "tag").schema, orient="row")
    return replace(data, taggings=pl.concat([data.taggings, false], how="diagonal")), false
