"""Evidence for each item's tags: its neighbours' votes, and log lifts between the tags."""

import math

import numpy as np
from numpy.typing import NDArray

from taglore.kernels.compiling import kernel
from taglore.kernels.state import Doubles, Floats

Indices = NDArray[np.int64]
Rows = tuple[Indices, Indices, Doubles]  # a CSR matrix's starts, columns and values
FloatRows = tuple[Indices, Indices, Floats]


@kernel
def add_votes(nearest: FloatRows, by_item: FloatRows, votes: Floats, sums: Floats) -> None:
    """Add to `sums` [cell] the product of [item, item] and [item, tag], at the latter's own cells.

    `votes` [tag] is scratch space.
    """
    (near_starts, others, weights), (starts, tags, values) = nearest, by_item
    for item in range(len(starts) - 1):
        for cell in range(starts[item], starts[item + 1]):
            votes[tags[cell]] = 0
        for place in range(near_starts[item], near_starts[item + 1]):
            for cell in range(starts[others[place]], starts[others[place] + 1]):
                votes[tags[cell]] += weights[place] * values[cell]
        for cell in range(starts[item], starts[item + 1]):
            sums[cell] += votes[tags[cell]]


@kernel
def add_log_lifts(
    by_item: Rows, by_tag: Rows, base_rates: Doubles, prior: float, counts: Doubles, sums: Doubles
) -> None:
    """Add to `sums` [cell] the log lift of the cell's tag given each other tag of its item.

    The lift is the weighted co-occurrences on other items over those that `base_rates` predicts,
    both smoothed by `prior`. `counts` [tag] is zero on entry and on exit.
    """
    (starts, tags, values), (tag_starts, items, weights) = by_item, by_tag
    for given in range(len(tag_starts) - 1):
        places, size = range(tag_starts[given], tag_starts[given + 1]), 0.0
        for place in places:
            size += weights[place]
            for cell in range(starts[items[place]], starts[items[place] + 1]):
                counts[tags[cell]] += weights[place] * values[cell]
        for place in places:
            for cell in range(starts[items[place]], starts[items[place] + 1]):
                if tags[cell] != given:
                    seen = counts[tags[cell]] - weights[place] * values[cell]
                    expected = (size - weights[place]) * base_rates[tags[cell]]
                    sums[cell] += weights[place] * math.log((seen + prior) / (expected + prior))
        for place in places:
            for cell in range(starts[items[place]], starts[items[place] + 1]):
                counts[tags[cell]] = 0
