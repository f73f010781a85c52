"""The production kernels, at one shard and one stream, visit states as the posterior says."""

from collections import Counter

import numpy as np
import pytest
import reference
from reference import assert_same_distribution
from scipy.special import softmax
from scipy.stats import kstest

from taglore.models.itm import dirichlet
from taglore.models.itm.dirichlet import Dirichlet
from taglore.models.itm.gibbs import Chain
from taglore.models.itm.layout import Plan

DENSE = Plan(shards=1, streams=1, sparse_from=np.inf)
SPARSE = Plan(shards=1, streams=1, sparse_from=1)
MIXED = Plan(shards=1, streams=1, sparse_from=3)

FIVE = {"item": list("aaabb"), "tag": list("xxyxz"), "user": list("pqppq")}
FOUR = {"item": list("aabb"), "tag": list("xyxx"), "user": list("pqpq")}
THREE = {"item": list("aab"), "tag": list("xyx"), "user": list("ppq")}


def visits(sampler, sweeps):
    counts = Counter()
    for number in range(sweeps):
        sampler.sweep(number)
        counts.update(tuple(tuple(row.tolist()) for row in c.labels) for c in sampler.chains())
    return counts


@pytest.mark.parametrize(
    ("taggings", "n_labels", "priors", "plan"),
    [
        pytest.param(FIVE, [2], [0.4, 0.3], DENSE, id="LDA"),
        pytest.param(FIVE, [2], [0.4, 0.3], SPARSE, id="LDA, sparse"),
        pytest.param(FIVE, [2], [0.4, 0.3], MIXED, id="LDA, both kernels"),
        pytest.param(FOUR, [3], [0.2, 1.5], SPARSE, id="LDA, sparse, mostly smoothing"),
        pytest.param(THREE, [9], [0.1, 0.2], DENSE, id="LDA, two rows of lanes"),
        pytest.param(THREE, [3, 2], [0.5, 0.3, 0.2], DENSE, id="ITM"),
        pytest.param(FOUR, [2, 2], [0.3, 0.6, 0.4], DENSE, id="ITM, four tokens"),
    ],
)
def test_visits_match_the_enumerated_posterior(taggings, n_labels, priors, plan):
    corpus = reference.corpus_of(taggings)
    states = list(reference.every_state(corpus, n_labels))
    chains = (Chain(state, list(map(Dirichlet, priors, n_labels)), priors[-1]) for state in states)
    exact = softmax([reference.log_joint(corpus, chain) for chain in chains])

    counts = visits(reference.sampler(corpus, n_labels, priors, plan=plan, chains=20), 2000)

    seen = np.array([counts[state] for state in states]) / counts.total()
    assert seen.sum() == pytest.approx(1)
    assert_same_distribution(seen, exact, counts.total())
    # Pooling the states that differ only in how labels are numbered gives a sharper test.
    pools = np.unique(
        [[row.index(k) for row in s for k in row] for s in states], axis=0, return_inverse=True
    )[1]
    assert_same_distribution(np.bincount(pools, seen), np.bincount(pools, exact), counts.total())


def test_learned_priors_pass_a_geweke_test():
    """Redrawing the data given the prior, and the prior given the data, keeps it Exp(1)."""
    random = np.random.default_rng(0)
    prior, draws = 1.0, []
    for _ in range(6000):
        counts = random.multinomial([2, 3, 5], random.dirichlet([prior] * 3, size=3))
        summary = dirichlet.CountSummary(
            dirichlet.histogram(counts), dirichlet.histogram(counts.sum(axis=1)), 3
        )
        prior = summary.resample_prior(prior, random)
        draws.append(prior)
    assert kstest(draws[::6], "expon").pvalue > 0.01
    assert np.mean(draws) == pytest.approx(1, abs=0.08)


def test_the_whole_chain_with_learned_priors_matches_numerical_integration():
    corpus, n_labels = reference.corpus_of(FIVE), [2]
    grid = np.exp(np.linspace(-8, 3, 45))
    weights = np.zeros((len(grid), len(grid)))
    for state in reference.every_state(corpus, n_labels):
        of_alpha = [reference.log_dirichlet_multinomial(corpus.item, state[0], a, 2) for a in grid]
        of_eta = [reference.log_dirichlet_multinomial(state[0], corpus.tag, e, 3) for e in grid]
        # The hyperprior is Exp(1) on the two topics' total α, and on each tag's η.
        weights += np.outer(np.exp(of_alpha - 2 * grid) * grid, np.exp(of_eta - grid) * grid)
    expected = [weights.sum(axis=axis) @ np.log(grid) / weights.sum() for axis in (1, 0)]

    sampler = reference.sampler(corpus, n_labels, [1, 1], chains=4, learn_priors=True)
    rows = []
    for number in range(1500):
        sampler.sweep(number)
        rows += [(row["alpha"], row["eta"]) for row in sampler.measure(number)]
    assert np.log(rows).mean(axis=0) == pytest.approx(expected, abs=0.06)
