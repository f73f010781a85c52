"""The correlated probabilistic feature scoring model."""

import os
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from taglore.answers.batches import Names
from taglore.answers.questions import OnUnknown
from taglore.answers.related import Correlations, answer_related
from taglore.models.pfsm import PFSM
from taglore.models.request import Request
from taglore.models.scores.fitted import FeatureScores


@dataclass(kw_only=True, eq=False)
class CPFSM(PFSM):
    """PFSM in which a user's preferences for different tags are correlated.

        μ, Σ ~ normal-inverse-Wishart        η[user] ~ N(μ, Σ)        Θ[user] = softmax(η[user])

    Args:
        vectors: what the prior's tag similarity comes from: a fastText `.vec` file, or an embedding
            model's name on Hugging Face, or its folder.
        similarity: in place of those, a square frame whose columns are named by tags, or a pair of
            the tags and a matrix. With neither, it is the cosine of the tags' sets of items.
        prior_strength: how many users that similarity counts as.
        max_tags: how many of the most used tags to correlate. The rest are one more component of
            η, which is divided among them as in PFSM.
        warm_sweeps: of PFSM, to start from.
        alpha: as for `PFSM`, in those sweeps and for the rest of the tags.
        beta, max_item_tags, n_sweeps, average_last, tolerance, chains: as for `PFSM`.
    """

    _name = "cpfsm"

    vectors: str | os.PathLike[str] | None = None
    similarity: Any = None
    prior_strength: float = 20.0
    max_tags: int = 200
    warm_sweeps: int | None = None
    chains: int = 2

    def related_tags(
        self, tag: Names, *, n: int = 10, on_unknown: OnUnknown = "raise"
    ) -> pl.DataFrame:
        """The tags that the same users care for; see `Lore.related_tags`."""
        return answer_related(self._catalog, self._correlations, tag, n, on_unknown)

    @property
    def correlated_tags_(self) -> list[str]:
        """The most used first."""
        return self._catalog.data.tags.names.gather(self._correlations.tags).to_list()

    @property
    def correlations_(self) -> NDArray[np.float64]:
        """Among those, of η less its weighted mean: a softmax says nothing of that mean."""
        return self._correlations.learned.copy()

    @property
    def prior_correlations_(self) -> NDArray[np.float64]:
        return self._correlations.prior.copy()

    @property
    def _correlations(self) -> Correlations:
        assert self._fitted.correlations is not None
        return self._fitted.correlations

    def _identity(self) -> dict[str, Any]:
        identity = super()._identity()
        if isinstance(self.vectors, str | os.PathLike) and os.path.isfile(self.vectors):
            identity["vectors"] = os.path.getsize(self.vectors), os.path.getmtime(self.vectors)
        return identity

    def _lasting_settings(self) -> dict[str, Any]:
        if not self._correlations.is_prior_given:
            return self._settings
        return self._settings | {"similarity": (self.correlated_tags_, self._correlations.prior)}

    def _train(self, request: Request[FeatureScores]) -> FeatureScores:
        from taglore.models.scores.pfsm_fitting import fit_cpfsm

        scores = fit_cpfsm(request)
        # The model file has the prior itself, and no path of the machine that made it.
        request.settings.values.update(vectors=None, similarity=None)
        return scores
