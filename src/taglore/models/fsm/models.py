"""FFSM, PFSM and CPFSM: their equations, settings and public results."""

import os
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.sparse import csr_array

from taglore import _checks
from taglore.answers import audit, best
from taglore.answers.question import Names, OnUnknown, one_or_many
from taglore.answers.related import Correlations, answer_related
from taglore.data.catalog import Catalog
from taglore.errors import UnsupportedJobError
from taglore.models.fsm.fitted import FeatureScores
from taglore.models.held_out import held_out_rows
from taglore.models.model import Model
from taglore.models.priors import PriorSetting
from taglore.models.training import TrainingInput, tokens_of
from taglore.ranking.rank import top_n


@dataclass(kw_only=True, eq=False)
class ScoringModel(Model[FeatureScores]):
    """The score of `best` is Φ. `audit` scores a tag by its share of the item's interactions."""

    max_item_tags: int | None = None
    chains: int = 4

    best = best.best
    audit, doubtful = audit.audit, audit.doubtful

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

    def log_likelihood(self, data: Any) -> pl.DataFrame:
        """Some held-out interactions, each with log P(item | user), which is Σ ΘΦ.

        It is null for an unknown user, and for an item that has no tag.
        """
        rows = held_out_rows(data, self._catalog.data, with_tags=False)
        known = rows.known & (self._catalog.item_sizes[rows.items] > 0)
        return rows.scored(known, self._fitted.probs(rows.users[known], rows.items[known]))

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
        return int(catalog.n_users[catalog.item_sizes == 0].sum())

    def _state_without_rows(self) -> dict[str, Any]:
        return self._fitted.state() | {"token_tags": None}

    def _parameter(self, name: str) -> Any:
        if name not in self._fitted.parameters:
            raise UnsupportedJobError("An older taglore did not store this. Fit the model again.")
        return self._fitted.parameters[name].astype(np.float64)

    def _restore(self, catalog: Catalog, state: dict[str, Any]) -> FeatureScores:
        return FeatureScores.from_state(catalog, state)


@dataclass(kw_only=True, eq=False)
class FFSM(ScoringModel):
    """Non-negative Θ [user, tag] and Φ [tag, item], with Φ zero off an item's tags, that minimise

        Σ w (Y − ΘΦ)²  +  λ (‖Θ‖² + ‖Φ‖²)

    where w is 1 for an interaction and w₀ elsewhere.

    Args:
        missing_weight: w₀, above 0 and up to 1.
        regularization: λ. Either is chosen on held-out interactions if it is left out.
        max_item_tags: let only this many of each item's tags, the most used on it, score above 0.
        n_sweeps: the exact number of passes over both factors; by default until convergence.
        tolerance: converged means that ten sweeps lower the objective by less than this share.
        chains: random starts, whose answers are averaged and compared. Each uses one thread.
        seed, threads, progress: as for `LDA`.
    """

    _name = "ffsm"

    missing_weight: float | None = None
    regularization: float | None = None

    @property
    def user_factors_(self) -> csr_array:
        """The first start's Θ, [user, tag], as it minimises the objective and is not normalised."""
        return self._parameter("theta").sorted_indices()

    @property
    def item_factors_(self) -> csr_array:
        """The same for Φ, [tag, item]."""
        return self._parameter("phi").T.tocsr()

    def _train(self, inputs: TrainingInput[FeatureScores]) -> FeatureScores:
        from taglore.models.fsm.ffsm import fit_ffsm

        return fit_ffsm(inputs)


@dataclass(kw_only=True, eq=False)
class PFSM(ScoringModel):
    """LDA in which each interaction is made for one of its item's tags.

        Θ[user] ~ Dirichlet(α)                            tag  ~ Θ[user]
        Φ[tag]  ~ Dirichlet(β), over the tag's items      item ~ Φ[tag]

    Args:
        alpha: α, for each tag. Left out, it is in proportion to the tag's items, or else a tag that
            one item has would take all of that item's interactions.
        beta: β, for each item of a tag. Left out, it is in proportion to the tag's uses on the
            item. The size of either is then chosen on held-out interactions. Either may be one
            number, one for each tag or item, or a mapping from some, whose others get 0.5.
        max_item_tags: let only this many of each item's tags, the most used on it, score above 0.
        n_sweeps, average_last, tolerance, seed, threads, progress: as for `LDA`.
        chains: independent runs, whose answers are averaged and compared. Each uses one thread.
    """

    _name = "pfsm"

    alpha: PriorSetting | None = None
    beta: PriorSetting | None = None
    average_last: int | None = None

    def assignments(self, chain: int = 0) -> pl.DataFrame:
        """A row a token: its `user` and `item`, and the `tag` that the last sweep gave it."""
        catalog, tags = self._catalog, self._fitted.token_tags
        catalog.data.check_rows("Assignments need")
        assert tags is not None
        chain = _checks.whole_number("chain", chain, least=0, most=len(tags) - 1)
        items, users = tokens_of(catalog.choice_tokens)
        tokens = pl.DataFrame({"user": users, "item": items, "tag": tags[chain]})
        return catalog.data.decode(tokens).with_columns(topic=tokens["tag"])

    def _train(self, inputs: TrainingInput[FeatureScores]) -> FeatureScores:
        from taglore.models.fsm.pfsm import fit_pfsm

        return fit_pfsm(inputs)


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
        prior_mean: μ₀: one number, one for each tag, or a mapping from some, whose others get 0.
        mean_strength: λ, which is how many users μ₀ counts as.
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
    prior_mean: PriorSetting = 0.0
    mean_strength: float = 1.0
    max_tags: int = 200
    warm_sweeps: int | None = None
    chains: int = 2

    def related_tags(
        self, tag: Names, *, n: int = 10, on_unknown: OnUnknown = "raise"
    ) -> pl.DataFrame:
        """The tags whose preferences correlate most with a tag's; see `Lore.related_tags`."""
        return answer_related(self._catalog, self._correlations, tag, n, on_unknown, shrunk=False)

    @property
    def correlated_tags_(self) -> list[str]:
        """The tags whose correlations are modelled, the most used first."""
        return self._catalog.data.tags.names.gather(self._correlations.tags).to_list()

    @property
    def correlations_(self) -> NDArray[np.float64]:
        """Their correlations, of η minus its weighted mean, which a softmax cannot identify."""
        return self._correlations.learned.copy()

    @property
    def prior_correlations_(self) -> NDArray[np.float64]:
        return self._correlations.prior.copy()

    @property
    def mean_(self) -> NDArray[np.float64]:
        """μ's posterior mean: for each of `correlated_tags_`, and last for the rest, if any."""
        return self._parameter("mean")

    @property
    def covariance_(self) -> NDArray[np.float64]:
        """The same for Σ."""
        return self._parameter("covariance")

    @property
    def user_logits_(self) -> NDArray[np.float64]:
        """The same for η, with a row a user."""
        return self._parameter("logits")

    @property
    def _correlations(self) -> Correlations:
        assert self._fitted.correlations is not None
        return self._fitted.correlations

    def _identity(self) -> dict[str, Any]:
        identity = super()._identity()
        if isinstance(self.vectors, str | os.PathLike) and os.path.isfile(self.vectors):
            identity["vectors"] = os.path.getsize(self.vectors), os.path.getmtime(self.vectors)
        return identity

    def _update_settings(self) -> dict[str, Any]:
        if not self._correlations.is_prior_given:
            return self._settings
        return self._settings | {"similarity": (self.correlated_tags_, self._correlations.prior)}

    def _train(self, inputs: TrainingInput[FeatureScores]) -> FeatureScores:
        from taglore.models.fsm.cpfsm import fit_cpfsm

        scores = fit_cpfsm(inputs)
        # The model file stores the prior matrix, and never a local path.
        inputs.settings.values.update(vectors=None, similarity=None)
        return scores
