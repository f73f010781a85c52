"""Blending: a weighted sum of signals, with weights learned on held-out questions."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from taglore.validation.metrics import METRICS

Scores = NDArray[np.float32]

FEWEST_QUESTIONS = 100  # from fewer, learned weights are mostly noise

_POOLED_PER_SIGNAL = 100
_PULL = 0.25
_RIDGE = 1e-4  # keeps the weights finite when one signal is perfect


@dataclass(frozen=True)
class Question:
    """One held-out question: each signal's scores for some candidates, and which are right."""

    signals: Scores  # [signal, candidate]
    baseline: Scores
    relevant: NDArray[np.bool_]
    is_logarithmic: bool = False  # or else the signals run from 0 to 1

    def pooled(self, usual: NDArray[np.float64]) -> "_Pool":
        """Only the candidates that matter: the right ones, and each signal's favourites.

        Logarithms are unbounded below, and are mostly of use in ruling candidates out. To see that
        takes a sample of all the others too, and the favourites of the `usual` blend.
        """
        favouring = [*self.signals]
        if self.is_logarithmic:
            favouring.append(np.einsum("s,sc->c", usual, self.signals))
        matters = self.relevant.copy()
        n = min(_POOLED_PER_SIGNAL, len(matters))
        for scores in favouring:
            matters[np.argpartition(scores, -n)[-n:]] = True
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

    @classmethod
    def fixed(cls, weights: Mapping[str, float], metric: str) -> "Blend":
        total = sum(weights.values())
        return cls({name: weight / total for name, weight in weights.items()}, {}, metric)

    @classmethod
    def learned(
        cls, fallback: Mapping[str, float], questions: Iterable[Question], metric: str
    ) -> "Blend":
        """Weights for the signals that `fallback` names, or that itself if there is too little."""
        start = np.array(list(fallback.values()))
        answerable = (question for question in questions if question.relevant.any())
        pooled = [question.pooled(start) for question in islice(answerable, FEWEST_QUESTIONS // 2)]
        if not pooled:
            return cls.fixed(fallback, metric)
        # The blend is scored with trial weights, which have seen only those first questions.
        trial, scores = _fit_weights(pooled, start), []
        for question in answerable:
            blended = np.einsum("s,sc->c", trial, question.signals)
            rankings = (blended, *question.signals, question.baseline)
            scores.append([METRICS[metric](ranking, question.relevant) for ranking in rankings])
            pooled.append(question.pooled(start))
        if len(pooled) < FEWEST_QUESTIONS:
            return cls.fixed(fallback, metric)
        names = ("blend", *fallback, "baseline")
        return cls(
            dict(zip(fallback, _fit_weights(pooled, start).tolist(), strict=True)),
            dict(zip(names, np.mean(scores, axis=0).tolist(), strict=True)),
            metric,
        )

    def state(self) -> dict[str, Any]:
        return asdict(self)


def _fit_weights(questions: list[_Pool], start: NDArray[np.float64]) -> NDArray[np.float64]:
    """Non-negative weights under which a softmax over the candidates favours the right ones.

    They are then drawn part of the way back to `start`. Held-out questions are about well-known
    items, and a signal that adds nothing there may be all that an obscure item has.
    """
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
        found = minimize(loss_and_gradient, start, jac=True, method="L-BFGS-B", bounds=bounds).x
    usual = start / start.sum()
    return (1 - _PULL) * found / found.sum() + _PULL * usual if found.any() else usual
