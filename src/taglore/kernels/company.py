"""What the company that an item keeps says of each of its tags.

A *context* is anything that items have in common: a user, a word or another tag. An item is always
left out of the evidence about itself.
"""

import math

import numpy as np
from numpy.typing import NDArray

from taglore.kernels.compiling import kernel

Indices = NDArray[np.int64]
Doubles = NDArray[np.float64]
Rows = tuple[Indices, Indices, Doubles]  # a CSR matrix's starts, columns and values


@kernel
def weigh_up(
    members: Rows,
    tags: Rows,
    usual: Doubles,
    doubt: float,
    contexts_are_tags: bool,
    counts: Doubles,
    sums: Doubles,
) -> None:
    """Each context of an item votes on each of its cells, with the weight that `members` gives.

    A vote is the share of the context's other items that have the tag, drawn towards the `usual`
    share as if by `doubt` more. `sums` [cell] gets the weights, the votes and their logarithms.
    `members` is [context, item], `tags` is [item, tag], and `counts` [tag] is zeros.
    """
    (member_starts, items, weights), (starts, columns, strengths) = members, tags
    for context in range(len(member_starts) - 1):
        places = range(member_starts[context], member_starts[context + 1])
        if len(places) < 2:
            continue
        for place in places:
            for cell in range(starts[items[place]], starts[items[place] + 1]):
                counts[columns[cell]] += strengths[cell]
        for place in places:
            for cell in range(starts[items[place]], starts[items[place] + 1]):
                tag, weight = columns[cell], weights[place]
                if not (contexts_are_tags and tag == context):
                    others = max(counts[tag] - strengths[cell], 0) + doubt * usual[tag]
                    share = others / (len(places) - 1 + doubt)
                    sums[cell, 0] += weight
                    sums[cell, 1] += weight * share
                    sums[cell, 2] += weight * math.log(share)
        for place in places:
            for cell in range(starts[items[place]], starts[items[place] + 1]):
                counts[columns[cell]] = 0
