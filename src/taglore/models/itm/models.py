"""LDA, ITM, HDP and HDPITM: their equations, settings and public results."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import polars as pl
from numpy.typing import NDArray

from taglore import _checks
from taglore.answers import items, suggest
from taglore.answers.question import Names, OnUnknown
from taglore.data import needs
from taglore.data.catalog import Catalog
from taglore.data.folksonomy import Folksonomy, unwrap
from taglore.models.itm.config import Config
from taglore.models.itm.fitted import FittedTopics, interest_table, topic_table
from taglore.models.itm.posterior import Posterior
from taglore.models.itm.senses import sense_table
from taglore.models.model import Model
from taglore.models.training import TrainingInput


@dataclass(kw_only=True, eq=False)
class TopicModel(Model[FittedTopics]):
    _token_columns: ClassVar[tuple[str, ...]] = ("item", "tag", "user", "topic")

    n_topics: int | None = None
    alpha: float = 0.1
    eta: float = 0.01
    learn_priors: bool = True
    average_last: int | None = None

    similar = items.similar
    search = items.search
    suggest = suggest.suggest

    def senses(self, tag: Names, *, n: int = 10, on_unknown: OnUnknown = "raise") -> pl.DataFrame:
        """The distinct meanings of a tag; see `Lore.senses`."""
        return sense_table(self._posterior, self._catalog, tag, n, on_unknown)

    def topics(self, n: int = 10) -> pl.DataFrame:
        """A row a topic: its `share` of the whole, and its top `tags`, `items` and `titles`."""
        return topic_table(self._posterior, _checks.whole_number("n", n, least=1))

    def assignments(self, chain: int = 0) -> pl.DataFrame:
        """A row a token, with what the chain's last sweep assigned to it."""
        posterior = self._posterior
        chain = _checks.whole_number("chain", chain, least=0, most=posterior.n_chains - 1)
        return posterior.data.decode(posterior.tokens(chain).select(self._token_columns))

    def log_likelihood(self, data: Folksonomy) -> pl.DataFrame:
        """Some held-out taggings, each with the `log_likelihood` of its tag given item and user.

        It is null where the item or the tag was not trained on. exp(-mean) is the perplexity.
        """
        logs = self._fitted.tags.log_likelihoods(unwrap(data))
        return data.taggings.with_columns(pl.Series("log_likelihood", logs, nan_to_null=True))

    @property
    def items_(self) -> list[str]:
        """The items that have tags."""
        posterior = self._posterior
        return posterior.data.items.names.gather(posterior.topics.codes).to_list()

    @property
    def n_topics_(self) -> int:
        return self._posterior.topics.n_labels(0)

    @property
    def item_topics_(self) -> NDArray[np.float64]:
        """φ, [item, topic], averaged over the first chain's last sweeps."""
        return self._posterior.topics.distributions(0)

    @property
    def topic_tags_(self) -> NDArray[np.float64]:
        """θ over all interests, [topic, tag], from the first chain's last sweep."""
        posterior = self._posterior
        smoothed = np.full((self.n_topics_, posterior.corpus.n_tags), self.eta_)
        np.add.at(smoothed, (posterior.topics.labels[0], posterior.corpus.tag), 1)
        return smoothed / smoothed.sum(axis=1, keepdims=True)

    @property
    def alpha_(self) -> float:
        return self._posterior.last("alpha")

    @property
    def eta_(self) -> float:
        return float(self._posterior.tag_priors[0])

    @property
    def _posterior(self) -> Posterior:
        return self._fitted.posterior

    def _train(self, inputs: TrainingInput[FittedTopics]) -> FittedTopics:
        catalog = inputs.catalog
        needs.TAGGINGS.check(catalog, f"{type(self).__name__} needs")
        config = Config.checked(inputs.settings, catalog.data)
        from taglore.models.itm.training import sample_posterior

        return FittedTopics(sample_posterior(inputs, config), catalog)

    def _restore(self, catalog: Catalog, state: dict[str, Any]) -> FittedTopics:
        return FittedTopics(Posterior.from_state(catalog.data, state["posterior"]), catalog)


@dataclass(kw_only=True, eq=False)
class LDA(TopicModel):
    """LDA by collapsed Gibbs sampling. Who gave a tag is ignored.

        φ[item]  ~ Dirichlet(α)        topic ~ φ[item]
        θ[topic] ~ Dirichlet(η)        tag   ~ θ[topic]

    The score of `similar` is one minus the Jensen-Shannon divergence in bits. That of `search` is
    the tags' likelihood times the item's tokens, as a share of the best item's. That of `suggest`
    is a probability, and a tag fits from 0.05.

    Args:
        n_topics: by default a fifth of the square root of the tokens, from 2 to 128.
        alpha: α, for each topic.
        eta: η, for each tag.
        learn_priors: resample the priors every tenth sweep, starting from the values given.
        n_sweeps: the exact number to run. Left out, training stops when it has converged.
        average_last: how many final sweeps to average φ over; by default 100, or a fifth of
            `n_sweeps` if that is less.
        tolerance: converged means that 50 sweeps change the log joint by less than this share.
        chains: independent runs, whose similarities are averaged.
        seed: the same data, settings and seed give the same model, at any number of threads.
        threads: by default one for each core.
        progress: whether to show a bar; by default on a terminal or in a notebook.
    """

    _name = "lda"


@dataclass(kw_only=True, eq=False)
class ITM(TopicModel):
    """LDA in which each interest has its own tag distribution for a topic, by Gibbs sampling.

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
        """How each interest tags each topic: its `share` of the topic, and its top `tags`."""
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


@dataclass(kw_only=True, eq=False)
class HDP(TopicModel):
    """LDA in which the data chooses the number of topics, which `n_topics_` then gives.

        weights  ~ GEM(γ)
        φ[item]  ~ DP(μ, weights)      topic ~ φ[item]
        θ[topic] ~ Dirichlet(η)        tag   ~ θ[topic]

    Training lets the topics grow, freezes their number, and averages: Plangprasopchok and Lerman's
    HDP+LDA. The settings are those of `LDA`, and:

    Args:
        n_topics: how many to start from.
        max_topics: the most topics that there can be.
        alpha: μ, a total over all topics. Small values give an item few topics.
        gamma: γ. Large values give the collection many topics.
        grow_sweeps: how long new topics may appear; by default 500 sweeps, or two fifths of
            `n_sweeps` if that is less.
        freeze: with False, new topics appear until the end, as in plain HDP. The averaged sweeps
            have room for at least eight more than they begin with.
        split_merge: whether growing also splits and merges whole topics. Without it the number
            found stays near the start for thousands of sweeps.
    """

    _name = "hdp"

    alpha: float = 1.0
    gamma: float = 1.0
    max_topics: int = 400
    grow_sweeps: int | None = None
    freeze: bool = True
    split_merge: bool = True


@dataclass(kw_only=True, eq=False)
class HDPITM(HDP, ITM):
    """ITM in which the data chooses the numbers of topics and interests.

        φ[item]            ~ DP(μ_z, topic weights)         topic    ~ φ[item]
        ψ[user]            ~ DP(μ_x, interest weights)      interest ~ ψ[user]
        θ[interest, topic] ~ Dirichlet(η)                   tag      ~ θ[interest, topic]

    Each set of weights is GEM(γ), with a γ of its own. The default schedule is the paper's
    HDPITM+ITM. The settings are those of `HDP` and `ITM`, and:

    Args:
        n_interests: how many to start from.
        max_interests: the most interests that there can be.
        beta: μ_x, a total over all interests.
        warm_sweeps: how many of the sweeps are HDP's, before `grow_sweeps` begin; by default 100,
            or a fifth of `n_sweeps` if that is less.
    """

    _name = "hdpitm"

    beta: float = 1.0
    max_interests: int = 80
