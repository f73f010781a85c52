"""CPFSM's logistic-normal side: Pólya-Gamma draws, and a Geweke test of η, μ and Σ."""

import numpy as np
import pytest
from scipy.special import softmax
from scipy.stats import invwishart, ks_2samp
from threadpoolctl import threadpool_limits

from taglore.kernels.logistic import polya_gamma
from taglore.models.fsm.cpfsm import LogisticNormal, NormalInverseWishart

SIMILARITY = np.array([[1, 0.6, 0], [0.6, 1, -0.3], [0, -0.3, 1]])


@pytest.mark.parametrize(
    ("n", "tilt"), [(1, 0), (3, -0.7), (12, 2.5), (40, 6), (3000, 9), (5, 60)], ids=str
)
def test_polya_gamma_draws_match_its_series_of_gammas(n, tilt):
    random = np.random.default_rng(0)
    scales = 1 / (2 * np.pi**2 * (np.arange(10**6) + 0.5) ** 2 + tilt**2 / 2)
    series = random.standard_gamma(n, (8000, 300)) @ scales[:300] + n * scales[300:].sum()
    drawn = [polya_gamma(n, float(tilt), random) for _ in range(8000)]
    assert ks_2samp(drawn, series).pvalue > 0.005


@pytest.mark.parametrize(("centre", "strength"), [(0, 1), (np.array([0.8, 0, -0.5]), 3)], ids=str)
def test_redrawing_on_data_from_the_model_keeps_the_prior(centre, strength):
    random, sizes = np.random.default_rng(0), [1, 4, 0]
    prior = NormalInverseWishart(SIMILARITY, 6, centre, strength)

    def summary(mean, covariance, logits):
        spreads, offsets = np.sqrt(np.diag(covariance)), logits - mean
        return [
            *np.log(spreads),
            *(covariance / np.outer(spreads, spreads))[np.triu_indices(3, 1)],
            *np.tanh([*mean, *mean**2, *offsets[1] ** 2, offsets[0, 0] * offsets[0, 1]]),
        ]

    forward, chained = [], []
    for covariance in invwishart(3 + 1 + 6, 6 * SIMILARITY).rvs(6000, random):
        noise = random.standard_normal((4, 3)) @ np.linalg.cholesky(covariance).T
        mean = centre + noise[0] / np.sqrt(strength)
        forward.append(summary(mean, covariance, mean + noise[1:]))
    normal = LogisticNormal(prior, np.zeros((3, 3)), np.zeros(3), np.eye(3))
    with threadpool_limits(1):
        for _ in range(20_000):
            normal.redraw(random.multinomial(sizes, softmax(normal.logits, axis=1)) * 1.0, random)
            chained.append(summary(normal.mean, normal.covariance(), normal.logits))
    batches = np.reshape(chained, (40, 500, -1)).mean(axis=1)
    errors = np.sqrt(batches.var(axis=0) / len(batches) + np.var(forward, axis=0) / len(forward))
    assert np.abs((batches.mean(axis=0) - np.mean(forward, axis=0)) / errors).max() < 4
