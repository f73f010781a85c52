"""The distributions that hybrid PLSA learns."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.sparse import csr_array

from taglore.answers.catalog import Catalog
from taglore.answers.ranking import Positions, Scores
from taglore.models.topics.recipe import usual_count
from taglore.storage import sparse_state

Mixes = NDArray[np.floating]  # [..., chain, topic]


@dataclass(frozen=True, eq=False)
class Aspects:
    """The columns of the matrices are the topics of each chain in turn."""

    item_chances: csr_array  # P(i|z): [item, topic]
    context_topics: csr_array  # P(z|u) for each user, and then P(z|t) for each tag
    topic_shares: Mixes  # P(z)
    trace: pl.DataFrame
    converged: bool | None

    def of_items(self, items: Positions) -> Mixes:
        return self.item_chances[items].toarray().reshape(len(items), *self.topic_shares.shape)

    def of_contexts(self, contexts: Positions) -> Mixes:
        rows = self.context_topics[contexts].toarray()
        return rows.reshape(len(contexts), *self.topic_shares.shape)

    def chances(self, mixes: Mixes) -> Scores:
        """Σ P(i|z) P(z|·), averaged over the chains: [mix, item]."""
        columns = mixes.reshape(len(mixes), -1).T / np.float32(len(self.topic_shares))
        return np.minimum((self.item_chances @ columns).T, 1, order="C")

    def state(self) -> dict[str, Any]:
        matrices = {"item_chances": self.item_chances, "context_topics": self.context_topics}
        return vars(self) | {name: sparse_state.of(matrix) for name, matrix in matrices.items()}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> "Aspects":
        return cls(
            sparse_state.restored(state["item_chances"]),
            sparse_state.restored(state["context_topics"]),
            state["topic_shares"],
            state["trace"],
            state["converged"],
        )


def usual_topics(catalog: Catalog, most: int) -> int:
    """Small collections get more than the samplers give them, lest subjects be lumped."""
    by_size = usual_count(catalog.audience.nnz + catalog.tag_counts.nnz, most)
    return max(by_size, min(10, len(catalog.data.items) // 3))
