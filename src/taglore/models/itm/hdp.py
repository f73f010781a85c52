"""Direct-assignment Gibbs sampling for HDP and HDPITM, whose number of components varies."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, cast

import numpy as np

from taglore.data.corpus import Corpus
from taglore.kernels.simd import LANES
from taglore.kernels.state import Labels, Offsets
from taglore.models.itm import shard
from taglore.models.itm.dirichlet import GroupCounts, Hierarchical
from taglore.models.itm.gibbs import Chain, GibbsSampler
from taglore.models.itm.split_merge import SplitMerge
from taglore.runtime.executor import Executor, Purpose, stream
from taglore.runtime.loop import MEASURE_EVERY

_FEWEST_SPARE_SLOTS = LANES
_TRACED = (("n_topics", "gamma"), ("n_interests", "interest_gamma"))


class GrowingSampler(GibbsSampler):
    """The finite sampler, with spare label slots and new global weights before each sweep.

    All shards share the slots, so components that two shards create in one slot are merged.
    """

    def __init__(
        self,
        corpus: Corpus,
        chains: Sequence[Chain],
        executor: Executor,
        *,
        caps: Sequence[int],
        **options: Any,
    ) -> None:
        self._caps, self._births = caps, True
        super().__init__(corpus, self._with_slots(chains), executor, **options)

    def freeze(self) -> None:
        """Stop creating components. Empty ones are still removed."""
        self._births = False
        self._lay_out_again(self.chains())

    def split_and_merge(self, number: int) -> None:
        """Apply split and merge moves before sweep `number`."""
        chains = self.chains()
        self._executor.hold([])
        for index, chain in enumerate(chains):
            random = stream(self._seed, Purpose.SPLIT_MERGE, index, number)
            for side, prior in enumerate(self._hierarchies(index)):
                moves = SplitMerge(self._corpus, chain, side, random)
                moved = moves.split_and_merge(chain.labels[side], prior, self._caps[side])
                chain.labels[side], chain.label_priors[side] = moved
        self._lay_out_again(chains)

    def sweep(self, number: int) -> None:
        if self._needs_resizing() and not self.n_kept:  # averaging needs stable labels
            self._lay_out_again(self.chains())
        self._redraw_weights(number)
        super().sweep(number)

    def measure(self, number: int) -> list[dict[str, float]]:
        rows = super().measure(number)
        for chain, row in enumerate(rows):
            for side, prior in enumerate(self._hierarchies(chain)):
                row |= zip(_TRACED[side], (self._n_used(chain, side), prior.gamma), strict=True)
        return rows

    def _learn(self, chain: int, counts: list[GroupCounts], random: np.random.Generator) -> None:
        """Do nothing: μ and γ are resampled with the weights, from the same CRF tables."""

    def _redraw_weights(self, number: int) -> None:
        randoms = [
            stream(self._seed, Purpose.WEIGHTS, chain, number) for chain in range(self.n_chains)
        ]
        for side, groups in enumerate(self._sides):
            for chain, n_tables in enumerate(self._draw_tables(side, randoms)):
                prior, random = self._hierarchies(chain)[side], randoms[chain]
                if self._learn_priors and number % MEASURE_EVERY == 0:
                    prior = prior.with_concentrations(n_tables, groups.size_histogram, random)
                prior = prior.with_weights(n_tables, random, births=self._births)
                self._label_priors[chain][side] = prior

    def _draw_tables(self, side: int, randoms: list[np.random.Generator]) -> Offsets:
        """Draw the number of CRF tables, [chain, label]."""
        messages = [
            (block, self._padded_prior(chain, side), key)
            for chain, random in enumerate(randoms)
            for block, key in zip(
                self._by_group[chain][side],
                random.bit_generator.random_raw(self._plan.shards),
                strict=True,
            )
        ]
        by_block = np.array(self._executor.map(shard.count_tables, messages))
        by_chain = by_block.reshape(self.n_chains, self._plan.shards, -1).sum(axis=1)
        return by_chain[:, : self._sides[side].n_labels]

    def _hierarchies(self, chain: int) -> list[Hierarchical]:
        return cast(list[Hierarchical], self._label_priors[chain])

    def _n_used(self, chain: int, side: int) -> int:
        return int(np.count_nonzero(self._totals[chain].any(axis=side)))

    def _needs_resizing(self) -> bool:
        for side, groups in enumerate(self._sides):
            n_used = max(self._n_used(chain, side) for chain in range(self.n_chains))
            fewest = min(n_used + _FEWEST_SPARE_SLOTS * self._births, self._caps[side])
            if not fewest <= groups.n_labels <= 2 * self._slots_for(n_used, side):
                return True
        return False

    def _slots_for(self, n_used: int, side: int) -> int:
        spare = _FEWEST_SPARE_SLOTS + max(n_used // 6, LANES // 2) if self._births else 0
        return min(-(-(n_used + spare) // LANES) * LANES, self._caps[side])

    def _lay_out_again(self, chains: Sequence[Chain]) -> None:
        self._executor.hold([])
        self._lay_out(self._with_slots(chains))

    def _with_slots(self, chains: Sequence[Chain]) -> list[Chain]:
        """Renumber the chains so that used labels come first, followed by spare slots."""
        resized = [Chain([], [], chain.tag_prior) for chain in chains]
        for side in range(len(chains[0].labels)):
            orders = [used_labels(chain.labels[side]) for chain in chains]
            n_slots = self._slots_for(max(map(len, orders)), side)
            for old, new, order in zip(chains, resized, orders, strict=True):
                prior = cast(Hierarchical, old.label_priors[side])
                weights = np.pad(prior.weights[order], (0, n_slots - len(order)))
                new.labels.append(renumbered(old.labels[side], order))
                new.label_priors.append(replace(prior, weights=weights))
        return resized


def used_labels(labels: Labels) -> Offsets:
    """The labels that have tokens, the largest first."""
    sizes = np.bincount(labels)
    return np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]


def renumbered(labels: Labels, order: Offsets) -> Labels:
    """Replace each label by its position in `order`."""
    position = np.zeros(order.max() + 1, labels.dtype)
    position[order] = np.arange(len(order))
    return position[labels]
