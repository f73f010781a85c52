"""The kernel of Labeled LDA and PFSM visits states as the posterior says."""

import itertools
from collections import Counter
from functools import partial
from math import lgamma

import numpy as np
import pytest
from reference import Elsewhere, assert_same_distribution
from scipy.sparse import csr_array
from scipy.special import softmax

from taglore.kernels import masked
from taglore.models.masked_gibbs import Chain, Masked, MaskedSampler
from taglore.runtime.executor import Threads

SCALES = np.array([0.1, 2.6, 0.3])
ETA, ALPHAS = 0.3, np.array([0.2, 0.5, 0.3])
# [text, word] or [item, user], and the priors of their tags. The second row has no choice, the
# third no tokens, and the tags have unequal numbers of items.
TOKENS = np.array([[2, 0, 1], [1, 2, 0], [0, 0, 0], [1, 1, 0]])
PRIORS = np.array([[0.4, 0.4, 0], [0, 0.4, 0], [0.4, 0, 0.4], [0.2, 0.2, 0.9]])
OWNERS, GROUPS = (np.repeat(codes, TOKENS[TOKENS > 0]) for codes in TOKENS.nonzero())

each_model = pytest.mark.parametrize("model", ["LabeledLDA", "asymmetric", "PFSM"])


def problem(model):
    tokens, priors = (csr_array(table.astype(np.float32)) for table in (TOKENS, PRIORS))
    if model == "LabeledLDA":
        return Masked.texts(tokens, priors, ETA)
    if model == "asymmetric":
        return Masked.texts(tokens, priors, ETA, SCALES)
    return Masked.choices(tokens, ALPHAS, priors)


def sampler(model, executor=None, chains=1):
    return MaskedSampler(problem(model), executor or Threads(1), chains=chains, seed=0)


def log_mixes(rows, columns, priors):
    """Of draws from a Dirichlet-multinomial for each row, with the priors [row, column]."""
    cells = sum(
        lgamma(priors[c] + n) - lgamma(priors[c])
        for c, n in Counter(zip(rows, columns, strict=True)).items()
    )
    totals = priors.sum(axis=1)
    return cells - sum(lgamma(totals[r] + n) - lgamma(totals[r]) for r, n in Counter(rows).items())


def log_joint(model, labels):
    if model != "PFSM":
        etas = np.full((3, 3), ETA) * (SCALES if model == "asymmetric" else 1)
        return log_mixes(OWNERS, labels, PRIORS) + log_mixes(labels, GROUPS, etas)
    return log_mixes(GROUPS, labels, np.tile(ALPHAS, (3, 1))) + log_mixes(labels, OWNERS, PRIORS.T)


def assert_visits_follow(log_joint, sweep, chain):
    visits, n_sweeps = Counter(), 15_000
    for number in range(n_sweeps):
        sweep(number)
        visits[tuple(chain.labels()[0].tolist())] += 1
    states = list(itertools.product(*(np.flatnonzero(PRIORS[one]).tolist() for one in OWNERS)))
    seen = np.array([visits[state] for state in states]) / n_sweeps
    assert seen.sum() == pytest.approx(1)
    assert_same_distribution(seen, softmax([log_joint(state) for state in states]), n_sweeps)


@each_model
def test_visits_match_the_enumerated_posterior(model):
    chain = sampler(model)
    assert_visits_follow(partial(log_joint, model), chain.sweep, chain)


def test_they_do_so_under_given_mixes_with_two_tags_sharing_a_part():
    shares = np.array([[0.7, 0.3], [0.2, 0.8], [0.5, 0.5]], np.float32)
    columns, chain = np.array([1, 1, 0], np.uint32), sampler("PFSM")
    mixes = masked.Mixes(shares, np.array([2], np.uint32), columns, np.float32(ALPHAS[:2].sum()))

    def log_joint(labels):
        labels = np.array(labels)
        of_rest = log_mixes(GROUPS[labels < 2], labels[labels < 2], np.tile(ALPHAS[:2], (3, 1)))
        of_mixes = np.log(shares[GROUPS, columns[labels]]).sum()
        return of_mixes + of_rest + log_mixes(labels, OWNERS, PRIORS.T)

    assert_visits_follow(log_joint, lambda _: chain.each(Chain.sweep, mixes), chain)


@each_model
def test_the_trace_and_the_counts_equal_a_recount_even_on_a_cluster(model):
    here, there = sampler(model, chains=2), sampler(model, Elsewhere(2), chains=2)
    by_group, by_owner = np.zeros((3, 3)), np.zeros(PRIORS.shape)
    for number in range(10):
        for chains in (here, there):
            chains.sweep(number)
        there.keep()
        assert np.array_equal(here.labels(), there.labels())
        for labels, row in zip(there.labels(), there.measure(number), strict=True):
            assert row["log_joint"] == pytest.approx(log_joint(model, labels.tolist()), rel=1e-6)
            np.add.at(by_group, (GROUPS, labels), 1 / 20)
            np.add.at(by_owner, (OWNERS, labels), 1 / 20)
    assert there.mean_counts().toarray() == pytest.approx(by_group)
    assert there.mean_slot_counts().mean(axis=0) == pytest.approx(by_owner[PRIORS > 0])
