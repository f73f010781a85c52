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

from taglore.kernels import simd
from taglore.kernels.compiling import inlined, kernel
from taglore.kernels.dense import count, draw, tag_prior, weigh
from taglore.kernels.simd import LANES, gather, load, splat
from taglore.kernels.state import Floats, Keys, Labels, Panels, Priors, Scratch, Tables, Tokens, at

_ZERO, _ONE = np.float32(0), np.float32(1)
_CELLS_A_LINE, _WIDEST_PREFETCH = 32, 512  # too little of a wider row is read to be worth it
_SMOOTHING = 65535  # stands for the second part in a list of labels
_EMPTY_WORD = 0  # a scratch row of `by_tag`, which is zero between panels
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
    """Redraw one block's tokens, for kept panels of one tag each.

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
        tag_row = tokens.word[panels.bounds[panel, 0]] * width
        eta = tag_prior(tokens, panels.bounds[panel, 0], priors)
        n_used = _list_used(tag_row, tables, priors, scratch)
        while batch < end:
            stop = min(batch + streams, end)
            total = _weigh_used(tokens, batch, n_used, tables, priors, scratch)
            sizes = gather(smoothed_sizes, simd.row_starts(tokens.group, batch, 1), 0)
            bound = sizes * splat(eta / (max(smallest, _ZERO) + priors.tag_total))
            target = (total + bound) * simd.uniforms(keys[2], batch)
            drawn = _look_up(target, n_used, scratch)
            simd.store(scratch.drawn, 0, drawn)
            simd.store(scratch.drawn, LANES, target - total)
            _prefetch_rows(tables, simd.row_starts(tokens.group, batch + LANES, width), width)

            # Most tokens keep their label, and cost nothing more.
            moving = simd.differing(drawn, load(tokens.label, batch)) & ((1 << (stop - batch)) - 1)
            while moving:
                stream = trailing_zeros(moving)
                moving &= moving - 1
                token = batch + stream
                old, new = tokens.label[at(token)], np.int64(scratch.drawn[at(stream)])
                group_row = tokens.group[at(token)] * width
                _count(group_row, tag_row, old, -1, tables, priors, scratch)
                smallest = min(smallest, np.float32(tables.totals[old]) - _ONE)
                if tables.by_tag[at(tag_row + old)] == 0:
                    n_used = _drop(used, n_used, old)
                if new == _SMOOTHING:
                    excess = scratch.drawn[at(LANES + stream)]
                    new = _draw_smoothed(tokens, token, excess, tables, priors, keys, scratch)
                used[at(n_used)] = new
                n_used += tables.by_tag[at(tag_row + new)] == 0
                _count(group_row, tag_row, new, 1, tables, priors, scratch)
                tokens.label[at(token)] = new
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
def _count(
    group_row: int,
    tag_row: int,
    label: Any,
    change: int,
    tables: Tables,
    priors: Priors,
    scratch: Scratch,
) -> None:
    with_tag, total = count(group_row, tag_row, 0, label, change, tables, priors)
    scratch.terms[at(4 * label + _WITH_TAG)] = with_tag
    scratch.terms[at(4 * label + _TOTAL)] = total


@inlined
def _weigh_used(
    tokens: Tokens, batch: int, n_used: int, tables: Tables, priors: Priors, scratch: Scratch
) -> Any:
    """Store the first part's running sums, excluding each token itself, and return the totals."""
    labels = load(tokens.label, batch)
    groups = simd.row_starts(tokens.group, batch, len(priors.label))
    terms, total = scratch.terms, splat(0)
    for position in range(n_used):
        k = scratch.used[at(position)]
        itself = simd.one_where_equal(labels, splat(terms[at(4 * k + _LABEL)]))
        in_group = gather(tables.by_group, groups, k) - itself + splat(terms[at(4 * k + _PRIOR)])
        with_tag = splat(terms[at(4 * k + _WITH_TAG)]) - itself
        in_all = splat(terms[at(4 * k + _TOTAL)]) - itself + splat(priors.tag_total)
        total = total + in_group * (with_tag / in_all)
        simd.store(scratch.running, position * LANES, total)
    return total


@inlined
def _prefetch_rows(tables: Tables, groups: Any, width: int) -> None:
    if width <= _WIDEST_PREFETCH:
        for k in range(0, width + _CELLS_A_LINE - 1, _CELLS_A_LINE):
            simd.prefetch_each(tables.by_group, groups, min(k, width - 1))


@inlined
def _look_up(target: Any, n_used: int, scratch: Scratch) -> Any:
    """For each token, the first label whose running sum passes its target."""
    passed = splat(0)
    for position in range(n_used):
        so_far = load(scratch.running, position * LANES)
        passed = passed + simd.where_at_most(so_far, target, splat(1), splat(0))
    scratch.used[at(n_used)] = _SMOOTHING
    return gather(scratch.used, simd.as_integers(passed), 0)


@inlined
def _drop(used: Labels, n_used: int, label: int) -> int:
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
) -> np.int64:
    """Draw from the second part, or from the whole conditional if `excess` overshoots that part."""
    width = len(priors.label)
    weigh(tokens, token, _EMPTY_WORD, tables, priors, scratch.running, 0)
    smoothing = np.float32(0)
    for lane in range(LANES):
        smoothing += scratch.running[at((width - LANES) * LANES + lane)]
    if excess >= smoothing:
        weigh(tokens, token, tokens.word[at(token)], tables, priors, scratch.running, 0)
    return np.int64(simd.lane(draw(scratch.running, width, keys, token), 0))
