"""Labeled LDA's kernel visits states as the posterior says."""

import itertools
from collections import Counter
from math import lgamma

import numpy as np
import pytest
from reference import Elsewhere, assert_same_distribution, log_dirichlet_multinomial
from scipy.sparse import csr_array
from scipy.special import softmax

from taglore.training.executor import Threads
from taglore.training.masked import Masked, MaskedSampler

ETA = 0.3
# [text, word], and α for [text, tag]. The second text has no choice, and the priors differ.
TOKENS = np.array([[2, 0, 1], [1, 2, 0], [0, 0, 0], [1, 1, 0]])
PRIORS = np.array([[0.4, 0.4, 0], [0, 0.4, 0], [0.4, 0, 0.4], [0.2, 0.2, 0.9]])
TEXTS, WORDS = (np.repeat(codes, TOKENS[TOKENS > 0]) for codes in TOKENS.nonzero())


def sampler(executor=None, chains=1):
    tables = (csr_array(table.astype(np.float32)) for table in (TOKENS, PRIORS))
    return MaskedSampler(Masked.texts(*tables, ETA), executor or Threads(1), chains=chains, seed=0)


def log_joint(labels):
    total = log_dirichlet_multinomial(labels, WORDS, ETA, TOKENS.shape[1])
    for text, priors in enumerate(PRIORS):
        counts = Counter(np.array(labels)[text == TEXTS])
        total += sum(lgamma(priors[tag] + n) - lgamma(priors[tag]) for tag, n in counts.items())
        total -= lgamma(priors.sum() + counts.total()) - lgamma(priors.sum())
    return total


def test_visits_match_the_enumerated_posterior():
    chain, visits, n_sweeps = sampler(), Counter(), 15_000
    for number in range(n_sweeps):
        chain.sweep(number)
        visits[tuple(chain.labels()[0].tolist())] += 1
    states = list(itertools.product(*(np.flatnonzero(PRIORS[text]).tolist() for text in TEXTS)))
    seen = np.array([visits[state] for state in states]) / n_sweeps
    assert seen.sum() == pytest.approx(1)
    assert_same_distribution(seen, softmax([log_joint(state) for state in states]), n_sweeps)


def test_the_trace_and_the_counts_equal_a_recount_even_on_a_cluster():
    here, there, recount = sampler(chains=2), sampler(Elsewhere(2), chains=2), np.zeros((3, 3))
    for number in range(10):
        for chains in (here, there):
            chains.sweep(number)
        there.keep()
        assert np.array_equal(here.labels(), there.labels())
        for labels, row in zip(there.labels(), there.measure(number), strict=True):
            assert row["log_joint"] == pytest.approx(log_joint(labels.tolist()), rel=1e-6)
            np.add.at(recount, (WORDS, labels), 1 / 20)
    assert there.mean_counts().toarray() == pytest.approx(recount)
