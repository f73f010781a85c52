"""What the topic models share: their settings, and everything that can be asked of them."""

from dataclasses import dataclass, replace
from typing import Any, ClassVar, Literal

import numpy as np
import polars as pl
from numpy.typing import NDArray

from taglore import _checks
from taglore.answers.batches import Names
from taglore.answers.catalog import Catalog
from taglore.answers.search import answer_search
from taglore.answers.similar import answer_similar
from taglore.answers.suggest import answer_suggest
from taglore.errors import UnsupportedJobError
from taglore.models.describing import TopicNames, topic_table
from taglore.models.likeness import TopicLikeness
from taglore.models.model import Model
from taglore.models.posterior import Posterior
from taglore.models.recipe import Recipe
from taglore.models.retrieval import TopicSearch
from taglore.models.senses import Senses
from taglore.models.tag_chances import TagChances
from taglore.models.wording import Wording


class Fitted:
    """A trained model's state, and what answers questions from it."""

    def __init__(self, posterior: Posterior, catalog: Catalog) -> None:
        self.posterior, self.catalog = posterior, catalog
        self.wording, names = Wording(posterior), TopicNames(posterior)
        self.likeness = TopicLikeness(posterior, catalog, self.wording, names)
        self.search = TopicSearch(posterior, catalog, self.wording, names)
        self.senses = Senses(posterior, catalog, self.wording)
        self.tag_chances = TagChances(posterior)
        self.answerers = {
            "similar": self.likeness,
            "search": self.search,
            "suggest": self.tag_chances,
        }

    def state(self) -> dict[str, Any]:
        return {"posterior": self.posterior.state()}


@dataclass(kw_only=True, eq=False)
class TopicModel(Model[Fitted]):
    _jobs = ("similar", "search", "suggest")
    _token_columns: ClassVar[tuple[str, ...]] = ("item", "tag", "user", "topic")

    n_topics: int | None = None
    alpha: float = 0.1
    eta: float = 0.01
    learn_priors: bool = True
    n_sweeps: int | None = None
    average_last: int | None = None
    tolerance: float = 1e-3
    chains: int = 1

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

    def suggest(
        self,
        item: Names | None = None,
        *,
        user: Names | None = None,
        n: int | None = 5,
        new_only: bool = False,
        on_unknown: Literal["raise", "fallback"] = "raise",
    ) -> pl.DataFrame:
        """The tags that the user is likeliest to give the item; see `Lore.suggest`.

        The score is that probability, and a tag fits from 0.05.
        """
        catalog, chances = self._fitted.catalog, self._fitted.tag_chances
        options = {"n": n, "new_only": new_only}
        return answer_suggest(catalog, chances, item, user, None, **options, on_unknown=on_unknown)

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
    def _posterior(self) -> Posterior:
        return self._fitted.posterior

    def _train(self, catalog: Catalog, settings: dict[str, Any], **how: Any) -> Fitted:
        data = catalog.data
        if data.taggings.is_empty():
            raise UnsupportedJobError(
                f"{type(self).__name__} needs taggings, with item and tag columns; "
                "this data has none."
            )
        recipe = Recipe.checked(settings, data)

        from taglore.models.sampling import sample_posterior

        earlier = how.get("earlier")
        start = earlier and replace(earlier, fitted=earlier.fitted.posterior)
        return Fitted(sample_posterior(data, recipe, how["means"], how["label"], start), catalog)

    def _restore(self, catalog: Catalog, state: dict[str, Any]) -> Fitted:
        return Fitted(Posterior.from_state(catalog.data, state["posterior"]), catalog)
