"""Split and merge moves for HDP, which single-token updates would take thousands of sweeps to make.

A trial compares the likelihood of some tokens under two components and under one. As in Jain and
Neal's sampler, the sum over all partitions is estimated from one: its probability over that of the
restricted Gibbs scan that drew it. The likelier outcome is always accepted, so this is a greedy
search for a good state, and not a Metropolis-Hastings step.
"""

from dataclasses import replace

import numpy as np
from scipy.sparse import csr_array

from taglore.data.corpus import Codes, Corpus
from taglore.data.matrices import unit_rows
from taglore.kernels.hdp import Halves, Partition, log_split_ratio, restricted_scan, tally
from taglore.kernels.state import Labels, Rows
from taglore.models.itm.dirichlet import Hierarchical

_FEWEST_TOKENS = 20  # ordinary sweeps create and remove smaller components
# Floors on the label and tag priors for each scan. A split starts at random and anneals from flat
# priors, or each group and tag would stay in the half that it was first given.
_SPLIT_SCANS = (*((least, 0.3 * least) for least in np.geomspace(1, 0.01, 16)), *[(0, 0)] * 3)
_MERGE_SCANS = ((0, 0),)
_TOKENS_AT_ONCE = 2**18


class SplitMerge:
    """Splits and merges one chain's topics or its interests, with everything else fixed."""

    def __init__(
        self,
        corpus: Corpus,
        labels: list[Labels],
        eta: float,
        side: int,
        random: np.random.Generator,
    ) -> None:
        self._groups, self._tags = (corpus.item, corpus.user)[side], corpus.tag
        self._eta, self._eta_total = eta, eta * corpus.n_tags
        self._random = random
        if len(labels) == 1:
            words, contexts = corpus.tag, np.zeros(len(corpus), np.uint16)
        else:
            contexts = labels[1 - side]
            words = _numbered_pairs(corpus.tag, contexts)
        self._columns = (self._groups, words, contexts)
        self._first_rows = np.cumsum([0, *(int(codes.max()) + 1 for codes in self._columns)])
        self._counts = np.zeros((self._first_rows[-1], 2), np.int32)

    def split_and_merge(
        self, labels: Labels, prior: Hierarchical, room: int
    ) -> tuple[Labels, Hierarchical]:
        """Apply the moves that raise the posterior, and add at most `room` components in all.

        A component takes part in at most one move.
        """
        labels, weights, sizes = labels.copy(), list(prior.weights), np.bincount(labels)
        members = np.split(np.argsort(labels, kind="stable").astype(np.uint32), sizes.cumsum()[:-1])
        untouched = set(np.flatnonzero(sizes >= _FEWEST_TOKENS).tolist())

        log_gamma = float(np.log(prior.gamma))  # the prior odds of one more component
        merges = []
        for first, second in self._likely_pairs(labels, sorted(untouched)):
            tokens = np.concatenate([members[first], members[second]])
            halves = np.repeat(np.arange(2, dtype=np.uint8), sizes[[first, second]])
            mass = prior.value * (weights[first] + weights[second])
            odds = log_gamma + self.log_odds(tokens, halves, mass, _MERGE_SCANS)
            merges.append((odds, first, second))
        for odds, first, second in sorted(merges):
            if odds < 0 and {first, second} <= untouched:
                untouched -= {first, second}
                labels[members[second]] = first
                weights[first] += weights[second]
                room += 1

        splits = []
        for label in sorted(untouched) if room else []:
            halves = self._random.integers(2, size=sizes[label], dtype=np.uint8)
            mass = prior.value * weights[label]
            odds = log_gamma + self.log_odds(members[label], halves, mass, _SPLIT_SCANS)
            if odds > 0 and np.bincount(halves, minlength=2).min() >= _FEWEST_TOKENS:
                splits.append((-odds, label, halves))
        for _, label, halves in sorted(splits)[:room]:
            labels[members[label][halves > 0]] = len(weights)
            weights.append(weights[label] * halves.mean())
            weights[label] -= weights[-1]
        return labels, replace(prior, weights=np.array(weights))

    def log_odds(
        self, tokens: Rows, halves: Halves, mass: float, scans: tuple[tuple[float, float], ...]
    ) -> float:
        """Log odds of two components sharing a prior `mass` against one. Redraws `halves`."""
        rows = np.stack([codes[tokens] for codes in self._columns], axis=1, dtype=np.uint32)
        rows += self._first_rows[:-1].astype(np.uint32)
        partition = Partition(rows, halves, self._counts)
        tally(partition)
        keys = self._random.bit_generator.random_raw(len(scans))
        for (least, least_eta), key in zip(scans, keys, strict=True):
            share = (np.count_nonzero(halves) + 1) / (len(halves) + 2)
            priors = float(max(mass * (1 - share), least)), float(max(mass * share, least))
            log_prob = restricted_scan(
                partition, priors, max(self._eta, least_eta), self._eta_total, key
            )
        return log_split_ratio(partition, priors, self._eta, self._eta_total) - log_prob

    def _likely_pairs(self, labels: Labels, among: list[int]) -> list[tuple[int, int]]:
        """Pair each component with its nearest neighbour by tags, and with that by groups."""
        pairs = set()
        for columns in (self._tags, self._groups) if len(among) > 1 else ():
            counts = csr_array((np.ones(len(labels), np.float32), (labels, columns)))[among]
            roots = unit_rows(counts.sqrt())
            overlap = (roots @ roots.T).toarray()
            np.fill_diagonal(overlap, -1)
            for label, nearest in zip(among, overlap.argmax(axis=1), strict=True):
                pairs.add((min(label, among[nearest]), max(label, among[nearest])))
        return sorted(pairs)


def _numbered_pairs(tags: Codes, contexts: Labels) -> Rows:
    """Number the distinct (tag, context) pairs. Tokens are sorted by tag, so slices suffice."""
    numbers, n_pairs = np.empty(len(tags), np.uint32), 0
    starts = np.unique(np.searchsorted(tags, tags[::_TOKENS_AT_ONCE]))
    for start, end in zip(starts, [*starts[1:], len(tags)], strict=True):
        pairs = tags[start:end].astype(np.int64) << 16 | contexts[start:end]
        distinct, inverse = np.unique(pairs, return_inverse=True)
        numbers[start:end] = inverse + n_pairs
        n_pairs += len(distinct)
    return numbers
