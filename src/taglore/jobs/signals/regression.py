"""Ridge regression from items to items, worked out anew for each question.

With A the matrix [item, user or tag], a taste x is scored as A (AᵀA + λI)⁻¹ Aᵀ x. That is Steck's
EASE without its zero diagonal, which scaling by popularity makes up for. Its dense inverse is never
formed: a few steps of conjugate gradients need only products with A, so memory follows the
non-zeros and there is nothing to train.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse import csr_array

from taglore.answers.catalog import Catalog
from taglore.answers.ranking import Positions, Scores
from taglore.data import matrices

_DAMPING = 0.25  # the power of its size by which a busy user, item or tag is scaled down
_STEPS = 6  # further ones hardly change the first hundred items


class Tuning(NamedTuple):
    tags: float = 0.7  # their weight against the users
    ridge: float = 6.0  # λ
    tagging: float = matrices.TAGGING_WEIGHT  # how much tagging an item says that one likes it


class Regression:
    def __init__(self, catalog: Catalog, tuning: Tuning) -> None:
        self.tuning = tuning
        people = matrices.preferences(catalog.data, tuning.tagging)
        self.preferences = people.T.tocsr()
        self._item_scale = _damped(np.diff(people.indptr) + 1)
        user_scale = _damped(np.diff(self.preferences.indptr) + 1)
        n_tagged = np.bincount(catalog.tag_weights.indices, minlength=len(catalog.data.tags))
        parts = [
            matrices.scaled(people, rows=self._item_scale, columns=user_scale),
            matrices.scaled(
                catalog.tag_weights,
                rows=1 / _damped(catalog.item_sizes + 1),  # more tags are surer tags
                columns=tuning.tags * _damped(np.maximum(n_tagged, 1)),
            ),
        ]
        features = csr_array(sparse.hstack(parts, format="csr"))
        links_items = np.bincount(features.indices, minlength=features.shape[1]) > 1
        self._by_item = matrices.narrowed(features[:, links_items])
        self._by_feature = self._by_item.T.tocsr()

    def scores(self, tastes: Scores) -> Scores:
        """From [item, taste] to the same."""
        gather, spread = self._by_feature, self._by_feature.T
        ridge = np.float32(self.tuning.ridge)
        target = gather @ (tastes * self._item_scale[:, None])
        return spread @ _solve(lambda z: gather @ (spread @ z) + ridge * z, target)

    def closeness(self, items: Positions, causes: csr_array) -> Scores:
        """[item given, cause]: the users and tags they share. A cause is some weighted items."""
        features = matrices.unit_rows(csr_array(causes @ self._by_item))
        return (self._by_item[items] @ features.T).toarray()


def _damped(sizes: NDArray[np.number]) -> Scores:
    return np.power(sizes, -_DAMPING, dtype=np.float32)


def _solve(times: Callable[[Scores], Scores], target: Scores) -> Scores:
    """Conjugate gradients, for each column on its own."""
    ones = csr_array(np.ones((1, len(target)), np.float32))

    def dots(left: Scores, right: Scores) -> Scores:
        # NumPy would sum a lone column in another order than one of many.
        return ones @ (left * right) + np.float32(1e-30)

    solution, residual, direction = np.zeros_like(target), target.copy(), target
    error = dots(residual, residual)
    for _ in range(_STEPS):
        image = times(direction)
        step = error / dots(direction, image)
        solution += step * direction
        residual -= step * image
        error, before = dots(residual, residual), error
        direction = residual + error / before * direction
    return solution
