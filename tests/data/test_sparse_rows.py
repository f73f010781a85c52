"""The quick routines for one query agree with SciPy's and NumPy's."""

import numpy as np
import pytest
from scipy import sparse

from taglore.data import sparse_rows


@pytest.mark.parametrize("rows", [[], [0], [29, 0, 3, 3, 17, 29], range(30)])
def test_rows_multiply_as_a_matrix_does(rows):
    random, rows = np.random.default_rng(0), np.array(rows, np.intp)
    dense = (random.random((30, 12)) * (random.random((30, 12)) < 0.3)).astype(np.float32)
    dense[[0, 29]] = 0
    matrix, vector, weights = sparse.csr_array(dense), random.random(12), random.random(len(rows))
    some = sparse_rows.rows_of(matrix, rows)
    assert (some.dense() == dense[rows]).all()
    assert some.times(vector) == pytest.approx(dense[rows] @ vector)
    assert some.summed(weights) == pytest.approx(weights @ dense[rows])
    assert sparse_rows.n_cells(matrix, rows) == np.count_nonzero(dense[rows])
    heads = dense[rows] * ((dense[rows] > 0).cumsum(axis=1) <= 2)
    assert (sparse_rows.rows_of(matrix, rows, 2).dense() == heads).all()


@pytest.mark.parametrize("most_dense", [0, 10**6])
def test_products_between_rows(most_dense, monkeypatch):
    monkeypatch.setattr(sparse_rows, "_MOST_DENSE_CELLS", most_dense)
    dense = np.random.default_rng(0).integers(3, size=(9, 6)).astype(np.float32)
    found = sparse_rows.products_between(sparse.csr_array(dense), np.arange(7), np.array([8, 2]))
    assert (found == dense[:7] @ dense[[8, 2]].T).all()


@pytest.mark.parametrize("size", [1, 50, 2001, 30_011])
@pytest.mark.parametrize("n_levels", [1, 4, 10**6])
@pytest.mark.parametrize("density", [0.001, 1])
def test_the_highest_are_those_of_a_stable_sort(size, n_levels, density):
    random = np.random.default_rng(size)
    scores = random.integers(-1, n_levels, size) * (random.random(size) < density) * np.float32(1)
    for values in scores, np.sort(scores):  # the last few are in no whole group
        order = np.argsort(-values, kind="stable")
        for n in 1, 10, 700:
            best = np.sort(order[:n])
            assert sparse_rows.top_places(values, n).tolist() == best.tolist()
            assert sparse_rows.highest(values, n).tolist() == best[values[best] > 0].tolist()


@pytest.mark.parametrize("sizes", [(0, 0), (0, 9), (9, 0), (40, 25)])
def test_lists_of_codes_combine_as_sets_do(sizes):
    random = np.random.default_rng(0)
    one, other = random.integers(90, size=sizes[0]), random.integers(60, size=sizes[1])
    assert sparse_rows.union([one, other]).tolist() == np.union1d(one, other).tolist()
    assert sparse_rows.are_in(one, other).tolist() == np.isin(one, other).tolist()
