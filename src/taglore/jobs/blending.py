"""Blending: a weighted sum of signals, with weights learned on held-out questions."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from taglore.validation.metrics import precision_at

Scores = NDArray[np.float32]

FEWEST_QUESTIONS = 100  # from fewer, learned weights are mostly noise
METRIC = "precision@10"

_POOLED_PER_SIGNAL = 100
_PULL = 0.25
_RIDGE = 1e-4  # keeps the weights finite when one signal is perfect


@dataclass(frozen=True)
class Question:
    """One held-out question: each signal's scores for some candidates, and which are right."""

    signals: Scores  # [signal, candidate]
    baseline: Scores
    relevant: NDArray[np.bool_]

    def pooled(self) -> "Question":
        """Only the candidates that matter: the right ones, and each signal's favourites."""
        keep = self.relevant.copy()
        n = min(_POOLED_PER_SIGNAL, len(keep))
        for scores in self.signals:
            keep[np.argpartition(scores, -n)[-n:]] = True
        return Question(self.signals[:, keep], self.baseline[keep], self.relevant[keep])


@dataclass(frozen=True)
class Blend:
    weights: dict[str, float]  # which sum to 1
    held_out: dict[str, float]  # the score of the blend, each signal and the baseline, if learned

    @classmethod
    def fixed(cls, weights: Mapping[str, float]) -> "Blend":
        total = sum(weights.values())
        return cls({name: weight / total for name, weight in weights.items()}, {})

    @classmethod
    def learned(cls, fallback: Mapping[str, float], questions: Iterable[Question]) -> "Blend":
        """Weights for the signals that `fallback` names, or that itself if there is too little."""
        start = np.array(list(fallback.values()))
        answerable = (question for question in questions if question.relevant.any())
        pooled = [question.pooled() for question in islice(answerable, FEWEST_QUESTIONS // 2)]
        if not pooled:
            return cls.fixed(fallback)
        # The blend is scored with trial weights, which have seen only those first questions.
        trial, scores = _fit_weights(pooled, start), []
        for question in answerable:
            blended = np.einsum("s,sc->c", trial, question.signals)
            rankings = (blended, *question.signals, question.baseline)
            scores.append([precision_at(10, ranking, question.relevant) for ranking in rankings])
            pooled.append(question.pooled())
        if len(pooled) < FEWEST_QUESTIONS:
            return cls.fixed(fallback)
        names = ("blend", *fallback, "baseline")
        return cls(
            dict(zip(fallback, _fit_weights(pooled, start).tolist(), strict=True)),
            dict(zip(names, np.mean(scores, axis=0).tolist(), strict=True)),
        )

    def state(self) -> dict[str, Any]:
        return asdict(self)


def _fit_weights(questions: list[Question], start: NDArray[np.float64]) -> NDArray[np.float64]:
    """Non-negative weights under which a softmax over the candidates favours the right ones.

    They are then drawn part of the way back to `start`. Held-out questions are about well-known
    items, and a signal that adds nothing there may be all that an obscure item has.
    """
    from scipy.optimize import minimize
    from threadpoolctl import threadpool_limits

    signals = np.hstack([question.signals for question in questions]).astype(np.float64)
    wanted = np.concatenate([q.relevant / q.relevant.sum() for q in questions])
    sizes = [len(question.relevant) for question in questions]
    starts = np.cumsum([0, *sizes[:-1]])

    def loss_and_gradient(weights: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
        logits = weights @ signals
        logits -= np.repeat(np.maximum.reduceat(logits, starts), sizes)
        logits -= np.repeat(np.log(np.add.reduceat(np.exp(logits), starts)), sizes)
        loss = -(wanted @ logits) / len(sizes) + _RIDGE * (weights @ weights)
        return loss, signals @ (np.exp(logits) - wanted) / len(sizes) + 2 * _RIDGE * weights

    with threadpool_limits(1):
        bounds = [(0.0, None)] * len(start)
        found = minimize(loss_and_gradient, start, jac=True, method="L-BFGS-B", bounds=bounds).x
    usual = start / start.sum()
    return (1 - _PULL) * found / found.sum() + _PULL * usual if found.any() else usual
