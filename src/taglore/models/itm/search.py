"""Searching with a topic model: which items a user would give some tags to."""

from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.sparse import csr_array

from taglore.data.catalog import Catalog
from taglore.data.matrices import Positions, Scores
from taglore.models.itm.posterior import Posterior
from taglore.models.itm.theta import Chances, Theta
from taglore.ranking.reasons import matching_tags
from taglore.ranking.scorer import Batch, DenseScorer, Query, Reasons

_AVERAGE_ITEMS = 2  # added to a user's own, so that one item does not decide their preferences


class TopicSearch(DenseScorer):
    """p(item | tags, user) ∝ p(tags | item, user) · p(item | user).

    The first factor is Σ φ[item, topic] · ψ[user, interest] · θ[interest, topic, tag]: how the user
    would word the item. The second settles which sense they mean. It is the item's tokens times
    Σ φ[item, topic] · lift[topic], where the lift is a topic's share of the user's items over its
    share of all tokens.
    """

    def __init__(self, posterior: Posterior, catalog: Catalog, theta: Theta) -> None:
        self._posterior, self._catalog, self._theta = posterior, catalog, theta
        self._topics, self.rankable = posterior.topics, posterior.topics.codes.astype(np.intp)

    def score_all(self, batch: Batch) -> Scores:
        return np.stack([self._score(query) for query in batch])

    def _score(self, query: Query) -> Scores:
        log_scores = log_match(self.chances(query))
        log_scores += np.log(np.maximum(self._catalog.item_sizes, 1))
        if query.user is not None:
            log_scores += self.log_preference(query.user)
        return np.exp(np.minimum(log_scores - log_scores[self.rankable].max(), 0))

    def reasons(self, query: Query, answers: Positions) -> Reasons:
        reasons = matching_tags(self._catalog, query, answers)
        if not all(reasons):
            meant = self._theta.chances(query.tags, query.user)[0]
            meant = (meant / (self._shares[0] @ meant)).sum(axis=1)
            for found, item in zip(reasons, answers, strict=True):
                if not found and (row := self._topics.row(item)) is not None:
                    found += self._posterior.largest_topic(
                        self._topics.summed_counts[0, row] * meant
                    )
        return reasons

    def chances(self, query: Query) -> Scores:
        """[item, tag]: p(tag | item, user)."""
        return self._expected(self._theta.chances(query.tags, query.user))

    def log_preference(self, user: int) -> Scores:
        """For each item, the log of its topics' mean lift."""
        own = self._catalog.items_of(user)
        counts = self._unfolded(self._mixes[own].sum(axis=0)) + _AVERAGE_ITEMS * self._shares
        lift = counts / (len(own) + _AVERAGE_ITEMS) / np.where(self._shares, self._shares, 1)
        return np.log(self._expected(lift[:, :, None]).ravel())

    def _expected(self, values: Chances) -> Scores:
        """From [chain, topic, column] to [item, column]: means under φ, and over the chains."""
        of_prior = np.einsum("cz,czt->ct", self._topics.priors, values)
        by_column = np.concatenate([values.reshape(-1, values.shape[2]), of_prior])
        return self._mixes @ (by_column / self._topics.n_chains).astype(np.float32)

    @cached_property
    def _mixes(self) -> csr_array:
        """Every chain's φ, kept sparse: columns for the counts, then one a chain for its prior."""
        topics, n_items = self._topics, len(self._catalog.data.items)
        counts, scales = [], []
        for chain in range(topics.n_chains):
            summed = topics.sparse_counts(chain, n_items)
            scale = 1 / (summed.sum(axis=1) / topics.n_summed + float(topics.priors[chain].sum()))
            summed.data *= np.repeat(scale / topics.n_summed, np.diff(summed.indptr))
            counts.append(summed)
            scales.append(scale)
        return csr_array(sparse.hstack([*counts, csr_array(np.transpose(scales))], format="csr"))

    @cached_property
    def _shares(self) -> Chances:
        """[chain, topic]: of all tokens."""
        sizes = self._catalog.item_sizes
        return self._unfolded(sizes @ self._mixes) / sizes.sum()

    def _unfolded(self, row: Scores) -> Chances:
        """A sum of rows of `_mixes`, as [chain, topic]."""
        priors = self._topics.priors
        return row[: priors.size].reshape(priors.shape) + priors * row[priors.size :, None]


def log_match(chances: Scores) -> Scores:
    """An item's fit to a query, from [item, tag]. Tags overlap in meaning, so n count as √n."""
    return np.einsum("it->i", np.log(chances)) / np.float32(np.sqrt(chances.shape[1]))
