"""Similarity of items by sparse features, with inverted lists; and by the users that they share."""

from abc import abstractmethod
from collections.abc import Collection, Iterable
from functools import cached_property, reduce

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from taglore.data import matrices
from taglore.data.catalog import Catalog, index
from taglore.data.matrices import Positions, Scores, row_of
from taglore.data.needs import SHARED_LIKES, SHARED_TAGGERS
from taglore.data.report import counted
from taglore.data.sparse_rows import are_in, highest, n_cells, rows_of
from taglore.data.terms import as_string
from taglore.ranking.scorer import Batch, Candidates, Query, Reason, Reasons
from taglore.signals.signal import Signal

Vector = tuple[Positions, Scores]  # features in order, and their weights

_FEATURES_SEARCHED, _READ_WHOLE, _POSTINGS_READ, _N_CANDIDATES = 64, 20_000, 8000, 120
_UNSEEN_USERS, _COINCIDENCE = 3, 0.9


class ItemSimilarity(Signal):
    """From 0 to 1: similarity to the query's tags or text, or else the mean to its items."""

    ignores: Collection[str] = ("tags",)

    def score(self, batch: Batch, candidates: Candidates) -> Scores:
        return np.array([self.to_query(query, candidates) for query in batch])

    def to_query(self, query: Query, candidates: Candidates) -> Scores:
        if len(query.tags) and "tags" not in self.ignores:
            return self.to_tags(query.tags, candidates)
        if query.text is not None:
            return self.to_text(as_string(query.text), candidates)
        if len(query.tags) or not len(query.items):
            return np.zeros_like(self.catalog.popularity[candidates])
        if len(query.items) == 1:
            return self.to_item(int(query.items[0]), candidates)
        sums = reduce(np.add, self.to_each(query.items, candidates))
        return sums / np.float32(len(query.items))

    def to_each(self, items: Positions, candidates: Candidates) -> Iterable[Scores]:
        return (self.to_item(item, candidates) for item in items.tolist())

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
        sums = query.cached(self._searched)
        (items,) = (sums > 0).nonzero()
        scores = self.scaled(sums[items].astype(np.float32), query.items[0], items)
        return items[highest(scores, _N_CANDIDATES)]

    def to_query(self, query: Query, candidates: Candidates) -> Scores:
        """Where the search for candidates read the whole of each list, it has the products."""
        is_of_item = len(query.items) == 1 and not len(query.tags) and query.text is None
        if not (is_of_item and query.cached(self._has_short_lists)):
            return super().to_query(query, candidates)
        products = query.cached(self._searched)[candidates].astype(np.float32)
        return self.scaled(products, query.items[0], candidates)

    def to_item(self, item: int, candidates: Candidates) -> Scores:
        return self.scaled(self.products(row_of(self.rows, item), candidates), item, candidates)

    def scaled(self, products: Scores, item: int, candidates: Candidates) -> Scores:
        """Where the similarity is not the product itself."""
        return products

    def products(self, vector: Vector, candidates: Candidates) -> Scores:
        """By the candidates' rows or the features' lists, whichever is less to read."""
        (features, weights), rows, postings = vector, self.rows, self.postings
        by_lists = n_cells(postings, features) + rows.shape[0] // 8
        if not isinstance(candidates, slice) and n_cells(rows, candidates) < by_lists:
            dense = np.zeros(rows.shape[1], np.float32)
            dense[features] = weights
            return rows_of(rows, candidates).times(dense)
        return rows_of(postings, features).summed(weights)[candidates].astype(np.float32)

    def _has_short_lists(self, query: Query) -> bool:
        return n_cells(self.postings, row_of(self.rows, query.items[0])[0]) <= _READ_WHOLE

    def _searched(self, query: Query) -> NDArray[np.float64]:
        """[item]: the products; or a part of them, from the heads of the strongest features."""
        features, weights = row_of(self.rows, query.items[0])
        if query.cached(self._has_short_lists):
            return rows_of(self.postings, features).summed(weights)
        strongest = np.argsort(-weights, kind="stable")[:_FEATURES_SEARCHED]
        heads = rows_of(self.postings, features[strongest], _POSTINGS_READ // len(strongest))
        return heads.summed(weights[strongest])


class _SharedUsers(SparseSimilarity):
    """The cosine of two items' users, shrunk so that one shared user proves little."""

    def scaled(self, products: Scores, item: int, candidates: Candidates) -> Scores:
        shared = np.maximum(products - np.float32(_COINCIDENCE), 0)
        return shared * self._scale[candidates] * self._scale[item]

    def reasons(self, query: Query, answers: Positions) -> Reasons:
        return query.cached(_users_in_common, self.catalog, answers)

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


def _users_in_common(query: Query, catalog: Catalog, answers: Positions) -> Reasons:
    own, theirs = (rows_of(catalog.audience, items) for items in (query.items, answers))
    return [
        [Reason("users", None, f"{counted(int(count), 'user')} in common")] if count else []
        for count in theirs.row_sums(are_in(theirs.columns, own.columns)).tolist()
    ]
