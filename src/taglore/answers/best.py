"""The question `best`, with its checks on how far a list can be trusted."""

from collections.abc import Mapping
from itertools import combinations
from typing import Any

import numpy as np

from taglore.answers.question import (
    Answerer,
    Names,
    OnUnknown,
    Options,
    one_or_many,
    question_of_rows,
)
from taglore.answers.results import Rows, item_rows
from taglore.data.catalog import Catalog
from taglore.data.matrices import Scores
from taglore.data.report import counted
from taglore.data.sparse_rows import rows_of
from taglore.data.vocabulary import as_name
from taglore.ranking.rank import Filter, Ranked, Request, rank, top_n
from taglore.ranking.scorer import Query, Reason, Scorer

_COMPARED = 10  # of each chain's best items
_LEAST_STABLE = 0.6
_FEWEST_FANS, _FEWEST_ITEMS = 10, 3
_CHECKS = "popularity_rank", "stability", "caution"


@question_of_rows("query rank tag item title score because basis popularity_rank stability caution")
def best(
    self: Answerer,
    tag: Names,
    *,
    n: int = 10,
    among: Names | None = None,
    exclude: Names | None = None,
    tagged: Names | None = None,
    where: str | None = None,
    min_score: float | None = None,
    max_per: Mapping[str, int] | None = None,
    diversity: float = 0,
    offset: int = 0,
    reasons: bool = True,
    on_unknown: OnUnknown = "raise",
) -> Rows:
    """Of the items with a tag, those that its fans choose for it. The rules are `similar`'s.

    Returns:
        `query`, `rank`, `tag`, `item`, `title`, a `score` that sums to 1 over the tag's items,
        `because`, `basis`, the item's `popularity_rank` among those, the tag's `stability` from
        0 to 1, and a `caution` of "thin", "unstable" or null. Under "fallback" an unknown tag
        gets the popular items, with the basis "popular".
    """
    catalog, scorer = self._catalog, self._scorer("best")
    rules = min_score, where, max_per, diversity, offset, reasons
    options, requests = Options(catalog, n, among, exclude, tagged, on_unknown, *rules), []
    names, checks = list[str | None](), list[tuple[Any, ...]]()
    for given in options.zipped(tag=one_or_many(tag)):
        known = options.lookup().tags([given["tag"]])
        request = options.request(given, Query(tags=known), "model" if len(known) else "popular")
        if len(known):
            names.append(catalog.data.tags.listed[known[0]])
            request = request._replace(
                filter=request.filter & Filter(catalog.cells_of_tag(known[0])[0])
            )
        else:
            names.append(None if given["tag"] is None else as_name(given["tag"]))
        requests.append(request)
    ranked = rank(scorer, requests, catalog.popularity)
    for request, one in zip(requests, ranked, strict=True):
        if one.basis == "popular":
            checks += [(None, None, None)] * len(one.answers)
        else:
            checks += _checks_of(catalog, scorer, request, one)
    rows = zip(item_rows(catalog, ranked, tag=names), checks, strict=True)
    return [row | dict(zip(_CHECKS, own, strict=True)) for row, own in rows]


def stability(by_chain: Scores, popularity: Scores) -> float | None:
    """How much of their top ten two chains share, on average; or of their top half, if fewer."""
    n = max(min(_COMPARED, len(popularity) // 2), 1)
    tops = [set(top_n(scores, n, None, popularity).tolist()) for scores in by_chain]
    shared = [len(one & other) / n for one, other in combinations(tops, 2)]
    return sum(shared) / len(shared) if shared else None


def _checks_of(
    catalog: Catalog, scorer: Scorer, request: Request, ranked: Ranked
) -> list[tuple[Any, ...]]:
    """A row for each answer. Its number of fans is added to its reasons."""
    (tag,) = request.query.tags.tolist()
    items = catalog.cells_of_tag(tag)[0]
    fans, has_rows = catalog.fans_of(tag), not catalog.data.marginals
    name = catalog.data.tags.listed[tag]
    # A copy, or each query of a batch would keep a score for every item.
    by_chain = scorer.score_chains(request.query.copy(), items)
    popularity = catalog.popularity[items]
    steadiness, caution = stability(by_chain, popularity), None
    if not np.ptp(by_chain):  # so it is popularity that orders them
        steadiness, caution = None, "thin"
    elif (has_rows and np.count_nonzero(fans) < _FEWEST_FANS) or len(items) < _FEWEST_ITEMS:
        caution = "thin"
    elif steadiness is not None and steadiness < _LEAST_STABLE:
        caution = "unstable"
    if request.has_reasons:
        n_fans = rows_of(catalog.audience, ranked.answers).times(fans).tolist()
        for found, n in zip(ranked.reasons, n_fans, strict=True):
            of_fans = Reason("users", None, f"chosen by {counted(int(n), 'fan')}")
            found[:0] = Reason("tag", name, name), *[of_fans] * has_rows
    ranks = np.empty(len(items), np.int64)
    ranks[np.argsort(-popularity, kind="stable")] = np.arange(1, len(items) + 1)
    shown = ranks[items.searchsorted(ranked.answers)].tolist()
    return [(place, steadiness, caution) for place in shown]
