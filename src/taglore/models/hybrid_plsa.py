"""Hybrid PLSA (Wetzker, Umbrath and Said): one set of topics for both users and tags."""

from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.sparse import csr_array

from taglore import _checks
from taglore.answers.batches import Names
from taglore.answers.catalog import Catalog
from taglore.answers.recommend import answer_recommend
from taglore.answers.search import answer_search
from taglore.models.aspects import AspectRecommender, Aspects, AspectSearch
from taglore.models.describing import aspect_table
from taglore.models.model import Model


class FittedAspects:
    def __init__(self, aspects: Aspects, catalog: Catalog) -> None:
        self.aspects, self.catalog = aspects, catalog
        self.recommender = AspectRecommender(aspects, catalog)
        self.search = AspectSearch(aspects, catalog)
        self.answerers = {"recommend": self.recommender, "search": self.search}

    def state(self) -> dict[str, Any]:
        return {"aspects": self.aspects.state()}


@dataclass(kw_only=True, eq=False)
class HybridPLSA(Model[FittedAspects]):
    """Two aspect models that share P(item | topic), trained by EM to maximise

        α Σ f(i, u) log P(i|u)  +  (1 − α) Σ f(i, t) log P(i|t)

    where P(i|u) = Σ P(i|z) P(z|u), and P(i|t) = Σ P(i|z) P(z|t).

    Args:
        n_topics: by default a fifth of the square root of the pairs observed, from about 10 to 128.
        alpha: α, from 0 (tags alone) to 1 (users alone).
        n_sweeps: the exact number of iterations. Left out, it is the number, from 30 up, at
            which a first run does best on a tenth of the data. The chains then train on all of it.
        tolerance: that first run ends when ten sweeps gain less than this share.
        chains: runs from different random starts, whose P(i|u) are averaged.
        seed: the same data, settings and seed give the same model, at any number of threads.
        threads: by default one for each core.
        progress: whether to show a bar; by default only on a terminal.
    """

    _name = "hybridplsa"
    _jobs = ("recommend", "search")

    n_topics: int | None = None
    alpha: float = 0.5
    n_sweeps: int | None = None
    tolerance: float = 3e-4
    chains: int = 1

    def recommend(
        self,
        user: Names | None = None,
        *,
        items: Names | None = None,
        tags: Names | None = None,
        n: int = 10,
        among: Names | None = None,
        exclude: Names | None = None,
        tagged: Names | None = None,
        on_unknown: Literal["raise", "fallback"] = "raise",
    ) -> pl.DataFrame:
        """The unseen items with the highest P(i|u), which is the score; see `Lore.recommend`."""
        fitted = self._fitted
        filters = {"among": among, "exclude": exclude, "tagged": tagged, "on_unknown": on_unknown}
        return answer_recommend(
            fitted.catalog, fitted.recommender, user, items, tags, n=n, **filters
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
        """The items with the highest P(i|t), or its geometric mean; see `Lore.search`."""
        fitted = self._fitted
        filters = {"among": among, "exclude": exclude, "tagged": tagged, "on_unknown": on_unknown}
        return answer_search(fitted.catalog, fitted.search, tags, user, n=n, **filters)

    def topics(self, n: int = 10) -> pl.DataFrame:
        """A row a topic: its `share`, P(z), and its top `tags`, `items` and `titles`."""
        count = _checks.whole_number("n", n, least=1)
        return aspect_table(self._fitted.aspects, self._fitted.catalog, count)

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
    def n_topics_(self) -> int:
        return int(self._fitted.aspects.topic_shares.shape[1])

    @property
    def topic_items_(self) -> NDArray[np.float64]:
        """P(i|z), [topic, item]. This and the other distributions are the first chain's."""
        return _rows_to_one(self._first_chain(self._fitted.aspects.item_chances).T)

    @property
    def item_topics_(self) -> NDArray[np.float64]:
        """P(z|i), [item, topic]. Here and below, a row that nothing bears on is uniform."""
        aspects = self._fitted.aspects
        return _rows_to_one(self._first_chain(aspects.item_chances) * aspects.topic_shares[0])

    @property
    def user_topics_(self) -> NDArray[np.float64]:
        """P(z|u), [user, topic]."""
        contexts = self._fitted.aspects.context_topics
        return _rows_to_one(self._first_chain(contexts[: len(self.users_)]))

    @property
    def tag_topics_(self) -> NDArray[np.float64]:
        """P(z|t), [tag, topic]."""
        contexts = self._fitted.aspects.context_topics
        return _rows_to_one(self._first_chain(contexts[len(self.users_) :]))

    @property
    def trace_(self) -> pl.DataFrame:
        """The `log_likelihood` after each `sweep` of each `chain`."""
        return self._fitted.aspects.trace.clone()

    @property
    def n_sweeps_(self) -> int:
        return int(self._fitted.aspects.trace["sweep"][-1])

    @property
    def converged_(self) -> bool | None:
        """Whether the stopping rule was met; None if `n_sweeps` was given."""
        return self._fitted.aspects.converged

    def _first_chain(self, matrix: csr_array) -> NDArray[np.float64]:
        return matrix[:, : self.n_topics_].toarray().astype(np.float64)

    def _train(self, catalog: Catalog, settings: dict[str, Any], **how: Any) -> FittedAspects:
        from taglore.models.aspect_fitting import fit_aspects

        earlier = how.get("earlier")
        start = earlier and replace(earlier, fitted=earlier.fitted.aspects)
        aspects = fit_aspects(catalog, settings, how["means"], how["label"], start)
        return FittedAspects(aspects, catalog)

    def _restore(self, catalog: Catalog, state: dict[str, Any]) -> FittedAspects:
        return FittedAspects(Aspects.from_state(state["aspects"]), catalog)


def _rows_to_one(weights: NDArray[np.float64]) -> NDArray[np.float64]:
    weights[~weights.any(axis=1)] = 1
    return weights / weights.sum(axis=1, keepdims=True)
