"""Hybrid PLSA (Wetzker, Umbrath and Said): one set of topics for both users and tags."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.sparse import csr_array

from taglore import _checks
from taglore.answers import items
from taglore.data.catalog import Catalog
from taglore.data.matrices import shares_or_even
from taglore.models.held_out import held_out_rows
from taglore.models.model import Model
from taglore.models.plsa.fitted import FittedPLSA
from taglore.models.terms import coherence_table, term_table
from taglore.models.training import TrainingInput


@dataclass(kw_only=True, eq=False)
class HybridPLSA(Model[FittedPLSA]):
    """Two aspect models that share P(item | topic), trained by EM to maximise

        α Σ f(i, u) log P(i|u)  +  (1 − α) Σ f(i, t) log P(i|t)

    where P(i|u) = Σ P(i|z) P(z|u), and P(i|t) = Σ P(i|z) P(z|t). Those are the scores of
    `recommend` and `search`.

    Args:
        n_topics: by default a fifth of the square root of the pairs observed, from about 10 to 128.
        alpha: α, from 0 (tags alone) to 1 (users alone).
        n_sweeps: the exact number of iterations. Left out, it is the number, from 30 up, at
            which a first run does best on a tenth of the data. The chains then train on all of it.
        tolerance: that first run ends when ten sweeps gain less than this share.
        chains: runs from different random starts, whose P(i|u) are averaged.
        seed: the same data, settings and seed give the same model, at any number of threads.
        threads: by default one for each core.
        progress: whether to show a bar; by default on a terminal or in a notebook.
    """

    _name = "hybridplsa"
    _can_scan = True

    n_topics: int | None = None
    alpha: float = 0.5
    tolerance: float = 3e-4

    recommend = items.recommend
    search = items.search

    def topics(self, n: int = 10) -> pl.DataFrame:
        """A row a topic: its `share` of the whole, and its top `tags`, `items` and `titles`."""
        return self._fitted.topic_table(_checks.whole_number("n", n, least=1))

    def topic_terms(self, n: int = 10) -> pl.DataFrame:
        """Each topic's likeliest tags, by P(t|z); see `Lore.topic_terms`."""
        return term_table([self._fitted.terms()], _checks.whole_number("n", n, least=1))

    def coherence(self, n: int = 10) -> pl.DataFrame:
        """A row a `topic`: the `npmi` and `umass` of its top `n` tags, which are its `terms`."""
        count = _checks.whole_number("n", n, least=2)
        self._catalog.data.check_item_tags("Coherence needs")
        return coherence_table(self._fitted.terms(), self._catalog.tag_counts, count)

    def log_likelihood(self, data: Any) -> pl.DataFrame:
        """Some held-out interactions with log P(i|u), and then taggings with log P(i|t).

        It is null where a name was not trained on.
        """
        rows = held_out_rows(data, self._catalog.data, with_tags=True)
        contexts = np.where(rows.tags < 0, rows.users, len(self._catalog.data.users) + rows.tags)
        known = rows.known
        return rows.scored(known, self._fitted.pair_probs(rows.items[known], contexts[known]))

    @property
    def users_(self) -> list[str]:
        return self._catalog.data.users.names.to_list()

    @property
    def n_topics_(self) -> int:
        return int(self._fitted.topic_shares.shape[1])

    @property
    def topic_items_(self) -> NDArray[np.float64]:
        """P(i|z), [topic, item]. This and the other distributions are the first chain's."""
        return shares_or_even(self._first_chain(self._fitted.item_chances).T)

    @property
    def item_topics_(self) -> NDArray[np.float64]:
        """P(z|i), [item, topic]. Here and below, a row without any data is uniform."""
        fitted = self._fitted
        return shares_or_even(self._first_chain(fitted.item_chances) * fitted.topic_shares[0])

    @property
    def user_topics_(self) -> NDArray[np.float64]:
        """P(z|u), [user, topic]."""
        contexts = self._fitted.context_topics
        return shares_or_even(self._first_chain(contexts[: len(self.users_)]))

    @property
    def tag_topics_(self) -> NDArray[np.float64]:
        """P(z|t), [tag, topic]."""
        contexts = self._fitted.context_topics
        return shares_or_even(self._first_chain(contexts[len(self.users_) :]))

    def _first_chain(self, matrix: csr_array) -> NDArray[np.float64]:
        return matrix[:, : self.n_topics_].toarray().astype(np.float64)

    def _train(self, inputs: TrainingInput[FittedPLSA]) -> FittedPLSA:
        from taglore.models.plsa.training import fit_plsa

        return fit_plsa(inputs)

    def _restore(self, catalog: Catalog, state: dict[str, Any]) -> FittedPLSA:
        return FittedPLSA.from_state(catalog, state)
