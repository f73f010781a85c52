"""One method's answers to an exam, as figures with 95% confidence intervals."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtrit

from taglore.answers.batches import slices
from taglore.answers.ranking import Positions, Scores, top_n
from taglore.answers.recommend import TASTES_AT_ONCE
from taglore.evaluation.exams import Case, Exam
from taglore.runtime.executor import in_threads
from taglore.validation import metrics

Method = Callable[[Sequence[Any]], Sequence[Scores] | Scores]


class Figure(NamedTuple):
    score: float
    influences: NDArray[np.float64]  # how far each asker moves the score

    def minus(self, other: "Figure") -> "Figure":
        """Of two methods on one exam, so that what is hard for both cancels."""
        return Figure(self.score - other.score, self.influences - other.influences)

    def interval(self, least: float = 0.0) -> tuple[float, float]:
        """Student's, at 95%."""
        if (count := len(self.influences)) < 2:
            return least, 1.0
        error = np.sqrt(np.square(self.influences).sum() * count / (count - 1))
        margin = float(stdtrit(count - 1, 0.975) * error)
        return max(self.score - margin, least), min(self.score + margin, 1.0)


def mark(exam: Exam, method: Method, n: int, threads: int | None) -> Iterator[tuple[str, Figure]]:
    """Each metric's name and figure."""

    def mark_batch(cases: list[Case]) -> list[tuple[Positions, list[float]]]:
        rows = method([case.asked for case in cases])
        return [_marked(exam, case, row, n) for case, row in zip(cases, rows, strict=True)]

    batches = in_threads(mark_batch, slices(exam.cases, TASTES_AT_ONCE), threads)
    lists, values = zip(*(marked for batch in batches for marked in batch), strict=True)
    askers = np.array([case.asker for case in exam.cases])
    names = [*(f"{name}@{n}" for name in metrics.OF_HITS), "AUC"]
    for name, column in zip(names, np.transpose(values), strict=True):
        yield name, mean(column, askers)
    yield f"coverage@{n}", coverage(lists, askers, int(exam.candidates.sum()))


def mean(values: NDArray[np.float64], askers: NDArray[np.int64]) -> Figure:
    """Its standard error is clustered by asker."""
    _, groups = np.unique(askers, return_inverse=True)
    return Figure(float(values.mean()), np.bincount(groups, values - values.mean()) / len(values))


def coverage(lists: Sequence[Positions], askers: NDArray[np.int64], n_candidates: int) -> Figure:
    """The share of the candidates that are in some list. The interval is the jackknife's."""
    _, groups = np.unique(askers, return_inverse=True)
    shown = np.stack([np.concatenate(lists), np.repeat(groups, [len(items) for items in lists])])
    items, to_whom = np.unique(shown, axis=1)
    n_askers = np.bincount(items)
    lost = np.bincount(to_whom, n_askers[items] == 1, minlength=groups.max() + 1) / n_candidates
    influences = (lost - lost.mean()) * (1 - 1 / len(lost))
    return Figure(int(np.count_nonzero(n_askers)) / n_candidates, influences)


def _marked(exam: Exam, case: Case, scores: Scores, n: int) -> tuple[Positions, list[float]]:
    """The list that a user would get, and its metrics."""
    eligible, relevant = exam.candidates.copy(), np.zeros_like(exam.candidates)
    if case.among is not None:
        eligible &= np.isin(np.arange(len(eligible)), case.among)
    eligible[case.barred], relevant[case.relevant] = False, True
    shown = top_n(scores, n, eligible, exam.popularity)
    hits = np.pad(relevant[shown].astype(np.float64), (0, n - len(shown)))
    of_hits = [metric(hits, len(case.relevant)) for metric in metrics.OF_HITS.values()]
    as_listed = np.where(scores > 0, scores, exam.popularity - 1)
    return shown, [*of_hits, metrics.auc(as_listed[eligible], relevant[eligible])]
