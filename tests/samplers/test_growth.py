"""The sampler of HDP and HDPITM: its posterior, its global weights, and its splits and merges."""

import itertools
from collections import Counter
from math import exp, lgamma, prod

import numpy as np
import planted
import pytest
import reference
from reference import assert_same_distribution
from scipy.special import logsumexp
from scipy.stats import chisquare, kstest

from taglore.kernels.hdp import draw_tables
from taglore.models.itm import dirichlet, moves, split_merge
from taglore.models.itm.dirichlet import Hierarchical
from taglore.models.itm.gibbs import Chain
from taglore.models.itm.hdp import GrowingSampler
from taglore.models.itm.layout import Plan
from taglore.runtime.executor import Threads

DENSE = Plan(shards=1, streams=1, sparse_from=np.inf)
SPARSE = Plan(shards=1, streams=1, sparse_from=1)
SHARDED = Plan(shards=4, streams=8, sparse_from=40)

FIVE = {"item": list("aaabb"), "tag": list("xxyxz"), "user": list("pqppq")}
FOUR = {"item": list("aabb"), "tag": list("xyxx"), "user": list("pqpp")}


def growing(corpus, concentrations, eta, *, chains=1, cap=400, executor=None, **options):
    """Starts from one component. `concentrations` has (μ, γ) for topics, and for any interests."""
    priors = [Hierarchical(mu, gamma, np.ones(1)) for mu, gamma in concentrations]
    starts = [Chain([np.zeros(len(corpus), np.uint16) for _ in priors], priors, eta)] * chains
    options = {"seed": 0, "learn_priors": False, "caps": [cap] * len(priors)} | options
    return GrowingSampler(corpus, starts, executor or Threads(1), **options)


def stirling(n, m):
    """In how many ways n people can sit at m round tables."""
    if n == 0 or m == 0:
        return int(n == m)
    return stirling(n - 1, m - 1) + (n - 1) * stirling(n - 1, m)


def rising(base, n):
    return exp(lgamma(base + n) - lgamma(base))


def franchise_probability(groups, labels, mu, gamma):
    """Of a partition of the tokens, summed over all ways to seat them."""
    cells, total = Counter(zip(groups.tolist(), labels, strict=True)), 0
    for tables in itertools.product(*(range(1, n + 1) for n in cells.values())):
        serving = np.bincount([label for _, label in cells], tables)
        in_groups = prod(map(stirling, cells.values(), tables)) * mu ** sum(tables)
        overall = prod(gamma * exp(lgamma(m)) for m in serving) / rising(gamma, sum(tables))
        total += in_groups * overall
    return total / prod(rising(mu, n) for n in np.bincount(groups))


def partition(labels):
    firsts = list(dict.fromkeys(labels))
    return tuple(map(firsts.index, labels))


def partitions(n):
    return sorted({partition(labels) for labels in itertools.product(range(n), repeat=n)})


@pytest.mark.parametrize(
    ("taggings", "concentrations", "plan"),
    [
        pytest.param(FIVE, [(1.5, 0.8)], DENSE, id="HDP"),
        pytest.param(FIVE, [(0.6, 2.0)], SPARSE, id="HDP, sparse"),
        pytest.param(FOUR, [(1.5, 0.8), (0.7, 1.3)], DENSE, id="HDPITM"),
    ],
)
def test_visits_match_the_enumerated_posterior(taggings, concentrations, plan):
    corpus, eta = reference.corpus_of(taggings), 0.3
    states = list(itertools.product(partitions(len(corpus)), repeat=len(concentrations)))

    def joint(state):
        sides = zip((corpus.item, corpus.user), state, concentrations, strict=False)
        of_labels = prod(franchise_probability(g, labels, *both) for g, labels, both in sides)
        contexts, tags = zip(*state, strict=True), corpus.tag.tolist()
        return of_labels * exp(
            reference.log_dirichlet_multinomial(contexts, tags, eta, corpus.n_tags)
        )

    exact = np.array([joint(state) for state in states])
    sampler, counts = growing(corpus, concentrations, eta, chains=20, plan=plan), Counter()
    for number in range(1500):
        sampler.sweep(number)
        counts.update(tuple(partition(row.tolist()) for row in c.labels) for c in sampler.chains())
    seen = np.array([counts[state] for state in states]) / counts.total()
    assert_same_distribution(seen, exact / exact.sum(), counts.total())


@pytest.mark.parametrize(("n_tokens", "prior"), [(2, 0.5), (9, 3.0), (12, 4.0)])
def test_table_counts_follow_their_exact_distribution(n_tokens, prior):
    by_group, priors = np.zeros(16, np.uint16), np.full(16, prior, np.float32)
    by_group[11] = n_tokens
    drawn = []
    for key in np.random.SeedSequence(0).generate_state(20_000, np.uint64):
        draw_tables(by_group, priors, key, n_tables := np.zeros(16, np.int64))
        drawn.append(n_tables[11])
    exact = [stirling(n_tokens, m) * prior**m for m in range(1, n_tokens + 1)]
    expected = np.array(exact) / rising(prior, n_tokens) * len(drawn)
    seen = np.bincount(drawn, minlength=n_tokens + 1)[1:]
    common = expected > 5
    assert chisquare(seen[common], expected[common], sum_check=False).pvalue > 1e-3


def test_concentrations_pass_a_geweke_test():
    """Reseating given μ and γ, and redrawing those given the seats, keeps them Exp(1)."""
    random, sizes = np.random.default_rng(0), np.array([2, 3, 5])

    def n_opened(n_arrivals, concentration):
        return (
            random.random(n_arrivals) * (concentration + np.arange(n_arrivals)) < concentration
        ).sum()

    prior, draws = Hierarchical(1.0, 1.0, np.ones(1)), []
    for _ in range(6000):
        in_all = sum(n_opened(n, prior.value) for n in sizes)
        n_tables = np.bincount(np.arange(in_all) % n_opened(in_all, prior.gamma))
        prior = prior.with_concentrations(n_tables, dirichlet.histogram(sizes), random)
        draws.append((prior.value, prior.gamma))
    for values in np.transpose(draws):
        assert kstest(values[::8], "expon").pvalue > 0.01


def test_the_first_new_component_takes_a_beta_share_of_the_unused_weight():
    random, n_tables = np.random.default_rng(0), np.array([3, 0, 5] + [0] * 60)
    prior = Hierarchical(1.0, 4.0, np.ones(1))
    weights = np.array(
        [prior.with_weights(n_tables, random, births=True).weights for _ in range(3000)]
    )
    unused = weights[:, n_tables == 0].sum(axis=1)
    assert kstest(unused, "beta", (4, 8)).pvalue > 0.01
    assert kstest(weights[:, 1] / unused, "beta", (1, 4)).pvalue > 0.01
    frozen = prior.with_weights(n_tables, random, births=False)
    assert np.flatnonzero(frozen.per_label).tolist() == [0, 2]


def run_sharded(concentrations, **options):
    corpus = reference.corpus_of(planted.taggings(2500, words=30))
    sampler = growing(
        corpus, concentrations, 0.01, chains=2, plan=SHARDED, learn_priors=True, **options
    )
    for number in range(30):
        if number % 10 == 9:
            sampler.split_and_merge(number)
        sampler.sweep(number)
    return corpus, sampler, sampler.measure(30)


both = pytest.mark.parametrize("concentrations", [[(5, 5)], [(5, 5)] * 2], ids=["HDP", "HDPITM"])


@both
def test_counts_and_log_joint_equal_a_recount(concentrations):
    corpus, sampler, rows = run_sharded(concentrations)
    sampler.keep()
    for number, (chain, row) in enumerate(zip(sampler.chains(), rows, strict=True)):
        contexts, tags = zip(*chain.labels, strict=True), corpus.tag.tolist()
        expected = reference.log_dirichlet_multinomial(contexts, tags, row["eta"], corpus.n_tags)
        for side, (labels, prior) in enumerate(zip(chain.labels, chain.label_priors, strict=True)):
            seated = np.zeros(
                ((groups := (corpus.item, corpus.user)[side]).max() + 1, prior.n_labels)
            )
            for group, label in zip(groups, labels, strict=True):
                weight = seated[group, label] + prior.per_label[label]
                expected += np.log(weight / (seated[group].sum() + prior.value))
                seated[group, label] += 1
            np.testing.assert_array_equal(sampler.summed_counts(side)[number], seated)
        assert row["log_joint"] == pytest.approx(expected)
        assert row["n_topics"] == len(set(chain.labels[0])) > 1


def test_moves_that_are_tried_on_a_sample_reach_every_token(monkeypatch):
    """Two subjects start in one topic, and a third in two."""
    monkeypatch.setattr(moves, "MOST_TOKENS", 3000)
    random = np.random.default_rng(0)
    items = np.arange(12_000) // 20
    corpus = reference.corpus_of(
        {"item": items, "tag": items % 3 * 10 + random.integers(10, size=len(items))}
    )
    subjects = corpus.item_codes[corpus.item] % 3
    start = np.where(subjects < 2, 0, 1 + random.integers(2, size=len(items))).astype(np.uint16)
    chain = Chain([start], [Hierarchical(0.1, 1, np.ones(3) / 3)], 0.01)
    options = {"seed": 0, "learn_priors": False, "caps": [3], "plan": SHARDED}
    sampler = GrowingSampler(corpus, [chain], Threads(1), **options)
    sampler.split_and_merge(0)
    (labels,) = sampler.chains()[0].labels
    assert len({*zip(subjects.tolist(), labels.tolist(), strict=True)}) == len({*labels}) == 3


@both
@pytest.mark.parametrize(("kind", "threads"), [(Threads, 3), (reference.Elsewhere, 1)])
def test_the_executor_makes_no_difference(concentrations, kind, threads):
    with kind(threads) as executor:
        assert run_sharded(concentrations, executor=executor)[2] == run_sharded(concentrations)[2]


@pytest.mark.parametrize(
    ("side", "contexts"), [(0, None), (0, [0, 0, 1, 0, 1]), (1, [2, 0, 0, 2, 2])]
)
def test_a_trial_estimates_the_odds_of_two_components_without_bias(side, contexts, monkeypatch):
    """With one scan from a fixed start, it is importance sampling of the sum over divisions."""
    corpus, eta, mass = reference.corpus_of(FIVE), 0.3, 1.2
    tokens, start = np.arange(5, dtype=np.uint32), np.array([0, 1, 0, 1, 1], np.uint8)
    monkeypatch.setattr(split_merge, "_TOKENS_AT_ONCE", 2)
    groups, labels = (corpus.item, corpus.user)[side], [start]
    if contexts:
        labels.insert(1 - side, np.array(contexts, np.uint16))
    priors = mass * np.array([3, 4]) / 7

    def log_joint(halves, priors):
        cells = Counter(zip(groups.tolist(), halves, strict=True))
        rows = zip(halves, contexts or [0] * 5, strict=True)
        of_halves = sum(np.log(rising(priors[half], n)) for (_, half), n in cells.items())
        return of_halves + reference.log_dirichlet_multinomial(rows, corpus.tag, eta, 3)

    divisions = [log_joint(halves, priors) for halves in itertools.product(range(2), repeat=5)]
    exact = exp(logsumexp(divisions) - log_joint([0] * 5, [mass]))
    trials = split_merge.SplitMerge(corpus, labels, eta, side, np.random.default_rng(0))
    odds = [trials.log_odds(tokens, start.copy(), mass, ((0, 0),)) for _ in range(20_000)]
    assert np.exp(odds).mean() == pytest.approx(exact, rel=0.03)
