"""The bytes that training each model adds at its peak, and what would make them fewer.

The terms follow the arrays that are held at once, and their factors were set by measured peaks.
`python -m benchmarks estimates` compares the two.
"""

from typing import NamedTuple

import numpy as np

from taglore.data.catalog import Catalog
from taglore.data.encoded import Encoded
from taglore.models.itm.config import Config

_COMPILED_CODE = 50e6
LESS_DATA = "less data (min_tag_count, tagger_cap)"


class Footprint(NamedTuple):
    n_bytes: float
    cure: str

    @classmethod
    def of(cls, n_bytes: float, lower: str) -> "Footprint":
        return cls(_COMPILED_CODE + n_bytes, f"Use {lower}, or {LESS_DATA}")


def of_topic_model(data: Encoded, config: Config) -> Footprint:
    n_tokens, n_sides = float(data.tokens_by_tagging().sum()), len(config.sides)
    n_groups = data.taggings["item"].n_unique(), data.n_taggers
    # Growing models seldom reach their caps.
    widths = [min(side.cap, 2 * side.n_labels + 16) for side in config.sides]
    by_group = sum(n * width for n, width in zip(n_groups, widths, strict=False))
    # Only a tag with a token for every four cells keeps a table of its own.
    cells = np.prod(widths, dtype=np.float64)
    uses = np.bincount(data.taggings["tag"].to_numpy(), data.tokens_by_tagging())
    by_tag = cells * (np.count_nonzero(4 * uses >= cells) + 32) * n_sides
    shared, own = ((22, 8), (36, 22))[n_sides - 1]
    n_bytes = shared * n_tokens + config.chains * (own * n_tokens + 10 * by_group + 4 * by_tag)
    return Footprint.of(n_bytes, f"fewer topics{', interests' * (n_sides > 1)} or chains")


def of_aspects(catalog: Catalog, n_topics: int) -> Footprint:
    data = catalog.data
    n_rows = len(data.items) + len(data.users) + len(data.tags)
    n_cells = catalog.audience.nnz + catalog.tag_counts.nnz
    return Footprint.of(100 * n_cells + 10 * n_rows * n_topics, "fewer topics")


def of_masked(n_tokens: float, n_slots: int, chains: int) -> Footprint:
    """Labeled LDA, or PFSM."""
    return Footprint.of(n_tokens * (30 + 27 * chains) + n_slots * 40 * chains, "fewer chains")


def of_correlated(masked: Footprint, n_users: int, n_tags: int, chains: int) -> Footprint:
    n_bytes = masked.n_bytes - _COMPILED_CODE + 50.0 * n_users * n_tags * chains
    return Footprint.of(n_bytes, "fewer chains or max_tags")


def of_factors(n_links: float, chains: int) -> Footprint:
    """A link is a tag of an item that a user chose."""
    return Footprint.of(n_links * (42 + 6 * chains), "fewer chains or max_item_tags")
