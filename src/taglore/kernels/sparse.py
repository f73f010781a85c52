"""The sparse Gibbs step, for frequent tags when there is one context.

A tag's tokens soon concentrate in a few topics. The conditional splits into a part for those, and
a small smoothing part for all topics (Yao, Mimno and McCallum's SparseLDA):

    (n[item, k] + α[k]) · n[tag, k] / (n[k] + Vη)   +   (n[item, k] + α[k]) · η / (n[k] + Vη)

The second part sums to at most (n[item] + Σα) · η / (min n[k] + Vη). A draw is made against that
bound, and the part is computed only when the draw lands in it. A draw in the bound's slack is
redrawn. This is rejection sampling, so with one stream the chain is exact. Each SIMD lane is a
token.
"""

from typing import Any

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from taglore.kernels import dense, simd
from taglore.kernels.compiling import inlined, kernel
from taglore.kernels.simd import LANES, gather, load, splat
from taglore.kernels.state import (
    PANEL_TAGS,
    Floats,
    Keys,
    Labels,
    Panels,
    Priors,
    Scratch,
    Tables,
    Tokens,
    at,
)

_ZERO, _ONE = np.float32(0), np.float32(1)
_WIDEST_PREFETCH = 256  # of a wider row, only the cells of the tag's labels are prefetched
_SMOOTHING = 65535  # stands for the second part in a list of labels
# A label's terms are adjacent floats, which leaves the registers free for eight items' rows.
_LABEL, _PRIOR, _WITH_TAG, _TOTAL = range(4)


@kernel
def resample_sparsely(
    tokens: Tokens,
    panels: Panels,
    block: int,
    tables: Tables,
    priors: Priors,
    streams: int,
    keys: Keys,
    scratch: Scratch,
    smoothed_sizes: Floats,
) -> None:
    """Redraw one block's tokens, for the first kept panels, which have one tag each.

    `smoothed_sizes` is n[item] + Σα for each of the block's rows.
    """
    width, used = len(priors.label), scratch.used
    smallest = np.float32(np.inf)  # a lower bound on any label's total minus one
    for k in range(width):
        if priors.label[k] > 0:
            smallest = min(smallest, np.float32(tables.totals[k]) - _ONE)
        scratch.terms[4 * k + _LABEL] = k
        scratch.terms[4 * k + _PRIOR] = priors.label[k]
        scratch.terms[4 * k + _TOTAL] = tables.totals[k]
    for panel in range(len(panels.kept)):
        batch, end = panels.bounds[panel, block], panels.bounds[panel, block + 1]
        tag_row = (PANEL_TAGS + panel) * width
        dense.prefetch_next_panel(tokens, panels, panel, block)
        dense.prefetch_tag(tables.by_tag, tag_row + width, width)
        eta = dense.tag_prior(tokens, panels.bounds[panel, 0], priors)
        n_used = _list_used(tag_row, tables, priors, scratch)
        while batch < end:
            stop = min(batch + streams, end)
            simd.prefetch(tokens.group, batch + dense.AHEAD)
            simd.prefetch(tokens.label, batch + dense.AHEAD)
            sizes = gather(smoothed_sizes, simd.row_starts(tokens.group, batch, 1), 0)
            bound = sizes * (eta / (max(smallest, _ZERO) + priors.tag_total))
            total = _weigh_used(tokens, batch, n_used, tables, priors, scratch)
            target = (total + bound) * simd.uniforms(keys[2], batch)
            drawn = _look_up(target, n_used, scratch)
            if width <= _WIDEST_PREFETCH:
                dense.prefetch_groups(tokens, batch + LANES, tables.by_group, width)

            # Most tokens keep their label, and cost nothing more.
            moving = simd.differing(drawn, load(tokens.label, batch)) & ((1 << (stop - batch)) - 1)
            while moving:
                stream = trailing_zeros(moving)
                moving &= moving - 1
                token = batch + stream
                old, new = np.intp(tokens.label[at(token)]), np.intp(simd.lane(drawn, stream))
                if new == _SMOOTHING:
                    excess = simd.lane(target - total, stream)
                    new = _draw_smoothed(tokens, token, excess, tables, priors, keys, scratch)
                used[at(n_used)] = new
                n_used += tables.by_tag[at(tag_row + new)] == 0
                dense.move(tokens, token, new, tables, priors)
                for label in (old, new):
                    scratch.terms[at(4 * label + _WITH_TAG)] = tables.by_tag[at(tag_row + label)]
                    scratch.terms[at(4 * label + _TOTAL)] = tables.totals[at(label)]
                smallest = min(smallest, np.float32(tables.totals[at(old)]) - _ONE)
                if tables.by_tag[at(tag_row + old)] == 0:
                    n_used = _drop(used, n_used, old)
            batch = stop


@inlined
def _list_used(tag_row: int, tables: Tables, priors: Priors, scratch: Scratch) -> int:
    n_used = 0
    for start in range(0, len(priors.label), LANES):
        filled = simd.differing(load(tables.by_tag, tag_row + start), splat(0))
        while filled:
            label = start + trailing_zeros(filled)
            filled &= filled - 1
            scratch.used[at(n_used)] = label
            n_used += 1
            scratch.terms[at(4 * label + _WITH_TAG)] = tables.by_tag[at(tag_row + label)]
    return n_used


@inlined
def _weigh_used(
    tokens: Tokens, batch: int, n_used: int, tables: Tables, priors: Priors, scratch: Scratch
) -> Any:
    """Store the first part's running sums, excluding each token itself, and return the totals."""
    labels, width = load(tokens.label, batch), len(priors.label)
    groups = simd.row_starts(tokens.group, batch, width)
    upcoming = simd.row_starts(tokens.group, batch + LANES, width)
    terms, total, position = scratch.terms, splat(0), 0
    while position < n_used:
        k = scratch.used[at(position)]
        if width > _WIDEST_PREFETCH:
            simd.prefetch_each(tables.by_group, upcoming, k)
        itself = simd.one_where_equal(labels, splat(terms[at(4 * k + _LABEL)]))
        in_group = gather(tables.by_group, groups, k) - itself + splat(terms[at(4 * k + _PRIOR)])
        with_tag = splat(terms[at(4 * k + _WITH_TAG)]) - itself
        in_all = splat(terms[at(4 * k + _TOTAL)]) - itself + splat(priors.tag_total)
        total = total + in_group * (with_tag / in_all)
        simd.store(scratch.running, position * LANES, total)
        position = simd.opaque(position + 1)
    return total


@inlined
def _look_up(target: Any, n_used: int, scratch: Scratch) -> Any:
    """For each token, the first label whose running sum passes its target."""
    drawn, position = splat(_SMOOTHING), n_used
    while position > 0:
        position = simd.opaque(position - 1)
        label = scratch.terms[at(4 * scratch.used[at(position)] + _LABEL)]
        drawn = simd.where_at_most(load(scratch.running, position * LANES), target, drawn, label)
    return drawn


@inlined
def _drop(used: Labels, n_used: int, label: Any) -> int:
    position = 0
    while used[at(position)] != label:
        position += 1
    used[at(position)] = used[at(n_used - 1)]
    return n_used - 1


@inlined
def _draw_smoothed(
    tokens: Tokens,
    token: int,
    excess: float,
    tables: Tables,
    priors: Priors,
    keys: Keys,
    scratch: Scratch,
) -> Any:
    """Draw from the second part, or from the whole conditional if `excess` overshoots that part."""
    for counts_tag in (False, True):
        dense.weigh(tokens, token, counts_tag, tables, priors, scratch, 0)
        others, totals = dense.summed_weights(scratch)
        if excess < simd.lane(totals, 0):
            break
    targets, own = totals * simd.uniforms(keys[0], token), np.intp(tokens.label[at(token)])
    if not simd.below(targets, others) & 1:
        return own
    return dense.other_label(
        own, len(priors.label), scratch, 0, targets, simd.uniforms(keys[1], token)
    )
