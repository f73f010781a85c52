"""The collapsed Gibbs step over all labels: equations 1 and 2 of Plangprasopchok and Lerman.

One draw is a long chain of dependent instructions, so a batch of tokens, each from a stream of its
own, is weighed against the same counts. With one stream this is the exact chain. Most tokens keep
their label, which the sum of their weights shows. Only the others are drawn and recounted.
"""

from typing import Any

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from taglore.kernels import simd
from taglore.kernels.compiling import inlined, kernel
from taglore.kernels.simd import LANES, load, load_in_row, splat
from taglore.kernels.state import Counts, Keys, Panels, Priors, Scratch, Tables, Tokens, at

_ONE = np.float32(1)
_CELLS_A_LINE, _WORDS_A_LINE = 32, 16  # of two and of four bytes, in a line of the cache
AHEAD = 64  # tokens to prefetch
_IDENTITY = np.eye(LANES, dtype=np.float32).ravel()


@kernel
def resample_densely(
    tokens: Tokens,
    panels: Panels,
    block: int,
    tables: Tables,
    priors: Priors,
    streams: int,
    keys: Keys,
    scratch: Scratch,
) -> None:
    """Redraw the label of every token that the panels have in one block of groups."""
    width = len(priors.label)
    for panel in range(len(panels.kept)):
        batch, end = panels.bounds[panel, block], panels.bounds[panel, block + 1]
        prefetch_next_panel(tokens, panels, panel, block)
        borrows = batch < end and not panels.kept[panel]
        if borrows:
            tally_panel(tokens, panels, panel, tables.by_tag, width)
        while batch < end:
            size = min(streams, end - batch)
            prefetch_groups(tokens, batch + LANES, tables.by_group, width)
            for stream in range(size):
                upcoming = rows_of(tokens, at(batch + stream + LANES), width)[1]
                prefetch_tag(tables.by_tag, upcoming, width)
                weigh(tokens, batch + stream, True, tables, priors, scratch, stream)
            others, totals = summed_weights(scratch)
            targets = totals * simd.uniforms(keys[0], batch)
            uniforms = simd.uniforms(keys[1], batch)
            moving = simd.below(targets, others) & ((1 << size) - 1)
            while moving:
                stream = trailing_zeros(moving)
                moving &= moving - 1
                old = np.intp(tokens.label[at(batch + stream)])
                new = other_label(old, width, scratch, stream, targets, uniforms)
                move(tokens, batch + stream, new, tables, priors)
            batch += size
        if borrows:
            clear_panel(tokens, panels, panel, tables.by_tag, width)


@inlined
def tally_panel(tokens: Tokens, panels: Panels, panel: int, by_tag: Counts, width: int) -> None:
    for token in range(at(panels.bounds[panel, 0]), at(panels.bounds[panel, -1])):
        by_tag[tag_cell(tokens, token, width)] += np.int8(1)


@inlined
def clear_panel(tokens: Tokens, panels: Panels, panel: int, by_tag: Counts, width: int) -> None:
    for token in range(at(panels.bounds[panel, 0]), at(panels.bounds[panel, -1])):
        by_tag[tag_cell(tokens, token, width)] = 0


@inlined
def tag_cell(tokens: Tokens, token: Any, width: int) -> np.uint64:
    return at(rows_of(tokens, token, width)[1] + tokens.label[token])


@inlined
def rows_of(tokens: Tokens, token: Any, width: int) -> tuple[int, int, int]:
    """Where the token's rows start in `by_group`, `by_tag` and `totals`."""
    context = tokens.context[token] * width
    return tokens.group[token] * width, tokens.tag[token] * width + context, context


@inlined
def tag_prior(tokens: Tokens, token: int, priors: Priors) -> np.float32:
    return priors.tag * tokens.scale[at(token)] if len(tokens.scale) else priors.tag


@inlined
def weigh(
    tokens: Tokens,
    token: int,
    counts_tag: bool,
    tables: Tables,
    priors: Priors,
    scratch: Scratch,
    stream: int,
) -> None:
    """Write a token's conditional to a stream's scratch space, with its own label's weight apart.

    Labels are taken `LANES` at a time, in a rotation that ends with those around its own. So only
    the last step has to leave the token out of the counts. Unless it `counts_tag`, the tag's counts
    are taken as zero.
    """
    width, label = len(priors.label), np.intp(tokens.label[at(token)])
    group, tag, context = rows_of(tokens, at(token), width)
    tag *= counts_tag  # the first row is borrowed, and so is empty between panels
    eta = tag_prior(tokens, token, priors)

    k, itself = int(label & -LANES), load(_IDENTITY, label % LANES * LANES)
    in_group = load_in_row(tables.by_group, group, k) - itself + load(priors.label, k)
    with_tag = load_in_row(tables.by_tag, tag, k) - (itself if counts_tag else splat(0)) + eta
    in_all = load_in_row(tables.totals, context, k) - itself + priors.tag_total
    last = in_group * (with_tag / in_all)

    others, place = splat(0), 0
    while place < width - LANES:
        k = 0 if k + LANES == width else k + LANES
        in_group = load_in_row(tables.by_group, group, k) + load(priors.label, k)
        with_tag = load_in_row(tables.by_tag, tag, k) + eta
        others = others + in_group * (with_tag * load_in_row(tables.inverse_totals, context, k))
        simd.store_in_row(scratch.running, stream * width, place, others)
        place = simd.opaque(place + LANES)
    simd.store(scratch.own, stream * LANES, last * itself)
    simd.store(scratch.others, stream * LANES, others + (last - last * itself))


@inlined
def prefetch_groups(tokens: Tokens, batch: int, by_group: Counts, width: int) -> None:
    rows, k = simd.row_starts(tokens.group, batch, width), 0
    while k < width - LANES:
        simd.prefetch_each(by_group, rows, k)
        k = simd.opaque(k + _CELLS_A_LINE)
    simd.prefetch_each(by_group, rows, width - 1)


@inlined
def prefetch_tag(by_tag: Counts, row: int, width: int) -> None:
    k = 0
    while k < width:
        simd.prefetch(by_tag, row + k)
        k = simd.opaque(k + _WORDS_A_LINE)


@inlined
def prefetch_next_panel(tokens: Tokens, panels: Panels, panel: int, block: int) -> None:
    """The processor cannot foresee the jump over the other blocks' tokens."""
    first = panels.bounds[min(panel + 1, len(panels.kept) - 1), block]
    for token in range(first, first + AHEAD, _WORDS_A_LINE):
        simd.prefetch(tokens.group, token)
        simd.prefetch(tokens.tag, token)
        simd.prefetch(tokens.context, token)
        simd.prefetch(tokens.label, token)


@inlined
def summed_weights(scratch: Scratch) -> tuple[Any, Any]:
    """For each stream: of the labels that its token does not have, and of all."""
    others = simd.row_totals(scratch.others, 0)
    return others, others + simd.row_totals(scratch.own, 0)


@inlined
def other_label(
    own: Any, width: int, scratch: Scratch, stream: int, targets: Any, uniforms: Any
) -> int:
    """Draw without a branch: the lane by the stream's target, and then the step by its uniform."""
    by_lane = simd.cumulative(load(scratch.others, stream * LANES))
    lane = simd.count_at_most(by_lane, splat(simd.lane(targets, stream)))
    target = scratch.others[at(stream * LANES + lane)] * simd.lane(uniforms, stream)
    place, end, step = stream * width + lane, (stream + 1) * width - LANES, 1
    while place < end:
        step += scratch.running[at(place)] <= target
        place = simd.opaque(place + LANES)
    label = (own & -LANES) + step * LANES + lane
    return label if label < width else label - width


@inlined
def move(tokens: Tokens, token: int, new: Any, tables: Tables, priors: Priors) -> None:
    group, tag, context = rows_of(tokens, at(token), len(priors.label))
    for label, change in ((np.intp(tokens.label[at(token)]), -1), (new, 1)):
        total = tables.totals[at(context + label)] + change
        tables.by_group[at(group + label)] += change
        tables.by_tag[at(tag + label)] += np.int8(change)
        tables.totals[at(context + label)] = total
        tables.inverse_totals[at(context + label)] = _ONE / (np.float32(total) + priors.tag_total)
    tokens.label[at(token)] = new
