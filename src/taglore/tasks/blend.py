"""A blend: a weighted sum of signals and their logarithms, learned on held-out examples."""

import math
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from taglore.data.matrices import Mask, Scores
from taglore.data.sparse_rows import top_places
from taglore.evaluation.holdouts import FEWEST_TO_LEARN_FROM
from taglore.evaluation.metrics import (
    best_cutoff,
    is_clear_gain,
    measure,
    measure_rows,
    standard_error,
)
from taglore.evaluation.verdicts import FEWEST_TO_JUDGE, TOO_LITTLE, verdict_of

Transform = Callable[[Scores], Scores]
# By signal id, for those that have weight: that of its score, and that of its transform.
Coefficients = Mapping[str, tuple[float, float]]

_RELEARNED_AFTER = (50, 200)  # examples
_SAMPLED_OTHERS, _THRESHOLD_POOL = 100, 50
_SHRINKAGES = (0.25, 0.06, 0.01)
_MOST_LOST_TO_SHRINKAGE = 0.01
_DOUBTFUL_GAIN = 1.5  # standard errors, up to which a gain counts for nothing
_TIE_BREAK = 0.01
_RIDGE = 1e-4  # keeps the weights finite when one signal is perfect
_LEAST_PROGRESS = 1e-7  # of the loss in a step, which is as much as float32 can see
_LOG_FLOOR = 0.02


def total_weight(weights: Coefficients) -> float:
    return sum(map(sum, weights.values()))


def weighted_sum(*parts: tuple[float, Coefficients]) -> Coefficients:
    found: dict[str, tuple[float, float]] = {}
    for factor, weights in parts:
        for name, (plain, transformed) in weights.items() if factor else ():
            before = found.get(name, (0.0, 0.0))
            found[name] = before[0] + factor * plain, before[1] + factor * transformed
    return found


def logarithm(scores: Scores) -> Scores:
    """From 0 to 1, as the scores are. A sum of logarithms ranks as a product does."""
    # Not by log1p, which most CPUs take six times as long for.
    logs = np.log(scores * (1 / _LOG_FLOOR) + 1, dtype=np.float32)
    return logs * np.float32(1 / math.log(1 / _LOG_FLOOR + 1))


def exponential(logs: Scores) -> Scores:
    """The opposite, so that a blend of logarithms can add too. The best stays at 0."""
    return np.exp(logs) - 1


class _Pool(NamedTuple):
    signals: Scores  # and then their transforms
    relevant: Mask
    stands_for: NDArray[np.int64]  # how many candidates
    abstains: Mask | None

    def scores(self, weights: NDArray[np.float64]) -> Scores:
        """As a question's are, where the other signals share the weight of those that abstain."""
        present = weights
        if self.abstains is not None:
            present = weights * ~np.resize(self.abstains, len(weights))
        return _blended(present * (weights.sum() / (present.sum() or 1)), self.signals)


class Features(NamedTuple):
    """One example: each signal's scores for its candidates, and which of those are right."""

    signals: Scores  # [signal, candidate]
    baseline: Scores
    relevant: Mask
    is_logarithmic: bool = False
    pool_size: int = 100
    transform: Transform | None = None
    n_relevant: int = 0  # where some right answers are not among the candidates
    abstains: Mask | None = None  # for each signal, where a threshold is to be learned

    def with_transforms(self, signals: Scores) -> Scores:
        return np.vstack([signals, self.transform(signals)]) if self.transform else signals

    def pooled(self, prior: NDArray[np.float64]) -> _Pool:
        """Only the candidates that matter: the best of each signal and of the `prior` blend.

        A right answer that none of them favours is out of reach, and trying for it would spoil the
        top of the list. But logarithms are unbounded below, and are mostly of use in ruling
        candidates out. To see that takes every right answer, and a sample of all the others.
        """
        matters = self.relevant & self.is_logarithmic
        for scores in (*self.signals, _blended(prior, self.signals)):
            matters[top_places(scores, self.pool_size)] = True
        others = np.flatnonzero(~matters & self.is_logarithmic)
        step = len(others) // _SAMPLED_OTHERS + 1
        kept = np.concatenate([np.flatnonzero(matters), others[::step]])
        signals = self.with_transforms(self.signals[:, kept])
        return _Pool(signals, self.relevant[kept], np.where(matters[kept], 1, step), self.abstains)


class Blend(NamedTuple):
    weights: dict[str, float]  # by signal id. They sum to 1.
    scores: dict[str, float]  # held out: of "blend", each signal and "baseline"
    metric: str
    threshold: float | None = None  # the least score of an answer that fits
    transformed: Mapping[str, float] = {}  # the part of each weight that is for its transform
    verdict: str | None = None

    @classmethod
    def fixed(
        cls, weights: Mapping[str, float], metric: str, threshold: float | None = None
    ) -> "Blend":
        total = sum(weights.values())
        return cls(
            {name: weight / total for name, weight in weights.items()}, {}, metric, threshold
        )

    @property
    def coefficients(self) -> Coefficients:
        return {
            name: (weight - (part := self.transformed.get(name, 0)), part)
            for name, weight in self.weights.items()
            if weight
        }

    def learned(
        self,
        examples: Iterable[Features],
        reliability: Callable[[float, float], float] = lambda score, baseline: 1,
        *,
        most_trust: float = 1,
    ) -> "Blend":
        """With this blend as the prior, which it leaves only as far as the evidence warrants.

        `reliability`, from 0 to 1, says how far the examples can be believed, given the best score
        that was reached on them and the baseline's.
        """
        prior, metric = np.array(list(self.weights.values())), self.metric
        pools, so_far, rows, n_relevant = list[_Pool](), None, [], 0
        wide_pools = list[_Pool]()
        for example in (one for one in examples if one.n_relevant or one.relevant.any()):
            # Each example is scored with weights that have seen only earlier ones.
            if len(pools) in _RELEARNED_AFTER and most_trust:
                so_far = _weights(pools, prior, metric)
            learned = by_prior = _blended(prior, example.signals)
            if so_far is not None:
                learned = _blended(so_far, example.with_transforms(example.signals))
            rankings = (learned, by_prior, example.baseline, *example.signals)
            rows.append(
                [measure(metric, r, example.relevant, example.n_relevant) for r in rankings]
            )
            pools.append(example.pooled(prior))
            if self.threshold is not None:  # which too few wrong answers would set too low
                wide_pools.append(example._replace(pool_size=_THRESHOLD_POOL).pooled(prior))
            n_relevant += int(np.count_nonzero(example.relevant))
        if len(pools) < FEWEST_TO_JUDGE:
            return self
        can_learn = len(pools) >= FEWEST_TO_LEARN_FROM
        of_learned, of_prior, baseline, *alone = np.transpose(
            rows[_RELEARNED_AFTER[0] * can_learn :]
        )
        belief = reliability(max(of_learned.mean(), of_prior.mean()), baseline.mean())
        # The likelihood sees gains that are too slight for the metric, which only has a veto.
        if trust := can_learn * most_trust * belief * (1 - _trust(of_prior - of_learned)):
            trust *= _trust(_likelihood_gains(pools, prior))
        weights = np.pad(prior, (0, len(pools[0].signals) - len(prior)))
        if trust:
            weights = trust * _weights(pools, prior, metric) + (1 - trust) * weights
        threshold = self.threshold
        if threshold is not None and can_learn:
            blended = np.concatenate([pool.scores(weights) for pool in wide_pools])
            relevant = np.hstack([pool.relevant for pool in wide_pools])
            threshold = best_cutoff(blended, relevant, n_relevant)
        own = of_learned if trust > 0.5 else of_prior
        names, scores = ("blend", *self.weights, "baseline"), np.mean([own, *alone, baseline], 1)
        verdict = verdict_of(
            own.mean(), baseline.mean(), standard_error(own - baseline), len(pools)
        )
        parts = weights.reshape(-1, len(prior))
        return Blend(
            dict(zip(self.weights, parts.sum(axis=0).tolist(), strict=True)),
            dict(zip(names, scores.tolist(), strict=True)),
            metric,
            threshold,
            dict(zip(self.weights, parts[1:].sum(axis=0).tolist(), strict=True)),
            verdict if belief else TOO_LITTLE,
        )

    def state(self) -> dict[str, Any]:
        return self._asdict()

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> "Blend":
        return cls(*(state[key] for key in cls._fields))


def _blended(weights: NDArray[np.floating], signals: Scores) -> Scores:
    return np.einsum("s,sc->c", weights.astype(np.float32), signals)


def _trust(gains: NDArray[np.float64]) -> float:
    """From 0 to 1, as in James-Stein shrinkage. It is continuous, so seeds agree."""
    if not len(gains):
        return 0
    gain, doubt = gains.mean(), _DOUBTFUL_GAIN * standard_error(gains)
    return float(1 - (doubt / gain) ** 2) if gain > doubt else 0.0


def _weights(pools: list[_Pool], prior: NDArray[np.float64], metric: str) -> NDArray[np.float64]:
    """The likeliest weights, shrunk towards the prior ones while the metric drops by under 1%.

    Held-out examples are about well-known items, and a signal that adds nothing there may be all
    that an obscure item has.
    """
    n_signals, prior = len(prior), np.pad(prior, (0, len(pools[0].signals) - len(prior)))
    pools = [pool for pool in pools if pool.relevant.any()]
    if not pools or not (found := _Softmax(pools).likeliest()).any():
        return prior

    # The pools are padded to one size, so that all are ranked at once.
    sizes = np.array([len(pool.relevant) for pool in pools])
    is_real = np.arange(sizes.max()) < sizes[:, None]
    signals, relevant = np.hstack([pool.signals for pool in pools]), np.zeros_like(is_real)
    relevant[is_real] = np.concatenate([pool.relevant for pool in pools])

    def outcomes(weights: NDArray[np.float64]) -> NDArray[np.float64]:
        scores = np.full(is_real.shape, -np.inf, np.float32)
        scores[is_real] = _blended(weights, signals)
        return measure_rows(metric, scores, relevant)

    shrunk = [(1 - share) * found / found.sum() + share * prior for share in _SHRINKAGES]
    least = (1 - _MOST_LOST_TO_SHRINKAGE) * outcomes(shrunk[-1]).sum()
    best = next(weights for weights in shrunk if outcomes(weights).sum() >= least)
    # A softmax undervalues a signal whose slightest scores are already telling.
    to_beat = outcomes(best)
    for alone in np.eye(n_signals, len(best)):
        leaning = (1 - _TIE_BREAK) * alone + _TIE_BREAK * best
        if is_clear_gain(scores := outcomes(leaning), to_beat, standard_errors=2):
            best, to_beat = leaning, scores
    return best


def _likelihood_gains(pools: list[_Pool], prior: NDArray[np.float64]) -> NDArray[np.float64]:
    """For each example: how much likelier it is under the other half's weights than the prior."""
    pools, gains = [pool for pool in pools if pool.relevant.any()], [np.empty(0)]
    of_prior = [p._replace(signals=_blended(prior, p.signals[: len(prior)])[None]) for p in pools]
    for train, test in ((0, 1), (1, 0)) if len(pools) > 1 else ():
        learned, fixed = (
            _Softmax(own[test::2]).log_likelihoods(_Softmax(own[train::2]).likeliest())
            for own in (pools, of_prior)
        )
        gains.append(learned - fixed)
    return np.concatenate(gains)


class _Softmax:
    """A softmax over each example's candidates, which should favour the right ones."""

    def __init__(self, pools: list[_Pool]) -> None:
        self._signals = np.hstack([pool.signals for pool in pools])
        self._of_right = np.array([p.signals[:, p.relevant].mean(1, np.float64) for p in pools])
        self._multiples = np.concatenate([pool.stands_for for pool in pools]).astype(np.float32)
        self._sizes = np.array([len(pool.relevant) for pool in pools])
        self._starts = self._sizes.cumsum() - self._sizes

    def likeliest(self) -> NDArray[np.float64]:
        """Non-negative weights."""
        from scipy.optimize import minimize

        def loss_and_gradient(weights: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
            logs, chances = self._evaluated(weights)
            gradient = self._signals @ chances / len(logs) - self._of_right.mean(axis=0)
            return _RIDGE * (weights @ weights) - logs.mean(), gradient + 2 * _RIDGE * weights

        start, bounds = np.ones(len(self._signals)), [(0.0, None)] * len(self._signals)
        how: dict[str, Any] = {"method": "L-BFGS-B", "options": {"ftol": _LEAST_PROGRESS}}
        return minimize(loss_and_gradient, start, jac=True, bounds=bounds, **how).x

    def log_likelihoods(self, weights: NDArray[np.float64]) -> NDArray[np.float64]:
        return self._evaluated(weights)[0]

    def _evaluated(self, weights: NDArray[np.float64]) -> tuple[NDArray[np.float64], Scores]:
        """Each example's mean log chance of a right answer, and each candidate's chance."""
        logits = weights.astype(np.float32) @ self._signals
        highest = np.maximum.reduceat(logits, self._starts)
        odds = np.exp(logits - highest.repeat(self._sizes)) * self._multiples
        totals = np.add.reduceat(odds, self._starts)
        logs = self._of_right @ weights - highest - np.log(totals, dtype=np.float64)
        return logs, odds / totals.repeat(self._sizes)
