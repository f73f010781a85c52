"""Collapsed Gibbs sampling where each token may take only its owner's few labels.

In Labeled LDA a token's *owner* is its text and its *group* is its word. In PFSM they are its item
and its user. A *slot* is one allowed label of one owner. Tokens are visited a group at a time, so
only the current group's counts by label are held.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from taglore.kernels import simd
from taglore.kernels.compiling import inlined, kernel
from taglore.kernels.state import Floats, Indices

Tallies = NDArray[np.int32]

_CACHED_SLOTS = 50_000  # more than this miss the cache, and are prefetched
_AHEAD = 8  # tokens


class Layout(NamedTuple):
    """The constant arrays. Tokens with one allowed label are never drawn, and are `fixed`."""

    group_starts: Indices  # into the tokens
    owners: Indices  # [token]
    slot_starts: Indices  # [owner]
    slot_labels: Indices
    slot_priors: Floats
    fixed_starts: Indices  # [group]
    fixed_labels: Indices
    fixed_counts: Tallies
    group_priors: Floats  # [label]
    total_priors: Floats  # [label]: the sum of the prior over its distribution
    group_scales: Floats  # [group]: a factor on `group_priors`, for Labeled LDA's asymmetric η


class Counts(NamedTuple):
    slots: Indices  # [token]: its current slot
    by_slot: Tallies
    totals: Tallies  # [label]
    by_label: Tallies  # the current group's counts; zero between groups
    running: Floats  # scratch space


class Mixes(NamedTuple):
    """CPFSM's Θ. Uncorrelated labels share the last column, which is divided as in PFSM."""

    shares: Floats  # [group, column]
    columns: Indices  # [label]
    rest_prior: np.float32  # the sum of the group priors of the labels in the last column


@kernel
def sweep(layout: Layout, counts: Counts, uniforms: Floats) -> None:
    """Redraw each token's slot, by Labeled LDA's equation 3 or PFSM's equation 9."""
    for group in range(len(layout.group_starts) - 1):
        start, end = layout.group_starts[group], layout.group_starts[group + 1]
        if start == end:
            continue
        scale = layout.group_scales[group]
        _enter(layout, counts, group)
        for token in range(start, end):
            _prefetch(layout, counts, token)
            (first, beyond), held, total = _slots(layout, token), counts.slots[token], np.float32(0)
            for slot in range(first, beyond):
                in_group = _in_group(layout, counts, slot, slot == held, scale)
                total += in_group * _in_owner(layout, counts, slot, slot == held)
                counts.running[np.uint32(slot - first)] = total
            _draw(layout, counts, token, held, first, beyond, uniforms[token] * total)
        _leave(layout, counts, group)


@kernel
def sweep_mixed(layout: Layout, counts: Counts, uniforms: Floats, mixes: Mixes) -> None:
    """Redraw each token's slot by CPFSM's equation 12."""
    labels, rest = layout.slot_labels, mixes.shares.shape[1] - 1
    for group in range(len(layout.group_starts) - 1):
        start, end = layout.group_starts[group], layout.group_starts[group + 1]
        shares, n_in_rest = mixes.shares[group], 0
        for cell in range(layout.fixed_starts[group], layout.fixed_starts[group + 1]):
            is_in_rest = mixes.columns[layout.fixed_labels[cell]] == rest
            n_in_rest += is_in_rest * layout.fixed_counts[cell]
        for token in range(start, end):
            n_in_rest += mixes.columns[labels[counts.slots[token]]] == rest
        _enter(layout, counts, group)
        for token in range(start, end):
            _prefetch(layout, counts, token)
            (first, beyond), held, total = _slots(layout, token), counts.slots[token], np.float32(0)
            n_in_rest -= mixes.columns[labels[held]] == rest
            of_rest = shares[rest] / (np.float32(n_in_rest) + mixes.rest_prior)
            for slot in range(first, beyond):
                column = mixes.columns[labels[slot]]
                divided = of_rest * _in_group(layout, counts, slot, slot == held, np.float32(1))
                in_group = divided if column == rest else shares[column]
                total += in_group * _in_owner(layout, counts, slot, slot == held)
                counts.running[np.uint32(slot - first)] = total
            _draw(layout, counts, token, held, first, beyond, uniforms[token] * total)
            n_in_rest += mixes.columns[labels[counts.slots[token]]] == rest
        _leave(layout, counts, group)


@kernel
def tally(layout: Layout, counts: Counts, starts: Indices, labels: Indices, sums: Tallies) -> None:
    """The counts by group and label, fixed ones included, as a CSR matrix."""
    filled = 0
    for group in range(len(layout.group_starts) - 1):
        _enter(layout, counts, group)
        for cell in range(layout.fixed_starts[group], layout.fixed_starts[group + 1]):
            filled = _take(counts, layout.fixed_labels[cell], labels, sums, filled)
        for token in range(layout.group_starts[group], layout.group_starts[group + 1]):
            filled = _take(counts, layout.slot_labels[counts.slots[token]], labels, sums, filled)
        starts[group + 1] = filled


@inlined
def _slots(layout: Layout, token: int) -> tuple[np.uint32, np.uint32]:
    owner = layout.owners[token]
    return layout.slot_starts[owner], layout.slot_starts[owner + np.uint32(1)]


@inlined
def _prefetch(layout: Layout, counts: Counts, token: int) -> None:
    if len(layout.slot_labels) > _CACHED_SLOTS and token + 2 * _AHEAD < len(layout.owners):
        simd.prefetch(layout.slot_starts, np.intp(layout.owners[token + 2 * _AHEAD]))
        for slot in _slots(layout, token + _AHEAD):
            simd.prefetch(layout.slot_labels, np.intp(slot))
            simd.prefetch(layout.slot_priors, np.intp(slot))
            simd.prefetch(counts.by_slot, np.intp(slot))


@inlined
def _in_group(
    layout: Layout, counts: Counts, slot: int, is_held: bool, scale: np.float32
) -> np.float32:
    label = layout.slot_labels[slot]
    return _less(counts.by_label[label], is_held) + layout.group_priors[label] * scale


@inlined
def _in_owner(layout: Layout, counts: Counts, slot: int, is_held: bool) -> np.float32:
    label = layout.slot_labels[slot]
    in_all = _less(counts.totals[label], is_held) + layout.total_priors[label]
    return (_less(counts.by_slot[slot], is_held) + layout.slot_priors[slot]) / in_all


@inlined
def _less(count: np.int32, is_counted: bool) -> np.float32:
    return np.float32(np.int32(count - is_counted))


@inlined
def _draw(
    layout: Layout,
    counts: Counts,
    token: int,
    held: np.uint32,
    first: np.uint32,
    beyond: np.uint32,
    target: np.float32,
) -> None:
    chosen = first
    for place in range(np.uint32(beyond - first - np.uint32(1))):
        chosen = np.uint32(chosen + (counts.running[place] <= target))
    if chosen != held:  # most tokens stay, and then the next need not wait for these writes
        counts.slots[token] = chosen
        _move(layout, counts, held, -1)
        _move(layout, counts, chosen, 1)


@inlined
def _enter(layout: Layout, counts: Counts, group: int) -> None:
    for cell in range(layout.fixed_starts[group], layout.fixed_starts[group + 1]):
        counts.by_label[layout.fixed_labels[cell]] = layout.fixed_counts[cell]
    for token in range(layout.group_starts[group], layout.group_starts[group + 1]):
        counts.by_label[layout.slot_labels[counts.slots[token]]] += 1


@inlined
def _leave(layout: Layout, counts: Counts, group: int) -> None:
    first, beyond = layout.group_starts[group], layout.group_starts[group + 1]
    if len(counts.by_label) < 8 * (beyond - first):
        counts.by_label[:] = 0
        return
    for cell in range(layout.fixed_starts[group], layout.fixed_starts[group + 1]):
        counts.by_label[layout.fixed_labels[cell]] = 0
    for token in range(first, beyond):
        counts.by_label[layout.slot_labels[counts.slots[token]]] = 0


@inlined
def _move(layout: Layout, counts: Counts, slot: np.uint32, change: int) -> None:
    label = layout.slot_labels[slot]
    counts.by_slot[slot] += change
    counts.by_label[label] += change
    counts.totals[label] += change


@inlined
def _take(counts: Counts, label: np.uint32, labels: Indices, sums: Tallies, filled: int) -> int:
    """Write the label's count to the next cell, and advance only on its first occurrence."""
    labels[filled], sums[filled] = label, counts.by_label[label]
    counts.by_label[label] = 0
    return filled + int(sums[filled] > 0)
