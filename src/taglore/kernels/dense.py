"""The collapsed Gibbs step over all labels: equations 1 and 2 of Plangprasopchok and Lerman.

One draw is a long chain of dependent instructions, so up to `LANES` tokens, each from a stream of
its own, are drawn side by side. With one stream this is the exact chain.
"""

from typing import Any

import numpy as np

from taglore.kernels import simd
from taglore.kernels.compiling import inlined, kernel
from taglore.kernels.simd import LANES, gather, load, splat, where_at_most
from taglore.kernels.state import Counts, Floats, Keys, Panels, Priors, Scratch, Tables, Tokens, at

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
                count(tokens, token, tokens.label[at(token)], -1, tables, priors)
            for token in range(batch, stop):
                word = tokens.word[at(token)]
                weigh(tokens, token, word, tables, priors, scratch.running, token - batch)
            simd.store(scratch.drawn, 0, draw(scratch.running, width, keys, batch))
            for token in range(batch, stop):
                label = np.int32(scratch.drawn[at(token - batch)])
                count(tokens, token, label, 1, tables, priors)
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
def count(
    tokens: Tokens, token: int, label: Any, change: int, tables: Tables, priors: Priors
) -> None:
    """Put a token into the tables under `label` (+1), or take it out (-1)."""
    width = len(priors.label)
    in_group = at(tokens.group[at(token)] * width + label)
    with_tag = at(tokens.word[at(token)] * width + label)
    in_context = at(tokens.context[at(token)] * width + label)
    total = tables.totals[in_context] + change
    tables.by_group[in_group] += change
    tables.by_tag[with_tag] += np.int8(change)
    tables.totals[in_context] = total
    tables.inverse_totals[in_context] = np.float32(1) / (np.float32(total) + priors.tag_total)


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
    total = splat(0)
    for k in range(0, width, LANES):
        simd.prefetch(tables.by_group, upcoming + k)
        in_group = load(tables.by_group, group + k) + load(priors.label, k)
        with_tag = load(tables.by_tag, word * width + k) + splat(priors.tag)
        total = total + in_group * (with_tag * load(tables.inverse_totals, context + k))
        simd.store(running, (k + stream) * LANES, total)


@inlined
def draw(running: Floats, width: int, keys: Keys, first_token: int) -> Any:
    """A label for every stream at once, without a branch: first its lane, then its row."""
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
    for row in range(0, last_row, LANES * LANES):
        label = label + where_at_most(gather(running, columns, row), target, splat(LANES), splat(0))
    return label
