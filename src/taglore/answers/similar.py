"""The question "what is like this item?", for anything that can score it."""

from collections.abc import Iterator
from typing import Any, NamedTuple, Protocol

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from taglore.answers.batches import as_name, bounded_slices, list_or_lists, one_or_many
from taglore.answers.catalog import Catalog, Mask
from taglore.answers.ranking import Positions, Ranked, Ranking, Reason, Scores, item_frame
from taglore.data.matrices import row_of, tf_idf
from taglore.errors import SettingError

_SHARED_TAGS = 3
_SCORES_AT_ONCE = 2**22


class NewItem(NamedTuple):
    """An item that was not trained on."""

    counts: csr_array  # [1, tag]
    weights: csr_array  # the same as TF-IDF


Source = int | NewItem


class Likeness(Protocol):
    @property
    def rankable(self) -> Mask:
        """The items that may be answers."""

    @property
    def known(self) -> Mask:
        """The items that there is evidence about."""

    def scores(self, items: Positions) -> Scores:
        """[item given, every item]. A row must not depend on the others that were asked for."""

    def new_item_scores(self, item: NewItem) -> Scores:
        """For every item."""

    def reasons(self, source: Source, items: Positions) -> list[list[Reason]]:
        """Why each of the items is like the source."""


def answer_similar(
    catalog: Catalog, likeness: Likeness, item: Any, tags: Any, **options: Any
) -> pl.DataFrame:
    if (item is None) == (tags is None):
        raise SettingError("similar takes an item, or else the tags of a new item.")
    ranking = Ranking(catalog, likeness.rankable, **options)
    if tags is not None:
        queries = ranking.queries(tags=list_or_lists(tags))
        answers = [_like_new_item(catalog, likeness, ranking, query) for query in queries]
        return item_frame(catalog, answers, source=[None] * len(answers))

    queries = ranking.queries(item=one_or_many(item))
    sources = [catalog.item_code(query["item"], required=ranking.strict) for query in queries]
    scored = np.array([s for s in sources if s is not None and likeness.known[s]], np.intp)
    rows = (
        row for batch in batches_of(scored, len(likeness.known)) for row in likeness.scores(batch)
    )
    answers = []
    for query, source in zip(queries, sources, strict=True):
        if source is not None and likeness.known[source]:
            answer = ranking.best(query, next(rows), "model", without=source)
            answers.append(answer.explained(likeness.reasons(source, answer.items)))
        else:
            answers.append(ranking.popular(query, without=source))
    return item_frame(catalog, answers, source=[as_name(query["item"]) for query in queries])


def batches_of(queries: Positions, n_items: int) -> Iterator[Positions]:
    """As many queries at a time as can be scored in bounded memory."""
    return bounded_slices(queries, n_items, _SCORES_AT_ONCE)


def tag_profile(catalog: Catalog, source: Source) -> Scores:
    """The source's weight for every tag."""
    row = source.weights if isinstance(source, NewItem) else catalog.tag_weights[[source]]
    return row.toarray()[0]


def shared_tags(catalog: Catalog, profile: Scores, items: Positions) -> list[list[Reason]]:
    """The tags that each item shares with a profile, by the product of their weights."""
    names, reasons = catalog.data.tags.names, []
    for item in items:
        tags, values = row_of(catalog.tag_weights, item)
        products = values * profile[tags]
        best = np.argsort(-products, kind="stable")[:_SHARED_TAGS]
        shared = [names[tag] for tag in tags[best[products[best] > 0]].tolist()]
        reasons.append([Reason("tag", tag, tag) for tag in shared])
    return reasons


def _like_new_item(
    catalog: Catalog, likeness: Likeness, ranking: Ranking, query: dict[str, Any]
) -> Ranked:
    known, is_whole = catalog.used_tags(query["tags"], required=ranking.strict)
    if not len(known):
        return ranking.popular(query)
    uses = np.bincount(known, minlength=len(catalog.data.tags))
    counts = csr_array(uses[None].astype(np.float32))
    item = NewItem(counts, tf_idf(counts, catalog.tag_rarity))
    answer = ranking.best(query, likeness.new_item_scores(item), "model" if is_whole else "partial")
    return answer.explained(likeness.reasons(item, answer.items))
