"""Learning weights and settings from held-out questions."""

from typing import NamedTuple

import numpy as np
import pytest

from taglore.jobs.blending import Blend, Question
from taglore.validation.tuning import climb


def test_blending_favours_the_signal_that_knows():
    random = np.random.default_rng(0)

    def questions(count):
        for _ in range(count):
            relevant = random.random(300) < 0.05
            signals = random.random((3, 300), np.float32)
            signals[1] += relevant * 0.5
            signals[2] -= relevant * 0.5
            yield Question(signals, signals[0], relevant)

    usual = {"noise": 1, "good": 1, "backwards": 2}
    blend = Blend.learned(usual, questions(120), "precision@10")
    assert blend.weights["good"] > 0.75
    assert min(blend.weights.values()) > 0
    assert blend.held_out["blend"] > 0.5 > 0.1 > blend.held_out["noise"]
    assert Blend.learned(usual, questions(20), "precision@10") == Blend(
        {"noise": 0.25, "good": 0.25, "backwards": 0.5}, {}, "precision@10"
    )


def test_blending_finds_the_true_weights_from_a_pool_of_the_candidates():
    random = np.random.default_rng(0)

    def question():
        signals = random.standard_normal((2, 20_000), np.float32)
        chosen = np.argmax([0.5, 1.5] @ signals + random.gumbel(size=20_000))  # a softmax draw
        return Question(signals, signals[0], np.arange(20_000) == chosen, is_logarithmic=True)

    blend = Blend.learned({"weak": 1, "strong": 3}, (question() for _ in range(400)), "recall@10")
    assert blend.weights["weak"] == pytest.approx(0.25, abs=0.04)


def test_a_faint_signal_that_knows_is_not_drowned_by_a_loud_one():
    random = np.random.default_rng(0)

    def question():
        relevant = random.random(500) < 0.03
        faint = relevant * (random.random(500) < 0.7) * 1e-3
        loud = (random.random(500) + 0.1 * relevant) / 1.1
        return Question(np.stack([faint, loud]).astype(np.float32), loud, relevant)

    blend = Blend.learned({"faint": 1, "loud": 1}, (question() for _ in range(150)), "precision@10")
    assert blend.held_out["faint"] > 3 * blend.held_out["loud"]
    assert blend.held_out["blend"] > 0.9 * blend.held_out["faint"]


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
