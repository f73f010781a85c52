"""Training hybrid PLSA: the observations, early stopping, warm starts and pruning."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import polars as pl
from scipy import sparse
from scipy.sparse import csr_array

from taglore.data.matrices import scaled, slices
from taglore.data.rowless import marginals_of
from taglore.errors import UnsupportedJobError
from taglore.kernels.state import Floats
from taglore.models.itm.config import MOST_DEFAULT_TOPICS
from taglore.models.plsa.em import AspectEM, Expected
from taglore.models.plsa.fitted import FittedPLSA, default_topics
from taglore.models.plsa.observations import Observations, blocks_for, joined
from taglore.models.training import MOST_LABELS, TrainingInput, WarmStart
from taglore.runtime.executor import Executor, Purpose, stream
from taglore.runtime.runtime import Attempt

SWEEP_LIMIT = 500

_HELD_OUT_SHARE = 0.1
_FEWEST_HELD_OUT, _MOST_HELD_OUT = 500, 20_000
# One sweep gives roughly popularity, and on sparse data the score dips before topics form.
_FEWEST_SWEEPS, _PATIENCE = 30, 10
_DRAWS_AT_ONCE = 2**20
_LEAST_WEIGHT = 1e-6
_NEGLIGIBLE = 1e-3  # of one observation
# EM overfits if it runs on, so an update shrinks the parameters towards uniform and retrains.
_SHRINKAGE, _RETRAINING_SHARE = 0.9, 0.5


def fit_plsa(inputs: TrainingInput[FittedPLSA]) -> FittedPLSA:
    catalog, settings, warm_start = inputs.catalog, inputs.settings, inputs.warm_start
    alpha, tolerance, chains = settings.share("alpha"), settings.tolerance, settings.chains
    default = default_topics(catalog, MOST_DEFAULT_TOPICS)
    n_topics = settings.whole("n_topics", default, least=1, most=MOST_LABELS)
    n_sweeps, seed = settings.n_sweeps, inputs.seed
    if warm_start:
        n_topics = warm_start.fitted.topic_shares.shape[1]
        n_sweeps = math.ceil(_RETRAINING_SHARE * (n_sweeps or _FEWEST_SWEEPS))
    shares = np.array([share and max(share, _LEAST_WEIGHT) for share in (alpha, 1 - alpha)])
    weights = shares.astype(np.float32).repeat([len(catalog.data.users), len(catalog.data.tags)])

    def phases(attempt: Attempt) -> FittedPLSA:
        attempt.executor.reserve(of_cells + of_factors)
        observed = _observations(inputs, weights, attempt.executor)
        if not observed.item_sizes.any():
            wanted = {0.0: "taggings", 1.0: "users who liked or tagged items"}.get(
                alpha, "taggings or liked interactions"
            )
            raise UnsupportedJobError(
                f"HybridPLSA with alpha={alpha:g} needs {wanted}; this data has none."
            )
        length, n_spent = n_sweeps, 0
        if length is None:
            length, n_spent = _early_stopping(observed, n_topics, seed, tolerance, attempt)
        attempt.bar.expect(n_spent + chains * length)
        em = AspectEM(observed, n_topics)
        trace, kept = [], []
        for chain in range(chains):
            first = _warm_parameters(warm_start, chain) if warm_start else None
            em.start(stream(seed, Purpose.INITIAL_TOPICS, chain), first)
            run = attempt.run(chain, measure_every=1)
            run.advance(em, length)
            if chain < chains - 1:
                run.save(em)
            trace += [row | {"chain": chain} for row in run.trace]
            kept.append(_distributions(em.expected, n_topics, weights))
        items, contexts, shares = zip(*kept, strict=True)
        return FittedPLSA(
            catalog,
            csr_array(sparse.hstack(items, format="csr")),
            csr_array(sparse.hstack(contexts, format="csr")),
            np.stack(shares),
            pl.DataFrame(trace),
            n_spent < SWEEP_LIMIT if n_sweeps is None else None,
        )

    n_rows = len(catalog.data.items) + len(catalog.data.users) + len(catalog.data.tags)
    of_cells, of_factors = (30 if inputs.rows else 100) * catalog.n_cells, 10 * n_rows * n_topics
    return inputs.train(
        phases, 2 * of_factors if inputs.rows else of_cells + of_factors, "fewer topics"
    )


def _observations(
    inputs: TrainingInput[FittedPLSA], weights: Floats, executor: Executor
) -> Observations:
    if inputs.rows:
        from taglore.models.plsa.scanned import scanned_observations

        return scanned_observations(inputs.rows, weights, executor)
    counts = joined(csr_array(inputs.catalog.preferences.T), inputs.catalog.tag_counts)
    return Observations.of(
        counts, executor, blocks_for(marginals_of(inputs.catalog), weights), weights
    )


def _warm_parameters(warm_start: WarmStart[FittedPLSA], chain: int) -> list[Floats]:
    """The previous P(z|i) and P(z|context) in the new codes, shrunk towards uniform."""
    aspects, lineage = warm_start.fitted, warm_start.lineage
    n_topics = aspects.topic_shares.shape[1]
    own, new = slice(chain * n_topics, (chain + 1) * n_topics), lineage.new
    tags = np.where(lineage.tags < 0, -1, len(new.users) + lineage.tags)
    items = aspects.item_chances[:, own].toarray() * aspects.topic_shares[chain]
    sides = (
        (items, lineage.items, len(new.items)),
        (
            aspects.context_topics[:, own].toarray(),
            np.concatenate([lineage.users[:-1], tags]),
            len(new.users) + len(new.tags),
        ),
    )
    shrunk = []
    for weights, codes, n_rows in sides:
        mixes = np.zeros((n_rows + 1, n_topics), np.float32)  # the last row takes removed codes
        mixes[codes] = weights / np.maximum(weights.sum(axis=1, keepdims=True), 1e-30)
        shrunk.append((1 - _SHRINKAGE) * mixes[:-1] + _SHRINKAGE / n_topics)
    return shrunk


def _early_stopping(
    observed: Observations, n_topics: int, seed: int, tolerance: float, attempt: Attempt
) -> list[int]:
    """Early stopping: return a validation run's best sweep, and how many sweeps it ran."""

    def trial() -> list[int]:
        random = stream(seed, Purpose.HOLDOUT)
        score = _hold_out(observed, random)
        em = _ValidatedEM(observed, n_topics)
        em.score, run = score, attempt.run("trial", measure_every=1)
        em.start(random)
        while run.sweeps_done < SWEEP_LIMIT:
            run.advance(em, 1)
            if run.sweeps_done >= _FEWEST_SWEEPS + _PATIENCE:
                now, before = (run.trace[place]["score"] for place in (-1, -1 - _PATIENCE))
                if now - before <= tolerance * abs(now):
                    break
        observed.hide()
        scores = [row["score"] for row in run.trace[_FEWEST_SWEEPS - 1 :]]
        return [_FEWEST_SWEEPS + int(np.argmax(scores)), run.sweeps_done]

    return attempt.checkpoint.within("length").once(trial)


class _ValidatedEM(AspectEM):
    """EM whose trace records a validation score."""

    score: Callable[[Expected, float], float]

    def measure(self, number: int) -> list[dict[str, float]]:
        (row,) = super().measure(number)
        return [{"score": self.score(self.expected, row["log_likelihood"])}]


def _hold_out(
    observed: Observations, random: np.random.Generator
) -> Callable[[Expected, float], float]:
    """Hide some validation cells, and return a function for their mean log P.

    If too few cells can be held out, it scores the training log-likelihood of all the cells.
    """
    n_cells, total = observed.n_cells, float(observed.item_sizes.sum())
    share = min(_HELD_OUT_SHARE, _MOST_HELD_OUT / n_cells)
    places = [
        some.start + np.flatnonzero(random.random(len(some)) < share)
        for some in slices(range(n_cells), _DRAWS_AT_ONCE)
    ]
    observed.hide(held := observed.cells_at(np.concatenate(places)))
    item_sizes, context_sizes = observed.item_sizes, observed.context_sizes
    is_scored = held.weights * item_sizes[held.items] * context_sizes[held.contexts] > 0
    if is_scored.sum() < _FEWEST_HELD_OUT:
        observed.hide()
        return lambda _, log_likelihood: log_likelihood / total
    items, contexts, weights = (column[is_scored] for column in held)
    # Mix in popularity: EM drives most probabilities to 0, which hurts log P more than ranking.
    by_popularity = item_sizes[items] / item_sizes.sum()

    def score(state: Expected, _: float) -> float:
        factors = state.items[items] * state.topic_scale, state.contexts[contexts]
        probs = np.einsum("cz,cz->c", *factors) / context_sizes[contexts]
        return float(np.average(np.log((probs + by_popularity) / 2), weights=weights))

    return score


def _distributions(
    state: Expected, n_topics: int, weights: Floats
) -> tuple[csr_array, csr_array, Floats]:
    """P(i|z), P(z|context) and P(z), pruned of negligible counts, which are nearly all."""

    def pruned(expected: Floats, unit: float) -> csr_array:
        counts = expected[:, :n_topics]
        return csr_array(np.where(counts >= min(_NEGLIGIBLE, 0.1 / n_topics) * unit, counts, 0))

    def inverse(totals: Any) -> Any:
        return 1 / np.where(totals > 0, totals, np.float32(1))

    lightest = weights[weights > 0].min()
    items, contexts = pruned(state.items, lightest), pruned(state.contexts, 1)
    topic_totals = items.astype(np.float64).sum(axis=0).astype(np.float32)
    return (
        scaled(items, columns=inverse(topic_totals)),
        scaled(contexts, rows=inverse(contexts.sum(axis=1))),
        topic_totals * inverse(topic_totals.sum()),
    )
