"""Measures of a ranking."""

from functools import partial

import numpy as np
from numpy.typing import NDArray


def precision_at(n: int, scores: NDArray[np.floating], relevant: NDArray[np.bool_]) -> float:
    """The share of the `n` best-scored that are relevant; ties count at their expected value."""
    n = min(n, len(scores))
    cutoff = np.partition(scores, -n)[-n]
    above, tied = scores > cutoff, scores == cutoff
    return float(relevant[above].sum() + (n - above.sum()) * relevant[tied].mean()) / n


def recall_at(n: int, scores: NDArray[np.floating], relevant: NDArray[np.bool_]) -> float:
    """The share of the relevant that are among the `n` best-scored."""
    return precision_at(n, scores, relevant) * min(n, len(scores)) / int(relevant.sum())


METRICS = {"precision@10": partial(precision_at, 10), "recall@10": partial(recall_at, 10)}
