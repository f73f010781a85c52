"""The questions `audit` and `doubtful`. Their answers are cells, each one tag of one item."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import scipy
from numpy.typing import NDArray

from taglore.answers.question import (
    Answerer,
    Names,
    OnUnknown,
    Options,
    is_strict,
    list_or_lists,
    one_or_many,
    question_of_rows,
)
from taglore.answers.results import Rows, item_rows
from taglore.data.catalog import Catalog
from taglore.data.matrices import Positions, Scores
from taglore.data.verdicts import ACCEPT, ADD, REJECT, REMOVE
from taglore.ranking.rank import Filter, Ranked, Request, rank
from taglore.ranking.scorer import NONE, Batch, Candidates, Query, Reason, Reasons, Scorer

_COLUMNS = "query rank item title tag score because basis"
_UNSEEN_CREDIT = 0.5


@question_of_rows(_COLUMNS)
def audit(self: Answerer, item: Names, *, on_unknown: OnUnknown = "raise") -> Rows:
    """An item's tags, the most trusted first.

    Returns:
        `query`, `rank`, `item`, `title`, `tag`, a `score` from 0 to 1, `because`, and `basis`,
        which is "model", or "none" where nothing bears on the tag and it scores 0.5. An item
        without tags has no rows, and nor has an unknown one under "fallback".
    """
    catalog = self._catalog
    scorer = self._scorer("audit")
    strict = is_strict(on_unknown)
    requests = []
    for name in one_or_many(item).values:
        cells = catalog.cells_of_item(code := catalog.item_code(name, required=strict))
        basis = "popular" if code is None else "model"
        requests.append(Request(Query.about(code), Filter(cells), max(len(cells), 1), basis))
    return _cell_rows(catalog, rank(scorer, requests, catalog.cell_tag_popularity))


@question_of_rows(_COLUMNS)
def doubtful(
    self: Answerer,
    n: int = 100,
    *,
    tags: Names | None = None,
    among: Names | None = None,
    exclude: Names | None = None,
    tagged: Names | None = None,
    where: str | None = None,
    on_unknown: OnUnknown = "raise",
) -> Rows:
    """The least trusted tags in the whole collection, the worst first, as rows of `audit`.

    Args:
        tags: look only at uses of these tags, and not at all but the personal ones. The other
            filters choose items, as in `similar`.
    """
    catalog, scorer = self._catalog, self._scorer("audit")
    options, ranked = Options(catalog, n, among, exclude, tagged, on_unknown, where=where), []
    popularity = catalog.popularity[catalog.cell_items]
    for given in options.zipped(tags=list_or_lists(tags)):
        request = options.request(given, Query())
        eligible = np.isin(catalog.cell_items, request.filter.members(len(catalog.data.items)))
        if given["tags"] is not None:
            eligible &= np.isin(catalog.tag_counts.indices, options.lookup().tags(given["tags"]))
        else:
            eligible &= ~catalog.is_personal[catalog.tag_counts.indices]
        for item, tag in (
            *catalog.decided_tags(REMOVE, REJECT),
            *catalog.decided_tags(ADD, ACCEPT),
        ):
            cells = catalog.cells_of_item(item)
            eligible[cells[catalog.tag_counts.indices[cells] == tag]] = False
        request = request._replace(filter=Filter(np.flatnonzero(eligible)))
        ranked += rank(scorer, [request], popularity, sign=-1)
    return _cell_rows(catalog, ranked)


class CellScorer(Scorer):
    """It scores the cells of the query's item, or every cell if there is no item."""

    catalog: Catalog

    def candidates(self, query: Query) -> Positions | None:
        return None if query.item is None else self.catalog.cells_of_item(query.item)


class CreditScorer(CellScorer):
    """A published model's audit: a tag's credit for the item's tokens, against an even share."""

    def __init__(self, catalog: Catalog, credits: Scores) -> None:
        self.catalog, self._credits = catalog, credits

    def score(self, batch: Batch, candidates: Candidates) -> Scores:
        return np.tile(scipy.special.expit(self.log_lifts[candidates]), (len(batch), 1))

    def reasons(self, query: Query, answers: Positions) -> Reasons:
        return [
            [Reason("credit", None, f"{credit / total:.0%} of the item's credit")] if total else []
            for credit, total in zip(self._credits[answers], self._totals[answers], strict=True)
        ]

    @cached_property
    def log_lifts(self) -> Scores:
        even = self._totals / np.diff(self.catalog.tag_counts.indptr)[self.catalog.cell_items]
        return np.log((self._credits + _UNSEEN_CREDIT) / (even + _UNSEEN_CREDIT)).astype(np.float32)

    @cached_property
    def _totals(self) -> NDArray[Any]:
        return np.bincount(self.catalog.cell_items, self._credits)[self.catalog.cell_items]


def _cell_rows(catalog: Catalog, ranked: Sequence[Ranked]) -> Rows:
    rows = item_rows(catalog, [r._replace(answers=catalog.cell_items[r.answers]) for r in ranked])
    tags = catalog.tag_counts.indices[np.concatenate([NONE, *(one.answers for one in ranked)])]
    in_order, names = dict.fromkeys(_COLUMNS.split()), catalog.data.tags.listed
    return [
        {**in_order, **row, "tag": names[tag], "basis": "none" if row["score"] == 0.5 else "model"}
        for row, tag in zip(rows, tags.tolist(), strict=True)
    ]
