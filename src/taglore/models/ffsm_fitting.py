"""Training FFSM. Importing this imports Numba."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from taglore import _checks
from taglore.answers.catalog import Catalog
from taglore.data.matrices import scaled
from taglore.models.feature_scores import FeatureScores
from taglore.models.score_fitting import Scoring, finished
from taglore.training.executor import Threads
from taglore.training.factorizing import Factorization, Factorizer
from taglore.training.loop import MEASURE_EVERY, SWEEP_LIMIT, Run
from taglore.training.progress import Silent, progress_bar

_TRIAL_PASSES, _USUAL_RIDGE = 10, 3.0


class Penalties(NamedTuple):
    missing_weight: float
    regularization: float


def fit_ffsm(catalog: Catalog, values: dict[str, Any], *, label: str, **how: Any) -> FeatureScores:
    job = Scoring.checked(catalog, values)
    limits = {"missing_weight": 1, "regularization": 1e6}
    given = {
        name: _checks.number(name, values[name], least=1e-6, most=most)
        for name, most in limits.items()
        if values[name] is not None
    }

    free = {name: most for name, most in limits.items() if name not in given}

    def started(problem: Factorization, penalties: Penalties, chains: int) -> Factorizer:
        return Factorizer(problem, *penalties, executor, chains=chains, seed=job.seed)

    def trials(choices: csr_array) -> Callable[[Penalties], FeatureScores]:
        problem = Factorization.of(choices, job.marks)

        def trial(penalties: Penalties) -> FeatureScores:
            Run(Silent()).advance(factorizer := started(problem, penalties, 1), _TRIAL_PASSES)
            return _scores(job, factorizer)

        return trial

    with Threads(how["threads"]) as executor, progress_bar(label, how["progress"]) as bar:
        # A penalty that suits much data would shrink the factors of little to nothing.
        ridge = min(0.1 * (job.choices.nnz / job.marks.shape[1]) ** 0.5, _USUAL_RIDGE)
        penalties = job.tuned(Penalties(1 / 3, ridge)._replace(**given), free, trials)
        run, converged = Run(bar), None
        factorizer = started(Factorization.of(job.choices, job.marks), penalties, job.chains)
        if job.n_sweeps is None:
            converged = _descend(run, factorizer, job.tolerance)
        else:
            bar.expect(job.n_sweeps)
            run.advance(factorizer, job.n_sweeps, averaging=True)
        scores = finished(_scores(job, factorizer), run, converged, penalties, given)
    trace = scores.trace.select("chain", "sweep", objective=-pl.col("log_joint"))
    return replace(scores, trace=trace)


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
