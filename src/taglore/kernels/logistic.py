"""Gibbs updates of logistic-normal logits by Pólya-Gamma augmentation (Polson et al.)."""

import math

import numpy as np

from taglore.kernels.compiling import inlined, kernel
from taglore.kernels.state import Doubles

_LEAST_TILT, _LEAST_REST, _NEGLIGIBLE = 1e-6, 1e-6, 1e-12


@kernel
def redraw_logits(
    logits: Doubles,
    counts: Doubles,
    mean: Doubles,
    precision: Doubles,
    pulls: Doubles,
    weights: Doubles,
    random: np.random.Generator,
) -> None:
    """CPFSM's equation 13, for each η[user, tag] in turn. `pulls` and `weights` are scratch."""
    n_tags = len(mean)
    for user in range(len(logits)):
        own, n_tokens, total = logits[user], 0.0, 0.0
        pulls[:] = 0  # Λ(η − μ)
        for tag in range(n_tags):
            _add(pulls, precision[tag], own[tag] - mean[tag])
            weights[tag] = math.exp(own[tag])
            n_tokens, total = n_tokens + counts[user, tag], total + weights[tag]
        for tag in range(n_tags):
            rest = total - weights[tag]
            if rest < _LEAST_REST * total:  # the subtraction has lost its precision
                weights[tag] = 0
                rest = weights.sum()
            zeta, own_precision = math.log(rest), precision[tag, tag]
            omega = polya_gamma(int(n_tokens), own[tag] - zeta, random)
            from_prior = own_precision * own[tag] - pulls[tag]
            from_data = counts[user, tag] - n_tokens / 2 + omega * zeta
            noise = random.standard_normal() * math.sqrt(own_precision + omega)
            drawn = (from_prior + from_data + noise) / (own_precision + omega)
            _add(pulls, precision[tag], drawn - own[tag])
            own[tag], weights[tag] = drawn, math.exp(drawn)
            total = rest + weights[tag]


@kernel
def polya_gamma(n: int, tilt: float, random: np.random.Generator) -> float:
    """An exact draw from PG(n, tilt), as a sum of a few parts.

    The first term of the density's series is an inverse Gaussian that bounds it, and is accepted
    with probability (1 + e^−|tilt|)^−n. Parts are sized to keep that near a half. Most tags have a
    large |tilt|, so one part is usually enough, even for a user with many tokens.
    """
    tilt = max(abs(tilt), _LEAST_TILT)
    most, total = max(int(min(0.7 * math.exp(tilt), n)), 1), 0.0
    while n > 0:
        part = min(most, n)
        drawn = _inverse_gaussian(2 * part / tilt, part * part, random)
        if _is_accepted(part, drawn, random.random()):
            n, total = n - part, total + drawn
    return total / 4


@inlined
def _inverse_gaussian(mean: float, shape: float, random: np.random.Generator) -> float:
    """Michael, Schucany and Haas's method, arranged so that nothing cancels."""
    half = random.standard_normal() ** 2 * mean / (2 * shape)
    ratio = 1 + half + math.sqrt(half * (half + 2))
    return mean / ratio if random.random() * (1 + ratio) <= ratio else mean * ratio


@inlined
def _is_accepted(n: int, x: float, uniform: float) -> bool:
    """Compare with Σ (−1)^m C(m + n − 1, m) (1 + 2m/n) exp(−2m(m + n)/x), stopping early."""
    if x > 30 + 4 * n:  # where the sum is slow, and below e^−35
        return False
    total, binomial, term, m = 1.0, 1.0, 1.0, 0
    while term > _NEGLIGIBLE:
        m += 1
        binomial *= (m + n - 1) / m
        before, term = term, binomial * (1 + 2 * m / n) * math.exp(-2 * m * (m + n) / x)
        if term < before and abs(total - uniform) > term:  # later terms cannot change the outcome
            break
        total += -term if m % 2 else term
    return uniform < total


@inlined
def _add(sums: Doubles, row: Doubles, factor: float) -> None:
    for place in range(len(sums)):
        sums[place] += factor * row[place]
