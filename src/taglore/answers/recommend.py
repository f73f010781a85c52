"""The question "what else would this person like?", for anything that can score it."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.sparse import csr_array

from taglore.answers.batches import as_name, list_or_lists, one_or_many, slices
from taglore.answers.catalog import Catalog, Mask
from taglore.answers.ranking import Positions, Ranked, Ranking, Reason, Scores, item_frame
from taglore.data.matrices import row_of

TASTES_AT_ONCE = 16  # enough to share the reading of a sparse matrix, and few enough for the cache

_NONE = np.empty(0, np.intp)
_NOTHING_SHARED = Reason("popular", None, "popular")
_MOST_CAUSES = 2
_LEAST_SHARE_OF_BEST = 0.25


class Taste(NamedTuple):
    """What is known of someone."""

    user: int | None  # who has tagged or liked something
    seen: Positions  # never to be recommended
    items: Positions = _NONE  # given with the question, and none of them the user's
    tags: Positions = _NONE

    @classmethod
    def of_user(cls, catalog: Catalog, user: int) -> "Taste":
        return cls(user, catalog.seen_by(user))

    def chosen(self, preferences: csr_array) -> tuple[Positions, Scores]:
        """The user's items and those given, with their weights in `preferences` [user, item]."""
        given = np.ones(len(self.items), np.float32)
        if self.user is None:
            return self.items, given
        own, weights = row_of(preferences, self.user)
        return np.concatenate([own, self.items]), np.concatenate([weights, given])


class Recommender(Protocol):
    @property
    def rankable(self) -> Mask:
        """The items that may be answers."""

    def scores(self, tastes: Sequence[Taste]) -> Scores:
        """[taste, every item], with zeros for a taste that says nothing.

        A row must not depend on the others that were asked for.
        """

    def reasons(self, taste: Taste, items: Positions) -> list[list[Reason]]:
        """What led to each of the items."""


def answer_recommend(
    catalog: Catalog, recommender: Recommender, user: Any, items: Any, tags: Any, **options: Any
) -> pl.DataFrame:
    ranking = Ranking(catalog, recommender.rankable, **options)
    queries = ranking.queries(
        user=one_or_many(user), items=list_or_lists(items), tags=list_or_lists(tags)
    )
    answers = []
    for batch in slices(queries, TASTES_AT_ONCE):
        answers += _answers(catalog, recommender, ranking, batch)
    users = [None if query["user"] is None else as_name(query["user"]) for query in queries]
    return item_frame(catalog, answers, user=users)


def leading_causes(
    catalog: Catalog,
    answers: Positions,
    items: Positions,
    tags: Positions,
    links: NDArray[np.floating],
) -> list[list[Reason]]:
    """From `links` [answer, each of `items` and then of `tags`], the strongest as reasons."""

    def reason(answer: int, cause: int) -> Reason:
        if cause < len(items):
            return Reason("item", *catalog.named(int(items[cause])))
        code = int(tags[cause - len(items)])
        tag, has_it = catalog.data.tags.names[code], code in row_of(catalog.tag_counts, answer)[0]
        return Reason("tag", tag, tag if has_it else f"near {tag}")

    reasons = []
    for answer, row in zip(answers.tolist(), links, strict=True):
        best = np.argsort(-row, kind="stable")[:_MOST_CAUSES]
        strong = best[row[best] > _LEAST_SHARE_OF_BEST * row.max(initial=0)]
        reasons.append([reason(answer, cause) for cause in strong.tolist()])
    return reasons


def _answers(
    catalog: Catalog, recommender: Recommender, ranking: Ranking, queries: list[dict[str, Any]]
) -> list[Ranked]:
    tastes, bases = zip(*(_taste(catalog, query, ranking.strict) for query in queries), strict=True)
    answers = []
    rows = recommender.scores(tastes)
    for query, taste, basis, scores in zip(queries, tastes, bases, rows, strict=True):
        if scores.any():
            answer = ranking.best(query, scores, basis, without=taste.seen)
            reasons = recommender.reasons(taste, answer.items)
            answers.append(answer.explained([found or [_NOTHING_SHARED] for found in reasons]))
        else:
            answers.append(ranking.popular(query, without=taste.seen))
    return answers


def _taste(catalog: Catalog, query: dict[str, Any], strict: bool) -> tuple[Taste, str]:
    """With the basis of its answer."""
    tags, is_whole = catalog.used_tags(query["tags"], required=strict)
    codes = [catalog.item_code(item, required=strict) for item in query["items"] or ()]
    items = np.unique(np.array([code for code in codes if code is not None], np.intp))
    is_whole &= None not in codes
    user, seen = None, items
    if query["user"] is not None:
        known = catalog.user_code(query["user"], required=strict)
        is_whole &= known is not None
        if known is not None:
            own, seen = catalog.items_of(known), np.union1d(items, catalog.seen_by(known))
            user, items = known if len(own) else None, np.setdiff1d(items, own)
    return Taste(user, seen, items, np.unique(tags)), "model" if is_whole else "partial"
