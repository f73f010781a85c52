"""The peer of `search`: query likelihood with Dirichlet smoothing, times two priors.

The priors are an item's popularity and the votes of user kNN. Both count taggers and listeners.
"""

import numpy as np
import polars as pl
from scipy import sparse
from sklearn.preprocessing import normalize

from benchmarks.quality.listeners import positions

POST = ["user", "item"]
SMOOTHING = (1, 3, 10, 30, 100, 300, 1000)
FLOORS = (0.0003, 0.001, 0.003, 0.01, 0.03, 0.1, 0.3)
N_CANDIDATES = 1000  # by the query's tags, and as many by user kNN


def pairs(data):
    return pl.concat([table[POST] for table in (data.taggings, data.interactions)]).unique()


class QueryLikelihood:
    """Holds each question's candidates and their features, so that a setting is cheap to try."""

    def __init__(self, train, posts, leave_out_own):
        chosen = pairs(train)
        names = {name: chosen[name].unique().sort() for name in POST}
        names["tag"] = train.taggings["tag"].unique().sort()
        self._chosen = _matrix(chosen, names, "user", "item")
        self._uses = _matrix(train.taggings, names, "tag", "item")
        self._likeness = (normalize(self._chosen) @ normalize(self._chosen).T).power(2)
        self._sizes, self._shares = (
            self._uses.sum(axis=0),
            self._uses.sum(axis=1) / self._uses.sum(),
        )

        users, wanted = (positions(posts[name], names[name]) for name in POST)
        codes = {tag: code for code, tag in enumerate(names["tag"])}
        found = [
            self._candidates(user, [codes[tag] for tag in tags], leave_out_own)
            for user, tags in zip(users, posts["tag"].to_list(), strict=True)
        ]
        self._queries = np.repeat(np.arange(len(posts)), [len(one[0]) for one in found])
        columns = map(np.concatenate, zip(*found, strict=True))
        items, self._is_by_tags, self._votes, *self._likelihoods = columns
        self._is_right = items == wanted[self._queries]
        self._log_fans = np.log(self._chosen.sum(axis=0))[items]

    def gains(self, smoothing, popularity, users=0, floor=1):
        """Each question's nDCG@10. The right item takes the middle place among its ties."""
        scores = self._likelihoods[SMOOTHING.index(smoothing)] + popularity * self._log_fans
        if users:
            scores += users * np.log(floor + self._votes)
        else:
            scores[~self._is_by_tags] = -np.inf
        right = np.full(self._queries[-1] + 1, -np.inf, scores.dtype)
        right[self._queries[self._is_right]] = scores[self._is_right]
        above = np.bincount(self._queries, scores > right[self._queries])
        ranks = above + 1 + np.bincount(self._queries, scores == right[self._queries]) // 2
        return (np.isfinite(right) & (ranks <= 10)) / np.log2(1 + ranks)

    def ndcg(self, **setting):
        return self.gains(**setting).mean()

    def _candidates(self, user, tags, leave_out_own):
        counts, shares = self._uses[tags].toarray(), self._shares[tags, None]
        matches, own = np.log1p(counts / shares).sum(axis=0), self._chosen[[user]].indices
        votes = (self._likeness[[user]] @ self._chosen).toarray()[0]
        votes[own] = 0
        if leave_out_own:
            matches[own] = 0
        by_tags = _leading(matches)
        items = np.union1d(by_tags, _leading(votes))
        chances = ((counts[:, items] + mu * shares) / (self._sizes[items] + mu) for mu in SMOOTHING)
        likelihoods = (np.log(chance).sum(axis=0) / len(tags) ** 0.5 for chance in chances)
        return items, np.isin(items, by_tags), votes[items] / (votes.max() or 1), *likelihoods


def _leading(scores):
    found = np.flatnonzero(scores)
    return found[np.argsort(-scores[found], kind="stable")[:N_CANDIDATES]]


def _matrix(table, names, *columns):
    cells = tuple(positions(table[column], names[column]) for column in columns)
    shape = tuple(len(names[column]) for column in columns)
    return sparse.csr_array((np.ones(len(table), np.float32), cells), shape=shape)
