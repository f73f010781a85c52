"""Measures of how well each item suits someone's taste."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.sparse import csr_array

from taglore.answers.catalog import Catalog
from taglore.answers.ranking import Positions, Reason, Scores
from taglore.answers.recommend import Taste, leading_causes
from taglore.answers.similar import shared_tags
from taglore.jobs.signals.regression import Regression, Tuning
from taglore.models import HybridPLSA

_LINKING = ("regression", "tags", "like minds")
_LINKED = np.float32(0.05)
_OFF_SUBJECT = 0.75
_SHARED_TAGS = 2


class TasteSignals:
    """Each runs from 0 to 1, which is for the unseen item that it likes best."""

    def __init__(self, catalog: Catalog, tuning: Tuning, plsa: HybridPLSA | None) -> None:
        self.catalog, self.tuning, self._plsa = catalog, tuning, plsa

    def scores(self, tastes: Sequence[Taste], names: Iterable[str]) -> dict[str, Scores]:
        """[taste, item]. Popularity comes last, and counts only where the others see a link."""
        found: dict[str, Scores] = {}
        tags, wanted = self.catalog.tag_weights, self._columns(tastes)
        ways: dict[str, Callable[[], Scores]] = {
            "regression": lambda: self._regression.scores(wanted).T,
            "topics": lambda: self._topics(tastes),
            "tags": lambda: (tags @ (tags.T @ wanted)).T,
            "like minds": lambda: self._like_minds(tastes, wanted).T,
            "popularity": lambda: np.log1p(self._n_people) * np.minimum(links(found) / _LINKED, 1),
        }
        for name in names:
            found[name] = _relative(ways[name](), tastes)
        return found

    def on_subject(self, taste: Taste, n_items: int) -> Scores:
        """A factor for each item, which is lower without the taste's tags, the more they are of it.

        The signals see a tag only as the items that have it, and those link to every famous one.
        """
        weights = self.catalog.tag_weights[:, taste.tags].toarray()
        usual = np.array([np.median(column[column > 0]) for column in weights.T])
        lack = 1 - np.minimum((weights / usual).max(axis=1), 1)
        return 1 - _OFF_SUBJECT * (len(taste.tags) / (len(taste.tags) + n_items)) ** 2 * lack

    def reasons(self, taste: Taste, items: Positions) -> list[list[Reason]]:
        """The taste's nearest items or tags, and then the tags that its items share with each."""
        catalog, (own, strengths) = self.catalog, taste.chosen(self._regression.preferences)
        rows, shape = np.arange(len(own)), (len(own), len(catalog.data.items))
        of_items = csr_array((np.ones_like(strengths), (rows, own)), shape=shape)
        causes = sparse.vstack([of_items, csr_array(self._items_of_tags(taste.tags).T)])
        closeness = self._regression.closeness(items, csr_array(causes))
        closeness[:, rows] *= strengths
        nearest = leading_causes(catalog, items, own, taste.tags, closeness)
        shared = shared_tags(catalog, strengths @ catalog.tag_weights[own], items)
        return [
            sorted(dict.fromkeys(first + tags[:_SHARED_TAGS]), key=lambda reason: reason.kind)
            for first, tags in zip(nearest, shared, strict=True)
        ]

    def _columns(self, tastes: Sequence[Taste]) -> Scores:
        """[item, taste]."""
        wanted = np.zeros((len(self.catalog.data.items), len(tastes)), np.float32)
        for column, taste in zip(wanted.T, tastes, strict=True):
            items, strengths = taste.chosen(self._regression.preferences)
            column[items] = strengths
            if len(taste.tags):
                column += self._items_of_tags(taste.tags).sum(axis=1)
        return wanted

    def _items_of_tags(self, tags: Positions) -> Scores:
        """[item, tag given], in columns as long as one item's."""
        return np.sqrt(self.catalog.uses(tags) / self.catalog.tag_sizes[tags])

    def _topics(self, tastes: Sequence[Taste]) -> Scores:
        assert self._plsa is not None
        return self._plsa._fitted.recommender.scores(tastes)

    def _like_minds(self, tastes: Sequence[Taste], wanted: Scores) -> Scores:
        """The choices of other users, by the square of their likeness to the taste."""
        people, item_scale = self._regression.preferences, 1 / np.sqrt(1 + self._n_people[:, None])
        n_chosen = np.diff(people.indptr).astype(np.float32)
        votes = np.square(people @ (wanted * item_scale)) / (1 + n_chosen[:, None])
        for column, taste in enumerate(tastes):
            if taste.user is not None:
                votes[taste.user, column] = 0
        return (people.T @ votes) * np.sqrt(item_scale)

    @cached_property
    def _regression(self) -> Regression:
        return Regression(self.catalog, self.tuning)

    @cached_property
    def _n_people(self) -> Scores:
        return np.diff(self.catalog.audience.indptr).astype(np.float32)


def links(signals: Mapping[str, Scores]) -> Scores:
    """The strongest of the signals that come from shared users or tags."""
    return np.max([signals[name] for name in _LINKING if name in signals], axis=0)


def _relative(scores: Scores, tastes: Sequence[Taste]) -> Scores:
    rows = np.maximum(scores, 0, order="C")
    for row, taste in zip(rows, tastes, strict=True):
        row[taste.seen] = 0
    rows /= np.maximum(rows.max(axis=1, keepdims=True), np.float32(1e-30))
    return rows
