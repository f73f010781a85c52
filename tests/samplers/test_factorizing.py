"""FFSM's sparse updates equal equations 7 and 8, written out densely."""

import numpy as np
import pytest
from reference import Elsewhere
from scipy.sparse import csr_array

from taglore.models.fsm.ffsm import Factorization, Factorizer

MISSING, RIDGE = 0.2, 0.05


def dense_pass(targets, weights, own, other, allowed):
    for row, tag in zip(*allowed.nonzero(), strict=True):
        rest = own[row] @ other.T - own[row, tag] * other[:, tag]
        above = np.sum(weights[row] * other[:, tag] * (targets[row] - rest))
        own[row, tag] = max(above / (RIDGE + np.sum(weights[row] * other[:, tag] ** 2)), 0)


@pytest.mark.parametrize(("n_tags", "share"), [(20, 0.3), (60, 0.03)], ids=["full", "sparse"])
def test_sweeps_and_objective_equal_the_dense_ones(n_tags, share):
    random = np.random.default_rng(0)
    marks = random.random((40, n_tags)) < share
    marks[:25, 0] = True
    targets = random.poisson(0.15, (40, 12)) * marks.any(axis=1, keepdims=True)
    weights, tables = np.where(targets, 1, MISSING), (targets, marks)
    problem = Factorization.of(*(csr_array(table.astype(np.float32)) for table in tables))
    factorizer = Factorizer(problem, MISSING, RIDGE, Elsewhere(1), chains=1, seed=0)
    theta, phi, before = np.zeros((12, n_tags)), np.zeros(marks.shape), np.inf
    phi[marks] = factorizer.factors()[0][1]
    for number in range(6):
        dense_pass(targets.T, weights.T, theta, phi, np.ones_like(theta))
        dense_pass(targets, weights, phi, theta, marks)
        factorizer.sweep(number)
        ((sparse_theta, sparse_phi),) = factorizer.factors()
        assert sparse_theta.toarray() == pytest.approx(theta, abs=1e-3)
        assert sparse_phi == pytest.approx(phi[marks], abs=1e-3)
        objective = np.sum(weights * (targets - phi @ theta.T) ** 2)
        objective += RIDGE * (np.sum(theta**2) + np.sum(phi**2))
        assert -factorizer.measure(number)[0]["log_joint"] == pytest.approx(objective, rel=1e-4)
        assert objective < before
        before = objective
