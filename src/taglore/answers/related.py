"""The answer to `related_tags`."""

from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from taglore import _checks
from taglore.answers.question import is_strict, one_or_many, zipped
from taglore.data.catalog import Catalog
from taglore.data.matrices import Positions
from taglore.ranking.rank import top_n

_COLUMNS = {"query": int, "rank": int, "tag": str, "related": str}
_COLUMNS |= {"correlation": float, "prior": float, "basis": str}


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
                value, basis = (None, "prior") if learned is None else (learned[i], "model")
                rows.append((query, rank, names[code], names[int(tags[i])], value, prior[i], basis))
    return pl.DataFrame(rows, _COLUMNS, orient="row")


def co_tagging(catalog: Catalog, tags: Positions) -> NDArray[np.float64]:
    """[tag given, every tag]: the cosine of their sets of items."""
    marks = catalog.tag_marks
    lengths = np.sqrt(np.maximum(marks.sum(axis=0), 1), dtype=np.float64)
    return (marks[:, tags].T @ marks).toarray() / lengths[tags, None] / lengths
