"""Blending: a weighted sum of signals, with weights learned on held-out questions."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from taglore.validation.metrics import best_cutoff, is_clear_gain, measure

Scores = NDArray[np.float32]

FEWEST_QUESTIONS = 100  # from fewer, learned weights are mostly noise

_TRIALS_AFTER = (50, 200)  # questions
_POOLED_PER_SIGNAL = 100
_PULLS = (0.25, 0.06, 0.01)
_MOST_LOST_TO_PULL = 0.01
_TIE_BREAK = 0.01
_RIDGE = 1e-4  # keeps the weights finite when one signal is perfect


@dataclass(frozen=True)
class Question:
    """One held-out question: each signal's scores for some candidates, and which are right."""

    signals: Scores  # [signal, candidate]
    baseline: Scores
    relevant: NDArray[np.bool_]
    is_logarithmic: bool = False  # or else the signals run from 0 to 1
    favourites: int = _POOLED_PER_SIGNAL  # of each signal, that weights are learned among

    def blended(self, weights: NDArray[np.floating]) -> Scores:
        return np.einsum("s,sc->c", weights.astype(np.float32), self.signals)

    def pooled(self, usual: NDArray[np.float64]) -> "_Pool":
        """Only the candidates that matter: the favourites of each signal and of the `usual` blend.

        A right answer that none of them favours is out of reach, and trying for it would spoil the
        top of the list. But logarithms are unbounded below, and are mostly of use in ruling
        candidates out. To see that takes every right answer, and a sample of all the others.
        """
        matters = self.relevant & self.is_logarithmic
        n = min(self.favourites, len(matters))
        for scores in (*self.signals, self.blended(usual)):
            matters[np.argpartition(-scores, n - 1)[:n]] = True
        others = np.flatnonzero(~matters & self.is_logarithmic)
        step = len(others) // _POOLED_PER_SIGNAL + 1
        kept = np.concatenate([np.flatnonzero(matters), others[::step]])
        return _Pool(self.signals[:, kept], self.relevant[kept], np.where(matters[kept], 1, step))


class _Pool(NamedTuple):
    signals: Scores
    relevant: NDArray[np.bool_]
    stands_for: NDArray[np.int64]  # how many candidates


@dataclass(frozen=True)
class Blend:
    weights: dict[str, float]  # which sum to 1
    held_out: dict[str, float]  # the score of the blend, each signal and the baseline, if learned
    metric: str
    cutoff: float | None = None  # the least score that is a yes, for a job that needs one

    @classmethod
    def fixed(
        cls, weights: Mapping[str, float], metric: str, cutoff: float | None = None
    ) -> "Blend":
        total = sum(weights.values())
        return cls({name: weight / total for name, weight in weights.items()}, {}, metric, cutoff)

    @classmethod
    def learned(
        cls,
        fallback: Mapping[str, float],
        questions: Iterable[Question],
        metric: str,
        cutoff: float | None = None,
    ) -> "Blend":
        """Weights for the signals that `fallback` names, or that itself if there is too little."""
        start = np.array(list(fallback.values()))
        pooled: list[_Pool] = []
        trial, scores, n_relevant = None, [], 0
        for question in (question for question in questions if question.relevant.any()):
            # The blend is scored with trial weights, which have seen only earlier questions.
            if len(pooled) in _TRIALS_AFTER:
                trial = _weights(pooled, start, metric)
            if trial is not None:
                rankings = (question.blended(trial), *question.signals, question.baseline)
                scores.append([measure(metric, ranking, question.relevant) for ranking in rankings])
            pooled.append(question.pooled(start))
            n_relevant += int(np.count_nonzero(question.relevant))
        if len(pooled) < FEWEST_QUESTIONS:
            return cls.fixed(fallback, metric, cutoff)
        weights = _weights(pooled, start, metric)
        if cutoff is not None:
            blended = np.einsum("s,sc->c", weights, np.hstack([pool.signals for pool in pooled]))
            cutoff = best_cutoff(blended, np.hstack([pool.relevant for pool in pooled]), n_relevant)
        names = ("blend", *fallback, "baseline")
        return cls(
            dict(zip(fallback, weights.tolist(), strict=True)),
            dict(zip(names, np.mean(scores, axis=0).tolist(), strict=True)),
            metric,
            cutoff,
        )


def _weights(pools: list[_Pool], start: NDArray[np.float64], metric: str) -> NDArray[np.float64]:
    """The best weights, drawn back towards `start` as far as costs next to nothing.

    Held-out questions are about well-known items, and a signal that adds nothing there may be all
    that an obscure item has.
    """
    usual, pools = start / start.sum(), [pool for pool in pools if pool.relevant.any()]
    if not pools or not (found := _likeliest_weights(pools, start)).any():
        return usual

    def outcomes(weights: NDArray[np.float64]) -> list[float]:
        return [measure(metric, np.einsum("s,sc->c", weights, s), r) for s, r, _ in pools]

    pulled = [(1 - pull) * found / found.sum() + pull * usual for pull in _PULLS]
    least = (1 - _MOST_LOST_TO_PULL) * sum(outcomes(pulled[-1]))
    best = next(weights for weights in pulled if sum(outcomes(weights)) >= least)
    # A softmax undervalues a signal whose slightest scores are already telling.
    to_beat = outcomes(best)
    for alone in np.eye(len(best)):
        leaning = (1 - _TIE_BREAK) * alone + _TIE_BREAK * best
        if is_clear_gain(scores := outcomes(leaning), to_beat, standard_errors=2):
            best, to_beat = leaning, scores
    return best


def _likeliest_weights(questions: list[_Pool], start: NDArray[np.float64]) -> NDArray[np.float64]:
    """Non-negative weights under which a softmax over the candidates favours the right ones."""
    from scipy.optimize import minimize
    from threadpoolctl import threadpool_limits

    signals = np.hstack([question.signals for question in questions]).astype(np.float64)
    wanted = np.concatenate([q.relevant / q.relevant.sum() for q in questions])
    log_multiples = np.log(np.concatenate([question.stands_for for question in questions]))
    sizes = [len(question.relevant) for question in questions]
    starts = np.cumsum([0, *sizes[:-1]])

    def loss_and_gradient(weights: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
        logits = weights @ signals + log_multiples
        logits -= np.repeat(np.maximum.reduceat(logits, starts), sizes)
        logits -= np.repeat(np.log(np.add.reduceat(np.exp(logits), starts)), sizes)
        loss = -(wanted @ logits) / len(sizes) + _RIDGE * (weights @ weights)
        return loss, signals @ (np.exp(logits) - wanted) / len(sizes) + 2 * _RIDGE * weights

    with threadpool_limits(1):
        bounds = [(0.0, None)] * len(start)
        return minimize(loss_and_gradient, start, jac=True, method="L-BFGS-B", bounds=bounds).x
