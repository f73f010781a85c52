"""A trained FFSM, PFSM or CPFSM. A *cell* is one tag of one item, as in `Catalog`."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.sparse import csr_array

from taglore.answers.audit import CreditScorer
from taglore.answers.related import Correlations
from taglore.data.catalog import Catalog
from taglore.data.matrices import Positions, Scores, scaled, shares_or_even
from taglore.ranking.scorer import Batch, Candidates, Query, Scorer

_STORED = (
    *("credits", "cell_priors", "user_weights", "tag_priors"),
    *("chosen", "trace", "converged", "token_tags", "parameters"),
)
_STORED_CORRELATIONS = ("tags", "learned", "prior", "is_prior_given")


@dataclass(frozen=True, eq=False)
class FeatureScores:
    catalog: Catalog
    credits: Scores  # [chain, cell]: how many of the item's interactions the tag accounts for
    cell_priors: Scores  # [cell]: Φ ∝ credits + cell_priors, normalised for each tag
    user_weights: csr_array  # [user, tag]
    tag_priors: Scores  # [tag]: Θ ∝ user_weights + tag_priors, normalised for each user
    chosen: dict[str, float]  # the settings that were tuned on held-out data
    trace: pl.DataFrame
    converged: bool | None
    token_tags: NDArray[np.int32] | None = None  # [chain, token], in order of item and then of user
    correlations: Correlations | None = None
    parameters: dict[str, Any] = field(default_factory=dict)  # in the paper's own form

    @cached_property
    def scorers(self) -> dict[str, Scorer]:
        return {"best": QualityScorer(self), "audit": self.audit}

    @cached_property
    def audit(self) -> CreditScorer:
        return CreditScorer(self.catalog, self.credits.mean(axis=0))

    def by_cell(self) -> NDArray[np.float64]:
        """Φ, [chain, cell]."""
        tags = self.catalog.tag_counts.indices
        return np.stack([shares_by_tag(row + self.cell_priors, tags) for row in self.credits])

    def preferences(self, users: Positions) -> NDArray[np.float64]:
        """Θ, [user, tag]."""
        return shares_or_even(
            self.user_weights[users].toarray() + self.tag_priors.astype(np.float64)
        )

    def probs(self, users: NDArray[Any], items: NDArray[Any]) -> NDArray[np.float64]:
        """P(item | user) = Σ ΘΦ, for each pair."""
        marks = self.catalog.tag_marks
        phi = csr_array((self.by_cell().mean(axis=0), marks.indices, marks.indptr), marks.shape)
        weights = self.user_weights
        # Drop unused tags, or a popular item's thousands of tags would be repeated for each user.
        used = scaled(phi, columns=weights.sum(axis=0) > 0)
        used.eliminate_zeros()
        rows = used[items].tocoo()
        terms = weights[users[rows.row], rows.col] * rows.data if rows.nnz else None
        sums = np.bincount(rows.row, terms, len(items)) + (phi @ self.tag_priors)[items]
        return sums / np.maximum(weights.sum(axis=1)[users] + self.tag_priors.sum(), 1e-30)

    def state(self) -> dict[str, Any]:
        known = self.correlations
        correlations = known and dict(zip(_STORED_CORRELATIONS, known, strict=True))
        return {key: getattr(self, key) for key in _STORED} | {"correlations": correlations}

    @classmethod
    def from_state(cls, catalog: Catalog, state: dict[str, Any]) -> "FeatureScores":
        known = state["correlations"]
        correlations = known and Correlations(*(known[key] for key in _STORED_CORRELATIONS))
        return cls(catalog, **{key: state[key] for key in _STORED}, correlations=correlations)


class QualityScorer(Scorer):
    """Φ for the query's tag."""

    def __init__(self, scores: FeatureScores) -> None:
        self._scores = scores

    def score(self, batch: Batch, candidates: Candidates) -> Scores:
        return np.array([self._of_all(query, mean=True)[0, candidates] for query in batch])

    def score_chains(self, query: Query, candidates: Candidates) -> Scores:
        return self._of_all(query, mean=False)[:, candidates]

    def _of_all(self, query: Query, *, mean: bool) -> Scores:
        catalog, credits = self._scores.catalog, self._scores.credits
        found = np.zeros((1 if mean else len(credits), len(catalog.data.items)), np.float32)
        for items, cells in map(catalog.cells_of_tag, query.tags[:1]):
            qualities = shares_or_even(credits[:, cells] + self._scores.cell_priors[cells])
            found[:, items] = qualities.mean(axis=0) if mean else qualities
        return found


def shares_by_tag(weights: NDArray[np.floating], tags: NDArray[np.integer]) -> NDArray[np.float64]:
    """Normalise the cells' weights within each tag, uniformly if they are all zero."""
    weights = np.where(np.bincount(tags, weights)[tags] > 0, weights, 1)
    return weights / np.bincount(tags, weights)[tags]
