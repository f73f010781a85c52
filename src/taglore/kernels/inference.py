"""Inferring new documents' topic counts, with each topic's distribution over terms held fixed.

A topic whose prior is zero in a document is not allowed there.
"""

from typing import NamedTuple

import numpy as np

from taglore.kernels import simd
from taglore.kernels.compiling import inlined, kernel
from taglore.kernels.state import Doubles, Offsets


class Documents(NamedTuple):
    starts: Offsets  # [document]: into the cells
    terms: Offsets  # [cell]: a row of `probs`
    uses: Doubles  # [cell]
    probs: Doubles  # [term, topic]
    priors: Doubles  # [document, topic]


@kernel
def expect_counts(documents: Documents, n_rounds: int, beliefs: Doubles, counts: Doubles) -> None:
    """Asuncion et al.'s CVB0. `beliefs` has a row for each cell of the longest document."""
    for document in range(len(counts)):
        first, end = documents.starts[document], documents.starts[document + 1]
        own, priors = counts[document], documents.priors[document]
        for number in range(n_rounds + 1):
            is_started = np.float64(number > 0)  # the first round goes by the priors alone
            for cell in range(first, end):
                probs, belief = documents.probs[documents.terms[cell]], beliefs[cell - first]
                uses, total = documents.uses[cell], 0.0
                for k in range(len(own)):
                    before = belief[k] * is_started
                    belief[k] = probs[k] * (max(own[k] - before, 0.0) * is_started + priors[k])
                    own[k] -= uses * before
                    total += belief[k]
                inverse = 1 / total
                for k in range(len(own)):
                    belief[k] *= inverse
                    own[k] += uses * belief[k]


@kernel
def sample_counts(
    documents: Documents,
    n_sweeps: int,
    key: np.uint64,
    labels: Offsets,
    scratch: Doubles,
    counts: Doubles,
) -> None:
    """Collapsed Gibbs sampling: the mean counts of the later half of the sweeps.

    Every document gets the same random numbers, so its answer does not depend on the batch.
    `labels` has room for the longest document's tokens, and `scratch` is [2, topic].
    """
    current, running, n_kept = scratch[0], scratch[1], n_sweeps - n_sweeps // 2
    for document in range(len(counts)):
        current[:], n_drawn, priors = 0, 0, documents.priors[document]
        for number in range(n_sweeps):
            token = 0
            for cell in range(documents.starts[document], documents.starts[document + 1]):
                probs = documents.probs[documents.terms[cell]]
                for _ in range(int(documents.uses[cell])):
                    if number:
                        current[labels[token]] -= 1
                    uniform = simd.lane(simd.uniforms(key, n_drawn), 0)
                    labels[token] = label = _draw(probs, current, priors, running, uniform)
                    current[label] += 1
                    token, n_drawn = token + 1, n_drawn + 1
            if number >= n_sweeps - n_kept:
                for k in range(len(current)):
                    counts[document, k] += current[k] / n_kept


@inlined
def _draw(
    probs: Doubles, counts: Doubles, priors: Doubles, running: Doubles, uniform: float
) -> int:
    total = 0.0
    for k in range(len(probs)):
        total += probs[k] * (counts[k] + priors[k])
        running[k] = total
    label, target = 0, uniform * total
    for k in range(len(probs) - 1):
        label += running[k] <= target
    return label
