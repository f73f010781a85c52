"""FFSM's alternating least squares. Each start is one shard."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, tril

from taglore.data.matrices import scaled
from taglore.kernels.als import Floats, Gram, Side, descend, fill_gram
from taglore.runtime.checkpoint import State
from taglore.runtime.executor import Executor
from taglore.runtime.streams import Purpose, stream

_FULL_FROM = 1 / 8  # of a Gram row; from there, a vector loop over all of it is quicker


class Factorization(NamedTuple):
    """What no setting or start changes."""

    users: Side
    items: Side
    pattern: csr_array  # of both Grams
    tags: NDArray[np.intp]  # by rank, which is how the sides and the pattern number them
    targets: Floats  # [pair]: Y
    reach: Floats  # [item's cell]: how many chose the item, to start from

    @classmethod
    def of(cls, choices: csr_array, marks: csr_array) -> "Factorization":
        """From Y [item, user], and T [item, tag]."""
        n_tags, n_choosers = marks.shape[1], np.diff(choices.indptr)
        items_of_cells = np.repeat(np.arange(marks.shape[0]), np.diff(marks.indptr))
        n_links = n_choosers[items_of_cells]
        link_starts = np.concatenate([[0], np.cumsum(n_links)])
        item_cells = np.repeat(np.arange(marks.nnz, dtype=np.uint32), n_links)
        pairs = (
            np.arange(len(item_cells))
            + (choices.indptr[items_of_cells] - link_starts[:-1])[item_cells]
        )
        keys = choices.indices[pairs].astype(np.int64) * n_tags + marks.indices[item_cells]
        order = np.argsort(keys, kind="stable")
        is_first = np.diff(keys := keys[order], prepend=-1) > 0
        users, tags = np.divmod(keys[is_first], n_tags)
        user_cells = np.empty(len(keys), np.uint32)
        user_cells[order] = np.cumsum(is_first) - 1
        starts = users.searchsorted(np.arange(choices.shape[1] + 1))
        firsts = np.flatnonzero(np.append(is_first, True))
        by_rank = np.argsort(-np.bincount(marks.indices, minlength=n_tags), kind="stable")
        ranks = np.argsort(by_rank)
        return cls(
            _side(starts, ranks[tags], firsts, pairs[order], item_cells[order]),
            _side(marks.indptr, ranks[marks.indices], link_starts, pairs, user_cells),
            _pattern(scaled(marks, rows=n_choosers > 0)[:, by_rank]),
            by_rank,
            choices.data.astype(np.float32),
            n_links.astype(np.float32),
        )


class Factorizer:
    """A `Sampler` for the training loop. Its `log_joint` is minus the objective, equation 1.

    `first` is Φ to start from, [start, cell], with NaN where that is to be random.
    """

    def __init__(
        self,
        problem: Factorization,
        missing_weight: float,
        ridge: float,
        executor: Executor,
        *,
        chains: int,
        seed: int,
        first: Floats | None = None,
    ) -> None:
        self._problem, self._executor, self._nothing = problem, executor, [None] * chains
        settings = np.float32(missing_weight), np.float32(ridge)
        randoms = (stream(seed, Purpose.DRAWS, number) for number in range(chains))
        starts = [_Start.of(problem, settings, random) for random in randoms]
        for start, phi in zip(starts, () if first is None else first, strict=False):
            np.copyto(start.phi, phi, where=~np.isnan(phi))
        executor.hold(starts)

    def sweep(self, number: int) -> None:
        self._executor.map(_sweep, self._nothing)

    def measure(self, number: int) -> list[dict[str, float]]:
        return [{"log_joint": -loss} for loss in self._executor.map(_objective, self._nothing)]

    def keep(self) -> None:
        """Only the last state counts."""

    def state(self) -> State:
        return {"starts": self._executor.map(_state, self._nothing)}

    def restore(self, state: State) -> None:
        self._executor.map(_restore, state["starts"])

    def factors(self) -> list[tuple[csr_array, Floats]]:
        """Each start's Θ [user, tag], and its Φ for the cells of T."""
        users, n_tags = self._problem.users, self._problem.pattern.shape[0]
        indices = self._problem.tags[users.tags], users.starts.astype(np.int64)
        return [
            (csr_array((theta, *indices), shape=(len(users.starts) - 1, n_tags)), phi)
            for theta, phi in self._executor.map(_factors, self._nothing)
        ]


@dataclass
class _Start:
    problem: Factorization
    settings: tuple[np.float32, np.float32]  # w₀ and λ
    theta: Floats
    phi: Floats
    residuals: Floats

    @classmethod
    def of(
        cls,
        problem: Factorization,
        settings: tuple[np.float32, np.float32],
        random: np.random.Generator,
    ) -> "_Start":
        phi = problem.reach / problem.reach.max() * random.uniform(0.1, 1, len(problem.reach))
        theta = np.zeros(len(problem.users.tags), np.float32)
        return cls(problem, settings, theta, np.sqrt(phi, dtype=np.float32), problem.targets.copy())

    def gram(self, side: Side, values: Floats) -> Gram:
        pattern = self.problem.pattern
        sums = np.empty(pattern.nnz, np.float32)
        gram = Gram(pattern.indptr.astype(np.uint32), pattern.indices.view(np.uint32), sums)
        fill_gram(side, values, gram, np.zeros(pattern.shape[0], np.float32))
        return gram

    def diagonal(self, side: Side, values: Floats) -> Floats:
        return np.bincount(side.tags, np.square(values), len(self.problem.tags)).astype(np.float32)


def _side(*arrays: NDArray[Any]) -> Side:
    return Side(*(array.astype(np.uint32) for array in arrays))


def _pattern(marks: csr_array) -> csr_array:
    together = csr_array(tril(marks.T @ marks, k=-1))
    full = np.flatnonzero(np.diff(together.indptr) >= _FULL_FROM * np.arange(together.shape[0]))
    rows = np.repeat(full, full)
    columns = np.arange(len(rows)) - np.repeat(np.cumsum(full) - full, full)
    padding = csr_array((np.ones(len(rows), np.bool_), (rows, columns)), shape=together.shape)
    pattern = csr_array((together > 0) + padding).sorted_indices()
    pattern.indices = pattern.indices.astype(np.int32)
    return pattern


def _sweep(start: _Start, _: None) -> None:
    sides = [(start.problem.users, start.theta), (start.problem.items, start.phi)]
    scratch = np.zeros((2, len(start.problem.tags)), np.float32)
    for (side, values), (other_side, others) in (sides, sides[::-1]):
        gram, diagonal = start.gram(other_side, others), start.diagonal(other_side, others)
        descend(side, values, others, gram, diagonal, start.residuals, *start.settings, *scratch)


def _objective(start: _Start, _: None) -> float:
    """Every cell as if it were missing, from the Grams, and then the pairs put right."""
    (missing_weight, ridge), problem, items = start.settings, start.problem, start.problem.items
    theta, phi = start.theta.astype(np.float64), start.phi.astype(np.float64)
    terms = np.repeat(phi, np.diff(items.link_starts)) * theta[items.link_cells]
    predicted = np.bincount(items.link_pairs, terms, len(problem.targets))
    sides = (problem.users, start.theta), (items, start.phi)
    below = np.multiply(*(start.gram(*side).values for side in sides)).sum(dtype=np.float64)
    along = np.multiply(*(start.diagonal(*side) for side in sides)).sum(dtype=np.float64)
    missing = 2 * below + along - np.sum(predicted**2)
    penalty = ridge * (np.sum(theta**2) + np.sum(phi**2))
    return float(np.sum((problem.targets - predicted) ** 2) + missing_weight * missing + penalty)


def _state(start: _Start, _: None) -> list[Floats]:
    return [start.theta, start.phi, start.residuals]


def _restore(start: _Start, state: list[Floats]) -> None:
    start.theta, start.phi, start.residuals = state


def _factors(start: _Start, _: None) -> tuple[Floats, Floats]:
    return start.theta, start.phi
