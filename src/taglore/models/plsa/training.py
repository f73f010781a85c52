"""Training hybrid PLSA: what it observes, when it stops, and what is kept."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from scipy import sparse
from scipy.sparse import csr_array

from taglore.data.catalog import Catalog
from taglore.data.matrices import scaled
from taglore.errors import UnsupportedJobError
from taglore.kernels.plsa import Floats
from taglore.models import footprints
from taglore.models.itm.config import MOST_USUAL_TOPICS
from taglore.models.plsa.em import AspectEM, Expected
from taglore.models.plsa.fitted import Aspects, FittedAspects, usual_topics
from taglore.models.training import MOST_LABELS, TrainingInput, WarmStart
from taglore.runtime.executor import Executor
from taglore.runtime.runtime import Attempt
from taglore.runtime.streams import Purpose, stream

SWEEP_LIMIT = 500

_HELD_OUT_SHARE = 0.1
_FEWEST_HELD_OUT, _MOST_HELD_OUT = 500, 20_000
# One sweep gives about popularity, and on sparse data the score dips before topics take shape.
_FEWEST_SWEEPS, _PATIENCE = 30, 10
_LEAST_WEIGHT = 1e-6
_NEGLIGIBLE = 1e-3  # of one observation
# EM overfits if it goes on for ever, so an update loosens what was learned, and relearns it.
_LOOSENING, _RELEARNING_SHARE = 0.9, 0.5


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


def fit_aspects(inputs: TrainingInput[FittedAspects]) -> Aspects:
    catalog, settings, warm_start = inputs.catalog, inputs.settings, inputs.warm_start
    alpha, tolerance, chains = settings.share("alpha"), settings.tolerance, settings.chains
    usual = usual_topics(catalog, MOST_USUAL_TOPICS)
    n_topics = settings.whole("n_topics", usual, least=1, most=MOST_LABELS)
    n_sweeps, seed = settings.n_sweeps, inputs.seed
    if warm_start:
        n_topics = warm_start.fitted.aspects.topic_shares.shape[1]
        n_sweeps = math.ceil(_RELEARNING_SHARE * (n_sweeps or _FEWEST_SWEEPS))
    observed = _Observations.of(catalog, alpha)
    if not observed.counts.nnz:
        wanted = {0.0: "taggings", 1.0: "users who liked or tagged items"}.get(
            alpha, "taggings or liked interactions"
        )
        raise UnsupportedJobError(
            f"HybridPLSA with alpha={alpha:g} needs {wanted}; this data has none."
        )

    def phases(attempt: Attempt) -> Aspects:
        length, n_spent = n_sweeps, 0
        if length is None:
            length, n_spent = _when_to_stop(observed, n_topics, seed, tolerance, attempt)
        attempt.bar.expect(n_spent + chains * length)
        em, trace, kept = observed.em(n_topics, attempt.executor), [], []
        for chain in range(chains):
            first = _loosened(warm_start, chain) if warm_start else None
            em.start(stream(seed, Purpose.FIRST_TOPICS, chain), first)
            run = attempt.run(chain, measure_every=1)
            run.advance(em, length)
            if chain < chains - 1:
                run.save(em)
            trace += [row | {"chain": chain} for row in run.trace]
            kept.append(_distributions(em.expected, n_topics, observed))
        items, contexts, shares = zip(*kept, strict=True)
        return Aspects(
            csr_array(sparse.hstack(items, format="csr")),
            csr_array(sparse.hstack(contexts, format="csr")),
            np.stack(shares),
            pl.DataFrame(trace),
            n_spent < SWEEP_LIMIT if n_sweeps is None else None,
        )

    return inputs.train(footprints.of_aspects(catalog, n_topics), phases)


def _loosened(warm_start: WarmStart[FittedAspects], chain: int) -> list[Floats]:
    """P(z|i) and P(z|context) in the new codes, most of the way back to even."""
    aspects, lineage = warm_start.fitted.aspects, warm_start.lineage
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
    loosened = []
    for weights, codes, n_rows in sides:
        mixes = np.zeros((n_rows + 1, n_topics), np.float32)  # the last takes those that are gone
        mixes[codes] = weights / np.maximum(weights.sum(axis=1, keepdims=True), 1e-30)
        loosened.append((1 - _LOOSENING) * mixes[:-1] + _LOOSENING / n_topics)
    return loosened


def _when_to_stop(
    observed: _Observations, n_topics: int, seed: int, tolerance: float, attempt: Attempt
) -> list[int]:
    """The best sweep of a trial run, and how many were run to find it."""

    def trial() -> list[int]:
        random = stream(seed, Purpose.HOLDING_OUT)
        trained, score = _trial(observed, random)
        em = _Judged(trained.counts, trained.weights, n_topics, attempt.executor)
        em.score, run = score, attempt.run("trial", measure_every=1)
        em.start(random)
        while run.sweeps_done < SWEEP_LIMIT:
            run.advance(em, 1)
            if run.sweeps_done >= _FEWEST_SWEEPS + _PATIENCE:
                now, before = (run.trace[place]["score"] for place in (-1, -1 - _PATIENCE))
                if now - before <= tolerance * abs(now):
                    break
        scores = [row["score"] for row in run.trace[_FEWEST_SWEEPS - 1 :]]
        return [_FEWEST_SWEEPS + int(np.argmax(scores)), run.sweeps_done]

    return attempt.checkpoint.within("length").once(trial)


class _Judged(AspectEM):
    score: Callable[[Expected, float], float]

    def measure(self, number: int) -> list[dict[str, float]]:
        (row,) = super().measure(number)
        return [{"score": self.score(self.expected, row["log_likelihood"])}]


def _trial(
    observed: _Observations, random: np.random.Generator
) -> tuple[_Observations, Callable[[Expected, float], float]]:
    """Most of the cells, and what gives the mean log chance of the others.

    Where too few can be held out, it is that of all the cells, from their log-likelihood.
    """
    rest, cells = observed.counts.copy(), observed.counts.tocoo()
    is_held = random.random(rest.nnz) < min(_HELD_OUT_SHARE, _MOST_HELD_OUT / rest.nnz)
    rest.data[is_held] = 0
    trained = _Observations(rest, observed.weights).explicable()
    item_sizes, context_sizes = trained.counts @ trained.weights, trained.counts.sum(axis=0)
    weights = cells.data * observed.weights[cells.col]
    judged = is_held & (weights * item_sizes[cells.row] * context_sizes[cells.col] > 0)
    if judged.sum() < _FEWEST_HELD_OUT:
        return observed, lambda _, log_likelihood: log_likelihood / float(weights.sum())
    items, contexts = cells.row[judged], cells.col[judged]
    # EM drives most chances to zero, and ranking forgives that as a bare logarithm does not.
    by_popularity = item_sizes[items] / item_sizes.sum()

    def score(state: Expected, _: float) -> float:
        factors = state.items[items] * state.topic_scale, state.contexts[contexts]
        chances = np.einsum("cz,cz->c", *factors) / context_sizes[contexts]
        return float(np.average(np.log((chances + by_popularity) / 2), weights=weights[judged]))

    return trained, score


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
