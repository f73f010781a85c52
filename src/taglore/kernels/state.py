"""The kernels' array types, and the state of the ITM Gibbs kernels.

One sampler draws both of ITM's hidden variables. It resamples each token's *label*, given the
token's *group* and its *context*:

| pass      | label    | group | context                     |
| --------- | -------- | ----- | --------------------------- |
| topics    | topic    | item  | interest (always 0 for LDA) |
| interests | interest | user  | topic                       |

    p(label = k) ∝ (n[group, k] + prior[k]) · (n[tag, context, k] + η) / (n[context, k] + Vη)

Tables are flat. A row has a cell for each label, and is padded to a multiple of `LANES` by labels
whose prior is zero.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]
Doubles = NDArray[np.float64]
Indices = NDArray[np.uint32]
Counts = NDArray[Any]  # the fastest type that holds them exactly
Labels = NDArray[np.uint16]
Rows = NDArray[np.uint32]
Offsets = NDArray[np.int64]
Keys = NDArray[np.uint64]

PANEL_TAGS = 16

at = np.uint64  # an unsigned index, which Numba need not check for a negative value


class Tokens(NamedTuple):
    """A shard's tokens in visiting order, followed by `2 * LANES` spare entries to read ahead."""

    group: Rows  # a row of `by_group`
    tag: Rows  # its first row of `by_tag`, where it has one for each context
    context: Labels  # a row of `totals`
    label: Labels
    scale: Floats  # its tag's η over the mean η; empty where the prior is symmetric


class Panels(NamedTuple):
    """Runs of tokens whose few tags are counted together."""

    bounds: Offsets  # [panel, block], with one more column for the panel's end
    kept: NDArray[np.bool_]  # has rows of its own in `by_tag`; other panels borrow the first rows


class Tables(NamedTuple):
    """The counts in the conditional, from which a token has to leave itself out."""

    by_group: Counts
    by_tag: Counts
    totals: NDArray[np.uint32]
    inverse_totals: Floats  # 1 / (totals + Vη)


class Priors(NamedTuple):
    label: Floats  # α or β, one a label
    tag: np.float32  # η, or its mean over the tags
    tag_total: np.float32  # Vη


class Scratch(NamedTuple):
    running: Floats  # running sums of weights: one for each stream and label
    own: Floats  # [stream, lane]: the weight of the token's label, in its lane
    others: Floats  # [stream, lane]: the sum of the other labels' weights
    used: Labels  # the labels that one tag has, and one more
    terms: Floats  # four for each label, for the sparse kernel
