"""The Interest Topic Model (Plangprasopchok and Lerman, Modeling Social Annotation)."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from taglore import _checks
from taglore.models.topics.base import TopicModel
from taglore.models.topics.describing import interest_table


@dataclass(kw_only=True, eq=False)
class ITM(TopicModel):
    """LDA in which each interest has its own words for a topic, by collapsed Gibbs sampling.

        φ[item]            ~ Dirichlet(α)        topic    ~ φ[item]
        ψ[user]            ~ Dirichlet(β)        interest ~ ψ[user]
        θ[interest, topic] ~ Dirichlet(η)        tag      ~ θ[interest, topic]

    Priors are per component, where the paper's are totals. The settings are those of `LDA`, and:

    Args:
        n_interests: by default a fifth of the square root of the taggers, from 2 to 8, or 1 if
            there is a single tagger. With one interest this is LDA.
        beta: β, for each interest.
        warm_sweeps: how many of the sweeps are LDA's, to find topics to start from; by default 500,
            or half of `n_sweeps` if that is less. 0 gives the paper's random start.
    """

    _name = "itm"
    _token_columns = ("item", "tag", "user", "topic", "interest")

    n_interests: int | None = None
    beta: float = 0.1
    warm_sweeps: int | None = None

    def interests(self, n: int = 10) -> pl.DataFrame:
        """How each interest words each topic: its `share` of the topic, and its top `tags`."""
        return interest_table(self._posterior, _checks.whole_number("n", n, least=1))

    @property
    def users_(self) -> list[str | None]:
        """The users who tagged. None, last, stands for all taggings without a user."""
        names = self._posterior.data.users.names.extend_constant(None, 1)
        return names.gather(self._posterior.corpus.user_codes).to_list()

    @property
    def n_interests_(self) -> int:
        interests = self._posterior.interests
        return interests.n_labels(0) if interests else 1

    @property
    def user_interests_(self) -> NDArray[np.float64]:
        """ψ, [user, interest], averaged over the first chain's last sweeps."""
        interests = self._posterior.interests
        return interests.distributions(0) if interests else np.ones((len(self.users_), 1))

    @property
    def beta_(self) -> float:
        posterior = self._posterior
        return posterior.last("beta") if posterior.interests else self._settings["beta"]
