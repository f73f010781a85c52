"""The base of the signals for recommendations, which are scaled by the best unseen item."""

from abc import abstractmethod

import numpy as np

from taglore.data.matrices import Positions, Scores
from taglore.data.sparse_rows import highest, union
from taglore.ranking.scorer import ALL, Batch, Candidates, Query
from taglore.signals.signal import Signal


class RelativeSignal(Signal):
    """From 0 to 1, which is for the best item that the query has not seen."""

    n_candidates = 30

    @abstractmethod
    def unscaled(self, query: Query, items: Candidates) -> Scores:
        """A new array. `items` is `ALL` unless there is a `shortlist`."""

    def shortlist(self, query: Query) -> Positions | None:
        """The unseen items among which the best is sought, where scoring all would take long."""
        return None

    def candidates(self, query: Query) -> Positions | None:
        if (shortlist := self.shortlist(query)) is not None:
            return shortlist
        return highest(query.cached(self._of_all), self.n_candidates)

    def score(self, batch: Batch, candidates: Candidates) -> Scores:
        return np.array([self.relative(query, candidates) for query in batch])

    def relative(self, query: Query, candidates: Candidates) -> Scores:
        if (shortlist := self.shortlist(query)) is None:
            return query.cached(self._of_all)[candidates]
        items, own, shortlisted = query.cached(with_shortlist, candidates, shortlist)
        return query.cached(self._of_some, items, shortlisted)[own]

    def _of_all(self, query: Query) -> Scores:
        scores = self.unscaled(query, ALL)
        scores[query.seen] = 0
        return to_best(scores, ALL)

    def _of_some(self, query: Query, items: Candidates, shortlisted: Positions) -> Scores:
        return to_best(self.unscaled(query, items), shortlisted)


def with_shortlist(
    query: Query, candidates: Candidates, shortlist: Positions
) -> tuple[Candidates, Candidates, Positions]:
    """The items that are in either, and the places among those of each."""
    if isinstance(candidates, slice):
        return ALL, ALL, shortlist
    if len(items := union([candidates, shortlist])) == len(candidates) and _is_sorted(candidates):
        return candidates, ALL, items.searchsorted(shortlist)  # so what is cached for them is found
    return items, items.searchsorted(candidates), items.searchsorted(shortlist)


def to_best(scores: Scores, among: Candidates) -> Scores:
    """In place, from 0 to 1 for the best of those at some places. All are 0 if those are."""
    best = scores[among].max(initial=0)
    np.maximum(scores, 0, out=scores)
    if not isinstance(among, slice):
        np.minimum(scores, best, out=scores)
    scores /= best or 1
    return scores


def _is_sorted(codes: Positions) -> bool:
    return bool((codes[1:] > codes[:-1]).all())
