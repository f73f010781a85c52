"""The question "what is like this item?", for anything that can score it."""

from collections.abc import Iterator
from typing import Any, Protocol

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from taglore import _checks
from taglore.answers.batches import as_name, list_or_lists, one_or_many, zipped
from taglore.answers.catalog import Catalog, Mask
from taglore.answers.ranking import Filters, Positions, Ranked, Reason, Scores, item_frame, top_n

_SHARED_TAGS = 3
_SCORES_AT_ONCE = 2**22


class Likeness(Protocol):
    @property
    def rankable(self) -> Mask:
        """The items that may be answers."""

    @property
    def known(self) -> Mask:
        """The items that there is evidence about."""

    def scores(self, items: Positions) -> Scores:
        """[item given, every item]. A row must not depend on the others that were asked for."""

    def reasons(self, source: int, items: Positions) -> list[list[Reason]]:
        """Why each of the items is like the source."""


def answer_similar(
    catalog: Catalog,
    likeness: Likeness,
    item: Any,
    *,
    n: Any,
    among: Any,
    exclude: Any,
    tagged: Any,
    on_unknown: str,
) -> pl.DataFrame:
    _checks.one_of("on_unknown", on_unknown, ("raise", "fallback"))
    strict = on_unknown == "raise"
    queries = zipped(
        item=one_or_many(item),
        n=one_or_many(n),
        among=list_or_lists(among),
        exclude=list_or_lists(exclude),
        tagged=list_or_lists(tagged),
    )
    sources = [catalog.item_code(query["item"], required=strict) for query in queries]
    filters = Filters(catalog, likeness.rankable, tags_required=strict)
    scored = np.array([s for s in sources if s is not None and likeness.known[s]], np.intp)
    rows = (
        row for batch in batches_of(scored, len(likeness.known)) for row in likeness.scores(batch)
    )

    answers = []
    for query, source in zip(queries, sources, strict=True):
        count, eligible = _checks.whole_number("n", query["n"], least=1), filters.eligible(query)
        if source is not None:
            eligible[source] = False
        if source is not None and likeness.known[source]:
            scores = next(rows)
            best = top_n(scores, count, eligible, catalog.popularity)
            answers.append(Ranked(best, scores[best], likeness.reasons(source, best), "model"))
        else:
            best = top_n(catalog.popularity, count, eligible, catalog.popularity)
            answers.append(Ranked(best, catalog.popularity[best], [[] for _ in best], "popular"))
    return item_frame(catalog, answers, source=[as_name(query["item"]) for query in queries])


def batches_of(queries: Positions, n_items: int) -> Iterator[Positions]:
    """As many queries at a time as can be scored in bounded memory."""
    step = max(1, _SCORES_AT_ONCE // n_items)
    for start in range(0, len(queries), step):
        yield queries[start : start + step]


def shared_tags(catalog: Catalog, source: int, items: Positions) -> list[list[Reason]]:
    """The tags that each item shares with the source, by the product of their weights."""
    weights = catalog.tag_weights
    of_source = np.zeros(weights.shape[1], np.float32)
    tags, values = _row(weights, source)
    of_source[tags] = values
    names, reasons = catalog.data.tags.names, []
    for item in items:
        tags, values = _row(weights, item)
        products = values * of_source[tags]
        best = np.argsort(-products, kind="stable")[:_SHARED_TAGS]
        shared = [names[tag] for tag in tags[best[products[best] > 0]].tolist()]
        reasons.append([Reason("tag", tag, tag) for tag in shared])
    return reasons


def _row(matrix: csr_array, row: int) -> tuple[Any, Any]:
    cells = slice(matrix.indptr[row], matrix.indptr[row + 1])
    return matrix.indices[cells], matrix.data[cells]
