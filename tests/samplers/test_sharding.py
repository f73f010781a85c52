"""The path with many shards and streams: the same as a plain loop, wherever its steps run."""

import numba
import numpy as np
import planted
import polars as pl
import pytest
import reference
from scipy.stats import chisquare

from taglore.kernels import simd
from taglore.kernels.state import PANEL_TAGS
from taglore.models.itm import shard
from taglore.models.itm.layout import Plan, TagPartition
from taglore.runtime.executor import Threads

SHARDED = Plan(shards=4, streams=8, sparse_from=40)
WITH_SHARED_TAGS = Plan(shards=16, streams=8, sparse_from=40)
MODELS = [
    pytest.param([11], [0.3, 0.05], id="LDA"),
    pytest.param([11, 3], [0.3, 0.2, 0.05], id="ITM"),
]


@pytest.fixture(scope="module")
def corpus():
    """Two of its tags are so common that many shards share them."""
    row, taggings = pl.int_range(pl.len()), planted.taggings(2500, words=30)
    tag = pl.when(row % 5 == 0).then(pl.lit("a")).when(row % 19 == 0).then(pl.lit("z"))
    return reference.corpus_of(taggings.with_columns(tag=tag.otherwise("tag")))


plans = pytest.mark.parametrize("plan", [SHARDED, WITH_SHARED_TAGS], ids=["owned", "shared"])


@numba.njit
def uniforms(key, first):
    out = np.empty(simd.LANES, np.float32)
    simd.store(out, 0, simd.uniforms(key, first))
    return out


def run(corpus, n_labels, priors, sweeps, **options):
    sampler = reference.sampler(corpus, n_labels, priors, **options)
    for number in range(sweeps):
        sampler.sweep(number)
        rows = sampler.measure(number)
    return sampler, rows


@plans
@pytest.mark.parametrize(("n_labels", "priors"), MODELS)
def test_counts_and_log_joint_equal_a_recount(corpus, n_labels, priors, plan):
    sampler, rows = run(corpus, n_labels, priors, 5, plan=plan, chains=2, learn_priors=True)
    sampler.keep()
    for number, (chain, row) in enumerate(zip(sampler.chains(), rows, strict=True)):
        assert row["log_joint"] == pytest.approx(reference.log_joint(corpus, chain))
        for side, (groups, labels) in enumerate(
            zip((corpus.item, corpus.user), chain.labels, strict=False)
        ):
            recount = np.zeros((groups.max() + 1, n_labels[side]))
            np.add.at(recount, (groups, labels), 1)
            np.testing.assert_array_equal(sampler.summed_counts(side)[number], recount)


@pytest.mark.parametrize(("n_labels", "priors"), MODELS)
@pytest.mark.parametrize(("kind", "threads"), [(Threads, 3), (reference.Elsewhere, 1)])
@plans
def test_the_executor_makes_no_difference(corpus, n_labels, priors, kind, threads, plan):
    options = {"plan": plan, "chains": 2, "learn_priors": True}
    expected, expected_rows = run(corpus, n_labels, priors, 4, **options)
    with kind(threads) as executor:
        actual, rows = run(corpus, n_labels, priors, 4, executor=executor, **options)
        assert rows == expected_rows
        for ours, theirs in zip(actual.chains(), expected.chains(), strict=True):
            np.testing.assert_array_equal(ours.labels, theirs.labels)


def plain_visit(this, one, visit):
    """The labels that a visit should leave: weigh a batch's tokens, and then move each."""
    tokens, priors, width = this.tokens, visit.priors, this.width
    label, word = tokens.label.copy(), tokens.tag + tokens.context
    block, streams, keys = one.block_in(visit.number), one.streams, visit.keys[one.number]
    by_group = one.blocks[visit.pass_number].reshape(-1, width).astype(float)
    totals = visit.shared[0].astype(float)
    for bounds in this.panels.bounds:
        by_tag = np.zeros((word.max() + 1, width))
        np.add.at(by_tag, (word[bounds[0] : bounds[-1]], label[bounds[0] : bounds[-1]]), 1)
        shared = visit.shared[1:].reshape(-1, width)
        by_tag[PANEL_TAGS * this.n_contexts :][: len(shared)] = shared
        start, end = bounds[block : block + 2]
        for first in range(start, end, streams):
            batch = np.arange(first, min(first + streams, end))
            rows = [(by_group, tokens.group), (by_tag, word), (totals, tokens.context)]
            itself = np.eye(width)[label[batch]]
            in_group, with_tag, in_all = (table[row[batch]] - itself for table, row in rows)
            weights = (
                (in_group + priors.label) * (with_tag + priors.tag) / (in_all + priors.tag_total)
            )
            for table, row in rows:
                np.add.at(table, (row[batch], label[batch]), -1)
            draws = zip(batch, weights, *(uniforms(key, first) for key in keys[:2]), strict=False)
            for token, *given in draws:
                label[token] = plain_draw(label[token], *given)
            for table, row in rows:
                np.add.at(table, (row[batch], label[batch]), 1)
    return label


def plain_draw(own, weights, for_lane, for_step):
    """The token's own label comes after all the lanes, and its step after the other steps."""
    steps = np.roll(np.arange(len(weights)).reshape(-1, simd.LANES), -1 - int(own) // simd.LANES, 0)
    grid = np.where(steps == own, 0, weights[steps])
    lane = pick(np.append(grid.sum(axis=0), weights[own]), for_lane)
    return own if lane == simd.LANES else steps[pick(grid[:, lane], for_step), lane]


def pick(weights, uniform):
    return np.searchsorted(weights.cumsum(), uniform * weights.sum(), side="right")


@pytest.mark.parametrize("n_shards", [4, 8])
@pytest.mark.parametrize(("n_labels", "priors"), MODELS)
def test_dense_visits_equal_a_plain_loop(corpus, n_labels, priors, n_shards, monkeypatch):
    resample, visited = shard.resample, []

    def checked(one, visit):
        this = one.enter(visit.pass_number)
        expected = plain_visit(this, one, visit)
        reply = resample(one, visit)
        np.testing.assert_array_equal(this.tokens.label, expected)
        visited.append((id(one), visit.pass_number, one.block_in(visit.number)))
        return reply

    monkeypatch.setattr(shard, "resample", checked)
    run(corpus, n_labels, priors, 1, plan=Plan(n_shards, streams=8, sparse_from=np.inf))
    assert len(set(visited)) == len(visited) == n_shards**2 * len(n_labels)


def test_a_common_tag_does_not_make_one_shard_the_slowest(corpus):
    partition = TagPartition.balanced(corpus.sizes.tags, 16)
    assert len(partition.shared) == 2
    codes = corpus.item_codes[corpus.item], corpus.user_codes[corpus.user]
    assert np.bincount(partition.shards_of(corpus.tag, *codes)).max() < 1.25 * len(corpus) / 16


def test_the_shards_keep_growing_with_the_data():
    sizes = 19_999, 70_000, 2e6, 1e7, 1e8, 2e9, 1e11
    assert [Plan.for_size(size).shards for size in sizes] == [1, 2, 4, 16, 32, 128, 256]


def test_sparse_streams_each_draw_from_their_own_conditional():
    """Eight tokens of one tag go in one batch, so each sees the other seven as they were.

    η is small, since the rare draw from the smoothing part sees the moves made before it.
    """
    taggings = {"item": [*range(8), *range(8), 0, 0, 1], "tag": ["a"] * 8 + list("bcdefghibcd")}
    corpus, (alpha, eta), repeats = reference.corpus_of(taggings), (0.3, 1e-4), 3000
    start = np.random.default_rng(1).integers(3, size=len(corpus), dtype=np.uint16)
    chains = [
        reference.Chain([start], [reference.Dirichlet(alpha, 3)], eta) for _ in range(repeats)
    ]
    plan = Plan(shards=1, streams=8, sparse_from=8)
    sampler = reference.GibbsSampler(
        corpus, chains, Threads(1), seed=0, learn_priors=False, plan=plan
    )
    sampler.sweep(0)
    drawn = np.array([chain.labels[0] for chain in sampler.chains()])

    for token in range(8):
        others = np.arange(len(corpus)) != token
        in_item, with_tag, in_all = (
            np.bincount(start[others & same], minlength=3)
            for same in (corpus.item == corpus.item[token], corpus.tag == 0, True)
        )
        weights = (in_item + alpha) * (with_tag + eta) / (in_all + eta * corpus.n_tags)
        seen = np.bincount(drawn[:, token], minlength=3)
        assert chisquare(seen, repeats * weights / weights.sum()).pvalue > 1e-3


def test_random_numbers_are_uniform_and_unrelated_across_tokens_and_keys():
    keys = np.random.SeedSequence(0).generate_state(2, np.uint64)
    first, second = (np.concatenate([uniforms(k, i) for i in range(0, 80_000, 8)]) for k in keys)
    assert 0 <= first.min() < first.max() < 1
    for left, right in (first[::2], first[1::2]), (first, second):
        cells = np.histogram2d(left, right, bins=16, range=[(0, 1)] * 2)[0]
        assert chisquare(cells.ravel()).pvalue > 1e-3


def test_a_failing_step_is_raised_from_any_thread():
    def step(number, _):
        return 1 / number

    with Threads(2) as executor:
        executor.hold([1, 2, 0, 4])
        with pytest.raises(ZeroDivisionError):
            executor.map(step, [None] * 4)
