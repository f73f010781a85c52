"""What the three models of Ichikawa and Tamano share: their questions and what they learn."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.sparse import csr_array

from taglore import _checks
from taglore.answers import questions
from taglore.answers.batches import Names, one_or_many
from taglore.answers.catalog import Catalog
from taglore.answers.ranking import top_n
from taglore.models.model import Model
from taglore.models.scores.fitted import FeatureScores


@dataclass(kw_only=True, eq=False)
class ScoringModel(Model[FeatureScores]):
    """The score of `best` is Φ. `audit` goes by a tag's share of its item's interactions."""

    _jobs = ("best", "audit")

    max_item_tags: int | None = None
    chains: int = 4

    best = questions.best
    audit = questions.audit
    doubtful = questions.doubtful

    def preferences(self, user: Names, *, n: int = 10) -> pl.DataFrame:
        """The tags with a user's highest Θ: `query`, `rank`, `user`, `tag` and `score`."""
        catalog, count, rows = self._catalog, _checks.whole_number("n", n, least=1), []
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
    def users_(self) -> list[str]:
        return self._catalog.data.users.names.to_list()

    @property
    def tag_items_(self) -> csr_array:
        """Φ, [tag, item], averaged over the chains. It is sparse, and each row sums to 1."""
        marks, phi = self._catalog.tag_marks, self._fitted.by_cell().mean(axis=0)
        return csr_array((phi, marks.indices, marks.indptr), marks.shape).T.tocsr()

    @property
    def user_tags_(self) -> NDArray[np.float64]:
        """Θ, [user, tag], with rows that sum to 1. `preferences` needs far less memory."""
        return self._fitted.preferences(np.arange(len(self._catalog.data.users)))

    @property
    def chosen_(self) -> dict[str, float]:
        """The values used for the settings that were left out. That of `alpha` is its sum."""
        return dict(self._fitted.chosen)

    @property
    def n_left_out_(self) -> int:
        """The (user, item) pairs that played no part, since their item has no tag."""
        catalog = self._catalog
        return int(np.diff(catalog.audience.indptr)[catalog.item_sizes == 0].sum())

    def _restore(self, catalog: Catalog, state: dict[str, Any]) -> FeatureScores:
        return FeatureScores.from_state(catalog, state)
