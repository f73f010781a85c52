"""Likeness by words, which is all there is for an item that nobody has tagged or chosen."""

from typing import Any

import numpy as np
from scipy.sparse import csr_array

from taglore.answers.ranking import Reason
from taglore.data import matrices
from taglore.data.encoded import Encoded
from taglore.data.lexicon import Lexicon, items_with_text
from taglore.data.vocabulary import Vocabulary
from taglore.jobs.signals.likeness import SparseProduct
from taglore.storage import sparse_state

_WORDS_AN_ITEM = 50  # its weightiest, so that the model stays small
_WORDS_SHOWN = 3


class SharedWords(SparseProduct):
    """Cosine of the TF-IDF weights of items' titles and texts."""

    def __init__(self, weights: csr_array, words: Vocabulary) -> None:
        super().__init__(weights)
        self._words, self.known = words, np.diff(weights.indptr) > 0

    @classmethod
    def of(cls, data: Encoded) -> "SharedWords | None":
        if items_with_text(data).is_empty():
            return None
        lexicon = Lexicon.of(data, "english", min_df=2, max_df=1, of_tagged=False)
        if not lexicon.counts.nnz:
            return None
        weights = matrices.tf_idf(lexicon.counts, matrices.rarity(lexicon.counts))
        rows = np.repeat(np.arange(weights.shape[0]), np.diff(weights.indptr))
        by_weight = np.lexsort((-weights.data, rows))
        weights.data[by_weight[np.arange(weights.nnz) - weights.indptr[rows] >= _WORDS_AN_ITEM]] = 0
        weights.eliminate_zeros()
        return cls(matrices.unit_rows(weights), lexicon.words)

    def reasons(self, source: int, item: int) -> list[Reason]:
        (own, own_weights), (other, weights) = (
            matrices.row_of(self._rows, i) for i in (source, item)
        )
        shared, here, there = np.intersect1d(own, other, return_indices=True)
        best = np.argsort(-own_weights[here] * weights[there], kind="stable")[:_WORDS_SHOWN]
        return [Reason("word", None, word) for word in self._words.names.gather(shared[best])]

    def state(self) -> dict[str, Any]:
        return {"weights": sparse_state.of(self._rows), "words": self._words.names.to_frame()}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> "SharedWords":
        return cls(sparse_state.restored(state["weights"]), Vocabulary(state["words"].to_series()))
