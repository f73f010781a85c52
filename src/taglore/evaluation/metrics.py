"""Ranking metrics, their confidence intervals on a holdout, and tuning by them."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cache
from itertools import islice
from typing import Any, NamedTuple, TypeVar

import numpy as np
import scipy
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import csr_array

from taglore.data.matrices import Positions, Scores
from taglore.evaluation.holdouts import Holdout
from taglore.ranking.rank import top_n
from taglore.ranking.scorer import Batch, Scorer

Hits = NDArray[np.float64]  # [place], or [example, place]
Counts = int | NDArray[np.integer]  # for one example, or for each
Values = Any  # likewise a float, or an array of them
Settings = TypeVar("Settings", bound=NamedTuple)

_MOST_STEPS = 4


def expected_hits(n: int, scores: NDArray[np.floating], relevant: NDArray[np.bool_]) -> Hits:
    """When ranking by `scores`. Candidates that tie share their places.

    Few right answers make the list, so finding their places is quicker than ranking the rest.
    """
    hits, unplaced = np.zeros(n), np.sort(scores[relevant])
    while len(unplaced) and (place := np.count_nonzero(scores > (score := unplaced[-1]))) < n:
        n_tied, n_lower = np.count_nonzero(scores == score), unplaced.searchsorted(score)
        hits[place : place + n_tied] = (len(unplaced) - n_lower) / n_tied
        unplaced = unplaced[:n_lower]
    return hits


def precision(hits: Hits, n_relevant: Counts) -> Values:
    return hits.sum(axis=-1) / hits.shape[-1]


def recall(hits: Hits, n_relevant: Counts) -> Values:
    return hits.sum(axis=-1) / n_relevant


def ndcg(hits: Hits, n_relevant: Counts) -> Values:
    discounts = _discounts(n := hits.shape[-1])
    return (hits * discounts).sum(axis=-1) / discounts.cumsum()[np.minimum(n_relevant, n) - 1]


@cache
def _discounts(n: int) -> Hits:
    return 1 / np.log2(np.arange(n) + 2)


def average_precision(hits: Hits, n_relevant: Counts) -> Values:
    """Over all that is relevant, as in trec_eval: what is not shown counts as 0."""
    places = np.arange(1, hits.shape[-1] + 1)
    return (hits * hits.cumsum(axis=-1) / places).sum(axis=-1) / n_relevant


def auc(scores: NDArray[np.floating], relevant: NDArray[np.bool_]) -> float:
    """The chance that a relevant candidate outscores another. A tie counts half."""
    if relevant.all() or not relevant.any():
        return 0.5
    others = np.sort(scores[~relevant])
    below, up_to = (others.searchsorted(scores[relevant], side) for side in ("left", "right"))
    return float((below + up_to).mean() / (2 * len(others)))


OF_HITS: dict[str, Callable[[Hits, Counts], Values]] = {
    "nDCG": ndcg,
    "recall": recall,
    "precision": precision,
    "MAP": average_precision,
}


def measure(
    metric: str, scores: NDArray[np.floating], relevant: NDArray[np.bool_], n_relevant: int = 0
) -> float:
    """By a name such as "nDCG@10". `n_relevant` is for where some are not among those scored."""
    name, _, n = metric.partition("@")
    if not (hits := expected_hits(int(n), scores, relevant)).any():
        return 0.0
    return float(OF_HITS[name](hits, n_relevant or int(np.count_nonzero(relevant))))


def measure_rows(metric: str, scores: Scores, relevant: NDArray[np.bool_]) -> NDArray[np.float64]:
    """The same for each row of [example, candidate]."""
    name, _, length = metric.partition("@")
    hits = np.zeros((len(scores), int(length)))
    top = np.sort(scores, axis=1)[:, : -int(length) - 1 : -1]
    rows, columns = (scores >= top[:, -1:]).nonzero()
    is_right, values = relevant[rows, columns], scores[rows, columns]
    for place, score in enumerate(top.T):
        tied = values == score[rows]
        hits[:, place] = np.bincount(rows, tied & is_right) / np.bincount(rows, tied)
    return OF_HITS[name](hits, relevant.sum(axis=1))


def is_clear_gain(scores: ArrayLike, before: ArrayLike, *, standard_errors: float) -> bool:
    """From two methods' scores on the same examples."""
    gains = np.subtract(scores, before)
    return bool(gains.mean() > standard_errors * standard_error(gains))


def standard_error(values: NDArray[np.float64]) -> float:
    return float(values.std() / np.sqrt(len(values)))


def best_cutoff(
    scores: NDArray[np.floating], relevant: NDArray[np.bool_], n_relevant: int
) -> float:
    """The least score to accept, for the best micro-F1. `n_relevant` may count some not scored."""
    order = np.argsort(-scores, kind="stable")
    f1 = relevant[order].cumsum() / (np.arange(1, len(order) + 1) + n_relevant)
    f1[:-1][scores[order][:-1] == scores[order][1:]] = 0  # a tie cannot be cut
    best = int(f1.argmax())
    # Half way to the next, since scores that are well apart leave much room.
    return float(scores[order[best : best + 2]].mean())


def climb(
    usual: Settings,
    factors: Mapping[str, float],
    outcomes: Callable[[Settings], Iterable[float]],
    *,
    early_stopping: bool = False,
) -> Settings:
    """Scale each setting in turn by its factor, up or down, for as long as that clearly helps.

    `outcomes` gives the score of each example, always in the same order. With `early_stopping`,
    a trial that is behind after a third of them is given up.
    """
    best, to_beat = usual, list(outcomes(usual))
    for name, factor in factors.items():
        before = best
        for step in (factor, 1 / factor):
            for _ in range(_MOST_STEPS):
                tried = best._replace(**{name: getattr(best, name) * step})
                trial = iter(outcomes(tried))
                scores = _unless_behind(trial, to_beat) if early_stopping else list(trial)
                if not (scores and is_clear_gain(scores, to_beat, standard_errors=1)):
                    break
                best, to_beat = tried, scores
            if best != before:
                break
    return best


def _unless_behind(scores: Iterator[float], to_beat: list[float]) -> list[float] | None:
    first = list(islice(scores, len(to_beat) // 3))
    return [*first, *scores] if sum(first) >= sum(to_beat[: len(first)]) else None


class Figure(NamedTuple):
    score: float
    influences: NDArray[np.float64]  # how far each group of examples moves the score

    def minus(self, other: "Figure") -> "Figure":
        """Of two methods on one holdout, so that what is hard for both cancels."""
        return Figure(self.score - other.score, self.influences - other.influences)

    @property
    def standard_error(self) -> float:
        count = len(self.influences)
        return float(np.sqrt(np.square(self.influences).sum() * count / max(count - 1, 1)))

    def interval(self, least: float = 0.0) -> tuple[float, float]:
        """Student's, at 95%."""
        if (count := len(self.influences)) < 2:
            return least, 1.0
        margin = float(scipy.special.stdtrit(count - 1, 0.975) * self.standard_error)
        return max(self.score - margin, least), min(self.score + margin, 1.0)


def measured(
    holdout: Holdout, scorer: Scorer, n: int, threads: int | None
) -> Iterator[tuple[str, Figure]]:
    """Each metric's name and figure, for the lists of n that users would get."""
    lists, values, fitting = [], [], []
    n_usual = round(float(np.mean([len(example.relevant) for example in holdout.examples])))
    for example, candidates, scores, relevant in holdout.scored(
        scorer.score, scorer.batch_size, threads
    ):
        shown = top_n(scores, n, None, popularity := holdout.popularity[candidates])
        hits = np.pad(relevant[shown].astype(np.float64), (0, n - len(shown)))
        of_hits = [metric(hits, len(example.relevant)) for metric in OF_HITS.values()]
        values.append([*of_hits, auc(np.where(scores, scores, popularity - 1), relevant)])
        lists.append(candidates[shown])
        if holdout.has_thresholds:
            (threshold,) = scorer.thresholds(Batch([example.query]))
            least = np.broadcast_to(threshold, len(holdout.popularity))[candidates]
            if least.any():
                fitting.append(candidates[(scores >= least) & (scores > 0)])
            else:  # a baseline has no threshold, and gives as many as are usual
                fitting.append(candidates[top_n(scores, n_usual, None, popularity)])
    groups = np.array([example.group for example in holdout.examples])
    names = [*(f"{name}@{n}" for name in OF_HITS), "AUC"]
    for name, column in zip(names, np.transpose(values), strict=True):
        yield name, mean(column, groups)
    obscurity = novelty(holdout.popularity)
    novelties = [obscurity[answers].sum() / max(len(answers), 1) for answers in lists]
    size = len(holdout.popularity if holdout.answers is None else holdout.answers)
    if (codes := holdout.counted_as) is not None:
        lists, size = [codes[answers] for answers in lists], len(np.unique(codes))
    yield f"coverage@{n}", coverage(lists, groups, size)
    yield f"novelty@{n}", mean(np.array(novelties), groups)
    if fitting:
        wanted = [example.relevant for example in holdout.examples]
        yield "micro-F1", f1(fitting, wanted, groups, by_answer=False)
        yield "macro-F1", f1(fitting, wanted, groups, by_answer=True)


def f1(
    given: Sequence[Positions],
    wanted: Sequence[Positions],
    groups: NDArray[np.int64],
    *,
    by_answer: bool,
) -> Figure:
    """Pooled, or the mean over the answers that are ever wanted, with the delta method's error."""
    _, groups = np.unique(groups, return_inverse=True)
    size = max(int(answers.max(initial=0)) for answers in (*given, *wanted)) + 1

    def tally(lists: Sequence[Positions]) -> csr_array:
        """[group, answer]. Pooled answers share the first column."""
        rows, answers = np.repeat(groups, [*map(len, lists)]), np.concatenate(lists) * by_answer
        return csr_array((np.ones(len(rows)), (rows, answers)), (int(groups.max()) + 1, size))

    right, true = tally([*map(np.intersect1d, given, wanted)]), tally(wanted)
    both, is_wanted = tally(given) + true, true.sum(axis=0) > 0
    inverse = is_wanted / np.maximum(both.sum(axis=0), 1)
    scores = 2 * right.sum(axis=0) * inverse
    influences = (2 * right @ inverse - both @ (scores * inverse)) / is_wanted.sum()
    return Figure(float(scores[is_wanted].mean()), influences)


def novelty(popularity: NDArray[np.floating]) -> NDArray[np.float64]:
    """For each answer, the share of all popularity that belongs to more popular ones."""
    ordered = np.sort(popularity).astype(np.float64)
    up_to = ordered.cumsum()[ordered.searchsorted(popularity, "right") - 1]
    return 1 - up_to / max(ordered.sum(), 1e-30)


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
