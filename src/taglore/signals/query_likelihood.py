"""How well an item fits some tags and a user. Scores are logarithms, with 0 for the best item."""

from abc import abstractmethod
from functools import cached_property
from typing import NamedTuple

import numpy as np

from taglore.data.catalog import Catalog
from taglore.data.matrices import Positions, Scores
from taglore.data.needs import TAGGINGS, USERS, Need
from taglore.data.sparse_rows import are_in, products_between, rows_of
from taglore.models import ITM
from taglore.models.itm.fitted import FittedTopics, log_match
from taglore.ranking.scorer import Batch, DenseScorer, Query, Reason, Reasons
from taglore.signals.signal import Context, Signal, State

_LEAST_AFFINITY = 0.05
_ALREADY_KNOWN = 0.85  # a near tie goes to the item that is new to the user
_FEWEST_IN_COMMON = 2


class _Match(NamedTuple):
    """One query's tags against every item. Without tags, all items are relevant."""

    by_counts: Scores | None  # [item, tag]: p(tag | item), from the item's own tags
    by_topics: Scores | None  # the same from ITM
    relevance: Scores  # 1 for an item that fits as well as the average one, and less for the rest


class LogSignal(Signal, DenseScorer):
    needs: tuple[Need, ...] = (TAGGINGS,)

    def __init__(self, context: Context, state: State) -> None:
        super().__init__(context, state)
        self._topics = context.fitted(ITM) if context.has_model(ITM) else None

    def score_all(self, batch: Batch) -> Scores:
        scores = np.zeros((len(batch), len(self.catalog.data.items)), np.float32)
        matches = batch.cached(_matches, self.catalog, self._topics)
        for row, query, match in zip(scores, batch, matches, strict=True):
            if (logs := self._logs(query, match)) is not None:
                row[:] = logs - logs.max()
        return scores

    @abstractmethod
    def _logs(self, query: Query, match: _Match) -> Scores | None: ...


class TagLikelihood(LogSignal):
    """Query likelihood with Dirichlet smoothing."""

    id, label = "tag_likelihood", "tags"

    def _logs(self, query: Query, match: _Match) -> Scores | None:
        return None if match.by_counts is None else log_match(match.by_counts)


class TopicLikelihood(LogSignal):
    """ITM's likelihood of the tags, as the user would word the item."""

    id, label = "topic_likelihood", "topics"

    def _logs(self, query: Query, match: _Match) -> Scores | None:
        return None if match.by_topics is None else log_match(match.by_topics)

    def reasons(self, query: Query, answers: Positions) -> Reasons:
        if not (len(query.tags) and self._topics):
            return super().reasons(query, answers)
        return self._topics.search.reasons(query, answers)


class RelevantPopularity(LogSignal):
    id, label, needs = "relevant_popularity", "popularity", ()

    def _logs(self, query: Query, match: _Match) -> Scores:
        return np.log(match.relevance * self._sizes + 1)

    @cached_property
    def _sizes(self) -> Scores:
        n_users = self.catalog.n_users
        return n_users.astype(np.float32) if n_users.max() > 1 else self.catalog.item_sizes


class TopicPreference(LogSignal):
    """How much more than others the user chooses the item's topics."""

    id, label, needs = "topic_preference", "taste", (TAGGINGS, USERS)

    def _logs(self, query: Query, match: _Match) -> Scores | None:
        if query.user is None or not self._topics:
            return None
        return self._topics.search.log_preference(query.user)


class UserAffinity(LogSignal):
    """How much the users who share the user's items chose each item."""

    id, label, needs = "user_affinity", "like minds", (USERS,)

    def _logs(self, query: Query, match: _Match) -> Scores | None:
        if query.user is None:
            return None
        audience, own = self.catalog.audience, self.catalog.items_of(query.user)
        item_scale, user_scale = self._scales[0], self._scales[1].copy()
        user_scale[query.user] = 0
        of_own = rows_of(audience, own)
        affinity = audience @ (user_scale * of_own.summed(item_scale[own]).astype(np.float32))
        affinity[own] -= item_scale[own] * of_own.times(user_scale)  # no item votes for itself
        affinity[own] *= _ALREADY_KNOWN
        affinity *= item_scale
        affinity = np.maximum(affinity, 0) / max(affinity.max(), np.float32(1e-4))
        return np.log(_LEAST_AFFINITY + match.relevance * affinity)

    def reasons(self, query: Query, answers: Positions) -> Reasons:
        """The user's own item with the most similar audience, if enough others have both."""
        if query.user is None or not len(self.catalog.items_of(query.user)):
            return super().reasons(query, answers)
        catalog, own = self.catalog, self.catalog.items_of(query.user)
        shared = products_between(catalog.audience, own, answers).T - are_in(answers, own)[:, None]
        shared[(answers[:, None] == own) | (shared < _FEWEST_IN_COMMON)] = 0
        nearest = own[(shared / np.sqrt(catalog.n_users[own])).argmax(axis=1)].tolist()
        return [
            [Reason("item", *catalog.named(item))] if is_shared else []
            for item, is_shared in zip(nearest, map(np.any, shared), strict=True)
        ]

    @cached_property
    def _scales(self) -> list[Scores]:
        """For items and for users: the busier, the less a shared one says."""
        return [1 / np.sqrt(1 + self.catalog.audience.sum(axis=axis)) for axis in (1, 0)]


def _matches(catalog: Catalog, itm: FittedTopics | None, batch: Batch) -> list[_Match]:
    sizes = catalog.item_sizes[:, None]
    # Each item gets as many tokens again as the average one has, so a lone tag proves little.
    smoothing = np.float32(sizes.sum() / max(np.count_nonzero(sizes), 1))

    def match(query: Query) -> _Match:
        if not (len(query.tags) and itm):
            return _Match(None, None, np.ones(len(sizes), np.float32))
        uses, by_topics = catalog.uses(query.tags), itm.search.probs(query)
        overall = catalog.tag_sizes[query.tags] / sizes.sum()
        lifts = (uses / np.maximum(sizes, 1) + by_topics) / (2 * overall)
        relevance = np.exp(np.minimum(np.einsum("it->i", np.log(lifts)) / len(query.tags), 0))
        return _Match((uses + smoothing * overall) / (sizes + smoothing), by_topics, relevance)

    return [match(query) for query in batch]
