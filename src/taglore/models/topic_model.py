"""What the topic models share: their settings, and everything that can be asked of them."""

import os
from dataclasses import dataclass, fields
from typing import Any, ClassVar, Literal, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from taglore import _checks
from taglore.answers.batches import Names
from taglore.answers.catalog import Catalog
from taglore.answers.search import answer_search
from taglore.answers.similar import answer_similar
from taglore.data.folksonomy import Folksonomy, unwrap
from taglore.errors import NotFittedError, UnsupportedJobError
from taglore.models.describing import TopicNames, topic_table
from taglore.models.likeness import TopicLikeness
from taglore.models.posterior import Posterior
from taglore.models.recipe import Recipe
from taglore.models.retrieval import TopicSearch
from taglore.models.senses import Senses
from taglore.models.wording import Wording
from taglore.storage import archive


class Fitted:
    """A trained model's state, and what answers questions from it."""

    def __init__(self, settings: dict[str, Any], posterior: Posterior, catalog: Catalog) -> None:
        self.settings = settings  # as they were at the time
        self.posterior, self.catalog = posterior, catalog
        self.wording, names = Wording(posterior), TopicNames(posterior)
        self.likeness = TopicLikeness(posterior, catalog, self.wording, names)
        self.search = TopicSearch(posterior, catalog, self.wording, names)
        self.senses = Senses(posterior, catalog, self.wording)


@dataclass(kw_only=True, eq=False)
class TopicModel:
    _name: ClassVar[str]
    _token_columns: ClassVar[tuple[str, ...]] = ("item", "tag", "user", "topic")

    n_topics: int | None = None
    alpha: float = 0.1
    eta: float = 0.01
    learn_priors: bool = True
    n_sweeps: int | None = None
    average_last: int | None = None
    tolerance: float = 1e-3
    chains: int = 1
    seed: int = 0
    threads: int | None = None
    progress: bool | None = None

    def __post_init__(self) -> None:
        self._result: Fitted | None = None

    def fit(self, data: Folksonomy) -> Self:
        """Train on the taggings, from the start."""
        return self._fit(Catalog(unwrap(data)), label=type(self).__name__)

    def similar(
        self,
        item: Names | None = None,
        *,
        tags: Names | None = None,
        n: int = 10,
        among: Names | None = None,
        exclude: Names | None = None,
        tagged: Names | None = None,
        on_unknown: Literal["raise", "fallback"] = "raise",
    ) -> pl.DataFrame:
        """The items of `items_` with the nearest topic mixes; see `Lore.similar`.

        The score is one minus the Jensen-Shannon divergence in bits, averaged over the chains.
        """
        fitted = self._fitted
        return answer_similar(
            fitted.catalog,
            fitted.likeness,
            item,
            tags,
            n=n,
            among=among,
            exclude=exclude,
            tagged=tagged,
            on_unknown=on_unknown,
        )

    def search(
        self,
        tags: Names,
        *,
        user: Names | None = None,
        n: int = 10,
        among: Names | None = None,
        exclude: Names | None = None,
        tagged: Names | None = None,
        on_unknown: Literal["raise", "fallback"] = "raise",
    ) -> pl.DataFrame:
        """The items of `items_` that are likeliest to get these tags; see `Lore.search`.

        The score is that likelihood times the item's tokens, as a share of the best item's.
        """
        fitted = self._fitted
        return answer_search(
            fitted.catalog,
            fitted.search,
            tags,
            user,
            n=n,
            among=among,
            exclude=exclude,
            tagged=tagged,
            on_unknown=on_unknown,
        )

    def senses(
        self, tag: Names, *, n: int = 10, on_unknown: Literal["raise", "fallback"] = "raise"
    ) -> pl.DataFrame:
        """The distinct meanings of a tag; see `Lore.senses`."""
        return self._fitted.senses.answer(tag, n, on_unknown)

    def topics(self, n: int = 10) -> pl.DataFrame:
        """A row a topic: its `share` of the tokens, and its top `tags`, `items` and `titles`."""
        return topic_table(self._posterior, _checks.whole_number("n", n, least=1))

    def assignments(self, chain: int = 0) -> pl.DataFrame:
        """A row a token, with what the chain's last sweep assigned to it."""
        posterior = self._posterior
        chain = _checks.whole_number("chain", chain, least=0, most=posterior.n_chains - 1)
        return posterior.data.decode(posterior.tokens(chain).select(self._token_columns))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a model file, which `taglore.load` opens as a `Lore` with just this model."""
        models = {self._name: self._state()}
        archive.write(path, {"data": self._posterior.data.state(), "models": models, "jobs": {}})

    @property
    def items_(self) -> list[str]:
        """The items that have tags."""
        posterior = self._posterior
        return posterior.data.items.names.gather(posterior.topics.codes).to_list()

    @property
    def tags_(self) -> list[str]:
        return self._posterior.data.tags.names.to_list()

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
    def trace_(self) -> pl.DataFrame:
        """Every tenth sweep of each chain, and the last: likelihoods and priors."""
        return self._posterior.trace.clone()

    @property
    def n_sweeps_(self) -> int:
        return int(self._posterior.trace["sweep"][-1])

    @property
    def converged_(self) -> bool | None:
        """Whether the stopping rule was met; None if `n_sweeps` was given."""
        return self._posterior.converged

    @property
    def _fitted(self) -> Fitted:
        if self._result is None:
            raise NotFittedError(f"This {type(self).__name__} is not trained yet: call fit(data).")
        return self._result

    @property
    def _posterior(self) -> Posterior:
        return self._fitted.posterior

    def _fit(self, catalog: Catalog, label: str) -> Self:
        data = catalog.data
        if data.taggings.is_empty():
            raise UnsupportedJobError(
                f"{type(self).__name__} needs taggings, with item and tag columns; "
                "this data has none."
            )
        settings = {field.name: getattr(self, field.name) for field in fields(self)}
        how = {name: settings.pop(name) for name in ("threads", "progress")}
        recipe = Recipe.checked(settings, data)

        from taglore.models.sampling import sample_posterior

        posterior = sample_posterior(data, recipe, label=label, **how)
        self._result = Fitted(settings, posterior, catalog)
        return self

    def _state(self) -> dict[str, Any]:
        return {"settings": self._fitted.settings, "posterior": self._posterior.state()}

    @classmethod
    def _from_state(cls, catalog: Catalog, state: dict[str, Any]) -> Self:
        model = cls(**state["settings"])
        posterior = Posterior.from_state(catalog.data, state["posterior"])
        model._result = Fitted(state["settings"], posterior, catalog)
        return model
