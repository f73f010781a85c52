"""How alike two items' topic mixes are."""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from taglore.answers.catalog import Catalog
from taglore.answers.ranking import Positions, Reason, Scores
from taglore.answers.similar import shared_tags
from taglore.models.describing import top_tags
from taglore.models.posterior import Posterior

_ROWS_AT_ONCE = 1024  # so that the intermediate arrays stay in the cache


class TopicLikeness:
    """One minus the Jensen-Shannon divergence in bits, averaged over the chains."""

    def __init__(self, posterior: Posterior, catalog: Catalog) -> None:
        self._posterior, self._catalog = posterior, catalog
        self._codes = posterior.topics.codes
        self.known = self.rankable = np.zeros(len(catalog.data.items), np.bool_)
        self.known[self._codes] = True

    def scores(self, items: Positions) -> Scores:
        scores = np.zeros((len(items), len(self.known)), np.float32)
        for out, row in zip(scores, np.searchsorted(self._codes, items), strict=True):
            divergence = sum(jensen_shannon(mixes, own, row) for mixes, own in self._chains)
            out[self._codes] = np.clip(1 - divergence / len(self._chains), 0, 1)
        return scores

    def reasons(self, source: int, items: Positions) -> list[list[Reason]]:
        tags = shared_tags(self._catalog, source, items)
        return [found or self.shared_topic(source, i) for found, i in zip(tags, items, strict=True)]

    def shared_topic(self, source: int, item: int) -> list[Reason]:
        """The topic that both have most of, if they have any in common."""
        if not (self.known[source] and self.known[item]):
            return []
        counts = self._posterior.topics.summed_counts[
            0, np.searchsorted(self._codes, [source, item])
        ]
        shared = (counts / counts.sum(axis=1, keepdims=True)).min(axis=0)
        topic = int(shared.argmax())
        if shared[topic] == 0:
            return []
        return [Reason("topic", str(topic), f"topic {topic} ({self._topic_names.get(topic, '')})")]

    @cached_property
    def _chains(self) -> list[tuple[Scores, Scores]]:
        topics = self._posterior.topics
        mixes = (topics.distributions(chain, np.float32) for chain in range(topics.n_chains))
        return [(mix, entropy(mix)) for mix in mixes]

    @cached_property
    def _topic_names(self) -> dict[int, str]:
        table = top_tags(self._posterior, ["topic"], 2)
        return dict(zip(table["topic"], table["tags"].list.join(", "), strict=True))


def jensen_shannon(mixes: Scores, entropies: Scores, row: int) -> NDArray[np.float32]:
    """Divergence of each mix from one of them: H((p + q) / 2) − (H(p) + H(q)) / 2."""
    of_means = [
        entropy((mixes[start : start + _ROWS_AT_ONCE] + mixes[row]) * np.float32(0.5))
        for start in range(0, len(mixes), _ROWS_AT_ONCE)
    ]
    return np.concatenate(of_means) - (entropies + entropies[row]) / 2


def entropy(mixes: Scores) -> Scores:
    return -np.einsum("ij,ij->i", mixes, np.log2(mixes))
