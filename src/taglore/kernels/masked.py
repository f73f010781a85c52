"""Collapsed Gibbs sampling where each token may take only its owner's few labels.

In Labeled LDA a token's *owner* is its text and its *group* is its word. In PFSM they are its item
and its user. A *slot* is one allowed label of one owner, and its weight is

    (n[slot] + prior[slot]) · (n[group, label] + prior[label]) / (n[label] + total prior[label])

Tokens are visited a group at a time, so only the current group's counts by label are held, and with
them each label's *factor*, which is the quotient above.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from taglore.kernels import simd
from taglore.kernels.compiling import inlined, kernel
from taglore.kernels.simd import LANES
from taglore.kernels.state import Floats, Indices, at

Tallies = NDArray[np.int32]

_CACHED_SLOTS = 50_000  # more than this miss the cache, and are prefetched
_AHEAD = 8  # tokens


class Layout(NamedTuple):
    """The constant arrays. Tokens with one allowed label are never drawn, and are `fixed`."""

    group_starts: Indices  # into the tokens
    first_slots: Indices  # [token]
    n_slots: NDArray[Any]  # [token], in two bytes if they fit
    slot_labels: Indices
    slot_priors: Floats
    fixed_starts: Indices  # [group]
    fixed_labels: Indices
    fixed_counts: Tallies
    group_priors: Floats  # [label]
    total_priors: Floats  # [label]: the sum of the prior over its distribution
    # [group]: what one of its tokens counts as. Labeled LDA's asymmetric η divides a word's counts,
    # and does not multiply its prior, so that the factor of an unused label suits every word.
    token_weights: Floats


class Counts(NamedTuple):
    slots: Indices  # [token]: its current slot
    by_slot: Tallies
    totals: Tallies  # [label]


class Scratch(NamedTuple):
    by_label: Tallies  # the current group's counts; zero between groups
    used: Indices  # the labels that it has or has had, some of them more than once
    factors: Floats  # [label]
    uniforms: Floats  # one for each of its tokens
    running: Floats  # the running sums of one token's weights


class Mixes(NamedTuple):
    """CPFSM's Θ. The uncorrelated labels share the last column, which is divided as in PFSM.

    Their factors lack a term that changes from token to token, and are marked by a minus sign.
    """

    shares: Floats  # [group, column]
    labels: Indices  # [column], but for the last
    columns: Indices  # [label]
    rest_prior: np.float32  # the sum of the group priors of the labels in the last column


_NO_LABELS = np.empty(0, np.uint32)
UNMIXED = Mixes(np.empty((0, 0), np.float32), _NO_LABELS, _NO_LABELS, np.float32(1))


@kernel
def sweep(layout: Layout, counts: Counts, scratch: Scratch, key: np.uint64, mixes: Mixes) -> None:
    """Redraw each token's slot, by Labeled LDA's equation 3, PFSM's 9, or CPFSM's 12.

    Its steps are inner functions, because passing so many arrays around is slow to compile.
    """
    group_starts, first_slots, n_slots = layout.group_starts, layout.first_slots, layout.n_slots
    labels, slot_priors = layout.slot_labels, layout.slot_priors
    group_priors, total_priors = layout.group_priors, layout.total_priors
    token_weights = layout.token_weights
    (slots, by_slot, totals), (by_label, used, factors, uniforms, running) = counts, scratch
    shares, correlated, columns, rest_prior = mixes
    is_mixed, rest = len(columns) > 0, len(correlated)

    def is_in_rest(label: Any) -> bool:
        return is_mixed and columns[label] == rest

    def factor_of(label: Any, group: Any, n_left_out: int) -> np.float32:
        in_group = np.float32(by_label[label] - n_left_out) * token_weights[group]
        in_group += group_priors[label]
        if is_mixed:
            share = shares[group, columns[label]]
            in_group = -in_group if columns[label] == rest else share
        return in_group / (np.float32(totals[label] - n_left_out) + total_priors[label])

    def other_slot(first: Any, held: Any, place: int) -> np.uint64:
        return first + at(place) + at(first + at(place) >= held)

    def weigh_others(
        first: Any, held: Any, n_others: int, of_rest: np.float32, mixed: bool
    ) -> np.float32:
        total, place = np.float32(0), 0
        while place < n_others:
            slot = other_slot(first, held, place)
            factor = factors[labels[slot]]
            factor = max(factor, factor * of_rest) if mixed else factor
            total += (np.float32(by_slot[slot]) + slot_priors[slot]) * factor
            running[at(place)] = total
            place = simd.opaque(place + 1)
        return total

    def place_of(target: np.float32, n_others: int) -> int:
        n_passed = place = 0
        while place < n_others - 1:
            n_passed += running[at(place)] <= target
            place = simd.opaque(place + 1)
        return n_passed

    def count(slot: Any, label: Any, group: Any, change: int) -> None:
        by_slot[slot] += change
        by_label[label] += change
        totals[label] += change
        factors[label] = factor_of(label, group, 0)

    def prefetch(token: Any) -> None:
        if len(labels) > _CACHED_SLOTS and token < at(len(slots)):
            first = np.intp(first_slots[token])
            for slot in (first, first + n_slots[token] - 1):
                simd.prefetch(labels, slot)
                simd.prefetch(slot_priors, slot)
                simd.prefetch(by_slot, slot)

    for each in range(at(len(factors))):
        factors[each] = factor_of(each, 0, 0)
    for group in range(at(len(token_weights))):
        start, end = at(group_starts[group]), at(group_starts[group + at(1)])
        if start == end:
            continue
        n_used, n_in_rest = _enter(layout, slots, by_label, used, group), 0
        for label in used[:n_used]:
            factors[label] = factor_of(label, group, 0)
            n_in_rest += is_in_rest(label) * by_label[label]
        for label in correlated:
            factors[label] = factor_of(label, group, 0)
        for token in range(start, end, at(LANES)):
            simd.store(uniforms, token - start, simd.uniforms(key, token))

        for token in range(start, end):
            prefetch(token + at(_AHEAD))
            first, held, n_others = first_slots[token], slots[token], n_slots[token] - 1
            old = labels[held]
            own = (np.float32(by_slot[held] - 1) + slot_priors[held]) * factor_of(old, group, 1)
            if is_mixed:
                in_rest = np.float32(n_in_rest - is_in_rest(old)) + rest_prior
                of_rest = -shares[group, at(rest)] / in_rest
                own = max(own, own * of_rest)
                others = weigh_others(first, held, n_others, of_rest, True)
            else:  # a copy of the loop without the test
                others = weigh_others(first, held, n_others, np.float32(0), False)
            target = uniforms[token - start] * (others + own)
            if target < others:  # most tokens stay, and then the next need not wait for a write
                slots[token] = chosen = other_slot(first, held, place_of(target, n_others))
                used[at(n_used)] = new = labels[chosen]
                n_used += by_label[new] == 0
                n_in_rest += is_in_rest(new) - is_in_rest(old)
                count(held, old, group, -1)
                count(chosen, new, group, 1)

        for label in used[:n_used]:
            by_label[label] = 0
            factors[label] = factor_of(label, group, 0)


@kernel
def tally(
    layout: Layout,
    slots: Indices,
    by_label: Tallies,
    starts: Indices,
    labels: Indices,
    sums: Tallies,
) -> None:
    """The counts by group and label, fixed ones included, as a CSR matrix."""
    filled = 0
    for group in range(at(len(starts) - 1)):
        listed = labels[filled:]
        for label in listed[: _enter(layout, slots, by_label, listed, group)]:
            sums[at(filled)], by_label[label] = by_label[label], 0
            filled += 1
        starts[group + at(1)] = filled


@inlined
def _enter(layout: Layout, slots: Indices, by_label: Tallies, used: Indices, group: Any) -> int:
    """Count the group's tokens by label, list the labels, and return how many there are."""
    n_used, following = 0, group + at(1)
    for cell in range(layout.fixed_starts[group], layout.fixed_starts[following]):
        label = used[at(n_used)] = layout.fixed_labels[cell]
        by_label[label] = layout.fixed_counts[cell]
        n_used += 1
    for token in range(layout.group_starts[group], layout.group_starts[following]):
        if len(layout.slot_labels) > _CACHED_SLOTS and token + 4 * _AHEAD < len(slots):
            simd.prefetch(layout.slot_labels, slots[at(token + 4 * _AHEAD)])
        label = used[at(n_used)] = layout.slot_labels[slots[token]]
        n_used += by_label[label] == 0
        by_label[label] += 1
    return n_used
