"""θ: how likely each topic is to give a tag, worked out a few tags at a time."""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from taglore.data.matrices import shares
from taglore.models.itm.posterior import Posterior

Chances = NDArray[np.float64]

_FOLD_IN_ROUNDS = 15


class Theta:
    """From each chain's last sweep. A topic that only pads a chain is like an empty one."""

    def __init__(self, posterior: Posterior) -> None:
        self._posterior = posterior

    def tokens_of(self, tag: int) -> slice:
        tags = self._posterior.corpus.tag
        return slice(*np.searchsorted(tags, np.array([tag, tag + 1], tags.dtype)))

    def chances(self, tags: NDArray[np.integer], user: int | None = None) -> Chances:
        """[chain, topic, tag]: p(tag | topic) from this user, or else over all interests."""
        posterior, interests = self._posterior, self._posterior.interests
        mix = interests.of_code(user) if interests and user is not None else None  # ψ
        counts = np.stack([self._tally(self.tokens_of(tag)) for tag in tags], axis=-1)
        totals, eta = self._totals[..., None], posterior.tag_priors[:, None, None, None]
        if mix is None:
            counts, totals = counts.sum(axis=1, keepdims=True), totals.sum(axis=1, keepdims=True)
            mix = np.ones((posterior.n_chains, 1))
        by_interest = (counts + eta) / (totals + eta * posterior.corpus.n_tags)
        return np.einsum("cx,cxzt->czt", mix, by_interest)

    def fold_in(self, tags: NDArray[np.integer]) -> Chances:
        """[chain, topic]: a new item's expected counts, with θ held still.

        It is the Gibbs update with expected counts for drawn ones (Asuncion et al.'s CVB0), so the
        same tags always give the same answer.
        """
        priors, (tags, uses) = self._posterior.topics.priors, np.unique(tags, return_counts=True)
        chances = np.moveaxis(self.chances(tags), -1, 0)
        beliefs = shares(chances * priors)
        counts = np.einsum("t,tcz->cz", uses, beliefs)
        for _ in range(_FOLD_IN_ROUNDS):
            for tag, belief in enumerate(beliefs):
                updated = shares(chances[tag] * (np.maximum(counts - belief, 0) + priors))
                counts += uses[tag] * (updated - belief)
                belief[:] = updated
        return np.maximum(counts, 0)

    @cached_property
    def _totals(self) -> NDArray[np.int64]:
        return self._tally(slice(None))

    def _tally(self, tokens: slice) -> NDArray[np.int64]:
        """[chain, interest, topic]."""
        topics, interests = self._posterior.topics, self._posterior.interests
        n_interests, n_topics = (
            interests.priors.shape[1] if interests else 1,
            topics.priors.shape[1],
        )
        counts = np.empty((topics.n_chains, n_interests * n_topics), np.int64)
        for chain, of_chain in enumerate(counts):
            cells = topics.labels[chain, tokens]
            if interests:
                cells = cells + interests.labels[chain, tokens] * np.intp(n_topics)
            of_chain[:] = np.bincount(cells, minlength=len(of_chain))
        return counts.reshape(-1, n_interests, n_topics)
