"""Training hybrid PLSA: what it observes, when it stops, and what is kept."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np
import polars as pl
from scipy import sparse
from scipy.sparse import csr_array

from taglore import _checks
from taglore.answers.catalog import Catalog
from taglore.data.matrices import scaled
from taglore.errors import UnsupportedJobError
from taglore.kernels.aspects import Floats
from taglore.models.aspects import Aspects, usual_topics
from taglore.models.recipe import MOST_USUAL_TOPICS
from taglore.training.em import AspectEM, Expected
from taglore.training.executor import Executor, Threads
from taglore.training.limits import MOST_LABELS
from taglore.training.progress import Progress, progress_bar
from taglore.training.streams import Purpose, stream

SWEEP_LIMIT = 500

_HELD_OUT_SHARE = 0.1
_FEWEST_HELD_OUT, _MOST_HELD_OUT = 500, 20_000
# One sweep gives about popularity, and on sparse data the score dips before topics take shape.
_FEWEST_SWEEPS, _PATIENCE = 30, 10
_LEAST_WEIGHT = 1e-6
_NEGLIGIBLE = 1e-3  # of one observation


@dataclass(frozen=True)
class _Observations:
    counts: csr_array  # [item, each user and then each tag]
    weights: Floats  # α for a user, and 1 − α for a tag

    @classmethod
    def of(cls, catalog: Catalog, alpha: float) -> "_Observations":
        tables = catalog.preferences.T, catalog.tag_counts
        shares = [share and max(share, _LEAST_WEIGHT) for share in (alpha, 1 - alpha)]
        weights = np.repeat(np.array(shares, np.float32), [t.shape[1] for t in tables])
        return cls(csr_array(sparse.hstack(tables, format="csr")), weights).explicable()

    def explicable(self) -> "_Observations":
        """At either end of α, an item seen only in the other table has P(i|z) = 0."""
        counts = scaled(self.counts, rows=self.counts @ self.weights > 0)
        counts.eliminate_zeros()
        return _Observations(counts, self.weights)

    def em(self, n_topics: int, executor: Executor) -> AspectEM:
        return AspectEM(self.counts, self.weights, n_topics, executor)


def fit_aspects(
    catalog: Catalog, settings: dict[str, Any], *, label: str, threads: Any, progress: Any
) -> Aspects:
    alpha = _checks.number("alpha", settings["alpha"], least=0, most=1)
    tolerance = _checks.number("tolerance", settings["tolerance"], least=0, most=1)
    chains = _checks.whole_number("chains", settings["chains"], least=1)
    seed = _checks.whole_number("seed", settings["seed"], least=0)
    n_topics, n_sweeps, converged = settings["n_topics"], settings["n_sweeps"], None
    observed = _Observations.of(catalog, alpha)
    if n_topics is None:
        n_topics = usual_topics(catalog, MOST_USUAL_TOPICS)
    n_topics = _checks.whole_number("n_topics", n_topics, least=1, most=MOST_LABELS)
    if n_sweeps is not None:
        n_sweeps = _checks.whole_number("n_sweeps", n_sweeps, least=1)
    if not observed.counts.nnz:
        wanted = {0.0: "taggings", 1.0: "users who liked or tagged items"}.get(
            alpha, "taggings or liked interactions"
        )
        raise UnsupportedJobError(
            f"HybridPLSA with alpha={alpha:g} needs {wanted}; this data has none."
        )

    with Threads(threads) as executor, progress_bar(label, progress) as bar:
        n_spent = 0
        if n_sweeps is None:
            scores = _progress_of_fit(observed, n_topics, seed, executor)
            n_sweeps, n_spent = _when_to_stop(scores, tolerance, bar)
            converged = n_spent < SWEEP_LIMIT
        bar.expect(n_spent + chains * n_sweeps)
        em, trace, kept = observed.em(n_topics, executor), [], []
        for chain in range(chains):
            run = em.run(stream(seed, Purpose.FIRST_TOPICS, chain))
            for sweep in range(1, n_sweeps + 1):
                state, log_likelihood = next(run)
                trace.append((chain, sweep, log_likelihood))
                bar.advance()
            kept.append(_distributions(state, n_topics, observed))
    items, contexts, shares = zip(*kept, strict=True)
    return Aspects(
        csr_array(sparse.hstack(items, format="csr")),
        csr_array(sparse.hstack(contexts, format="csr")),
        np.stack(shares),
        pl.DataFrame(trace, schema=["chain", "sweep", "log_likelihood"], orient="row"),
        converged,
    )


def _progress_of_fit(
    observed: _Observations, n_topics: int, seed: int, executor: Executor
) -> Iterator[float]:
    """After each sweep on most of the cells, the mean log chance of the others.

    Where too few can be held out, it is that of all the cells.
    """
    random, rest = stream(seed, Purpose.HOLDING_OUT), observed.counts.copy()
    cells = observed.counts.tocoo()
    is_held = random.random(rest.nnz) < min(_HELD_OUT_SHARE, _MOST_HELD_OUT / rest.nnz)
    rest.data[is_held] = 0
    trained = _Observations(rest, observed.weights).explicable()
    item_sizes, context_sizes = trained.counts @ trained.weights, trained.counts.sum(axis=0)
    weights = cells.data * observed.weights[cells.col]
    judged = is_held & (weights * item_sizes[cells.row] * context_sizes[cells.col] > 0)
    if judged.sum() < _FEWEST_HELD_OUT:
        for _, log_likelihood in observed.em(n_topics, executor).run(random):
            yield log_likelihood / float(weights.sum())
        return
    items, contexts = cells.row[judged], cells.col[judged]
    # EM drives most chances to zero, and ranking forgives that as a bare logarithm does not.
    by_popularity = item_sizes[items] / item_sizes.sum()
    for state, _ in trained.em(n_topics, executor).run(random):
        factors = state.items[items] * state.topic_scale, state.contexts[contexts]
        chances = np.einsum("cz,cz->c", *factors) / context_sizes[contexts]
        yield float(np.average(np.log((chances + by_popularity) / 2), weights=weights[judged]))


def _when_to_stop(scores: Iterator[float], tolerance: float, bar: Progress) -> tuple[int, int]:
    """The best sweep, and how many were run to find it."""
    history: list[float] = []
    for score in islice(scores, SWEEP_LIMIT):
        history.append(score)
        bar.advance()
        is_due = len(history) >= _FEWEST_SWEEPS + _PATIENCE
        if is_due and score - history[-1 - _PATIENCE] <= tolerance * abs(score):
            break
    return _FEWEST_SWEEPS + int(np.argmax(history[_FEWEST_SWEEPS - 1 :])), len(history)


def _distributions(
    state: Expected, n_topics: int, observed: _Observations
) -> tuple[csr_array, csr_array, Floats]:
    """P(i|z), P(z|context) and P(z), less the negligible counts, which are nearly all of them."""

    def pruned(expected: Floats, unit: float) -> csr_array:
        counts = expected[:, :n_topics]
        return csr_array(np.where(counts >= min(_NEGLIGIBLE, 0.1 / n_topics) * unit, counts, 0))

    def inverse(totals: Any) -> Any:
        return 1 / np.where(totals > 0, totals, np.float32(1))

    lightest = observed.weights[observed.weights > 0].min()
    items, contexts = pruned(state.items, lightest), pruned(state.contexts, 1)
    topic_totals = items.astype(np.float64).sum(axis=0).astype(np.float32)
    return (
        scaled(items, columns=inverse(topic_totals)),
        scaled(contexts, rows=inverse(contexts.sum(axis=1))),
        topic_totals * inverse(topic_totals.sum()),
    )
