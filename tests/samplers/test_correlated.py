"""CPFSM's logistic-normal side: Pólya-Gamma draws, and a Geweke test of η, μ and Σ."""

import numba
import numpy as np
import pytest
from scipy.special import softmax
from scipy.stats import invwishart, ks_2samp, kstest
from threadpoolctl import threadpool_limits

from taglore.kernels import elementary, simd
from taglore.kernels.polya_gamma import Queue, polya_gamma
from taglore.models.fsm.cpfsm import LogisticNormal, NormalInverseWishart
from taglore.runtime.executor import key_from

SIMILARITY = np.array([[1, 0.6, 0], [0.6, 1, -0.3], [0, -0.3, 1]])


@numba.njit
def draw_polya_gamma(sizes, tilts, key, queue, drawn):
    polya_gamma(sizes, tilts, key, queue, drawn)


@numba.njit
def exps_logs_and_normals(values, key):
    found = np.empty((3, len(values)), np.float32)
    for first in range(0, len(values), simd.LANES):
        simd.store(found[0], first, elementary.exp(simd.load(values, first)))
        simd.store(found[1], first, elementary.log(simd.load(found[0], first)))
        simd.store(found[2], first, elementary.normals(key, 2 * first))
    return found


def test_the_functions_of_lanes_are_as_precise_as_float32():
    values = np.linspace(-80, 80, 400_000, dtype=np.float32)
    exps, logs, normals = exps_logs_and_normals(values, key_from(np.random.default_rng(0)))
    np.testing.assert_allclose(exps, np.exp(values, dtype=float), rtol=2e-7)
    np.testing.assert_allclose(logs, np.log(exps, dtype=float), rtol=3e-7)
    assert kstest(normals, "norm").pvalue > 0.005


@pytest.mark.parametrize(
    ("n", "tilt"), [(1, 0), (3, -0.7), (12, 2.5), (40, 6), (3000, 9), (5, 60)], ids=str
)
def test_polya_gamma_draws_match_its_series_of_gammas(n, tilt):
    random = np.random.default_rng(0)
    scales = 1 / (2 * np.pi**2 * (np.arange(10**6) + 0.5) ** 2 + tilt**2 / 2)
    series = random.standard_gamma(n, (8000, 300)) @ scales[:300] + n * scales[300:].sum()
    sizes, tilts, drawn = np.full((8000, 3), [n, tilt, 0], np.float32).T.copy()
    draw_polya_gamma(sizes, tilts, key_from(random), Queue.for_draws(8000), drawn)
    assert ks_2samp(drawn, series).pvalue > 0.005


def test_draws_of_any_sizes_share_a_queue_that_is_used_again():
    random, queue = np.random.default_rng(0), Queue.for_draws(64)
    sizes, drawn = np.resize([0, 1, 5000, 40], 64).astype(np.float32), np.empty(64, np.float32)
    for tilt in (12, 0.7, 12, -2, 30):
        draw_polya_gamma(sizes, np.full(64, tilt, np.float32), key_from(random), queue, drawn)
        assert not drawn[::4].any()
        assert drawn[2::4] == pytest.approx(5000 * np.tanh(tilt / 2) / (2 * tilt), rel=0.05)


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
            counts = random.multinomial(sizes, softmax(normal.logits, axis=1))
            normal.redraw(counts.astype(np.float32), random)
            chained.append(summary(normal.mean, normal.covariance(), normal.logits))
    batches = np.reshape(chained, (40, 500, -1)).mean(axis=1)
    errors = np.sqrt(batches.var(axis=0) / len(batches) + np.var(forward, axis=0) / len(forward))
    assert np.abs((batches.mean(axis=0) - np.mean(forward, axis=0)) / errors).max() < 4
