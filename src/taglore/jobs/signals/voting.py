"""Tags by the vote of the nearest neighbours."""

import numpy as np
from scipy.sparse import csr_array

from taglore.answers.ranking import Scores

_N_VOTERS = 30
_ABSTAINING = 0.05  # so that far neighbours decide little


def nearest_vote(cosines: csr_array, marks: csr_array) -> Scores:
    """From [query, neighbour] and [neighbour, tag], the share of the votes for [query, tag]."""
    votes = cosines.copy()
    votes.data **= 2
    for start, end in zip(votes.indptr[:-1], votes.indptr[1:], strict=True):
        row = votes.data[start:end]
        if len(row) > _N_VOTERS:
            row[row < np.partition(row, -_N_VOTERS)[-_N_VOTERS]] = 0
    votes.eliminate_zeros()
    votes.sort_indices()
    return (votes @ marks).toarray() / (votes.sum(axis=1)[:, None] + np.float32(_ABSTAINING))
