"""A scorer's metrics on a holdout, with 95% confidence intervals."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtrit

from taglore.data.matrices import Positions
from taglore.evaluation import metrics
from taglore.evaluation.holdouts import Holdout
from taglore.ranking.rank import top_n
from taglore.ranking.scorer import Scorer


class Figure(NamedTuple):
    score: float
    influences: NDArray[np.float64]  # how far each group of examples moves the score

    def minus(self, other: "Figure") -> "Figure":
        """Of two methods on one holdout, so that what is hard for both cancels."""
        return Figure(self.score - other.score, self.influences - other.influences)

    def interval(self, least: float = 0.0) -> tuple[float, float]:
        """Student's, at 95%."""
        if (count := len(self.influences)) < 2:
            return least, 1.0
        error = np.sqrt(np.square(self.influences).sum() * count / (count - 1))
        margin = float(stdtrit(count - 1, 0.975) * error)
        return max(self.score - margin, least), min(self.score + margin, 1.0)


def measured(
    holdout: Holdout, scorer: Scorer, n: int, threads: int | None
) -> Iterator[tuple[str, Figure]]:
    """Each metric's name and figure, for the lists of n that users would get."""
    lists, values = [], []
    for example, candidates, scores, relevant in holdout.scored(
        scorer.score, scorer.batch_size, threads
    ):
        shown = top_n(scores, n, None, popularity := holdout.popularity[candidates])
        hits = np.pad(relevant[shown].astype(np.float64), (0, n - len(shown)))
        of_hits = [metric(hits, len(example.relevant)) for metric in metrics.OF_HITS.values()]
        values.append([*of_hits, metrics.auc(np.where(scores, scores, popularity - 1), relevant)])
        lists.append(candidates[shown])
    groups = np.array([example.group for example in holdout.examples])
    names = [*(f"{name}@{n}" for name in metrics.OF_HITS), "AUC"]
    for name, column in zip(names, np.transpose(values), strict=True):
        yield name, mean(column, groups)
    size = len(holdout.popularity if holdout.answers is None else holdout.answers)
    if (codes := holdout.counted_as) is not None:
        lists, size = [codes[answers] for answers in lists], len(np.unique(codes))
    yield f"coverage@{n}", coverage(lists, groups, size)


def mean(values: NDArray[np.float64], groups: NDArray[np.int64]) -> Figure:
    """Its standard error is clustered by group."""
    _, groups = np.unique(groups, return_inverse=True)
    return Figure(float(values.mean()), np.bincount(groups, values - values.mean()) / len(values))


def coverage(lists: Sequence[Positions], groups: NDArray[np.int64], n_candidates: int) -> Figure:
    """The share of the candidates that are in some list. The interval is the jackknife's."""
    _, groups = np.unique(groups, return_inverse=True)
    shown = np.stack([np.concatenate(lists), np.repeat(groups, [len(items) for items in lists])])
    items, to_whom = np.unique(shown, axis=1)
    n_groups = np.bincount(items)
    lost = np.bincount(to_whom, n_groups[items] == 1, minlength=groups.max() + 1) / n_candidates
    influences = (lost - lost.mean()) * (1 - 1 / len(lost))
    return Figure(int(np.count_nonzero(n_groups)) / n_candidates, influences)
