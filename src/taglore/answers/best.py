"""The question "which items are best at this tag?", for anything that can score it."""

from itertools import combinations
from typing import Any, Protocol

import numpy as np
import polars as pl

from taglore.answers.batches import as_name, one_or_many
from taglore.answers.catalog import Catalog
from taglore.answers.ranking import Positions, Ranked, Ranking, Reason, Scores, item_frame, top_n
from taglore.data.report import counted

_COMPARED = 10  # of each start's best items
_LEAST_STABLE = 0.6
_FEWEST_FANS, _FEWEST_ITEMS = 10, 3
_CHECKS = {"popularity_rank": pl.Int64, "stability": pl.Float64, "caution": pl.String}


class Judge(Protocol):
    def qualities(self, cells: Positions) -> Scores:
        """[start, cell], for all the cells of one tag. Each row sums to 1."""


def answer_best(catalog: Catalog, judge: Judge, tag: Any, **options: Any) -> pl.DataFrame:
    ranking = Ranking(catalog, np.ones(len(catalog.data.items), np.bool_), **options)
    names, answers, checks = list[str | None](), list[Ranked](), list[tuple[Any, ...]]()
    for asked in ranking.queries(tag=one_or_many(tag)):
        known, _ = catalog.used_tags([asked["tag"]], required=ranking.strict)
        if len(known):
            names.append(catalog.data.tags.names[int(known[0])])
            answer, own_checks = _best_at(catalog, judge, int(known[0]), ranking, asked)
        else:
            names.append(None if asked["tag"] is None else as_name(asked["tag"]))
            answer = ranking.popular(asked)
            own_checks = [(None, None, None)] * len(answer.items)
        answers.append(answer)
        checks += own_checks
    frame = item_frame(catalog, answers, tag=names)
    return frame.hstack(pl.DataFrame(checks, _CHECKS, orient="row"))


def stability(by_start: Scores, popularity: Scores) -> float | None:
    """How much of their top ten two starts share, on average; or of their top half, if fewer."""
    n, every = max(min(_COMPARED, len(popularity) // 2), 1), np.ones(len(popularity), np.bool_)
    tops = [set(top_n(scores, n, every, popularity).tolist()) for scores in by_start]
    shared = [len(one & other) / n for one, other in combinations(tops, 2)]
    return float(np.mean(shared)) if shared else None


def _best_at(
    catalog: Catalog, judge: Judge, tag: int, ranking: Ranking, asked: dict[str, Any]
) -> tuple[Ranked, list[tuple[Any, ...]]]:
    items, cells = catalog.cells_of_tag(tag)
    by_start, popularity = judge.qualities(cells), catalog.popularity[items]
    scores = np.zeros(len(catalog.data.items), np.float32)
    scores[items] = by_start.mean(axis=0)
    lacking = np.ones(len(scores), np.bool_)
    lacking[items] = False
    answer = ranking.best(asked, scores, "model", without=np.flatnonzero(lacking))

    fans, steadiness, caution = catalog.fans_of(tag), stability(by_start, popularity), None
    if not np.ptp(by_start):  # so it is popularity that orders them
        steadiness, caution = None, "thin"
    elif np.count_nonzero(fans) < _FEWEST_FANS or len(items) < _FEWEST_ITEMS:
        caution = "thin"
    elif steadiness is not None and steadiness < _LEAST_STABLE:
        caution = "unstable"
    name, n_fans = catalog.data.tags.names[tag], catalog.audience[answer.items] @ fans
    because = [
        [Reason("tag", name, name), Reason("users", None, f"chosen by {counted(int(n), 'fan')}")]
        for n in n_fans
    ]
    ranks = np.empty(len(items), np.int64)
    ranks[np.argsort(-popularity, kind="stable")] = np.arange(1, len(items) + 1)
    shown = ranks[items.searchsorted(answer.items)].tolist()
    return answer.explained(because), [(rank, steadiness, caution) for rank in shown]
