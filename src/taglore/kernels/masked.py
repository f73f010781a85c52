"""Collapsed Gibbs sampling where each token may take only its owner's few labels.

In Labeled LDA the owner is a text, and tokens are visited in *groups*, a word at a time. A *slot*
is one label of one owner. Only the current group's counts by label ever exist.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from taglore.kernels.compiling import inlined, kernel

Indices = NDArray[np.uint32]
Floats = NDArray[np.float32]
Tallies = NDArray[np.int32]


class Layout(NamedTuple):
    """What no sweep changes. Tokens that have no choice are only counted, as `settled`."""

    group_starts: Indices  # into the tokens
    owners: Indices  # [token]
    slot_starts: Indices  # [owner]
    slot_labels: Indices
    slot_priors: Floats
    settled_starts: Indices  # [group]
    settled_labels: Indices
    settled_counts: Tallies
    group_prior: np.float32
    total_priors: Floats  # [label]: the sum of the prior over its distribution


class Counts(NamedTuple):
    slots: Indices  # [token]: the one that it has
    by_slot: Tallies
    totals: Tallies  # [label]
    by_label: Tallies  # of the current group, and else zeros
    running: Floats  # scratch space


@kernel
def sweep(layout: Layout, counts: Counts, uniforms: Floats) -> None:
    """Redraw each token's slot by equation 3."""
    labels, slots, running = layout.slot_labels, counts.slots, counts.running
    for group in range(len(layout.group_starts) - 1):
        start, end = layout.group_starts[group], layout.group_starts[group + 1]
        if start == end:
            continue
        _enter(layout, counts, group)
        for token in range(start, end):
            owner, held = layout.owners[token], slots[token]
            first, beyond = layout.slot_starts[owner], layout.slot_starts[owner + np.uint32(1)]
            total = np.float32(0)
            for slot in range(first, beyond):
                label, itself = labels[slot], slot == held
                in_group = _less(counts.by_label[label], itself) + layout.group_prior
                in_owner = _less(counts.by_slot[slot], itself) + layout.slot_priors[slot]
                in_all = _less(counts.totals[label], itself) + layout.total_priors[label]
                total += in_group * in_owner / in_all
                running[np.uint32(slot - first)] = total
            target, chosen = uniforms[token] * total, first
            for place in range(np.uint32(beyond - first - np.uint32(1))):
                chosen = np.uint32(chosen + (running[place] <= target))
            if chosen != held:  # most stay, and then the next token need not wait for this one
                slots[token] = chosen
                _move(layout, counts, held, -1)
                _move(layout, counts, chosen, 1)
        _leave(layout, counts, group)


@kernel
def tally(layout: Layout, counts: Counts, starts: Indices, labels: Indices, sums: Tallies) -> None:
    """The counts by group and label, settled ones included, as a CSR matrix."""
    filled = 0
    for group in range(len(layout.group_starts) - 1):
        _enter(layout, counts, group)
        for cell in range(layout.settled_starts[group], layout.settled_starts[group + 1]):
            filled = _take(counts, layout.settled_labels[cell], labels, sums, filled)
        for token in range(layout.group_starts[group], layout.group_starts[group + 1]):
            filled = _take(counts, layout.slot_labels[counts.slots[token]], labels, sums, filled)
        starts[group + 1] = filled


@inlined
def _enter(layout: Layout, counts: Counts, group: int) -> None:
    for cell in range(layout.settled_starts[group], layout.settled_starts[group + 1]):
        counts.by_label[layout.settled_labels[cell]] = layout.settled_counts[cell]
    for token in range(layout.group_starts[group], layout.group_starts[group + 1]):
        counts.by_label[layout.slot_labels[counts.slots[token]]] += 1


@inlined
def _leave(layout: Layout, counts: Counts, group: int) -> None:
    first, beyond = layout.group_starts[group], layout.group_starts[group + 1]
    if len(counts.by_label) < 8 * (beyond - first):
        counts.by_label[:] = 0
        return
    for cell in range(layout.settled_starts[group], layout.settled_starts[group + 1]):
        counts.by_label[layout.settled_labels[cell]] = 0
    for token in range(first, beyond):
        counts.by_label[layout.slot_labels[counts.slots[token]]] = 0


@inlined
def _less(count: np.int32, is_counted: bool) -> np.float32:
    return np.float32(np.int32(count - is_counted))


@inlined
def _move(layout: Layout, counts: Counts, slot: np.uint32, change: int) -> None:
    label = layout.slot_labels[slot]
    counts.by_slot[slot] += change
    counts.by_label[label] += change
    counts.totals[label] += change


@inlined
def _take(counts: Counts, label: np.uint32, labels: Indices, sums: Tallies, filled: int) -> int:
    """Writes the next cell, which counts only the first time that its label is met."""
    labels[filled], sums[filled] = label, counts.by_label[label]
    counts.by_label[label] = 0
    return filled + int(sums[filled] > 0)
