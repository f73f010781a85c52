"""How alike two items' topic mixes are."""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from taglore.data.catalog import Catalog
from taglore.data.matrices import Positions, Scores, slices
from taglore.models.itm.posterior import Posterior
from taglore.models.itm.theta import Theta
from taglore.ranking.reasons import tags_in_common
from taglore.ranking.scorer import Batch, DenseScorer, Query, Reasons

_ROWS_AT_ONCE = 1024  # so that the intermediate arrays stay in the cache
_SLIGHT_COUNT = 0.1


class TopicSimilarity(DenseScorer):
    """One minus the Jensen-Shannon divergence in bits, averaged over the chains."""

    def __init__(self, posterior: Posterior, catalog: Catalog, theta: Theta) -> None:
        self._posterior, self._catalog, self._theta = posterior, catalog, theta
        self._topics, self.rankable = posterior.topics, posterior.topics.codes.astype(np.intp)

    def score_all(self, batch: Batch) -> Scores:
        scores = np.zeros((len(batch), len(self._catalog.data.items)), np.float32)
        for row, query in zip(scores, batch, strict=True):
            if mixes := self._mixes(query):
                pairs = zip(self._chains, mixes, strict=True)
                divergence = sum(jensen_shannon(*chain, mix) for chain, mix in pairs)
                row[self._topics.codes] = np.clip(1 - divergence / len(mixes), 0, 1)
        return scores

    def reasons(self, query: Query, answers: Positions) -> Reasons:
        """Shared tags, or else the topic that both have most of."""
        reasons = tags_in_common(self._catalog, query, answers)
        if not all(reasons) and (own := self._query_shares(query)) is not None:
            for found, item in zip(reasons, answers.tolist(), strict=True):
                if not found and (theirs := self._shares(item)) is not None:
                    found += self._posterior.largest_topic(np.minimum(own, theirs))
        return reasons

    def _mixes(self, query: Query) -> list[Scores]:
        """φ in each chain, or nothing if the query has no tags."""
        if len(query.tags):
            smoothed = self._theta.fold_in(query.tags) + self._topics.priors
            return [(row[row > 0] / row.sum()).astype(np.float32) for row in smoothed]
        row = None if query.item is None else self._topics.row(query.item)
        return [] if row is None else [mixes[row] for mixes, _ in self._chains]

    def _query_shares(self, query: Query) -> NDArray[np.float64] | None:
        if not len(query.tags):
            return None if query.item is None else self._shares(query.item)
        counts = self._theta.fold_in(query.tags)[0]
        return np.where(counts < _SLIGHT_COUNT, 0, counts) / len(query.tags)

    def _shares(self, item: int) -> NDArray[np.float64] | None:
        """Of the first chain's topics."""
        row = self._topics.row(item)
        return None if row is None else (own := self._topics.summed_counts[0, row]) / own.sum()

    @cached_property
    def _chains(self) -> list[tuple[Scores, Scores]]:
        topics = self._topics
        mixes = (topics.distributions(chain, np.float32) for chain in range(topics.n_chains))
        return [(mix, entropy(mix)) for mix in mixes]


def jensen_shannon(mixes: Scores, entropies: Scores, mix: Scores) -> NDArray[np.float32]:
    """Divergence of each of the mixes from one: H((p + q) / 2) − (H(p) + H(q)) / 2."""
    of_means = [entropy((rows + mix) * np.float32(0.5)) for rows in slices(mixes, _ROWS_AT_ONCE)]
    return np.concatenate(of_means) - (entropies + entropy(mix[None])) / 2


def entropy(mixes: Scores) -> Scores:
    return -np.einsum("ij,ij->i", mixes, np.log2(mixes))
