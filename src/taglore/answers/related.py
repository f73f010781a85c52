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
_UNSEEN_ITEMS, _BEYOND_CHANCE = 2, 3  # the second in standard errors

# Some tags, with the score and the prior of each, and whether it was correlated.
_Related = tuple[Positions, NDArray[np.float64], NDArray[np.float64], NDArray[np.bool_]]


class Correlations(NamedTuple):
    tags: Positions
    learned: NDArray[np.float64]  # [tag, tag], by their places in `tags`
    prior: NDArray[np.float64]
    is_prior_given: bool  # or else it is from the data


def answer_related(
    catalog: Catalog, known: Correlations | None, tag: Any, n: Any, on_unknown: str, *, shrunk: bool
) -> pl.DataFrame:
    catalog.data.check_item_tags("Related tags need")
    known = None if shrunk and catalog.data.marginals else known  # whose evidence is in the rows
    strict, names, rows = is_strict(on_unknown), catalog.data.tags.names, []
    for query, asked in enumerate(zipped(tag=one_or_many(tag), n=one_or_many(n))):
        count = _checks.whole_number("n", asked["n"], least=1)
        for code in catalog.used_tags([asked["tag"]], required=strict)[0].tolist():
            tags, scores, prior, is_learned = (_shrunk if shrunk else _plain)(catalog, known, code)
            best = top_n(
                scores.astype(np.float32), count, tags != code, catalog.tag_popularity[tags]
            )
            for rank, i in enumerate(best, start=1):
                value, basis = (scores[i], "model") if is_learned[i] else (None, "prior")
                rows.append((query, rank, names[code], names[int(tags[i])], value, prior[i], basis))
    return pl.DataFrame(rows, _COLUMNS, orient="row")


def _plain(catalog: Catalog, known: Correlations | None, tag: int) -> _Related:
    if known is not None and tag in known.tags:
        place = known.tags.tolist().index(tag)
        return known.tags, known.learned[place], known.prior[place], np.ones(len(known.tags), bool)
    tags = np.flatnonzero(prior := co_tagging(catalog, np.array([tag]))[0])
    return tags, prior[tags], prior[tags], np.zeros(len(tags), bool)


def _shrunk(catalog: Catalog, known: Correlations | None, tag: int) -> _Related:
    """A correlation counts beyond the prior only as far as the users' own choices show it too."""
    prior, sizes = co_tagging(catalog, np.array([tag]))[0], np.diff(catalog.tag_items.indptr)
    n_shared = prior * np.sqrt(sizes * float(sizes[tag]))
    scores, is_learned = prior * n_shared / (n_shared + _UNSEEN_ITEMS), np.zeros(len(prior), bool)
    if known is not None and tag in known.tags:
        place = known.tags.tolist().index(tag)
        gains = np.maximum(known.learned[place] - scores[known.tags], 0)
        scores[known.tags] += gains * _evidence(catalog, known.tags, place)
        is_learned[known.tags] = True
    tags = np.flatnonzero((scores > 0) & ~catalog.is_personal)
    return tags, scores[tags], prior[tags], is_learned[tags]


def _evidence(catalog: Catalog, tags: Positions, place: int) -> NDArray[np.float64]:
    """From 0 to 1 for each tag: how surely those who choose more of the one choose more of it."""
    counts = (catalog.user_items @ catalog.tag_marks[:, tags]).toarray().astype(np.float64)
    expected = np.outer(catalog.n_items, counts.sum(axis=0) / max(catalog.n_items.sum(), 1))
    residuals = (counts - expected) / np.sqrt(expected + 1)
    lengths = np.maximum(np.linalg.norm(residuals, axis=0), 1e-9)
    correlations = residuals[:, place] @ residuals / (lengths * lengths[place])
    n_users = (counts > 0).sum(axis=0)
    z = correlations * np.sqrt(np.minimum(n_users, n_users[place]))
    return 1 - (_BEYOND_CHANCE / np.maximum(z, _BEYOND_CHANCE)) ** 2


def co_tagging(catalog: Catalog, tags: Positions) -> NDArray[np.float64]:
    """[tag given, every tag]: the cosine of their sets of items."""
    marks = catalog.tag_marks
    lengths = np.sqrt(np.maximum(marks.sum(axis=0), 1), dtype=np.float64)
    return (marks[:, tags].T @ marks).toarray() / lengths[tags, None] / lengths
