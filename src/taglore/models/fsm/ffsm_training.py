"""Training FFSM. Importing this imports Numba."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from taglore import _checks
from taglore.data.lineage import match_tokens
from taglore.data.matrices import scaled
from taglore.kernels.als import Floats
from taglore.models import footprints
from taglore.models.fsm.als import Factorization, Factorizer
from taglore.models.fsm.fitted import FeatureScores
from taglore.models.fsm.training import Scoring, finished
from taglore.models.training import TrainingInput, WarmStart
from taglore.runtime.loop import MEASURE_EVERY, SWEEP_LIMIT, Run
from taglore.runtime.progress import Silent
from taglore.runtime.runtime import Attempt

_TRIAL_PASSES, _USUAL_RIDGE = 10, 3.0


class Penalties(NamedTuple):
    missing_weight: float
    regularization: float


def fit_ffsm(inputs: TrainingInput[FeatureScores]) -> FeatureScores:
    job, values, warm_start = Scoring.checked(inputs), inputs.settings.values, inputs.warm_start
    limits = {"missing_weight": 1, "regularization": 1e6}
    given = {
        name: _checks.number(name, values[name], least=1e-6, most=most)
        for name, most in limits.items()
        if values[name] is not None
    }
    free = {name: most for name, most in limits.items() if name not in given}
    n_links = float(np.diff(job.choices.indptr).astype(np.float64) @ np.diff(job.marks.indptr))
    # A penalty that suits much data would shrink the factors of little to nothing.
    ridge = min(0.1 * (job.choices.nnz / job.marks.shape[1]) ** 0.5, _USUAL_RIDGE)
    usual = Penalties(1 / 3, ridge)._replace(**given)
    n_sweeps = warm_start.settling_sweeps if warm_start else job.n_sweeps

    def phases(attempt: Attempt) -> FeatureScores:
        started = partial(Factorizer, executor=attempt.executor, seed=job.seed)
        penalties = job.tuned(usual, free, partial(_trials, job, started), attempt.checkpoint)
        first = _warm_phi(job, warm_start) if warm_start else None
        problem, run, converged = Factorization.of(job.choices, job.marks), attempt.run(), None
        factorizer = started(problem, *penalties, chains=job.chains, first=first)
        if n_sweeps is None:
            converged = _descend(run, factorizer, job.tolerance)
        else:
            attempt.bar.expect(n_sweeps)
            run.advance(factorizer, n_sweeps, averaging=True)
        return finished(_scores(job, factorizer), run, converged, penalties, given)

    scores = inputs.train(footprints.of_factors(n_links, job.chains), phases)
    trace = scores.trace.select("chain", "sweep", objective=-pl.col("log_joint"))
    return replace(scores, trace=trace)


def _trials(
    job: Scoring, started: Callable[..., Factorizer], choices: csr_array
) -> Callable[[Penalties], FeatureScores]:
    problem = Factorization.of(choices, job.marks)

    def trial(penalties: Penalties) -> FeatureScores:
        Run(Silent()).advance(factorizer := started(problem, *penalties, chains=1), _TRIAL_PASSES)
        return _scores(job, factorizer)

    return trial


def _warm_phi(job: Scoring, warm_start: WarmStart[FeatureScores]) -> Floats:
    """[start, modelled cell], with NaN for a new one. Each tag's Θ and Φ get equal lengths."""
    old, lineage, catalog = warm_start.fitted, warm_start.lineage, job.catalog
    tags, weights = old.catalog.tag_counts.indices, old.user_weights
    phi = old.by_cell()  # with Φ summing to 1, `weights` is Θ
    of_users = np.sqrt(weights.power(2).sum(axis=0))
    for row in phi:
        row *= np.sqrt(of_users[tags] / np.sqrt(np.bincount(tags, row**2))[tags])
    places = match_tokens(
        (lineage.items[old.catalog.cell_items], lineage.tags[tags]),
        (catalog.cell_items[job.cells], catalog.tag_counts.indices[job.cells]),
    )
    # A tag that had died gets another chance.
    phi = np.pad(
        np.where(of_users[tags] > 0, phi, np.nan), ((0, 0), (0, 1)), constant_values=np.nan
    )
    return phi[:, places].astype(np.float32)


def _scores(job: Scoring, factorizer: Factorizer) -> FeatureScores:
    """Θ and Φ are each scaled by the other's sum, which leaves nothing arbitrary in them."""
    tags, n_tags, factors = job.marks.indices, job.marks.shape[1], factorizer.factors()
    credits = [phi * theta.sum(axis=0)[tags] for theta, phi in factors]
    first, *others = (scaled(t, columns=np.bincount(tags, phi, n_tags)) for t, phi in factors)
    weights = csr_array(sum(others, first) / np.float32(len(factors)))
    weights.eliminate_zeros()
    return job.scores(credits, 0, weights, np.zeros(n_tags))


def _descend(run: Run, factorizer: Factorizer, tolerance: float) -> bool:
    """The objective never rises, so one measurement's gain tells when it is level."""
    before = -np.inf
    while run.sweeps_done < SWEEP_LIMIT:
        seen = len(run.trace)
        run.advance(factorizer, MEASURE_EVERY)
        now = float(np.mean([row["log_joint"] for row in run.trace[seen:]]))
        if now - before <= tolerance * abs(now):
            return True
        before = now
    return False
