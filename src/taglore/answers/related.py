"""The answer to `related_tags`."""

from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from taglore import _checks
from taglore.answers.arguments import one_or_many, zipped
from taglore.answers.question import is_strict
from taglore.data.catalog import Catalog
from taglore.data.matrices import Positions
from taglore.ranking.rank import top_n

_COLUMNS = {
    "query": pl.Int64,
    "rank": pl.Int64,
    "tag": pl.String,
    "related": pl.String,
    "correlation": pl.Float64,
    "prior": pl.Float64,
    "basis": pl.String,
}


class Correlations(NamedTuple):
    tags: Positions
    learned: NDArray[np.float64]  # [tag, tag], by their places in `tags`
    prior: NDArray[np.float64]
    is_prior_given: bool  # or else it is from the data


def answer_related(
    catalog: Catalog, known: Correlations | None, tag: Any, n: Any, on_unknown: str
) -> pl.DataFrame:
    strict, names, rows = is_strict(on_unknown), catalog.data.tags.names, []
    for query, asked in enumerate(zipped(tag=one_or_many(tag), n=one_or_many(n))):
        count = _checks.whole_number("n", asked["n"], least=1)
        for code in catalog.used_tags([asked["tag"]], required=strict)[0].tolist():
            if known is not None and code in known.tags:
                place = known.tags.tolist().index(code)
                tags, learned, prior = known.tags, known.learned[place], known.prior[place]
            else:
                prior = co_tagging(catalog, np.array([code]))[0]
                tags, learned, prior = np.flatnonzero(prior), None, prior[prior > 0]
            scores = (prior if learned is None else learned).astype(np.float32)
            best = top_n(scores, count, tags != code, catalog.tag_popularity[tags])
            for rank, i in enumerate(best, start=1):
                pair = names[code], names[int(tags[i])]
                found = (
                    (None, prior[i], "prior")
                    if learned is None
                    else (learned[i], prior[i], "model")
                )
                rows.append((query, rank, *pair, *found))
    return pl.DataFrame(rows, _COLUMNS, orient="row")


def co_tagging(catalog: Catalog, tags: Positions) -> NDArray[np.float64]:
    """[tag given, every tag]: the cosine of their sets of items."""
    marks = catalog.tag_marks
    lengths = np.sqrt(np.maximum(marks.sum(axis=0), 1), dtype=np.float64)
    return (marks[:, tags].T @ marks).toarray() / lengths[tags, None] / lengths
