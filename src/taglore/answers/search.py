"""The question "which items fit these tags, as this user means them?"."""

from typing import Any, NamedTuple, Protocol

import numpy as np
import polars as pl

from taglore.answers.batches import list_or_lists, one_or_many
from taglore.answers.catalog import Catalog, Mask
from taglore.answers.ranking import Positions, Ranking, Reason, Scores, item_frame
from taglore.errors import UnsupportedJobError

NEEDS_TAGGINGS = "taggings (item and tag columns)"


class TagQuery(NamedTuple):
    tags: Positions  # distinct, and at least one
    user: int | None  # who has tagged or liked something


class Searcher(Protocol):
    @property
    def rankable(self) -> Mask:
        """The items that may be answers."""

    def scores(self, query: TagQuery) -> Scores:
        """For every item."""

    def reasons(self, query: TagQuery, items: Positions) -> list[list[Reason]]:
        """Why each of the items fits."""


def answer_search(
    catalog: Catalog, searcher: Searcher, tags: Any, user: Any, **options: Any
) -> pl.DataFrame:
    if catalog.data.taggings.is_empty():
        raise UnsupportedJobError(f"Searches need {NEEDS_TAGGINGS}; this data has none.")
    ranking = Ranking(catalog, searcher.rankable, **options)
    answers = []
    for asked in ranking.queries(tags=list_or_lists(tags), user=one_or_many(user)):
        known, is_whole = catalog.used_tags(asked["tags"], required=ranking.strict)
        who = None
        if asked["user"] is not None:
            who = catalog.active_user(asked["user"], required=ranking.strict)
            is_whole &= who is not None
        if not len(known):
            answers.append(ranking.popular(asked))
            continue
        query = TagQuery(np.unique(known), who)
        answer = ranking.best(asked, searcher.scores(query), "model" if is_whole else "partial")
        answers.append(answer.explained(searcher.reasons(query, answer.items)))
    return item_frame(catalog, answers)


def matching_tags(catalog: Catalog, query: TagQuery, items: Positions) -> list[list[Reason]]:
    """The query's tags that each item has."""
    names = catalog.data.tags.names.gather(query.tags).to_list()
    has_tag = catalog.uses(query.tags)[items]
    return [[Reason("tag", names[i], names[i]) for i in np.flatnonzero(row)] for row in has_tag]
