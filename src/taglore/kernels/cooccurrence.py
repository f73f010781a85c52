"""What each of an item's tags says of its others, going by the rest of the items."""

import math

import numpy as np
from numpy.typing import NDArray

from taglore.kernels.compiling import kernel

Indices = NDArray[np.int64]
Doubles = NDArray[np.float64]
Rows = tuple[Indices, Indices, Doubles]  # a CSR matrix's starts, columns and values


@kernel
def add_log_lifts(
    by_item: Rows, by_tag: Rows, usual: Doubles, doubt: float, counts: Doubles, sums: Doubles
) -> None:
    """To `sums` [cell]: for each other tag of the item, how many more of its items have this one
    than the `usual` share would give. Tags count by their values. `counts` [tag] is zeros.
    """
    (starts, tags, trusts), (tag_starts, items, weights) = by_item, by_tag
    for voter in range(len(tag_starts) - 1):
        places, size = range(tag_starts[voter], tag_starts[voter + 1]), 0.0
        for place in places:
            size += weights[place]
            for cell in range(starts[items[place]], starts[items[place] + 1]):
                counts[tags[cell]] += weights[place] * trusts[cell]
        for place in places:
            for cell in range(starts[items[place]], starts[items[place] + 1]):
                if tags[cell] != voter:
                    seen = counts[tags[cell]] - weights[place] * trusts[cell]
                    expected = (size - weights[place]) * usual[tags[cell]]
                    sums[cell] += weights[place] * math.log((seen + doubt) / (expected + doubt))
        for place in places:
            for cell in range(starts[items[place]], starts[items[place] + 1]):
                counts[tags[cell]] = 0
