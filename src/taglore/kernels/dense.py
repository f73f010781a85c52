"""The collapsed Gibbs step over all labels: equations 1 and 2 of Plangprasopchok and Lerman.

One draw is a long chain of dependent instructions, so up to `LANES` tokens, each from a stream of
its own, are drawn in parallel. With one stream this is the exact chain.
"""

from typing import Any

import numpy as np

from taglore.kernels import simd
from taglore.kernels.compiling import inlined, kernel
from taglore.kernels.simd import LANES, gather, load, splat, where_at_most
from taglore.kernels.state import Counts, Floats, Keys, Panels, Priors, Scratch, Tables, Tokens, at

_ONE = np.float32(1)
_STREAM_STARTS = tuple(range(0, LANES * LANES, LANES))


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
        borrows = batch < end and not panels.kept[panel]
        if borrows:
            tally_panel(tokens, panels, panel, tables.by_tag, width)
        while batch < end:
            stop = min(batch + streams, end)
            for token in range(batch, stop):
                group, tag, context = rows_of(tokens, token, width)
                count(group, tag, context, tokens.label[at(token)], -1, tables, priors)
            for token in range(batch, stop):
                word = tokens.word[at(token)]
                weigh(tokens, token, word, tables, priors, scratch.running, token - batch)
            simd.store(scratch.drawn, 0, draw(scratch.running, width, keys, batch))
            for token in range(batch, stop):
                label = np.int32(scratch.drawn[at(token - batch)])
                group, tag, context = rows_of(tokens, token, width)
                count(group, tag, context, label, 1, tables, priors)
                tokens.label[at(token)] = label
            batch = stop
        if borrows:
            clear_panel(tokens, panels, panel, tables.by_tag, width)


@inlined
def tally_panel(tokens: Tokens, panels: Panels, panel: int, by_tag: Counts, width: int) -> None:
    for token in range(at(panels.bounds[panel, 0]), at(panels.bounds[panel, -1])):
        by_tag[at(tokens.word[token] * width + tokens.label[token])] += np.int8(1)


@inlined
def clear_panel(tokens: Tokens, panels: Panels, panel: int, by_tag: Counts, width: int) -> None:
    for token in range(at(panels.bounds[panel, 0]), at(panels.bounds[panel, -1])):
        by_tag[at(tokens.word[token] * width + tokens.label[token])] = 0


@inlined
def rows_of(tokens: Tokens, token: int, width: int) -> tuple[int, int, int]:
    """Where the token's rows start in `by_group`, `by_tag` and `totals`."""
    index = at(token)
    return tokens.group[index] * width, tokens.word[index] * width, tokens.context[index] * width


@inlined
def tag_prior(tokens: Tokens, token: int, priors: Priors) -> np.float32:
    return priors.tag * tokens.scale[at(token)] if len(tokens.scale) else priors.tag


@inlined
def count(
    group_row: int,
    tag_row: int,
    context_row: int,
    label: Any,
    change: int,
    tables: Tables,
    priors: Priors,
) -> tuple[Any, Any]:
    """Add (+1) or remove (-1) a token under `label`. Returns the new tag count and total."""
    with_tag = tables.by_tag[at(tag_row + label)] + np.int8(change)
    total = tables.totals[at(context_row + label)] + change
    tables.by_group[at(group_row + label)] += change
    tables.by_tag[at(tag_row + label)] = with_tag
    tables.totals[at(context_row + label)] = total
    tables.inverse_totals[at(context_row + label)] = _ONE / (np.float32(total) + priors.tag_total)
    return with_tag, total


@inlined
def weigh(
    tokens: Tokens,
    token: int,
    word: int,
    tables: Tables,
    priors: Priors,
    running: Floats,
    stream: int,
) -> None:
    """Write one token's conditional to `running[label // LANES, stream, label % LANES]`.

    The weights are summed down the first axis, so its last row holds each lane's total.
    """
    width = len(priors.label)
    group, context = tokens.group[at(token)] * width, tokens.context[at(token)] * width
    upcoming = tokens.group[at(token + LANES)] * width
    upcoming_word = tokens.word[at(token + LANES)] * width
    total, k, eta = splat(0), 0, splat(tag_prior(tokens, token, priors))
    while k < width:
        simd.prefetch(tables.by_group, upcoming + k)
        simd.prefetch(tables.by_tag, upcoming_word + k)
        in_group = load(tables.by_group, group + k) + load(priors.label, k)
        with_tag = load(tables.by_tag, word * width + k) + eta
        total = total + in_group * (with_tag * load(tables.inverse_totals, context + k))
        simd.store(running, (k + stream) * LANES, total)
        k = simd.opaque(k + LANES)


@inlined
def draw(running: Floats, width: int, keys: Keys, first_token: int) -> Any:
    """Draw a label for every stream at once, without a branch: first its lane, then its row."""
    last_row = (width - LANES) * LANES
    total = splat(0)
    for lane in range(LANES):
        total = total + gather(running, _STREAM_STARTS, last_row + lane)
    target = total * simd.uniforms(keys[0], first_token)
    label = so_far = splat(0)
    for lane in range(LANES - 1):
        so_far = so_far + gather(running, _STREAM_STARTS, last_row + lane)
        label = label + where_at_most(so_far, target, splat(1), splat(0))

    columns = simd.as_integers(simd.lane_numbers() * splat(LANES) + label)
    target = gather(running, columns, last_row) * simd.uniforms(keys[1], first_token)
    row = 0
    while row < last_row:
        label = label + where_at_most(gather(running, columns, row), target, splat(LANES), splat(0))
        row = simd.opaque(row + LANES * LANES)
    return label
