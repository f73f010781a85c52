"""A blend: a weighted sum of signals, whose weights are learned on held-out examples."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from taglore.data.matrices import Mask, Scores
from taglore.evaluation.holdouts import FEWEST_TO_LEARN_FROM
from taglore.evaluation.metrics import best_cutoff, is_clear_gain, measure

_RELEARNED_AFTER = (50, 200)  # examples
_SAMPLED_OTHERS = 100
_SHRINKAGES = (0.25, 0.06, 0.01)
_MOST_LOST_TO_SHRINKAGE = 0.01
_TIE_BREAK = 0.01
_RIDGE = 1e-4  # keeps the weights finite when one signal is perfect
_STORED = ("weights", "scores", "metric", "threshold")


class _Pool(NamedTuple):
    signals: Scores
    relevant: Mask
    stands_for: NDArray[np.int64]  # how many candidates


class Features(NamedTuple):
    """One example: each signal's scores for its candidates, and which of those are right."""

    signals: Scores  # [signal, candidate]
    baseline: Scores
    relevant: Mask
    is_logarithmic: bool = False
    pool_size: int = 100

    def blended(self, weights: NDArray[np.floating]) -> Scores:
        return np.einsum("s,sc->c", weights.astype(np.float32), self.signals)

    def pooled(self, prior: NDArray[np.float64]) -> _Pool:
        """Only the candidates that matter: the best of each signal and of the `prior` blend.

        A right answer that none of them favours is out of reach, and trying for it would spoil the
        top of the list. But logarithms are unbounded below, and are mostly of use in ruling
        candidates out. To see that takes every right answer, and a sample of all the others.
        """
        matters = self.relevant & self.is_logarithmic
        n = min(self.pool_size, len(matters))
        for scores in (*self.signals, self.blended(prior)):
            matters[np.argpartition(-scores, n - 1)[:n]] = True
        others = np.flatnonzero(~matters & self.is_logarithmic)
        step = len(others) // _SAMPLED_OTHERS + 1
        kept = np.concatenate([np.flatnonzero(matters), others[::step]])
        return _Pool(self.signals[:, kept], self.relevant[kept], np.where(matters[kept], 1, step))


class Blend(NamedTuple):
    weights: dict[str, float]  # by signal id. They sum to 1.
    scores: dict[
        str, float
    ]  # held out, of "blend", each signal and "baseline"; none if not learned
    metric: str
    threshold: float | None = None  # the least score of an answer that fits

    @classmethod
    def fixed(
        cls, weights: Mapping[str, float], metric: str, threshold: float | None = None
    ) -> "Blend":
        total = sum(weights.values())
        return cls(
            {name: weight / total for name, weight in weights.items()}, {}, metric, threshold
        )

    def learned(self, examples: Iterable[Features]) -> "Blend":
        """With this blend as the prior; or this one itself, if the examples are too few."""
        prior = np.array(list(self.weights.values()))
        metric = self.metric
        threshold = self.threshold
        pools, so_far, scores, n_relevant = list[_Pool](), None, [], 0
        for example in (example for example in examples if example.relevant.any()):
            # Each example is scored with weights that have seen only earlier ones.
            if len(pools) in _RELEARNED_AFTER:
                so_far = _weights(pools, prior, metric)
            if so_far is not None:
                rankings = (example.blended(so_far), *example.signals, example.baseline)
                scores.append([measure(metric, ranking, example.relevant) for ranking in rankings])
            pools.append(example.pooled(prior))
            n_relevant += int(np.count_nonzero(example.relevant))
        if len(pools) < FEWEST_TO_LEARN_FROM:
            return self
        weights = _weights(pools, prior, metric)
        if threshold is not None:
            blended = np.einsum("s,sc->c", weights, np.hstack([pool.signals for pool in pools]))
            threshold = best_cutoff(
                blended, np.hstack([pool.relevant for pool in pools]), n_relevant
            )
        names = ("blend", *self.weights, "baseline")
        return Blend(
            dict(zip(self.weights, weights.tolist(), strict=True)),
            dict(zip(names, np.mean(scores, axis=0).tolist(), strict=True)),
            metric,
            threshold,
        )

    def state(self) -> dict[str, Any]:
        return dict(zip(_STORED, self, strict=True))

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> "Blend":
        return cls(*(state[key] for key in _STORED))


def _weights(pools: list[_Pool], prior: NDArray[np.float64], metric: str) -> NDArray[np.float64]:
    """The likeliest weights, shrunk towards the prior ones while the metric drops by under 1%.

    Held-out examples are about well-known items, and a signal that adds nothing there may be all
    that an obscure item has.
    """
    pools = [pool for pool in pools if pool.relevant.any()]
    if not pools or not (found := _likeliest_weights(pools, prior)).any():
        return prior

    def outcomes(weights: NDArray[np.float64]) -> list[float]:
        return [measure(metric, np.einsum("s,sc->c", weights, s), r) for s, r, _ in pools]

    shrunk = [(1 - share) * found / found.sum() + share * prior for share in _SHRINKAGES]
    least = (1 - _MOST_LOST_TO_SHRINKAGE) * sum(outcomes(shrunk[-1]))
    best = next(weights for weights in shrunk if sum(outcomes(weights)) >= least)
    # A softmax undervalues a signal whose slightest scores are already telling.
    to_beat = outcomes(best)
    for alone in np.eye(len(best)):
        leaning = (1 - _TIE_BREAK) * alone + _TIE_BREAK * best
        if is_clear_gain(scores := outcomes(leaning), to_beat, standard_errors=2):
            best, to_beat = leaning, scores
    return best


def _likeliest_weights(pools: list[_Pool], prior: NDArray[np.float64]) -> NDArray[np.float64]:
    """Non-negative weights under which a softmax over the candidates favours the right ones."""
    from scipy.optimize import minimize
    from threadpoolctl import threadpool_limits

    signals = np.hstack([pool.signals for pool in pools]).astype(np.float64)
    wanted = np.concatenate([pool.relevant / pool.relevant.sum() for pool in pools])
    log_multiples = np.log(np.concatenate([pool.stands_for for pool in pools]))
    sizes = [len(pool.relevant) for pool in pools]
    starts = np.cumsum([0, *sizes[:-1]])

    def loss_and_gradient(weights: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
        logits = weights @ signals + log_multiples
        logits -= np.repeat(np.maximum.reduceat(logits, starts), sizes)
        logits -= np.repeat(np.log(np.add.reduceat(np.exp(logits), starts)), sizes)
        loss = -(wanted @ logits) / len(sizes) + _RIDGE * (weights @ weights)
        return loss, signals @ (np.exp(logits) - wanted) / len(sizes) + 2 * _RIDGE * weights

    with threadpool_limits(1):
        bounds = [(0.0, None)] * len(prior)
        return minimize(loss_and_gradient, prior, jac=True, method="L-BFGS-B", bounds=bounds).x
