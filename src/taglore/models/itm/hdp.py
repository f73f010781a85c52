"""Direct-assignment Gibbs sampling for HDP and HDPITM, whose number of components varies."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, cast

import numpy as np

from taglore.kernels.simd import LANES
from taglore.kernels.state import Offsets
from taglore.models.itm import moves, steps
from taglore.models.itm.dirichlet import GroupCounts, Hierarchical
from taglore.models.itm.gibbs import Chain, GibbsSampler
from taglore.models.itm.parts import AnyCorpus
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
        corpus: AnyCorpus,
        chains: Sequence[Chain],
        executor: Executor,
        *,
        caps: Sequence[int],
        **options: Any,
    ) -> None:
        self._caps, self._births = caps, True
        super().__init__(corpus, chains, executor, **options)

    def freeze(self) -> None:
        """Stop creating components. Empty ones are still removed."""
        self._births = False
        self._begin()

    def split_and_merge(self, number: int) -> None:
        """Apply split and merge moves before sweep `number`."""
        chains = range(self.n_chains)
        randoms = [stream(self._seed, Purpose.SPLIT_MERGE, chain, number) for chain in chains]
        for side, sizes in enumerate(self._group_sizes[: len(self._sides)]):
            trials = [
                moves.Trial(
                    side,
                    moves.sampled_groups(sizes, randoms[chain]),
                    self._hierarchies(chain)[side],
                    self.etas[chain][0],
                    self._caps[side] - self._n_used(chain, side),
                    randoms[chain],
                )
                for chain in chains
            ]
            self._exchange(moves.send_sample, trials)
            self._exchange(moves.try_moves, trials)
            outcomes = self._map(moves.apply_moves, trials.__getitem__)[:: self._plan.shards]
            for chain, outcome in enumerate(outcomes):
                self.label_priors[chain][side], randoms[chain] = outcome
        self._begin()

    def sweep(self, number: int) -> None:
        if self._needs_resizing() and not self.n_kept:  # averaging needs stable labels
            self._begin()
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
        for side, sizes in enumerate(self._size_histograms[: len(self._sides)]):
            for chain, n_tables in enumerate(self._draw_tables(side, randoms)):
                prior, random = self._hierarchies(chain)[side], randoms[chain]
                if self._learn_priors and number % MEASURE_EVERY == 0:
                    prior = prior.with_concentrations(n_tables, sizes, random)
                prior = prior.with_weights(n_tables, random, births=self._births)
                self.label_priors[chain][side] = prior

    def _draw_tables(self, side: int, randoms: list[np.random.Generator]) -> list[Offsets]:
        """Draw each chain's number of CRF tables, by label."""
        messages = [
            (side, self._padded_prior(n, side), random.bit_generator.random_raw(self._plan.shards))
            for n, random in enumerate(randoms)
        ]
        n_tables = self._exchange(steps.count_tables, messages)
        return [n_tables[chain][: self._sides[side].n_labels] for chain in range(self.n_chains)]

    def _hierarchies(self, chain: int) -> list[Hierarchical]:
        return cast(list[Hierarchical], self.label_priors[chain])

    def _n_used(self, chain: int, side: int) -> int:
        return int(np.count_nonzero(self.sizes(chain, side)))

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

    def _begin(self) -> None:
        """Renumber the labels so that the used ones come first, followed by spare slots."""
        chains, sides = range(self.n_chains), range(len(self.label_priors[0]))
        n_labels = [[prior.n_labels for prior in priors] for priors in self.label_priors]
        sizes = self._exchange(steps.label_sizes, n_labels)
        orders = [[used_labels(sizes[chain, side]) for side in sides] for chain in chains]
        for side in sides:
            n_slots = self._slots_for(max(len(own[side]) for own in orders), side)
            for chain, order in enumerate(own[side] for own in orders):
                prior = self._hierarchies(chain)[side]
                weights = np.pad(prior.weights[order], (0, n_slots - len(order)))
                self.label_priors[chain][side] = replace(prior, weights=weights)
        self._map(steps.renumber, orders.__getitem__)
        self._lay_out()


def used_labels(sizes: Offsets) -> Offsets:
    """The labels that have tokens, the largest first."""
    return np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]
