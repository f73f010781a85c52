"""Chains of collapsed Gibbs sampling for ITM, and for LDA as ITM without interests."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import cast

import numpy as np
from numpy.typing import NDArray

from taglore.data.corpus import Codes, Corpus
from taglore.kernels.simd import LANES, aligned_zeros
from taglore.kernels.state import Counts, Floats, Labels, Priors, Rows
from taglore.kernels.tallies import tally_pairs
from taglore.models.itm import dirichlet, shard
from taglore.models.itm.dirichlet import (
    CountSummary,
    Dirichlet,
    GroupCounts,
    Hierarchical,
    LabelPrior,
)
from taglore.models.itm.layout import Blocks, Plan, plan_route, split_tags
from taglore.models.itm.shard import INTERESTS, TOPICS, Pass, Shard, Visit
from taglore.models.priors import Values
from taglore.models.training import MOST_LABELS
from taglore.runtime.checkpoint import State
from taglore.runtime.executor import Executor, Purpose, seeds, stream

_SMOOTHED_ETA = 0.2


@dataclass
class Chain:
    """A state of the sampler. The lists have an entry for topics, and for ITM one for interests."""

    labels: list[Labels]  # of each token
    label_priors: list[LabelPrior]
    tag_prior: float  # η
    word_topics: Labels | None = None  # ContentITM's
    word_prior: float = 0.0

    def state(self) -> State:
        return vars(self) | {"label_priors": [vars(prior) for prior in self.label_priors]}

    @classmethod
    def from_state(cls, state: State) -> "Chain":
        priors = [(Hierarchical if "gamma" in p else Dirichlet)(**p) for p in state["label_priors"]]
        return replace(cls(**state), label_priors=priors)


class _Side:
    """The groups of one pass (items or users), and their partition into blocks."""

    def __init__(self, groups: Codes, n_labels: int, n_blocks: int) -> None:
        sizes = np.bincount(groups)
        self.groups = groups
        self.blocks = Blocks.balanced(sizes, n_blocks)
        self.block_sizes = self.blocks.sizes.astype(np.float32)
        self.size_histogram = dirichlet.histogram(sizes)
        self.largest = int(sizes.max())
        self.n_labels = n_labels
        self.width = -(-n_labels // LANES) * LANES
        self._flat_row = self.blocks.block * np.uint32(self.blocks.sizes.shape[1]) + self.blocks.row

    def tally(self, labels: Labels) -> Counts:
        """Counts of labels by group: a flat table for each block."""
        dtype = np.uint16 if self.largest < 2**16 else np.uint32
        table = aligned_zeros(self.blocks.sizes.size * self.width, dtype)
        tally_pairs(self._flat_row[self.groups], labels, table.reshape(-1, self.width))
        return table.reshape(len(self.blocks.sizes), -1)

    def by_group(self, table: Counts) -> Counts:
        """The blocks' tables as one [group, label] matrix."""
        return table.reshape(-1, self.width)[self._flat_row, : self.n_labels]


class GibbsSampler:
    """Runs chains in lockstep. It holds their sufficient statistics; shards hold the labels.

    `scales` is each tag's η over the mean η, where they differ. `smoothed` is a pass of words
    and how many of its first sweeps have a larger η. Under a small one a word stays in the topics
    that it started in, so the chain needs about twice the sweeps to reach the same perplexity.
    """

    def __init__(
        self,
        corpus: Corpus,
        chains: Sequence[Chain],
        executor: Executor,
        *,
        seed: int,
        learn_priors: bool,
        plan: Plan | None = None,
        scales: Values | None = None,
        smoothed: tuple[int, int] = (TOPICS, 0),
    ) -> None:
        self._corpus, self._executor, self._scales = corpus, executor, scales
        self._seed, self._learn_priors, self._smoothed = seed, learn_priors, smoothed
        self._plan = plan or Plan.for_size(len(corpus))
        self._tag_sizes = np.bincount(corpus.tag)
        self._sums: list[list[Counts]] = []
        self.n_chains, self.n_kept = len(chains), 0
        self._lay_out(chains)

    def sweep(self, number: int) -> None:
        passes = self._passes()
        shape = (len(passes), self._plan.shards, self._plan.shards, 3)
        keys = [
            seeds(self._seed, Purpose.DRAWS, chain, number)
            .generate_state(math.prod(shape), np.uint64)
            .reshape(shape)
            for chain in range(self.n_chains)
        ]
        for place, pass_number in enumerate(passes):
            is_smoothed = pass_number == self._smoothed[0] and number < self._smoothed[1]
            for round_number in range(self._plan.shards):
                round_keys = [of_chain[place, round_number] for of_chain in keys]
                self._run_round(pass_number, round_number, round_keys, is_smoothed)

    def measure(self, number: int) -> list[dict[str, float]]:
        """Resample the priors if they are learned, and describe each chain's state."""
        rows = []
        for chain, (by_group, by_tag) in enumerate(self._summaries()):
            if self._learn_priors:
                random = stream(self._seed, Purpose.PRIORS, chain, number)
                self._learn(chain, by_group, random)
                self._tag_priors[chain] = by_tag.resample_prior(self._tag_priors[chain], random)
            priors, eta = self._label_priors[chain], self._tag_priors[chain]
            of_labels = sum(p.log_likelihood(n) for p, n in zip(priors, by_group, strict=True))
            of_tags = by_tag.log_likelihood(eta)
            row = {"log_joint": of_labels + of_tags, "log_likelihood": of_tags, "eta": eta}
            row |= {n: p.value for n, p in zip(("alpha", "beta"), priors, strict=False)}
            rows.append(row | {"token_log_likelihood": by_tag.token_log_likelihood(eta)})
        return rows

    def keep(self) -> None:
        """Add the current counts by item and by user to the posterior sums."""
        if not self._sums:
            self._sums = [[np.zeros(t.shape, np.uint32) for t in of] for of in self._by_group]
        for sums, tables in zip(self._sums, self._by_group, strict=True):
            for total, table in zip(sums, tables, strict=True):
                total += table
        self.n_kept += 1

    def summed_counts(self, pass_number: int) -> Counts:
        """[chain, group, label], summed over the `n_kept` states that were kept."""
        side = self._sides[pass_number]
        dtype = np.min_scalar_type(side.largest * self.n_kept)
        return np.stack([side.by_group(sums[pass_number]).astype(dtype) for sums in self._sums])

    def chains(self) -> list[Chain]:
        """Fetch the current state of each chain from the shards."""
        n_shards = self._plan.shards
        replies = self._executor.map(shard.labels, [None] * (n_shards * self.n_chains))
        chains = []
        for number, label_priors in enumerate(self._label_priors):
            labels = np.empty((len(self._sides), len(self._corpus)), np.uint16)
            for positions, reply in zip(
                self._positions, replies[number * n_shards :], strict=False
            ):
                labels[:, positions] = reply
            chains.append(Chain(list(labels), list(label_priors), self._tag_priors[number]))
        return chains

    def state(self) -> State:
        chains = [chain.state() for chain in self.chains()]
        return {"chains": chains, "sums": self._sums, "n_kept": self.n_kept}

    def restore(self, state: State) -> None:
        self._executor.hold([])
        self._lay_out([Chain.from_state(chain) for chain in state["chains"]])
        self._sums, self.n_kept = state["sums"], state["n_kept"]

    def _lay_out(self, chains: Sequence[Chain]) -> None:
        """Rebuild the count tables from the chains' labels, and send the shards to the executor."""
        self._sides = [
            _Side(groups, prior.n_labels, self._plan.shards)
            for groups, prior in zip(self._groups(), chains[0].label_priors, strict=False)
        ]
        self._label_priors = [list(chain.label_priors) for chain in chains]
        self._tag_priors = [chain.tag_prior for chain in chains]
        self._by_group = [
            [
                side.tally(labels)
                for side, labels in zip(self._sides, self._labels(chain), strict=True)
            ]
            for chain in chains
        ]
        self._totals = [self._tally_totals(chain) for chain in chains]  # [interest, topic]
        self._positions: list[Rows] = []  # each shard's tokens, as indices into the corpus
        by_chain = zip(*self._shards(chains), strict=True)
        self._executor.hold([one for of_chain in by_chain for one in of_chain])

    def _passes(self) -> list[int]:
        return list(range(len(self._sides)))

    def _groups(self) -> tuple[Codes, Codes]:
        """The item of each token that has a topic, and the user of each that has an interest."""
        return self._corpus.item, self._corpus.user

    def _labels(self, chain: Chain) -> list[Labels]:
        """Those of the same tokens."""
        return chain.labels

    def _shards(self, chains: Sequence[Chain]) -> list[list[Shard]]:
        """[set of tags, chain]."""
        sets = split_tags(self._tag_sizes, self._plan.shards)
        return [self._build_shards(tags, chains) for tags in sets]

    def _emissions(self, chain: int, pass_number: int) -> tuple[NDArray[np.uint32], float, int]:
        """A view of a pass's totals [context, label], its η, and the size of its vocabulary."""
        totals = self._totals[chain]
        view = totals if pass_number == TOPICS else totals.T
        return view, self._tag_priors[chain], self._corpus.n_tags

    def _learn(self, chain: int, counts: list[GroupCounts], random: np.random.Generator) -> None:
        priors = cast(list[Dirichlet], self._label_priors[chain])
        priors[:] = [p.resampled(n, random) for p, n in zip(priors, counts, strict=True)]

    def _padded_prior(self, chain: int, pass_number: int) -> Floats:
        side = self._sides[pass_number]
        padded = np.zeros(side.width, np.float32)
        padded[: side.n_labels] = self._label_priors[chain][pass_number].per_label
        return padded

    def _n_contexts(self, pass_number: int) -> int:
        return self._sides[1 - pass_number].n_labels if len(self._sides) > 1 else 1

    def _tally_totals(self, chain: Chain) -> NDArray[np.uint32]:
        topics = chain.labels[TOPICS]
        interests = chain.labels[INTERESTS] if len(self._sides) > 1 else np.zeros_like(topics)
        totals = np.zeros((self._n_contexts(TOPICS), self._sides[TOPICS].n_labels), np.uint32)
        tally_pairs(interests, topics, totals)
        return totals

    def _build_shards(self, shard_tags: NDArray[np.int64], chains: Sequence[Chain]) -> list[Shard]:
        """Every chain's shard for one set of tags."""
        members = tokens_with(self._corpus, shard_tags)
        routes, orders = zip(
            *(
                plan_route(
                    self._corpus.tag[members],
                    side.groups[members],
                    shard_tags,
                    side.blocks,
                    self._plan,
                    n_contexts=self._n_contexts(number),
                    width=side.width,
                )
                for number, side in enumerate(self._sides)
            ),
            strict=True,
        )
        partners: list[Rows | None] = [None]
        if len(orders) > 1:
            partners = [_inverse(orders[1 - number])[order] for number, order in enumerate(orders)]
        positions = [members[order] for order in orders]
        self._positions.append(positions[TOPICS])
        scales = [token_scales(self._corpus, self._scales, own) for own in positions]

        def build_pass(chain: Chain, number: int) -> Pass:
            labels, width = chain.labels[number][positions[number]], self._sides[number].width
            own = routes[number], partners[number], labels, scales[number]
            return Pass(*own, self._n_contexts(number), width)

        return [
            Shard([build_pass(chain, number) for number in range(len(routes))], self._plan.streams)
            for chain in chains
        ]

    def _run_round(
        self,
        pass_number: int,
        round_number: int,
        keys: Sequence[NDArray[np.uint64]],
        is_smoothed: bool,
    ) -> None:
        side_number = INTERESTS if pass_number == INTERESTS else TOPICS
        side, n_shards, views, visits = self._sides[side_number], self._plan.shards, [], []
        for chain in range(self.n_chains):
            view, eta, n_terms = self._emissions(chain, pass_number)
            eta = max(eta, _SMOOTHED_ETA) if is_smoothed else eta
            views.append(view)
            totals = np.zeros((len(view), side.width), np.uint32)
            totals[:, : side.n_labels] = view
            label_prior = self._padded_prior(chain, side_number)
            priors = Priors(label_prior, np.float32(eta), np.float32(eta * n_terms))
            for number in range(n_shards):
                block = (number + round_number) % n_shards
                visit = Visit(
                    pass_number,
                    round_number == 0,
                    is_smoothed,
                    block,
                    self._by_group[chain][side_number][block],
                    side.block_sizes[block],
                    totals.ravel(),
                    priors,
                    keys[chain][number],
                )
                visits.append(visit)

        replies = self._executor.map(shard.resample, visits)
        for index, (visit, (by_group, totals)) in enumerate(zip(visits, replies, strict=True)):
            chain = index // n_shards
            if by_group is not visit.by_group:  # the step ran on a copy, in another process
                visit.by_group[:] = by_group
            views[chain] += (totals - visit.totals).reshape(-1, side.width)[:, : side.n_labels]

    def _summaries(self) -> list[tuple[list[GroupCounts], CountSummary]]:
        """For each chain, summarise its counts by item, by user (for ITM) and by tag."""
        n_shards = self._plan.shards
        largest = max(int(self._tag_sizes.max()), *(side.largest for side in self._sides))
        messages = [
            ([table[block] for table in tables], largest)
            for tables in self._by_group
            for block in range(n_shards)
        ]
        replies = self._executor.map(shard.cell_histograms, messages)
        summaries, chains = [], [] if self._scales is None else self.chains()
        for chain, totals in enumerate(self._totals):
            of_chain = replies[chain * n_shards : (chain + 1) * n_shards]
            *in_groups, in_tags = map(dirichlet.joined, zip(*of_chain, strict=True))
            by_group = [
                GroupCounts(table.reshape(-1, side.width), cells, side.size_histogram)
                for side, table, cells in zip(
                    self._sides, self._by_group[chain], in_groups, strict=True
                )
            ]
            by_tag = CountSummary(in_tags, dirichlet.histogram(totals), self._corpus.n_tags)
            if self._scales is not None:
                by_tag = summary_by_tag(self._corpus, chains[chain].labels, self._scales, by_tag)
            summaries.append((by_group, by_tag))
        return summaries


def tokens_with(corpus: Corpus, tags: NDArray[np.int64]) -> Rows:
    is_member = np.zeros(corpus.n_tags, np.bool_)
    is_member[tags] = True
    return np.flatnonzero(is_member[corpus.tag]).astype(np.uint32)


def token_scales(corpus: Corpus, scales: Values | None, tokens: Rows) -> Floats:
    return (np.empty(0) if scales is None else scales[corpus.tag[tokens]]).astype(np.float32)


def summary_by_tag(
    corpus: Corpus, labels: Sequence[Labels], scales: Values, symmetric: CountSummary
) -> CountSummary:
    """The shards' histograms do not tell the tags apart, so an asymmetric prior needs a recount."""
    keys = corpus.tag.astype(np.int64)
    for own in labels:
        keys = keys * MOST_LABELS + own
    keys, counts = np.unique(keys, return_counts=True)
    tags = keys // MOST_LABELS ** len(labels)
    return CountSummary.of_cells(counts, tags, scales, symmetric.row_totals)


def _inverse(order: Rows) -> Rows:
    inverse = np.empty_like(order)
    inverse[order] = np.arange(len(order), dtype=np.uint32)
    return inverse
