"""Learning weights and settings from held-out examples."""

from typing import NamedTuple

import numpy as np
import polars as pl
import pytest

import taglore
from taglore.evaluation.metrics import climb
from taglore.evaluation.verdicts import verdict_of
from taglore.tasks.blend import Blend, Features, logarithm


def test_blending_favours_the_signal_that_knows():
    random = np.random.default_rng(0)

    def examples(count):
        for _ in range(count):
            relevant = random.random(300) < 0.05
            signals = random.random((3, 300), np.float32)
            signals[1] += relevant * 0.5
            signals[2] -= relevant * 0.5
            yield Features(signals, signals[0], relevant)

    prior = Blend.fixed({"noise": 1, "good": 1, "backwards": 2}, "precision@10")
    blend = prior.learned(examples(120))
    assert blend.weights["good"] > 0.75
    assert min(blend.weights.values()) > 0
    assert blend.scores["blend"] > 0.5 > 0.1 > blend.scores["noise"]
    assert prior.learned(examples(20)) == Blend(
        {"noise": 0.25, "good": 0.25, "backwards": 0.5}, {}, "precision@10"
    )


def test_blending_finds_the_true_weights_from_a_pool_of_the_candidates():
    random = np.random.default_rng(0)

    def example():
        signals = random.standard_normal((2, 20_000), np.float32)
        chosen = np.argmax([0.5, 1.5] @ signals + random.gumbel(size=20_000))  # a softmax draw
        return Features(signals, signals[0], np.arange(20_000) == chosen, is_logarithmic=True)

    blend = Blend.fixed({"weak": 1, "strong": 3}, "recall@10").learned(
        example() for _ in range(400)
    )
    assert blend.weights["weak"] == pytest.approx(0.25, abs=0.04)


def test_a_faint_signal_that_knows_is_not_drowned_by_a_loud_one():
    random = np.random.default_rng(0)

    def example():
        relevant = random.random(500) < 0.03
        faint = relevant * (random.random(500) < 0.7) * 1e-3
        loud = (random.random(500) + 0.1 * relevant) / 1.1
        return Features(np.stack([faint, loud]).astype(np.float32), loud, relevant)

    prior = Blend.fixed({"faint": 1, "loud": 1}, "precision@10")
    blend = prior.learned(example() for _ in range(150))
    assert blend.scores["faint"] > 3 * blend.scores["loud"]
    assert blend.scores["blend"] > 0.9 * blend.scores["faint"]


def test_tuning_follows_clear_gains_and_ignores_noise():
    class Settings(NamedTuple):
        up: float = 1
        down: float = 1
        idle: float = 1

    def outcomes(settings):
        noise = np.resize([1, -1], 100) * np.log(settings.idle)
        return (
            -(np.log(settings.up / 8) ** 2)
            - np.log(settings.down * 4) ** 2
            + noise
            + 1e-3 * settings.idle
        )

    assert climb(Settings(), dict.fromkeys(Settings._fields, 2), outcomes) == (8, 0.25, 1)


def noisy(seed, count, scores_of, skew=4):
    """Examples whose right answers are the five best by `scores_of(signals)`, plus noise."""
    random = np.random.default_rng(seed)
    for _ in range(count):
        signals = random.random((2, 200), np.float32) ** skew
        scores = scores_of(*signals) + 0.3 * random.gumbel(size=200)
        yield Features(signals, signals[0], scores >= np.sort(scores)[-5], transform=logarithm)


@pytest.mark.parametrize("seed", range(4))
def test_weights_keep_their_prior_where_the_examples_are_chance(seed):
    blend = Blend.fixed({"a": 1, "b": 3}, "nDCG@10").learned(noisy(seed, 150, lambda a, b: 0))
    assert blend.weights == pytest.approx({"a": 0.25, "b": 0.75}, abs=0.02)
    assert blend.verdict == "rough"


def test_a_blend_learns_to_multiply():
    def examples():
        return noisy(0, 300, lambda a, b: np.log(a + 0.02) + np.log(b + 0.02), skew=16)

    prior = Blend.fixed({"a": 1, "b": 1}, "nDCG@10")
    blend, adding = prior.learned(examples()), (e._replace(transform=None) for e in examples())
    assert sum(blend.transformed.values()) > 0.7
    assert blend.scores["blend"] > 1.05 * prior.learned(adding).scores["blend"]
    assert blend.verdict == "good"


def test_examples_that_cannot_be_believed_move_nothing():
    prior = Blend.fixed({"a": 1, "b": 1}, "nDCG@10")
    assert prior.learned(noisy(0, 200, lambda a, b: 5 * b)).weights["b"] > 0.7
    doubted = prior.learned(noisy(0, 200, lambda a, b: 5 * b), lambda score, baseline: 0)
    assert (doubted.weights, doubted.verdict) == (prior.weights, "too little data to tell")


@pytest.mark.parametrize(
    ("figures", "verdict"),
    [
        ((0.4, 0.2, 0.01, 500), "good"),
        ((0.97, 0.9, 0.01, 500), "good"),
        ((0.4, 0.38, 0.001, 500), "rough"),
        ((0.4, 0.2, 0.15, 60), "rough"),
        ((0.05, 0.01, 0.001, 500), "rough"),
        ((0.9, 0.1, 0.01, 20), "too little data to tell"),
    ],
)
def test_a_verdict_needs_a_clear_and_useful_gain(figures, verdict):
    assert verdict_of(*figures) == verdict


def test_given_weights_are_used_and_kept(demo, tmp_path):
    lore = taglore.fit(demo, "similar", weights={"similar": {"word_cosine": 3, "tag_cosine": 1}})
    lore.save(tmp_path / "m.lore")
    for one in lore, taglore.load(tmp_path / "m.lore").update(demo, refit=True):
        weights = one.report().filter(pl.col("weight") > 0, job="similar")["signal", "weight"]
        assert dict(weights.rows()) == {"word_cosine": 0.75, "tag_cosine": 0.25}
    kinds = lore.similar("cars-1")["because"].explode().drop_nulls().struct.field("kind")
    assert "users" not in kinds
    with pytest.warns(taglore.DataWarning, match="'embedding' in similar is unused"):
        taglore.fit(demo, "similar", weights={"similar": {"embedding": 1}}).similar("cars-1")


@pytest.mark.parametrize(
    ("weights", "message"),
    [
        ({"tag_cosine": 1}, "by job and signal"),
        ({"explain": {"lsa": 1}}, "A job with weights must be one of"),
        ({"similar": {"words": 1}}, "'word_cosine'.*not 'words'"),
        ({"similar": {"lsa": -1}}, "from 0"),
        ({"similar": {"lsa": float("nan")}}, "from 0"),
        ({"similar": {"lsa": 0}}, "one above 0"),
    ],
)
def test_bad_weights_are_refused(demo, weights, message):
    with pytest.raises(taglore.SettingError, match=message):
        taglore.fit(demo, weights=weights)
