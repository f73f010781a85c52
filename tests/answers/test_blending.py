"""Learning weights and settings from held-out examples."""

from typing import NamedTuple

import numpy as np
import pytest

from taglore.evaluation.metrics import climb
from taglore.tasks.blend import Blend, Features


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
