"""How alike two items' topic mixes are."""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from taglore.answers.batches import slices
from taglore.answers.catalog import Catalog
from taglore.answers.ranking import Positions, Reason, Scores
from taglore.answers.similar import NewItem, Source, shared_tags, tag_profile
from taglore.models.itm.posterior import Posterior
from taglore.models.itm.summaries import TopicNames
from taglore.models.itm.theta import Theta

_ROWS_AT_ONCE = 1024  # so that the intermediate arrays stay in the cache
_SLIGHT_COUNT = 0.1


class TopicLikeness:
    """One minus the Jensen-Shannon divergence in bits, averaged over the chains."""

    def __init__(
        self, posterior: Posterior, catalog: Catalog, theta: Theta, names: TopicNames
    ) -> None:
        self._topics, self._catalog = posterior.topics, catalog
        self._wording, self._names = theta, names
        self.known = self.rankable = np.zeros(len(catalog.data.items), np.bool_)
        self.known[self._topics.codes] = True

    def scores(self, items: Positions) -> Scores:
        rows = np.searchsorted(self._topics.codes, items)
        return np.stack([self._like([mixes[row] for mixes, _ in self._chains]) for row in rows])

    def new_item_scores(self, item: NewItem) -> Scores:
        smoothed = self._wording.fold_in(item) + self._topics.priors
        return self._like([(row[row > 0] / row.sum()).astype(np.float32) for row in smoothed])

    def reasons(self, source: Source, items: Positions) -> list[list[Reason]]:
        """Shared tags, or else the topic that both have most of."""
        reasons = shared_tags(self._catalog, tag_profile(self._catalog, source), items)
        if not all(reasons) and (own := self._shares(source)) is not None:
            for found, item in zip(reasons, items.tolist(), strict=True):
                if not found and (theirs := self._shares(item)) is not None:
                    found += self._names.of_largest(np.minimum(own, theirs))
        return reasons

    def _shares(self, source: Source) -> NDArray[np.float64] | None:
        """Of the first chain's topics."""
        if isinstance(source, NewItem):
            counts = self._wording.fold_in(source)[0]
            counts[counts < _SLIGHT_COUNT] = 0
            return counts / source.counts.sum()
        row = self._topics.row(source)
        return None if row is None else (own := self._topics.summed_counts[0, row]) / own.sum()

    def _like(self, by_chain: list[Scores]) -> Scores:
        pairs = zip(self._chains, by_chain, strict=True)
        divergence = sum(jensen_shannon(*chain, mix) for chain, mix in pairs)
        scores = np.zeros(len(self.known), np.float32)
        scores[self._topics.codes] = np.clip(1 - divergence / len(by_chain), 0, 1)
        return scores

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
