"""The `search` job: an item's own tags, blended with ITM's topics and with people like the user."""

from collections.abc import Iterator
from functools import cached_property, partial

import numpy as np

from taglore.answers.catalog import Catalog
from taglore.answers.ranking import Positions, Reason, Scores
from taglore.answers.search import TagQuery
from taglore.jobs.blending import FEWEST_QUESTIONS, Blend, Question
from taglore.jobs.job import Job, Stored
from taglore.jobs.workshop import Workshop
from taglore.models import ITM
from taglore.models.itm.search import log_match

_METRIC = "recall@10"
_PLAIN, _PERSONAL = "search", "search for a user"

_USUAL_WEIGHTS = {"tags": 0.8, "topics": 0.6, "popularity": 1.0}
_USUAL_PERSONAL_WEIGHTS = {
    "tags": 0.8,
    "topics": 0.5,
    "popularity": 0.5,
    "taste": 0.4,
    "like minds": 2.0,
}
_MOST_QUESTIONS = 500
_LEAST_AFFINITY = 0.05
_ALREADY_KNOWN = 0.85  # a near tie goes to the item that is new to the user
_FEWEST_IN_COMMON = 2


class Search(Job):
    """Scores items for `answer_search`. Signals are logarithms: the blend is a geometric mean."""

    def __init__(self, evidence: "_Evidence", blends: dict[str, Blend]) -> None:
        self._evidence, self.blends = evidence, blends
        self.rankable = np.ones(len(evidence.catalog.data.items), np.bool_)

    @classmethod
    def fit(cls, workshop: Workshop) -> "Search":
        catalog, itm = workshop.catalog, workshop.topic_model()
        assert itm is not None  # or there would be no tags to search for
        trial, kinds = _Trial(workshop), {_PLAIN: _USUAL_WEIGHTS}
        if len(catalog.data.users):
            kinds[_PERSONAL] = _USUAL_PERSONAL_WEIGHTS
        blends = {
            name: workshop.blend(name, usual, partial(trial.questions, name == _PERSONAL), _METRIC)
            for name, usual in kinds.items()
        }
        return cls(_Evidence(catalog, itm), blends)

    def scores(self, query: TagQuery) -> Scores:
        weights = self.blends[_PLAIN if query.user is None else _PERSONAL].weights
        signals = self._evidence.signals(query)
        blended = sum(np.float32(weight) * signals[name] for name, weight in weights.items())
        return np.exp(blended) * (self._evidence.catalog.item_sizes > 0)

    def reasons(self, query: TagQuery, items: Positions) -> list[list[Reason]]:
        reasons = self._evidence.topics.reasons(query, items)
        if query.user is not None:
            own = _nearest_own_items(self._evidence.catalog, query.user, items)
            reasons = [of_tags + of_user for of_tags, of_user in zip(reasons, own, strict=True)]
        return reasons

    @classmethod
    def _restored(cls, stored: Stored) -> "Search":
        return cls(_Evidence(stored.catalog, stored.models["itm"]), stored.blends)


class _Evidence:
    def __init__(self, catalog: Catalog, itm: ITM) -> None:
        self.catalog, self.topics = catalog, itm._fitted.search

    def signals(self, query: TagQuery) -> dict[str, Scores]:
        """Each is 0 for the item that it likes best."""
        sizes = self.catalog.item_sizes[:, None]
        uses = self.catalog.uses(query.tags)
        overall = self.catalog.tag_sizes[query.tags] / sizes.sum()
        by_topics = self.topics.chances(query)
        # Being popular, or liked by like minds, counts in full only for an item that fits the query
        # at least as well as the average one.
        lifts = (uses / np.maximum(sizes, 1) + by_topics) / (2 * overall)
        fit = np.exp(np.minimum(np.einsum("it->i", np.log(lifts)) / len(query.tags), 0))
        # Each item gets as many tokens again as the average one has, so a lone tag proves little.
        smoothing = np.float32(sizes.sum() / np.count_nonzero(sizes))
        found = {
            "tags": log_match((uses + smoothing * overall) / (sizes + smoothing)),
            "topics": log_match(by_topics),
            "popularity": np.log1p(fit * self._popularity),
        }
        if query.user is not None:
            found["taste"] = self.topics.log_taste(query.user)
            found["like minds"] = np.log(_LEAST_AFFINITY + fit * self._affinity(query.user))
        return {name: scores - scores.max() for name, scores in found.items()}

    def _affinity(self, user: int) -> Scores:
        """From 0 to 1: how much the people who share the user's items chose each item."""
        audience, own = self.catalog.audience, self.catalog.items_of(user)
        item_scale, user_scale = self._scales[0], self._scales[1].copy()
        user_scale[user] = 0
        of_own = audience[own]
        affinity = audience @ (user_scale * (item_scale[own] @ of_own))
        affinity[own] -= item_scale[own] * (of_own @ user_scale)  # no item vouches for itself
        affinity[own] *= _ALREADY_KNOWN
        affinity *= item_scale
        return np.maximum(affinity, 0) / max(affinity.max(), np.float32(1e-4))

    @cached_property
    def _scales(self) -> list[Scores]:
        """For items and for users: the busier, the less a shared one says."""
        audience = self.catalog.audience
        return [1 / np.sqrt(1 + audience.sum(axis=axis)) for axis in (1, 0)]

    @cached_property
    def _popularity(self) -> Scores:
        people = np.diff(self.catalog.audience.indptr)
        return people.astype(np.float32) if people.max() > 1 else self.catalog.item_sizes


class _Trial:
    """Train without some posts, and ask each one's tags for its item."""

    def __init__(self, workshop: Workshop) -> None:
        self._workshop = workshop

    def questions(self, personal: bool) -> Iterator[Question]:
        catalog, posts = self._workshop.rehearsal.catalog, self._workshop.rehearsal.posts
        if len(posts) < FEWEST_QUESTIONS:
            return
        for user, item, tags in posts[:_MOST_QUESTIONS]:
            assert user is not None
            signals = self._evidence.signals(TagQuery(tags, user if personal else None))
            candidates = catalog.item_sizes > 0
            candidates[catalog.items_of(user)] = False  # which a new post cannot be about
            chosen = np.flatnonzero(candidates)
            stacked = np.stack([scores[chosen] for scores in signals.values()])
            yield Question(stacked, catalog.popularity[chosen], chosen == item, is_logarithmic=True)

    @cached_property
    def _evidence(self) -> _Evidence:
        return _Evidence(self._workshop.rehearsal.catalog, self._workshop.rehearsal.topic_model)


def _nearest_own_items(catalog: Catalog, user: int, items: Positions) -> list[list[Reason]]:
    """For each item, the user's own with the most alike audience, if enough others have both."""
    audience, own = catalog.audience, catalog.items_of(user)
    shared = (audience[items] @ audience[own].T).toarray() - np.isin(items, own)[:, None]
    shared[(items[:, None] == own) | (shared < _FEWEST_IN_COMMON)] = 0
    closeness = shared / np.sqrt(np.diff(audience.indptr)[own])
    return [
        [Reason("item", *catalog.named(int(own[row.argmax()])))] if row.any() else []
        for row in closeness
    ]
