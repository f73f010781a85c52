"""What the three models of Ichikawa and Tamano share: their questions and what they learn."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.sparse import csr_array

from taglore import _checks
from taglore.answers.audit import answer_audit, answer_doubtful
from taglore.answers.batches import Names, one_or_many
from taglore.answers.best import answer_best
from taglore.answers.catalog import Catalog
from taglore.answers.ranking import top_n
from taglore.models.feature_scores import FeatureScores
from taglore.models.model import Model, Result

OnUnknown = Literal["raise", "fallback"]


class AuditingModel(Model[Result]):
    """A model that shares each item's tokens out among its tags."""

    def audit(self, item: Names, *, on_unknown: OnUnknown = "raise") -> pl.DataFrame:
        """An item's tags by their share of its tokens, of which an even one scores 0.5."""
        return answer_audit(self._fitted.catalog, self._fitted.answerers["audit"], item, on_unknown)

    def doubtful(
        self,
        n: int = 100,
        *,
        tags: Names | None = None,
        among: Names | None = None,
        exclude: Names | None = None,
        tagged: Names | None = None,
        on_unknown: OnUnknown = "raise",
    ) -> pl.DataFrame:
        """The lowest of all the scores of `audit`; see `Lore.doubtful`."""
        filters = {"among": among, "exclude": exclude, "tagged": tagged, "on_unknown": on_unknown}
        fitted = self._fitted
        return answer_doubtful(fitted.catalog, fitted.answerers["audit"], tags, n=n, **filters)


@dataclass(kw_only=True, eq=False)
class ScoringModel(AuditingModel[FeatureScores]):
    _jobs = ("best", "audit")

    max_item_tags: int | None = None
    n_sweeps: int | None = None
    tolerance: float = 1e-3
    chains: int = 4

    def best(
        self,
        tag: Names,
        *,
        n: int = 10,
        among: Names | None = None,
        exclude: Names | None = None,
        tagged: Names | None = None,
        on_unknown: OnUnknown = "raise",
    ) -> pl.DataFrame:
        """The tag's items with the highest Φ, which is the score; see `Lore.best`."""
        filters = {"among": among, "exclude": exclude, "tagged": tagged, "on_unknown": on_unknown}
        return answer_best(self._fitted.catalog, self._fitted, tag, n=n, **filters)

    def preferences(self, user: Names, *, n: int = 10) -> pl.DataFrame:
        """The tags with a user's highest Θ: `query`, `rank`, `user`, `tag` and `score`."""
        catalog, count, rows = self._fitted.catalog, _checks.whole_number("n", n, least=1), []
        users, tags = catalog.data.users.names, catalog.data.tags.names
        for query, name in enumerate(one_or_many(user).values):
            code = catalog.user_code(name, required=True)
            assert code is not None
            theta = self._fitted.preferences(np.array([code]))[0].astype(np.float32)
            best = top_n(theta, count, catalog.tag_sizes > 0, catalog.tag_popularity).tolist()
            rows += [(query, i + 1, users[code], tags[k], theta[k]) for i, k in enumerate(best)]
        schema = {"query": int, "rank": int, "user": str, "tag": str, "score": float}
        return pl.DataFrame(rows, schema, orient="row")

    @property
    def items_(self) -> list[str]:
        return self._fitted.catalog.data.items.names.to_list()

    @property
    def users_(self) -> list[str]:
        return self._fitted.catalog.data.users.names.to_list()

    @property
    def tags_(self) -> list[str]:
        return self._fitted.catalog.data.tags.names.to_list()

    @property
    def tag_items_(self) -> csr_array:
        """Φ, [tag, item], averaged over the chains. It is sparse, and each row sums to 1."""
        marks, phi = self._fitted.catalog.tag_marks, self._fitted.by_cell().mean(axis=0)
        return csr_array((phi, marks.indices, marks.indptr), marks.shape).T.tocsr()

    @property
    def user_tags_(self) -> NDArray[np.float64]:
        """Θ, [user, tag], with rows that sum to 1. `preferences` needs far less memory."""
        return self._fitted.preferences(np.arange(len(self._fitted.catalog.data.users)))

    @property
    def chosen_(self) -> dict[str, float]:
        """The values used for the settings that were left out. That of `alpha` is its sum."""
        return dict(self._fitted.chosen)

    @property
    def n_left_out_(self) -> int:
        """The (user, item) pairs that played no part, since their item has no tag."""
        catalog = self._fitted.catalog
        return int(np.diff(catalog.audience.indptr)[catalog.item_sizes == 0].sum())

    @property
    def trace_(self) -> pl.DataFrame:
        """Each chain's fit at every tenth sweep, and the last."""
        return self._fitted.trace.clone()

    @property
    def n_sweeps_(self) -> int:
        return int(self._fitted.trace["sweep"][-1])

    @property
    def converged_(self) -> bool | None:
        """Whether the stopping rule was met; None if `n_sweeps` was given."""
        return self._fitted.converged

    def _restore(self, catalog: Catalog, state: dict[str, Any]) -> FeatureScores:
        return FeatureScores.from_state(catalog, state)
