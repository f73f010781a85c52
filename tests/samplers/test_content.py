"""ContentITM's sampler, asymmetric priors and inference for new texts, against exact posteriors."""

import itertools
from collections import Counter

import numpy as np
import pytest
from reference import Elsewhere, assert_same_distribution, corpus_of
from reference import log_dirichlet_multinomial as log_mixes
from scipy.sparse import csr_array
from scipy.special import softmax

from taglore.data.corpus import Corpus
from taglore.models import inference
from taglore.models.itm.dirichlet import Dirichlet
from taglore.models.itm.gibbs import Chain, GibbsSampler
from taglore.models.itm.layout import Plan
from taglore.runtime.executor import Threads

ALPHA, BETA, ETA, WORD_ETA = 0.4, 0.5, 0.3, 0.2
DENSE, SPARSE = Plan(1, 1, np.inf), Plan(1, 1, 1)
SYMMETRIC = None, None, None
ASYMMETRIC = np.array([1.7, 0.3]), np.array([0.2, 1.8]), np.array([0.1, 0.4, 2.5])


class Problem:
    """Two topics. `scales` are those of α, η and the words' η."""

    def __init__(self, taggings, word_counts, n_interests, scales):
        self.tags, self.n_interests, self.scales = corpus_of(taggings), n_interests, scales
        self.words = Corpus.of_words(csr_array(np.array(word_counts)), self.tags.item_codes)

    def sampler(self, plan, chains, executor):
        random, (of_topics, of_tags, of_words) = np.random.default_rng(0), self.scales
        priors = [Dirichlet(ALPHA, 2, of_topics), Dirichlet(BETA, 2)][: self.n_interests]

        def labels(corpus):
            return random.integers(2, size=len(corpus), dtype=np.uint16)

        starts = [
            Chain([labels(self.tags) for _ in priors], priors, ETA, labels(self.words), WORD_ETA)
            for _ in range(chains)
        ]
        options = {"seed": 0, "learn_priors": False, "scales": of_tags, "word_scales": of_words}
        return GibbsSampler(self.tags, starts, executor, words=self.words, plan=plan, **options)

    def states(self):
        sizes = [len(self.words), *[len(self.tags)] * self.n_interests]
        return list(itertools.product(*(itertools.product(range(2), repeat=n) for n in sizes)))

    def log_joint(self, state):
        (of_words, topics, *interests), tags, words = state, self.tags, self.words
        alpha, eta, word_eta = (
            value * (1 if scales is None else scales)
            for value, scales in zip((ALPHA, ETA, WORD_ETA), self.scales, strict=True)
        )
        return (
            log_mixes([*tags.item, *words.item], [*topics, *of_words], alpha, 2)
            + sum(log_mixes(tags.user, own, BETA, 2) for own in interests)
            + log_mixes(zip(topics, *interests, strict=True), tags.tag, eta, tags.n_tags)
            + log_mixes(of_words, words.tag, word_eta, words.n_tags)
        )


def state_of(chain):
    return tuple(tuple(row.tolist()) for row in (chain.word_topics, *chain.labels))


@pytest.mark.parametrize(
    ("n_interests", "scales", "plan"),
    [
        pytest.param(2, SYMMETRIC, DENSE, id="interests"),
        pytest.param(1, SYMMETRIC, SPARSE, id="sparse"),
        pytest.param(2, ASYMMETRIC, DENSE, id="asymmetric"),
        pytest.param(1, ASYMMETRIC, SPARSE, id="asymmetric and sparse"),
    ],
)
def test_visits_match_the_enumerated_posterior(n_interests, scales, plan):
    taggings = {"item": list("aab"), "tag": list("xyx"), "user": list("ppq")}
    problem, visits = Problem(taggings, [[1, 0, 0], [1, 0, 1]], n_interests, scales), Counter()
    sampler, states = problem.sampler(plan, 20, Threads(1)), problem.states()
    for number in range(1500):
        sampler.sweep(number)
        visits.update(map(state_of, sampler.chains()))
    seen = np.array([visits[state] for state in states]) / visits.total()
    assert seen.sum() == pytest.approx(1)
    assert_same_distribution(seen, softmax([*map(problem.log_joint, states)]), visits.total())


@pytest.mark.parametrize("scales", [SYMMETRIC, ASYMMETRIC], ids=["symmetric", "asymmetric"])
def test_the_trace_equals_a_recount_with_more_shards_than_tags_on_a_cluster(scales):
    random, plan = np.random.default_rng(0), Plan(shards=4, streams=8, sparse_from=4)
    columns = zip(("item", "tag", "user"), (12, 2, 5), strict=True)
    taggings = {name: random.integers(size, size=200) for name, size in columns}
    problem = Problem(taggings, random.poisson(4, (12, 3)), 2, scales)
    here, there = (problem.sampler(plan, 2, where) for where in (Threads(1), Elsewhere(2)))
    for number in range(5):
        here.sweep(number)
        there.sweep(number)
    assert [*map(state_of, here.chains())] == [*map(state_of, there.chains())]
    for chain, row in zip(there.chains(), there.measure(5), strict=True):
        assert row["log_joint"] == pytest.approx(problem.log_joint(state_of(chain)))
        counts = np.zeros((2, 2, 2))
        np.add.at(counts, cells := (*chain.labels, problem.tags.tag), 1)
        counts += ETA * (1 if scales[1] is None else scales[1])
        theta = counts / counts.sum(axis=2, keepdims=True)
        assert row["token_log_likelihood"] == pytest.approx(np.log(theta[cells]).sum())


def test_a_new_texts_mix_is_its_posterior_mean():
    probs, priors = np.array([[0.6, 0.1, 0.3], [0.4, 0.9, 0.7]]), np.array([0.3, 0.8, 0.1])
    words, text = [0, 0, 1], csr_array(np.array([[2, 1]]))
    states = list(itertools.product(range(3), repeat=3))
    logs = [log_mixes([0] * 3, s, priors, 3) + np.log(probs[words, s]).sum() for s in states]
    counts = softmax(logs) @ [np.bincount(state, minlength=3) for state in states]
    exact = (counts + priors) / (3 + priors.sum())
    sampled = inference.mixes_of(text, probs.__getitem__, priors, n_sweeps=100_000)
    assert sampled[0] == pytest.approx(exact, abs=0.01)
    assert inference.mixes_of(text, probs.__getitem__, priors)[0] == pytest.approx(exact, abs=0.08)
