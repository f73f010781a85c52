"""What is kept of rows that a model does not hold: their sums by item, by user and by tag."""

import operator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Sums = NDArray[np.int64]


class Marginals(NamedTuple):
    """They add up over sets of rows that have no item in common."""

    n_taggings: int
    n_interactions: int
    item_sizes: Sums  # in tokens, as are the next two
    tag_sizes: Sums
    tagger_sizes: Sums  # the anonymous tagger is last
    tag_uses: NDArray[np.float64]  # counts that are not damped
    n_users: Sums  # by item: its audience
    n_items: Sums  # by user: what they tagged or liked
    n_taggers: Sums  # by item
    n_tags: Sums  # by item
    n_tagged: Sums  # by tag: its items

    def padded(self, n_items: int, n_tags: int) -> "Marginals":
        """For vocabularies that have grown."""
        sizes = dict.fromkeys(("item_sizes", "n_users", "n_taggers", "n_tags"), n_items)
        sizes |= dict.fromkeys(("tag_sizes", "tag_uses", "n_tagged"), n_tags)
        sums: dict[str, Any] = self._asdict()
        sums |= {name: np.pad(sums[name], (0, n - len(sums[name]))) for name, n in sizes.items()}
        return Marginals(**sums)

    def plus(self, other: "Marginals") -> "Marginals":
        return Marginals(*map(operator.add, self, other))
