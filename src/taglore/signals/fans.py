"""How good each of a tag's items is at that tag. The scores sum to 1, or are all 0."""

from functools import cached_property

import numpy as np

from taglore.data.matrices import Positions, Scores
from taglore.data.needs import CHOICES
from taglore.models import PFSM
from taglore.ranking.scorer import Batch, Candidates, DenseScorer, Query
from taglore.signals.fitting import FitContext
from taglore.signals.signal import Context, Signal, State


class PFSMQuality(Signal):
    """PFSM's Φ."""

    id, label = "pfsm_quality", "PFSM"

    def __init__(self, context: Context, state: State) -> None:
        super().__init__(context, state)
        self._scorer = context.fitted(PFSM).scorers["best"]

    @classmethod
    def fit(cls, context: FitContext) -> State | None:
        return {} if context.has_model(PFSM) else None

    def score(self, batch: Batch, candidates: Candidates) -> Scores:
        return self._scorer.score(batch, candidates)

    def score_chains(self, query: Query, candidates: Candidates) -> Scores:
        return self._scorer.score_chains(query, candidates)


class FanVotes(Signal, DenseScorer):
    """How much more than usual the item's users have the tag on their other items.

    In PFSM a broad tag keeps only what no narrower one explains. Here tags do not compete.
    """

    id, label, needs = "fan_votes", "fans", (CHOICES,)

    def score_all(self, batch: Batch) -> Scores:
        scores = np.zeros((len(batch), len(self.catalog.data.items)), np.float32)
        for row, query in zip(scores, batch, strict=True):
            for items, cells in map(self.catalog.cells_of_tag, query.tags[:1]):
                row[items] = self._votes(items, self._prominence[cells])
        return scores

    def _votes(self, items: Positions, prominence: Scores) -> Scores:
        users, sizes = self.catalog.audience[items], self.catalog.n_items.astype(np.float64)
        of_users, per_item = users.T @ prominence, 1 / np.maximum(sizes, 1)
        usual = of_users.sum() / sizes.sum()
        excess = users @ ((of_users - usual * (sizes - 1)) * per_item)
        votes = prominence * np.maximum(excess - prominence * (users @ per_item), 0)
        return votes / max(votes.sum(), 1e-30)

    @cached_property
    def _prominence(self) -> Scores:
        """[cell]: its uses, as a share of those of the item's commonest tag."""
        counts = self.catalog.tag_counts
        return counts.data / counts.max(axis=1).toarray()[self.catalog.cell_items]
