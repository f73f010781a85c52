"""FFSM: training by element-wise alternating least squares. Importing this imports Numba."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.sparse import csr_array, tril

from taglore import _checks
from taglore.data.lineage import match_tokens
from taglore.data.matrices import scaled
from taglore.kernels.als import Gram, Side, descend, fill_gram
from taglore.kernels.state import Floats
from taglore.models.fsm.fitted import FeatureScores
from taglore.models.fsm.training import Config, finished
from taglore.models.training import TrainingInput, WarmStart
from taglore.runtime.checkpoint import State
from taglore.runtime.executor import Executor, Purpose, stream
from taglore.runtime.loop import Run
from taglore.runtime.runtime import Attempt

_FULL_FROM = 1 / 8  # a Gram row at least this dense is stored in full, for the vector loop
_TRIAL_PASSES, _DEFAULT_RIDGE = 10, 3.0


class Factorization(NamedTuple):
    """The sparse structure of the problem, which all settings and random starts share."""

    users: Side
    items: Side
    pattern: csr_array  # the sparsity pattern of both Gram matrices
    tags: NDArray[np.intp]  # by frequency rank, which is how the sides and the pattern number them
    targets: Floats  # [pair]: Y
    reach: Floats  # [item's cell]: the item's number of users, which initialises Φ

    @classmethod
    def of(cls, choices: csr_array, marks: csr_array) -> "Factorization":
        """Build it from the interactions Y [item, user] and the tag mask T [item, tag]."""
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
    """ALS as a `Sampler`, with a shard a random start. `log_joint` is minus equation 1.

    `first` is the initial Φ [start, cell], with NaN where it is to be random.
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
        starts = [_Start(problem, settings, random) for random in randoms]
        for start, phi in zip(starts, () if first is None else first, strict=False):
            np.copyto(start.phi, phi, where=~np.isnan(phi))
        executor.hold(starts)

    def sweep(self, number: int) -> None:
        self._executor.map(_sweep, self._nothing)

    def measure(self, number: int) -> list[dict[str, float]]:
        return [{"log_joint": -loss} for loss in self._executor.map(_objective, self._nothing)]

    def keep(self) -> None:
        """Do nothing: the result is the last state, not an average."""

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
            for theta, phi, _ in self._executor.map(_state, self._nothing)
        ]


class _Start:
    """One random start's factors. `settings` is w₀ and λ."""

    def __init__(
        self,
        problem: Factorization,
        settings: tuple[np.float32, np.float32],
        random: np.random.Generator,
    ) -> None:
        self.problem, self.settings = problem, settings
        phi = problem.reach / problem.reach.max() * random.uniform(0.1, 1, len(problem.reach))
        self.phi: Floats = np.sqrt(phi, dtype=np.float32)
        self.theta: Floats = np.zeros(len(problem.users.tags), np.float32)
        self.residuals = problem.targets.copy()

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
    """Equation 1: treat every cell as missing, using the Grams, then correct the observed ones."""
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


class Penalties(NamedTuple):
    missing_weight: float
    regularization: float


def fit_ffsm(inputs: TrainingInput[FeatureScores]) -> FeatureScores:
    config, values, warm_start = (
        Config(inputs, in_tokens=False),
        inputs.settings.values,
        inputs.warm_start,
    )
    limits = {"missing_weight": 1, "regularization": 1e6}
    given = {
        name: _checks.number(name, values[name], least=1e-6, most=most)
        for name, most in limits.items()
        if values[name] is not None
    }
    free = {name: most for name, most in limits.items() if name not in given}
    n_links = float(
        np.diff(config.choices.indptr).astype(np.float64) @ np.diff(config.marks.indptr)
    )
    # The default λ scales with the data, since a large one shrinks small data's factors to zero.
    ridge = min(0.1 * (config.choices.nnz / config.marks.shape[1]) ** 0.5, _DEFAULT_RIDGE)
    default = Penalties(1 / 3, ridge)._replace(**given)
    n_sweeps = warm_start.burn_in if warm_start else config.n_sweeps

    def phases(attempt: Attempt) -> FeatureScores:
        started = partial(Factorizer, executor=attempt.executor, seed=config.seed)
        penalties = config.tuned(
            default, free, partial(_trials, config, started), attempt.checkpoint
        )
        first = _warm_phi(config, warm_start) if warm_start else None
        problem = Factorization.of(config.choices, config.marks)
        run, converged = attempt.run(), None
        factorizer = started(problem, *penalties, chains=config.chains, first=first)
        if n_sweeps is None:
            converged = _descend(run, factorizer, config.tolerance)
        else:
            attempt.bar.expect(n_sweeps)
            run.advance(factorizer, n_sweeps, averaging=True)
        return finished(_scores(config, factorizer), run, converged, penalties, given)

    n_bytes = n_links * (42 + 6 * config.chains)  # a link is a tag of an item that a user chose
    scores = inputs.train(phases, n_bytes, "fewer chains or max_item_tags")
    trace = scores.trace.select("chain", "sweep", objective=-pl.col("log_joint"))
    return replace(scores, trace=trace)


def _trials(
    config: Config, started: Callable[..., Factorizer], choices: csr_array
) -> Callable[[Penalties], FeatureScores]:
    problem = Factorization.of(choices, config.marks)

    def trial(penalties: Penalties) -> FeatureScores:
        Run().advance(factorizer := started(problem, *penalties, chains=1), _TRIAL_PASSES)
        return _scores(config, factorizer)

    return trial


def _warm_phi(config: Config, warm_start: WarmStart[FeatureScores]) -> Floats:
    """The previous Φ [start, cell], NaN for new cells, scaled so that a tag's ‖Θ‖ = ‖Φ‖."""
    old, lineage, catalog = warm_start.fitted, warm_start.lineage, config.catalog
    tags, weights = old.catalog.tag_counts.indices, old.user_weights
    phi = old.by_cell()  # with Φ summing to 1, `weights` is Θ
    of_users = np.sqrt(weights.power(2).sum(axis=0))
    for row in phi:
        row *= np.sqrt(of_users[tags] / np.sqrt(np.bincount(tags, row**2))[tags])
    places = match_tokens(
        (lineage.items[old.catalog.cell_items], lineage.tags[tags]),
        (catalog.cell_items[config.cells], catalog.tag_counts.indices[config.cells]),
    )
    # A tag whose factors fell to zero is reinitialised at random.
    phi = np.pad(
        np.where(of_users[tags] > 0, phi, np.nan), ((0, 0), (0, 1)), constant_values=np.nan
    )
    return phi[:, places].astype(np.float32)


def _scores(config: Config, factorizer: Factorizer) -> FeatureScores:
    """Scale Θ and Φ each by the other's sum, which removes the factorization's free scale."""
    tags, n_tags, factors = config.marks.indices, config.marks.shape[1], factorizer.factors()
    credits = [phi * theta.sum(axis=0)[tags] for theta, phi in factors]
    first, *others = (scaled(t, columns=np.bincount(tags, phi, n_tags)) for t, phi in factors)
    weights = csr_array(sum(others, first) / np.float32(len(factors)))
    weights.eliminate_zeros()
    theta, phi = factors[0]
    raw = {"theta": theta, "phi": csr_array((phi, tags, config.marks.indptr), config.marks.shape)}
    return replace(config.scores(credits, 0, weights, np.zeros(n_tags)), parameters=raw)


def _descend(run: Run, factorizer: Factorizer, tolerance: float) -> bool:
    """Sweep to convergence. The objective never rises, so one measurement's gain is enough."""
    before = -np.inf
    for now in run.log_joints(factorizer):
        if now - before <= tolerance * abs(now):
            return True
        before = now
    return False
