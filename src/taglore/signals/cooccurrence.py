"""Similarity of items by sparse features, with inverted lists; and by the users that they share."""

from abc import abstractmethod
from collections.abc import Collection
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from taglore.data import matrices
from taglore.data.catalog import index
from taglore.data.matrices import Positions, Scores, row_of, rows_of
from taglore.data.needs import SHARED_LIKES, SHARED_TAGGERS
from taglore.data.report import counted
from taglore.data.terms import as_string
from taglore.ranking.scorer import NONE, Batch, Candidates, Query, Reason, Reasons
from taglore.signals.signal import Signal

Vector = tuple[Positions, Scores]  # features in order, and their weights

_FEATURES_SEARCHED, _POSTINGS_READ, _N_CANDIDATES = 64, 8000, 100
_UNSEEN_USERS, _COINCIDENCE = 3, 0.9


class ItemSimilarity(Signal):
    """From 0 to 1: similarity to the query's tags or text, or else the mean to its items."""

    ignores: Collection[str] = ("tags",)

    def candidates(self, query: Query) -> Positions | None:
        return NONE

    def score(self, batch: Batch, candidates: Candidates) -> Scores:
        scores = np.zeros((len(batch), len(self.catalog.popularity[candidates])), np.float32)
        for row, query in zip(scores, batch, strict=True):
            if len(query.tags) and "tags" not in self.ignores:
                row += self.to_tags(query.tags, candidates)
            elif query.text is not None:
                row += self.to_text(as_string(query.text), candidates)
            for item in () if len(query.tags) else query.items.tolist():
                row += self.to_item(item, candidates) / len(query.items)
        return scores

    @abstractmethod
    def to_item(self, item: int, candidates: Candidates) -> Scores: ...

    def to_tags(self, tags: Positions, candidates: Candidates) -> Scores:
        return np.zeros_like(self.catalog.popularity[candidates])

    def to_text(self, text: str, candidates: Candidates) -> Scores:
        return np.zeros_like(self.catalog.popularity[candidates])


class SparseSimilarity(ItemSimilarity):
    """Dot products of sparse rows. Candidates come from the heads of inverted lists."""

    @property
    @abstractmethod
    def rows(self) -> csr_array:
        """[item, feature], with sorted indices."""

    @index
    def postings(self) -> csr_array:
        """[feature, item], each row with its highest weight first."""
        lists = self.rows.T.tocsr()
        features = np.repeat(np.arange(lists.shape[0]), np.diff(lists.indptr))
        order = np.lexsort((-self.catalog.popularity[lists.indices], -lists.data, features))
        return csr_array((lists.data[order], lists.indices[order], lists.indptr), lists.shape)

    def candidates(self, query: Query) -> Positions | None:
        if len(query.items) != 1:
            return None
        features, weights = row_of(self.rows, query.items[0])
        strongest = np.argsort(-weights, kind="stable")[:_FEATURES_SEARCHED]
        depth = _POSTINGS_READ // max(len(strongest), 1)
        places, items, values = rows_of(self.postings, features[strongest], depth)
        items, owners = np.unique(items, return_inverse=True)
        if len(items) > _N_CANDIDATES:
            products = np.bincount(owners, values * weights[strongest][places])
            partial = self.scaled(products.astype(np.float32), items)
            items = items[np.argpartition(partial, -_N_CANDIDATES)[-_N_CANDIDATES:]]
        return items.astype(np.intp)

    def to_item(self, item: int, candidates: Candidates) -> Scores:
        return self.scaled(self.products(row_of(self.rows, item), candidates), candidates)

    def scaled(self, products: Scores, candidates: Candidates) -> Scores:
        """Where the similarity is not the product itself."""
        return products

    def products(self, vector: Vector, candidates: Candidates) -> Scores:
        """By the candidates' rows or the features' lists, whichever is less to read.

        Both add in the order of the features, so they give the same bits.
        """
        (features, weights), rows, postings = vector, self.rows, self.postings
        by_lists = _n_cells(postings, features) + rows.shape[0] // 8
        if not isinstance(candidates, slice) and _n_cells(rows, candidates) < by_lists:
            dense = np.zeros(rows.shape[1], np.float32)
            dense[features] = weights
            places, columns, values = rows_of(rows, candidates)
            return np.bincount(places, values * dense[columns], len(candidates)).astype(np.float32)
        places, items, values = rows_of(postings, features)
        sums = np.bincount(items, values * weights[places], rows.shape[0])
        return sums[candidates].astype(np.float32)


class _SharedUsers(SparseSimilarity):
    """The cosine of two items' users, shrunk so that one shared user proves little."""

    def to_item(self, item: int, candidates: Candidates) -> Scores:
        return super().to_item(item, candidates) * self._scale[item]

    def scaled(self, products: Scores, candidates: Candidates) -> Scores:
        return np.maximum(products - np.float32(_COINCIDENCE), 0) * self._scale[candidates]

    def reasons(self, query: Query, answers: Positions) -> Reasons:
        is_own = np.zeros(len(self.catalog.data.users), np.bool_)
        is_own[rows_of(self.catalog.audience, query.items)[1]] = True
        places, users, _ = rows_of(self.catalog.audience, answers)
        return [
            [Reason("users", None, f"{counted(count, 'user')} in common")] if count else []
            for count in np.bincount(places[is_own[users]], minlength=len(answers)).tolist()
        ]

    @cached_property
    def _scale(self) -> Scores:
        return 1 / np.sqrt(np.diff(self.rows.indptr) + _UNSEEN_USERS, dtype=np.float32)


class SharedTaggers(_SharedUsers):
    id, label, needs = "shared_taggers", "taggers", (SHARED_TAGGERS,)

    @index
    def rows(self) -> csr_array:
        return matrices.taggers(self.catalog.data).sorted_indices()


class SharedLikes(_SharedUsers):
    id, label, needs = "shared_likes", "interactions", (SHARED_LIKES,)

    @index
    def rows(self) -> csr_array:
        return matrices.likes(self.catalog.data).sorted_indices()


def _n_cells(matrix: csr_array, rows: Positions) -> int:
    return int((matrix.indptr[rows + 1] - matrix.indptr[rows]).sum())
