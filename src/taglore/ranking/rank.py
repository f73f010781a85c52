"""Candidates, filters, scores, top n, variety and reasons: the path of every ranked answer."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from taglore.data.matrices import Mask, Positions, Scores, slices
from taglore.data.sparse_rows import are_in, nth_highest
from taglore.ranking.scorer import ALL, NONE, Batch, Candidates, Query, Reasons, Scorer
from taglore.ranking.variety import Variety
from taglore.runtime.executor import in_threads, thread_count

_SCORED_EXACTLY = 2000  # scoring this many costs little more than scoring the candidates
_CANDIDATES_A_ROW = 10  # with fewer, the best eligible answers may not be among them
_MOST_THREADS = 4  # each holds a batch's scores


class Filter(NamedTuple):
    """Which answers are eligible. Filters combine with `&`."""

    only: Positions | None = None  # sorted and distinct; None allows all
    without: Positions = NONE

    def __and__(self, other: "Filter") -> "Filter":
        only = self.only if other.only is None else other.only
        if self.only is not None and other.only is not None:
            only = self.only[are_in(self.only, other.only)]
        return Filter(only, np.concatenate([self.without, other.without]))

    def apply(self, candidates: Positions) -> Positions:
        if self.only is not None:
            candidates = candidates[are_in(candidates, self.only)]
        return candidates[~are_in(candidates, self.without)] if len(self.without) else candidates

    def members(self, size: int) -> Positions:
        """All the eligible among `size` answers."""
        if self.only is not None:
            return Filter(without=self.without).apply(self.only)
        return np.delete(np.arange(size), self.without)


class Request(NamedTuple):
    query: Query
    filter: Filter
    n: int | None  # None asks for all that reach the scorer's threshold
    basis: str = "model"  # "partial" if a name was passed over, or "popular" if none is left
    min_score: float | None = None
    offset: int = 0  # how many of the best answers to pass over
    variety: Variety | None = None
    has_reasons: bool = True


class Ranked(NamedTuple):
    """The answers to one request, the best first."""

    answers: Positions
    scores: Scores
    reasons: Reasons
    basis: str  # but an answer that scores 0 has only its popularity to recommend it
    offset: int = 0


class _Scored(NamedTuple):
    candidates: Positions  # the eligible ones
    scores: Scores | None  # None where there is no evidence
    basis: str
    short_pool: Positions = NONE  # the scorer's own candidates, if they were too few to go by


def rank(
    scorer: Scorer, requests: Sequence[Request], popularity: Scores, *, sign: int = 1
) -> list[Ranked]:
    """Popularity breaks ties, and stands in for missing evidence. Sign -1 puts the lowest first."""

    def ranked(batch: Sequence[Request]) -> list[Ranked]:
        batch = [one._replace(query=one.query.copy()) for one in batch]
        scored = zip(batch, _scored(scorer, batch, len(popularity)), strict=True)
        return [_ranked(scorer, request, one, popularity, sign) for request, one in scored]

    batches = list(slices(requests, scorer.batch_size))
    # Single queries spend their time in Python, where threads gain nothing.
    if len(batches) > 1 and scorer.batch_size > 1:
        parts = in_threads(ranked, batches, min(thread_count(None), _MOST_THREADS))
        return [one for part in parts for one in part]
    return [one for batch in batches for one in ranked(batch)]


def top_n(scores: Scores, n: int, eligible: Mask | None, tiebreak: Scores) -> Positions:
    """The min(n, eligible) best, best first. Ties go to the higher `tiebreak`, then the earlier."""
    places = np.arange(len(scores)) if eligible is None else np.flatnonzero(eligible)
    if 0 < n < len(places):
        values = scores if eligible is None else scores[places]
        places = places[values >= nth_highest(values, n)]
    return places[np.lexsort((-tiebreak[places], -scores[places]))[:n]]


def _ranked(
    scorer: Scorer, request: Request, scored: _Scored, popularity: Scores, sign: int
) -> Ranked:
    (candidates, scores, basis, pool), offset = scored, request.offset
    tiebreak, eligible = popularity[candidates], None
    if scores is None:  # a text's score says how near a copy it is, so it must stay 0
        scores = tiebreak * (request.query.text is None)
    if request.min_score:  # which no answer without evidence reaches
        eligible = (scores >= request.min_score) & (basis != "popular")
    if len(pool) and offset and (n := request.n) and not request.variety:
        # The first pages came from the pool alone. Later ones must neither repeat nor skip a row.
        places = candidates.searchsorted(pool)
        n_shown = min(offset, len(pool) // (_CANDIDATES_A_ROW * n) * n)
        shown = places[top_n(sign * scores[places], n_shown, None, tiebreak[places])]
        eligible = np.ones(len(scores), np.bool_) if eligible is None else eligible
        eligible[shown], offset = False, offset - n_shown
    end = (request.n or len(scores)) + offset
    best = top_n(sign * scores, len(scores) if request.variety else end, eligible, tiebreak)
    if request.variety:
        best = best[request.variety.chosen(candidates[best], scores[best], end)]
    best = best[offset:]
    answers, reasons = candidates[best], Reasons([] for _ in best)
    if basis != "popular" and request.has_reasons:
        given = zip(scorer.reasons(request.query, answers), scores[best], strict=True)
        reasons = [own if score else [] for own, score in given]
    return Ranked(answers, scores[best], reasons, basis, request.offset)


def _scored(scorer: Scorer, requests: Sequence[Request], size: int) -> Iterator[_Scored]:
    def score(batch: Batch, candidates: Candidates) -> Iterator[tuple[Scores, float | Scores]]:
        if batch:
            yield from zip(scorer.score(batch, candidates), scorer.thresholds(batch), strict=True)

    pools = [NONE if r.basis == "popular" else scorer.candidates(r.query) for r in requests]
    dense = score(Batch(r.query for r, p in zip(requests, pools, strict=True) if p is None), ALL)
    for request, pool in zip(requests, pools, strict=True):
        query, n, scores, short_pool = request.query, request.n, None, NONE
        eligible = request.filter & Filter(scorer.rankable, query.seen)
        if pool is None:
            candidates, (row, threshold) = eligible.members(size), next(dense)
            scores = row[candidates] if row.any() else None
        else:
            is_wide = (size if eligible.only is None else len(eligible.only)) > _SCORED_EXACTLY
            candidates = eligible.apply(pool) if is_wide else NONE
            n_wanted = n + request.offset if n and not request.variety else size
            if len(candidates) < _CANDIDATES_A_ROW * n_wanted:
                candidates, short_pool = eligible.members(size), candidates
            if len(pool) and 2 * len(candidates) > size:  # picking their rows would cost more
                row, threshold = next(score(Batch([query]), ALL))
                scores = row[candidates]
            elif len(pool):
                scores, threshold = next(score(Batch([query]), candidates))
        if scores is None:
            yield _Scored(candidates if n else NONE, None, "popular")
        else:
            fitting: Mask | slice = ALL
            if not n:
                fitting = (scores >= np.broadcast_to(threshold, size)[candidates]) & (scores > 0)
            yield _Scored(candidates[fitting], scores[fitting], request.basis, short_pool)
