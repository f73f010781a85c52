"""The questions "which of this item's tags can be trusted?" and "which are the least trusted?"."""

from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np
import polars as pl
from scipy.special import expit

from taglore import _checks
from taglore.answers.batches import list_or_lists, one_or_many
from taglore.answers.catalog import Catalog
from taglore.answers.ranking import (
    Positions,
    Ranked,
    Ranking,
    Reason,
    Scores,
    is_strict,
    item_frame,
    top_n,
)

_UNSEEN_CREDIT = 0.5


class Auditor(Protocol):
    @property
    def log_odds(self) -> Scores:
        """[cell]: that the tag is right, from 0 where nothing bears on it."""

    def reasons(self, cells: Positions) -> list[list[Reason]]: ...


class CreditAuditor:
    """A published model's audit: a tag's credit for the item's tokens, against an even share."""

    def __init__(self, catalog: Catalog, credits: Scores) -> None:
        items, n_tags = catalog.cell_items, np.diff(catalog.tag_counts.indptr)
        self._credits, self._totals = credits, np.bincount(items, credits)[items]
        lifts = (credits + _UNSEEN_CREDIT) / (self._totals / n_tags[items] + _UNSEEN_CREDIT)
        self.log_odds = np.log(lifts).astype(np.float32)

    def reasons(self, cells: Positions) -> list[list[Reason]]:
        return [
            [Reason("credit", None, f"{credit / total:.0%} of the item's credit")] if total else []
            for credit, total in zip(self._credits[cells], self._totals[cells], strict=True)
        ]


def answer_audit(catalog: Catalog, auditor: Auditor, item: Any, on_unknown: str) -> pl.DataFrame:
    strict, starts, lists = is_strict(on_unknown), catalog.tag_counts.indptr, []
    for name in one_or_many(item).values:
        code = catalog.item_code(name, required=strict)
        cells = np.arange(0) if code is None else np.arange(starts[code], starts[code + 1])
        popularity = catalog.tag_popularity[catalog.tag_counts.indices[cells]]
        lists.append(cells[np.lexsort((-popularity, -auditor.log_odds[cells]))])
    return _cell_frame(catalog, auditor, lists)


def answer_doubtful(catalog: Catalog, auditor: Auditor, tags: Any, **options: Any) -> pl.DataFrame:
    ranking, lists = Ranking(catalog, catalog.item_sizes > 0, **options), []
    for asked in ranking.queries(tags=list_or_lists(tags)):
        eligible = ranking.eligible(asked)[catalog.cell_items]
        if asked["tags"] is not None:
            wanted, _ = catalog.used_tags(asked["tags"], required=ranking.strict)
            eligible &= np.isin(catalog.tag_counts.indices, wanted)
        count = _checks.whole_number("n", asked["n"], least=1)
        popularity = catalog.popularity[catalog.cell_items]
        lists.append(top_n(-auditor.log_odds, count, eligible, popularity))
    return _cell_frame(catalog, auditor, lists)


def _cell_frame(catalog: Catalog, auditor: Auditor, lists: Sequence[Positions]) -> pl.DataFrame:
    answers = [
        Ranked(
            catalog.cell_items[cells], expit(auditor.log_odds[cells]), auditor.reasons(cells), ""
        )
        for cells in lists
    ]
    cells = np.concatenate([np.empty(0, np.intp), *lists])
    bases = ["model" if odds else "none" for odds in auditor.log_odds[cells].tolist()]
    frame = item_frame(catalog, answers)
    frame.replace_column(-1, pl.Series("basis", bases, pl.String))
    tags = catalog.data.tags.names.gather(catalog.tag_counts.indices[cells])
    return frame.insert_column(frame.columns.index("score"), tags.rename("tag"))
