"""Chains of collapsed Gibbs sampling for ITM, and for LDA as ITM without interests."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, cast

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from taglore.data.corpus import Corpus
from taglore.kernels.state import Counts, Floats, Labels, Offsets, Priors
from taglore.models.itm import dirichlet, shard, steps
from taglore.models.itm.dirichlet import (
    Cells,
    CountSummary,
    Dirichlet,
    GroupCounts,
    Hierarchical,
    LabelPrior,
)
from taglore.models.itm.layout import Blocks, Plan, TagPartition
from taglore.models.itm.parts import AnyCorpus, Part
from taglore.models.itm.shard import INTERESTS, TOPICS, WORDS, Round, Shard, Side, kind_of, side_of
from taglore.models.priors import Values
from taglore.runtime.checkpoint import SharedStorage, State
from taglore.runtime.executor import Executor, Outgoing, Purpose, Sums, seeds, stream

_SMOOTHED_ETA = 0.2


@dataclass
class Chain:
    """A state of the sampler. The lists have an entry for topics, and for ITM one for interests."""

    labels: list[Labels]  # of each token; a chain that has none starts at random
    label_priors: list[LabelPrior]
    tag_prior: float  # η
    word_topics: Labels | None = None  # ContentITM's
    word_prior: float = 0.0


class Terms(NamedTuple):
    """One kind of token. `scales` is each term's η over the mean η, where they differ."""

    corpus: AnyCorpus
    scales: Values | None


class GibbsSampler:
    """Runs chains in lockstep. Shards hold the labels and the counts, apart from the shared ones.

    `words` are ContentITM's. They share the counts by item, so both corpora number items alike.

    `smoothed` is a pass of words and how many of its first sweeps have a larger η. Under a small
    one a word stays in the topics that it started in, so the chain needs about twice the sweeps to
    reach the same perplexity.

    With `storage`, the shards write their states there, and none passes through this process.
    """

    def __init__(
        self,
        corpus: AnyCorpus,
        chains: Sequence[Chain],
        executor: Executor,
        *,
        seed: int,
        learn_priors: bool,
        plan: Plan | None = None,
        scales: Values | None = None,
        words: Corpus | None = None,
        word_scales: Values | None = None,
        smoothed: tuple[int, int] = (TOPICS, 0),
        storage: SharedStorage | None = None,
    ) -> None:
        self._storage = storage
        self._kinds = [Terms(corpus, scales), *([Terms(words, word_scales)] if words else [])]
        self._executor, self._seed, self._learn_priors = executor, seed, learn_priors
        self._plan = plan or Plan.for_size(sum(len(kind.corpus) for kind in self._kinds))
        self.n_chains, self.n_kept, self._smoothed = len(chains), 0, smoothed
        self.label_priors = [list(chain.label_priors) for chain in chains]
        self.etas = [[chain.tag_prior, chain.word_prior] for chain in chains]  # [chain, kind]

        n_shards, sizes = self._plan.shards, [kind.corpus.sizes for kind in self._kinds]
        self._group_sizes = np.sum([own.items for own in sizes], axis=0), corpus.sizes.users
        self._size_histograms = [*map(dirichlet.histogram, self._group_sizes)]
        self._blocks = [Blocks.balanced(own, n_shards) for own in self._group_sizes]
        self._partitions = [TagPartition.balanced(own.tags, n_shards) for own in sizes]
        kinds = zip(self._kinds, self._partitions, strict=True)
        by_kind = [Part.all_of(kind.corpus, partition, kind.scales) for kind, partition in kinds]
        self._parts = [list(parts) for parts in zip(*by_kind, strict=True)]  # [shard, kind]
        executor.hold([Shard(n, parts) for n in range(len(chains)) for parts in self._parts])
        if not isinstance(corpus, Corpus):
            corpus.load(executor, self._partitions[0])
        self._executor.map(steps.start_labels, [m for c in chains for m in self._start_of(c)])
        self._begin()

    def add_interests(self, prior: LabelPrior) -> None:
        """Go on from LDA to ITM, with random interests."""
        self._map(steps.start_labels, lambda _: (self._seed, {INTERESTS: prior.n_labels}))
        for priors in self.label_priors:
            priors.append(prior)
        self._begin()

    def sweep(self, number: int) -> None:
        passes = [WORDS] * (len(self._kinds) > 1) + list(range(len(self._sides)))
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
        for chain, (by_group, (by_tag, *by_word)) in enumerate(self._summaries()):
            priors, etas = self.label_priors[chain], self.etas[chain]
            if self._learn_priors:
                random = stream(self._seed, Purpose.PRIORS, chain, number)
                self._learn(chain, by_group, random)
                etas[0] = by_tag.resample_prior(etas[0], random)
            of_labels = sum(p.log_likelihood(n) for p, n in zip(priors, by_group, strict=True))
            of_tags = by_tag.log_likelihood(etas[0])
            row = {"log_joint": of_labels + of_tags, "log_likelihood": of_tags, "eta": etas[0]}
            row |= {n: p.value for n, p in zip(("alpha", "beta"), priors, strict=False)}
            rows.append(row := row | {"token_log_likelihood": by_tag.token_log_likelihood(etas[0])})
            for summary in by_word:
                if self._learn_priors:
                    random = stream(self._seed, Purpose.PRIORS, chain, number, WORDS)
                    etas[1] = summary.resample_prior(etas[1], random)
                row["log_joint"] += summary.log_likelihood(etas[1])
                row["word_eta"] = etas[1]
        return rows

    def keep(self) -> None:
        """Add the current counts by item and by user to the posterior sums."""
        self.n_kept += 1
        self._map(steps.keep, lambda _: self.n_kept)

    def sizes(self, chain: int, side: int) -> Offsets:
        """Of each label, in the tags' tokens."""
        return self._shared[chain, 0][0].sum(axis=side, dtype=np.int64)

    def summed_counts(self, side: int) -> Counts:
        """[chain, group, label], summed over the `n_kept` states that were kept."""
        blocks, n_labels = own = self._sides[side]
        dtype = np.min_scalar_type(int(blocks.sizes.max()) * self.n_kept)
        counts = np.empty((self.n_chains, len(blocks.block), n_labels), dtype)
        for chain in range(self.n_chains):
            for number, table in enumerate(self._in_turn(chain, steps.summed_counts, side)):
                groups = np.flatnonzero(blocks.block == number)
                counts[chain, groups] = table.reshape(-1, own.width)[: len(groups), :n_labels]
        return counts

    def tag_counts(self, chain: int) -> Iterator[tuple[Offsets, csr_array]]:
        """In parts: some tags, and their counts [tag, interest and topic]."""
        partition, shared = self._partitions[0], self._shared[chain, 0]
        owned = map(np.sort, partition.owned)
        yield from zip(owned, self._in_turn(chain, steps.term_counts, 0), strict=True)
        yield partition.shared, csr_array(shared.reshape(len(shared), -1)[1:])

    def chains(self) -> list[Chain]:
        """Fetch the current state of each chain from the shards."""
        n_sides, sizes = len(self._sides), [len(kind.corpus) for kind in self._kinds]
        passes = [*range(n_sides), *[WORDS] * (len(sizes) - 1)]
        found = {n: np.empty((self.n_chains, sizes[kind_of(n)]), np.uint16) for n in passes}
        replies = self._map(steps.labels, lambda _: None)
        for number, parts in enumerate(self._parts):
            positions = [part.positions() for part in parts]
            for chain, labels in enumerate(replies[number :: self._plan.shards]):
                for n, own in labels.items():
                    found[n][chain, positions[kind_of(n)]] = own
        words = found.pop(WORDS, [None] * self.n_chains)
        return [
            Chain([own[n] for own in found.values()], list(priors), etas[0], words[n], etas[1])
            for n, (priors, etas) in enumerate(zip(self.label_priors, self.etas, strict=True))
        ]

    def state(self) -> State:
        priors = [[vars(prior) for prior in own] for own in self.label_priors]
        parts = self._storage.new_parts() if self._storage else None
        folder = self._storage.path_of(parts) if self._storage and parts else None
        shards = self._map(steps.state, lambda _: folder)
        own = {"priors": priors, "etas": self.etas, "n_kept": self.n_kept}
        return own | {"shards": shards, "parts": parts}

    def restore(self, state: State) -> None:
        folder = self._storage.path_of(state["parts"]) if self._storage else None
        self.label_priors = [
            [(Hierarchical if "gamma" in prior else Dirichlet)(**prior) for prior in own]
            for own in state["priors"]
        ]
        self.etas, self.n_kept = state["etas"], state["n_kept"]
        self._executor.map(steps.restore, [(own, folder) for own in state["shards"]])
        self._lay_out()

    def _start_of(self, chain: Chain) -> Iterator[tuple[int, dict[int, Labels | int]]]:
        """Each shard's message for `start_labels`."""
        counts = dict(enumerate(prior.n_labels for prior in chain.label_priors))
        counts |= {WORDS: counts[TOPICS]} if len(self._kinds) > 1 else {}
        given = dict(enumerate(chain.labels))
        given |= {} if chain.word_topics is None else {WORDS: chain.word_topics}
        for parts in self._parts:
            own = {n: labels[parts[kind_of(n)].positions()] for n, labels in given.items()}
            yield self._seed, counts | own

    def _begin(self) -> None:
        self._lay_out()

    def _lay_out(self) -> None:
        """Have the shards order their tokens, and count their labels."""
        priors = zip(self._blocks, self.label_priors[0], strict=False)
        self._sides = [Side(blocks, prior.n_labels) for blocks, prior in priors]
        message = self._sides, self._plan
        # By chain and kind: [all terms and then each shared one, interest, topic].
        self._shared = self._exchange(shard.lay_out, [message] * self.n_chains)
        for side in range(len(self._sides)):
            for number in range(self._plan.shards):
                self._exchange(shard.tally, [(side, number)] * self.n_chains)

    def _map(self, step: Callable[[Shard, Any], Any], message: Callable[[int], Any]) -> list[Any]:
        by_chain = map(message, range(self.n_chains))
        return self._executor.map(step, [m for m in by_chain for _ in range(self._plan.shards)])

    def _exchange(self, step: Callable[[Shard, Any], Outgoing], by_chain: Sequence[Any]) -> Sums:
        messages = [message for message in by_chain for _ in range(self._plan.shards)]
        return self._executor.exchange(step, messages)

    def _in_turn(self, chain: int, step: Any, message: Any) -> Iterator[Any]:
        """The replies of a chain's shards, fetched one at a time to save memory."""
        places = range(self.n_chains * self._plan.shards)
        for place in places[chain * self._plan.shards :][: self._plan.shards]:
            asked = [(step, message) if other == place else None for other in places]
            yield self._executor.map(_if_asked, asked)[place]

    def _learn(self, chain: int, counts: list[GroupCounts], random: np.random.Generator) -> None:
        priors = cast(list[Dirichlet], self.label_priors[chain])
        priors[:] = [p.resampled(n, random) for p, n in zip(priors, counts, strict=True)]

    def _padded_prior(self, chain: int, side: int) -> Floats:
        padded = np.zeros(self._sides[side].width, np.float32)
        padded[: self._sides[side].n_labels] = self.label_priors[chain][side].per_label
        return padded

    def _run_round(
        self,
        pass_number: int,
        round_number: int,
        keys: Sequence[NDArray[np.uint64]],
        is_smoothed: bool,
    ) -> None:
        kind, side = kind_of(pass_number), self._sides[side_of(pass_number)]
        views, rounds = [], []
        for chain in range(self.n_chains):
            view, eta = self._shared[chain, kind], self.etas[chain][kind]
            if pass_number == INTERESTS:  # whose contexts are the topics
                view = view.swapaxes(1, 2)
            views.append(view)
            shared = np.zeros((*view.shape[:2], side.width), np.uint32)
            shared[..., : side.n_labels] = view
            eta = max(eta, _SMOOTHED_ETA) if is_smoothed else eta
            etas = np.float32(eta), np.float32(eta * self._kinds[kind].corpus.n_tags)
            priors = Priors(self._padded_prior(chain, side_of(pass_number)), *etas)
            rounds.append(
                Round(pass_number, round_number, is_smoothed, shared, priors, keys[chain])
            )
        for chain, change in self._exchange(shard.resample, rounds).items():
            views[chain] += change[..., : side.n_labels]  # in place, and modulo 2**32

    def _summaries(self) -> Iterator[tuple[list[GroupCounts], list[CountSummary]]]:
        """For each chain, summarise its counts on each side, and by each kind of term."""
        n_shards, by_label = self._plan.shards, [not p.is_symmetric for p in self.label_priors[0]]
        replies = self._map(steps.cells, lambda _: by_label)
        for chain in range(self.n_chains):
            of_groups, of_terms = zip(*replies[chain * n_shards :][:n_shards], strict=True)
            by_side = zip(zip(*of_groups, strict=True), self._size_histograms, strict=False)
            by_kind = []
            for kind, parts in enumerate(zip(*of_terms, strict=True)):
                (corpus, scales), shared = self._kinds[kind], self._shared[chain, kind]
                filled = np.nonzero(shared[1:])
                own = Cells.of(shared[1:][filled], self._partitions[kind].shared[filled[0]])
                cells, totals = Cells.joined([*parts, own]), dirichlet.histogram(shared[0])
                by_kind.append(CountSummary.of_cells(cells, totals, corpus.n_tags, scales))
            yield [GroupCounts(Cells.joined(parts), sizes) for parts, sizes in by_side], by_kind


def _if_asked(shard: Shard, message: tuple[Callable[[Shard, Any], Any], Any] | None) -> Any:
    return message and message[0](shard, message[1])
