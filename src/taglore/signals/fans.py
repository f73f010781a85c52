"""How good each of a tag's items is at that tag. The scores sum to 1, or are all 0."""

from functools import cached_property

import numpy as np

from taglore.data.matrices import Scores
from taglore.data.needs import CHOICES
from taglore.data.sparse_rows import rows_of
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
        return np.array([query.cached(self._votes) for query in batch])

    def _votes(self, query: Query) -> Scores:
        scores = np.zeros(len(self.catalog.data.items), np.float32)
        for items, cells in map(self.catalog.cells_of_tag, query.tags[:1]):
            users, prominence = rows_of(self.catalog.audience, items), self._prominence[cells]
            sizes = self.catalog.n_items.astype(np.float64)
            of_users, per_item = users.summed(prominence), 1 / np.maximum(sizes, 1)
            usual = of_users.sum() / sizes.sum()
            excess, own = (
                users.row_sums(by_user.take(users.columns))
                for by_user in ((of_users - usual * (sizes - 1)) * per_item, per_item)
            )
            votes = prominence * np.maximum(excess - prominence * own, 0)
            scores[items] = votes / max(votes.sum(), 1e-30)
        return scores

    @cached_property
    def _prominence(self) -> Scores:
        """[cell]: its uses, as a share of those of the item's commonest tag."""
        counts = self.catalog.tag_counts
        return counts.data / counts.max(axis=1).toarray()[self.catalog.cell_items]
