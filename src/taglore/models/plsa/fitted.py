"""A trained hybrid PLSA: its distributions, and the scores that they give."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.sparse import csr_array

from taglore.data.catalog import Catalog
from taglore.data.matrices import Positions, Scores, scaled, shares
from taglore.data.sparse_rows import rows_of
from taglore.models.itm.config import default_count
from taglore.models.priors import Prior
from taglore.models.terms import TopicTerms
from taglore.ranking.rank import top_n
from taglore.ranking.reasons import leading_causes, matching_tags
from taglore.ranking.scorer import Batch, DenseScorer, Query, Reasons

Mixes = NDArray[np.floating]  # [..., chain, topic]

_FOLD_IN_SWEEPS = 20
_LEAST_PROB = 1e-12
_STORED = ("item_chances", "context_topics", "topic_shares", "trace", "converged")


def default_topics(catalog: Catalog, most: int) -> int:
    """Small collections get more topics than LDA's default, or distinct subjects would merge."""
    by_size = default_count(catalog.n_cells, most)
    return max(by_size, min(10, len(catalog.data.items) // 3))


@dataclass(eq=False)
class FittedPLSA:
    """The columns of the matrices are the topics of each chain in turn."""

    catalog: Catalog
    item_chances: csr_array  # P(i|z): [item, topic]
    context_topics: csr_array  # P(z|u) for each user, and then P(z|t) for each tag
    topic_shares: Mixes  # P(z)
    trace: pl.DataFrame
    converged: bool | None

    @property
    def scorers(self) -> dict[str, DenseScorer]:
        return {"recommend": self.recommender, "search": AspectSearch(self)}

    @property
    def recommender(self) -> "AspectRecommender":
        return AspectRecommender(self)

    def of_items(self, items: Positions) -> Mixes:
        return (
            rows_of(self.item_chances, items).dense().reshape(len(items), *self.topic_shares.shape)
        )

    def of_contexts(self, contexts: Positions) -> Mixes:
        rows = rows_of(self.context_topics, contexts).dense()
        return rows.reshape(len(contexts), *self.topic_shares.shape)

    def of_tags(self, tags: Positions) -> Mixes:
        return self.of_contexts(len(self.catalog.data.users) + tags)

    def probs(self, mixes: Mixes) -> Scores:
        """Σ P(i|z) P(z|·), averaged over the chains: [mix, item]."""
        columns = mixes.reshape(len(mixes), -1).T / np.float32(len(self.topic_shares))
        return np.minimum((self.item_chances @ columns).T, 1, order="C")

    def pair_probs(self, items: NDArray[Any], contexts: NDArray[Any]) -> NDArray[np.float64]:
        """The same for pairs of an item and a user or tag."""
        products = self.item_chances[items] * self.context_topics[contexts]
        return np.minimum(products.astype(np.float64).sum(axis=1) / len(self.topic_shares), 1)

    def terms(self) -> TopicTerms:
        """The first chain's expected counts of tags."""
        data, n_topics = self.catalog.data, self.topic_shares.shape[1]
        of_tags = self.context_topics[len(data.users) :, :n_topics]
        counts = scaled(of_tags, rows=self.catalog.tag_sizes)
        return TopicTerms("tag", data.tags, counts, Prior(_LEAST_PROB))

    def item_topics(self) -> csr_array:
        """[item, topic]: the first chain's P(i, z)."""
        shares = self.topic_shares[0]
        return scaled(self.item_chances[:, : len(shares)], columns=shares)

    def topic_table(self, n: int) -> pl.DataFrame:
        data, sizes = self.catalog.data, self.topic_shares[0].astype(np.float64)

        def tops(weights: csr_array) -> list[Positions]:
            columns = (column.toarray() for column in weights.T.tocsr()[: len(sizes)])
            return [top_n(column, n, column > 0, column) for column in columns]

        items = tops(self.item_chances)
        tags = tops(scaled(self.context_topics[len(data.users) :], rows=self.catalog.tag_sizes))
        return pl.DataFrame(
            {
                "topic": np.arange(len(sizes)),
                "share": sizes / sizes.sum(),
                "tags": [data.tags.names.gather(codes) for codes in tags],
                "items": [data.items.names.gather(codes) for codes in items],
                "titles": [data.titles.gather(codes) for codes in items],
            }
        )

    def state(self) -> dict[str, Any]:
        return {"aspects": {key: getattr(self, key) for key in _STORED}}

    @classmethod
    def from_state(cls, catalog: Catalog, state: dict[str, Any]) -> "FittedPLSA":
        return cls(catalog, *(state["aspects"][key] for key in _STORED))


class AspectRecommender(DenseScorer):
    """Equation 1, for a user of the training data or one who is folded in."""

    batch_size = 16

    def __init__(self, model: FittedPLSA) -> None:
        self._aspects, self._catalog = model, model.catalog

    def score_all(self, batch: Batch) -> Scores:
        return self._aspects.probs(np.stack([self.mix(query) for query in batch]))

    def reasons(self, query: Query, answers: Positions) -> Reasons:
        """P(z|u) is a sum over the user's items and tags, so a score decomposes over them."""
        own, strengths = self._liked(query)
        posteriors = shares(self._aspects.of_items(own) * self.mix(query))
        parts = np.concatenate([strengths * posteriors, self._aspects.of_tags(query.tags)])
        links = np.einsum("icz,pcz->ip", self._aspects.of_items(answers), parts)
        return leading_causes(self._catalog, answers, own, query.tags, links)

    def mix(self, query: Query) -> Mixes:
        if query.user is not None and not len(query.items) + len(query.tags):
            return self._aspects.of_contexts(np.array([query.user]))[0]
        # Fold in by EM on the new row with P(i|z) fixed. A tag counts as much as an item.
        own, strengths = self._liked(query)
        of_items = self._aspects.of_items(own)
        of_tags = self._aspects.of_tags(query.tags).sum(axis=0)
        mix = np.ones_like(of_tags)
        for _ in range(_FOLD_IN_SWEEPS if len(own) else 1):
            mix = shares((strengths * shares(of_items * mix)).sum(axis=0) + of_tags)
        return mix

    def _liked(self, query: Query) -> tuple[Positions, Mixes]:
        items, strengths = query.liked(self._catalog.preferences)
        return items, strengths[:, None, None]


class AspectSearch(DenseScorer):
    """Equation 2, as a geometric mean over the tags. A user's lift reweights each P(z|t)."""

    def __init__(self, model: FittedPLSA) -> None:
        self._aspects, self._catalog = model, model.catalog

    def score_all(self, batch: Batch) -> Scores:
        return np.stack([self._score(query) for query in batch])

    def _score(self, query: Query) -> Scores:
        aspects = self._aspects
        mixes = aspects.of_tags(query.tags)
        if query.user is not None:
            own = aspects.of_contexts(np.array([query.user]))
            mixes = shares(mixes * (1 + own / np.maximum(aspects.topic_shares, _LEAST_PROB)))
        return np.exp(np.log(np.maximum(aspects.probs(mixes), _LEAST_PROB)).mean(axis=0))

    def reasons(self, query: Query, answers: Positions) -> Reasons:
        return matching_tags(self._catalog, query, answers)
