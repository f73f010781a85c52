"""What the topic models share: their settings, and everything that can be asked of them."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import polars as pl
from numpy.typing import NDArray

from taglore import _checks
from taglore.answers import questions
from taglore.answers.catalog import Catalog
from taglore.answers.search import NEEDS_TAGGINGS
from taglore.data.folksonomy import Folksonomy, unwrap
from taglore.errors import UnsupportedJobError
from taglore.models.model import Model
from taglore.models.request import Request
from taglore.models.topics.fitted import FittedTopics
from taglore.models.topics.posterior import Posterior
from taglore.models.topics.recipe import Recipe


@dataclass(kw_only=True, eq=False)
class TopicModel(Model[FittedTopics]):
    _jobs = ("similar", "search", "suggest")
    _token_columns: ClassVar[tuple[str, ...]] = ("item", "tag", "user", "topic")

    n_topics: int | None = None
    alpha: float = 0.1
    eta: float = 0.01
    learn_priors: bool = True
    average_last: int | None = None

    similar = questions.similar
    search = questions.search
    suggest = questions.suggest
    senses = questions.senses
    topics = questions.topics

    def assignments(self, chain: int = 0) -> pl.DataFrame:
        """A row a token, with what the chain's last sweep assigned to it."""
        posterior = self._posterior
        chain = _checks.whole_number("chain", chain, least=0, most=posterior.n_chains - 1)
        return posterior.data.decode(posterior.tokens(chain).select(self._token_columns))

    def log_likelihood(self, data: Folksonomy) -> pl.DataFrame:
        """Some held-out taggings, each with the `log_likelihood` of its tag given item and user.

        It is null where the item or the tag was not trained on. exp(-mean) is the perplexity.
        """
        logs = self._fitted.tag_chances.log_likelihoods(unwrap(data))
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

    def _train(self, request: Request[FittedTopics]) -> FittedTopics:
        catalog = request.catalog
        if catalog.data.taggings.is_empty():
            raise UnsupportedJobError(
                f"{type(self).__name__} needs {NEEDS_TAGGINGS}; this data has none."
            )
        recipe = Recipe.checked(request.settings, catalog.data)
        from taglore.models.topics.fitting import sample_posterior

        return FittedTopics(sample_posterior(request, recipe), catalog)

    def _restore(self, catalog: Catalog, state: dict[str, Any]) -> FittedTopics:
        return FittedTopics(Posterior.from_state(catalog.data, state["posterior"]), catalog)
