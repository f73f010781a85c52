"""Recommendations: EASE, with what comes next, trends, tags, texts and similar users."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from itertools import islice

import numpy as np
import polars as pl

from taglore.answers.items import recommend
from taglore.data.catalog import Catalog
from taglore.data.encoded import Encoded
from taglore.data.matrices import Positions, Scores
from taglore.data.needs import AUDIENCE
from taglore.data.sparse_rows import rows_of, union
from taglore.data.timeline import ordered_likes
from taglore.evaluation.holdouts import Example, Holdout, Splits, held_out_likes, next_likes
from taglore.models import HybridPLSA
from taglore.ranking.scorer import ALL, Batch, Candidates, Query, Reason, Reasons
from taglore.signals.collaborative import (
    PLSA,
    EmbeddingProfile,
    LinkedPopularity,
    TagProfile,
    UserKNN,
    WordProfile,
)
from taglore.signals.ease import Ease
from taglore.signals.fitting import FitContext
from taglore.signals.sequence import NextItems, OwnHistory, RepeatRate, Rising, Trend
from taglore.tasks.blend import Coefficients, total_weight, weighted_sum
from taglore.tasks.task import Priors, Task, Variant

_PRIORS: Priors = {
    Ease: 0.7,
    PLSA: 0.04,
    TagProfile: 0.04,
    WordProfile: 0.04,
    EmbeddingProfile: 0.1,
    UserKNN: 0.04,
    LinkedPopularity: 0.18,
}
_IN_TIME: Priors = {NextItems: 0.5, Trend: 0.1, Rising: 0.1}
# From one or two items EASE mostly finds their obscure twins.
_NEWCOMER: Priors = _PRIORS | {
    Ease: 0.05,
    PLSA: 0.2,
    TagProfile: 0.25,
    EmbeddingProfile: 0.25,
    UserKNN: 0.3,
    LinkedPopularity: 0.2,
}
# Trends would gain a little here, by giving every visitor the same list.
_CLICKS: Priors = {NextItems: 0.3} | _NEWCOMER
_REPEATS: Priors = {OwnHistory: 0.3, RepeatRate: 0.2} | _IN_TIME | _PRIORS
_COLD: Priors = {TagProfile: 0.4, WordProfile: 0.2, EmbeddingProfile: 0.3}
_NEWCOMERS_ITEMS, _CLICKS_VALIDATED = 2, 3
_VALIDATION_EXAMPLES, _NEWCOMER_EXAMPLES = 600, 400
_OFF_SUBJECT, _OFF_THE_CLICKS, _CLICKS_OF_A_SUBJECT = 0.75, 0.6, 3
# The penalty for unrelated content, and the share of the score that is content: each at its most,
# and the number of users at which that is halved. Held-out likes bear no more than this.
_IF_COLD, _RELATED = ((0.75, 15), (0.3, 2)), 0.15
_WELL_KNOWN = 2000  # users, from which both are negligible
_CLICK_FADING, _MOST_FOR_CLICKS = 0.7, 0.85
_MOST_ITEM_REASONS = 2


class Recommend(Task):
    title, is_learned_on_candidates = "Recommendations", True
    needs, questions, models = (AUDIENCE,), (recommend,), (HybridPLSA,)
    sampled_by, bytes_a_cell = "user", 55
    variants = (
        Variant("default", "recommend", _IN_TIME | _PRIORS),
        Variant("newcomer", "recommend for a newcomer", _NEWCOMER),
        Variant("recent", "recommend after clicks", _CLICKS, (NextItems,)),
        Variant("repeats", "recommend with repeats", _REPEATS, (OwnHistory,)),
        # Held-out likes would say that the best guess from an unknown item is a famous one.
        Variant("cold", "recommend from a new item", _COLD, is_validated=False),
    )

    @classmethod
    def priors(cls, variant: Variant, context: FitContext) -> dict[str, float]:
        is_overruled = variant.id == "cold" and cls.name() in context.config.weights
        return {} if is_overruled else super().priors(variant, context)

    @classmethod
    def holdouts(cls, splits: Splits) -> Iterator[Holdout]:
        if by_time := next_likes(splits):
            yield from filter(None, (by_time, next_likes(splits, repeats=True)))
        else:
            holdout = held_out_likes(splits)
            yield holdout if splits.events is None else _without_times(holdout)

    @classmethod
    def validation(cls, context: FitContext) -> Iterator[Holdout]:
        holdout, *others = cls.holdouts(splits := context.splits())
        for one in holdout, *others:
            yield replace(one, examples=one.examples[:_VALIDATION_EXAMPLES])
        newcomers, train = [], holdout.train
        for example in holdout.examples[:_NEWCOMER_EXAMPLES]:
            own = splits.random().permutation(train.items_of(example.group))
            query = Query(np.sort(own[:_NEWCOMERS_ITEMS]), seen=example.query.seen)
            newcomers.append(example._replace(query=query))
        yield replace(holdout, examples=newcomers, variant="newcomer")
        if splits.next_events:
            visits = islice(_visits(splits.next_events[1], holdout.examples), _NEWCOMER_EXAMPLES)
            yield replace(holdout, examples=list(visits), variant="recent")

    def weights(self, batch: Batch) -> list[Coefficients]:
        return [query.cached(self._weights) for query in batch]

    def candidates(self, query: Query) -> Positions | None:
        pools = [part.cached(self._pool) for part in _parts(query)]
        known = [pool for pool in pools if pool is not None]
        return union(known) if len(known) == len(pools) else None

    def score(self, batch: Batch, candidates: Candidates) -> Scores:
        return np.minimum([self._scores(query, candidates) for query in batch], 1)

    def reasons(self, query: Query, answers: Positions) -> Reasons:
        profile, *others = _parts(query)
        found = super().reasons(profile, answers)
        for clicks in others:
            are_steered = self._to_best(clicks, answers) > 1 / 2
            by_clicks = super().reasons(clicks, answers)
            found = [
                b if yes else a for a, b, yes in zip(found, by_clicks, are_steered, strict=True)
            ]
        return [_tidied(reasons) for reasons in found]

    def _pool(self, query: Query) -> Positions | None:
        """Topics and tags find no candidates, so where they have most say, all items are scored."""
        weights = query.cached(self._weights)
        of_rerankers = sum(sum(weights.get(kind.id, ())) for kind in (PLSA, TagProfile))
        if 2 * of_rerankers > total_weight(weights):
            return None
        return super().candidates(query)

    def _scores(self, query: Query, candidates: Candidates) -> Scores:
        """Recent clicks are ranked for on their own, so that no long history drowns them."""
        if len(parts := _parts(query)) == 1:
            return self._of_profile(parts[0], candidates)
        own, of_clicks = (self._to_best(part, candidates) for part in parts)
        share = np.float32(_clicks_share(query) * (parts[1].cached(self._best_score) > 0))
        return share * of_clicks + (1 - share) * own

    def _to_best(self, query: Query, candidates: Candidates) -> Scores:
        return self._of_profile(query, candidates) / (query.cached(self._best_score) or 1)

    def _best_score(self, query: Query) -> np.float32:
        pool = query.cached(self._pool)
        return self._of_profile(query, ALL if pool is None else pool).max(initial=0)

    def _of_profile(self, query: Query, candidates: Candidates) -> Scores:
        scores = self._by_content(query, super().score(Batch([query]), candidates)[0], candidates)
        if len(query.tags):
            scores *= query.cached(self._on_subject)[candidates]
        if (
            _clicks_share(query) == 1
            and (factors := query.cached(self._like_the_clicks)) is not None
        ):
            scores *= factors[candidates]
        return scores

    def _weights(self, query: Query) -> Coefficients:
        """Between a newcomer's and the usual ones, which the median user's items earn in full."""
        size = self._n_items(query) + len(query.tags) - _NEWCOMERS_ITEMS
        usual = min(max(size / max(self._median_size - _NEWCOMERS_ITEMS, 1), 0), 1)
        shares = {"default": usual, "newcomer": 1 - usual}
        if query.repeats and "repeats" in self.blends:
            shares = {"repeats": 1}
        elif "recent" in self.blends and _clicks_share(query) == 1:
            shares = {"recent": 1}
        elif "recent" in self.blends and query.user is not None:
            shares = {"default": 1}  # which was validated on users of every size
        return weighted_sum(*((share, self.coefficients[name]) for name, share in shares.items()))

    def _by_content(self, query: Query, scores: Scores, candidates: Candidates) -> Scores:
        """The fewer other users have the query's items, the more their tags and words decide."""
        own = query.liked(self.catalog.user_items)[0]
        n_others = int(self.catalog.n_users[own].sum()) - (len(own) - len(query.items))
        if "cold" not in self.blends or not len(own) or n_others > _WELL_KNOWN:
            return scores
        if not query.cached(self._has_content):
            return scores
        content = self.blended([self.coefficients["cold"]], Batch([query]), candidates)[0]
        penalty, share = (most / (1 + (n_others / half) ** 2) for most, half in _IF_COLD)
        unrelated = 1 - np.minimum(content / np.float32(_RELATED), 1)
        return (1 - share) * scores * (1 - penalty * unrelated) + share * content

    def _has_content(self, query: Query) -> bool:
        """Whether the tags or the words of the query's items lead to any other."""
        signals = (self.signals[name] for name in self.coefficients["cold"] if name in self.signals)
        pools = ((one, one.candidates(query)) for one in signals)
        return any(one.score(Batch([query]), ALL if p is None else p).any() for one, p in pools)

    def _on_subject(self, query: Query) -> Scores:
        """A factor that lowers the items without the query's tags, the more those are of the query.

        The signals see a tag only as the items that have it, and those link to every famous one.
        """
        fits = np.zeros(len(self.catalog.data.items), np.float32)
        for items, cells in map(self.catalog.cells_of_tag, query.tags.tolist()):
            weights = self.catalog.tag_weights.data[cells]
            fits[items] = np.maximum(fits[items], np.minimum(weights / np.median(weights), 1))
        share = len(query.tags) / (len(query.tags) + self._n_items(query))
        return 1 - _OFF_SUBJECT * share**2 * (1 - fits)

    def _like_the_clicks(self, query: Query) -> Scores | None:
        """The same for the tags that the last clicks all have, as far as that is beyond chance."""
        clicks = union([query.recent[-_CLICKS_OF_A_SUBJECT:]])
        shared = rows_of(self.catalog.tag_weights, clicks).dense().min(axis=0)
        if len(clicks) < 2 or not len(tags := np.flatnonzero(shared)):
            return None
        lists = rows_of(self.catalog.tag_items, tags)
        by_chance = (lists.lengths.min() / lists.n_columns) ** (len(clicks) - 1)
        had = lists._replace(values=np.sign(lists.values)).summed(shared[tags] / shared[tags].sum())
        return (1 - _OFF_THE_CLICKS * (1 - by_chance) * (1 - had)).astype(np.float32)

    def _n_items(self, query: Query) -> int:
        return len(query.items) + (
            0 if query.user is None else int(self.catalog.n_items[query.user])
        )

    @cached_property
    def _median_size(self) -> float:
        return float(np.median(self.catalog.n_items[self.catalog.n_items > 0]))


def _clicks_share(query: Query) -> float:
    """Of the score. It is 1 where nothing but the clicks is known."""
    if not (n_clicks := len(set(query.recent.tolist()))):
        return 0
    is_all = query.user is None and not len(query.tags) and len(query.items) == n_clicks
    return 1 if is_all else min(n_clicks / (n_clicks + 1), _MOST_FOR_CLICKS)


def _parts(query: Query) -> list[Query]:
    """Those that are ranked for: the whole profile, the clicks, or both."""
    share = _clicks_share(query)
    return [query] * (share < 1) + ([query.cached(_of_clicks)] if share else [])


def _of_clicks(query: Query) -> Query:
    """Each click counts for less than the next."""
    items, from_end = np.unique(query.recent[::-1], return_index=True)
    strengths = np.power(_CLICK_FADING, from_end, dtype=np.float32)
    return Query(items, seen=union([query.seen, items]), strengths=strengths, recent=query.recent)


def _visits(future: Encoded, examples: list[Example]) -> Iterator[Example]:
    """A user's first held-out items are the clicks, and those that follow are wanted."""
    by_user = ordered_likes(future).group_by("user").agg(pl.col("item").unique(maintain_order=True))
    items_of = dict(by_user.iter_rows())
    for example in examples:
        if len(items := np.array(items_of.get(example.group, []), np.intp)) > 1:
            n_clicks = min(len(items) // 2, _CLICKS_VALIDATED)
            query = _of_clicks(Query(recent=items[:n_clicks]))
            yield Example(query, np.sort(items[n_clicks:]), example.group)


def _tidied(reasons: list[Reason]) -> list[Reason]:
    if history := [reason for reason in reasons if reason.kind == "history"]:
        return history
    extra = [reason for reason in reasons if reason.kind == "item"][_MOST_ITEM_REASONS:]
    return sorted((one for one in reasons if one not in extra), key=lambda reason: reason.kind)


def _without_times(holdout: Holdout) -> Holdout:
    """A random part of a history is not what comes next, so the fit must not aim at that."""
    data = holdout.train.data
    taggings, interactions = (
        t.drop("time", strict=False) for t in (data.taggings, data.interactions)
    )
    return replace(
        holdout, train=Catalog(replace(data, taggings=taggings, interactions=interactions))
    )
