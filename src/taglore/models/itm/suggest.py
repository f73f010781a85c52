"""Which tags a topic model expects a user to give an item."""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse import csr_array

from taglore.answers.suggest import batch_size_for
from taglore.data.catalog import Catalog
from taglore.data.encoded import Encoded
from taglore.data.lineage import Lineage
from taglore.data.matrices import Scores, slices
from taglore.models.itm.posterior import Posterior
from taglore.ranking.scorer import Batch, DenseScorer

_LEAST_FITTING = 0.05
_ROWS_AT_ONCE = 64


class TopicTags(DenseScorer):
    """Σ φ[item, topic] ψ[user, interest] θ[interest, topic, tag], averaged over the chains."""

    ignores = ("text",)

    def __init__(self, posterior: Posterior, catalog: Catalog) -> None:
        self._posterior, self.batch_size = posterior, batch_size_for(catalog)

    def thresholds(self, batch: Batch) -> list[float]:
        return [_LEAST_FITTING] * len(batch)

    def score_all(self, batch: Batch) -> Scores:
        weights = np.stack([self._weights(query.item, query.user) for query in batch])
        eta = self._posterior.tag_priors[:, None, None]
        smoothing = (weights * eta).reshape(len(weights), -1).sum(axis=1, keepdims=True)
        columns = weights.reshape(len(weights), -1).T.astype(np.float32)
        chances = np.add((self._counts @ columns).T, smoothing, dtype=np.float32, order="C")
        return np.minimum(chances, 1)

    def log_likelihoods(self, data: Encoded) -> NDArray[np.float64]:
        """For each of its taggings; NaN where the item or the tag is not the model's."""
        posterior, rows = self._posterior, data.taggings
        codes = Lineage(data, posterior.data)
        items, tags = codes.items[rows["item"]], codes.tags[rows["tag"]]
        taggers = rows["user"].to_list() if "user" in rows else [None] * len(rows)
        users = [None if user is None else codes.users[user] for user in taggers]
        logs = np.full(len(rows), np.nan)
        is_known = np.isin(items, posterior.topics.codes) & (tags >= 0)
        for some in slices(np.flatnonzero(is_known), _ROWS_AT_ONCE):
            weights = np.stack([self._weights(items[row], users[row]) for row in some])
            counts = self._counts[tags[some]].toarray().reshape(weights.shape)
            smoothed = counts + posterior.tag_priors[:, None, None]
            logs[some] = np.log((weights * smoothed).sum(axis=(1, 2, 3)))
        return logs

    def _weights(self, item: int | None, user: int | None) -> NDArray[np.float64]:
        """[chain, interest, topic]: what a token there adds to its tag's chance."""
        posterior, totals = self._posterior, self._totals
        topics = None if item is None else posterior.topics.of_code(item)
        interests = posterior.interests
        mix = None if user is None or interests is None else interests.of_code(user)
        if topics is None and mix is None:
            return np.zeros_like(totals)
        if topics is None:  # of the topics, as much as each interest writes about them
            weights = totals / np.maximum(totals.sum(axis=2, keepdims=True), 1)
        else:
            weights = np.broadcast_to(topics[:, None], totals.shape)
        if mix is None:
            weights = weights * totals / np.maximum(totals.sum(axis=1, keepdims=True), 1)
        else:
            weights = weights * mix[..., None]
        smoothed = totals + posterior.tag_priors[:, None, None] * posterior.corpus.n_tags
        return weights / smoothed / posterior.n_chains

    @cached_property
    def _counts(self) -> csr_array:
        """[tag, each chain's interests and topics]."""
        posterior, (_, n_interests, n_topics) = self._posterior, self._shape
        tags, by_chain = posterior.corpus.tag.astype(np.int32), []
        for chain, topics in enumerate(posterior.topics.labels):
            cells = topics.astype(np.int32)
            if posterior.interests:
                cells += posterior.interests.labels[chain].astype(np.int32) * n_topics
            shape = posterior.corpus.n_tags, n_interests * n_topics
            by_chain.append(csr_array((np.ones(len(tags), np.float32), (tags, cells)), shape))
        return csr_array(sparse.hstack(by_chain, format="csr"))

    @cached_property
    def _totals(self) -> NDArray[np.float64]:
        return self._counts.sum(axis=0).reshape(self._shape).astype(np.float64)

    @property
    def _shape(self) -> tuple[int, int, int]:
        topics, interests = self._posterior.topics, self._posterior.interests
        return (
            topics.n_chains,
            interests.priors.shape[1] if interests else 1,
            topics.priors.shape[1],
        )
