"""The metrics against trec_eval's and scikit-learn's, and their intervals."""

from collections import Counter
from typing import NamedTuple

import numpy as np
import pytest
import pytrec_eval
from scipy import stats
from sklearn.metrics import f1_score, ndcg_score, roc_auc_score

from taglore.evaluation.metrics import (
    auc,
    climb,
    coverage,
    f1,
    mean,
    measure,
    measure_rows,
    novelty,
)

TREC_NAMES = {"nDCG": "ndcg_cut", "recall": "recall", "precision": "P", "MAP": "map_cut"}


def rankings(n_levels):
    random = np.random.default_rng(0)
    for size in random.integers(3, 60, size=50):
        relevant = random.permutation(size) < random.integers(1, size)
        yield random.integers(n_levels, size=size).astype(float), relevant


@pytest.mark.parametrize("n", [1, 5, 10, 100])
@pytest.mark.parametrize("name", TREC_NAMES)
def test_list_metrics_equal_trec_evals(name, n):
    for scores, relevant in rankings(n_levels=10**6):
        truth, run = (
            {"q": dict(zip(map(str, range(len(scores))), values.tolist(), strict=True))}
            for values in (relevant.astype(int), scores)
        )
        judge = pytrec_eval.RelevanceEvaluator(truth, {f"{TREC_NAMES[name]}.{n}"})
        (expected,) = judge.evaluate(run)["q"].values()
        assert measure(f"{name}@{n}", scores, relevant) == pytest.approx(expected)


def test_ties_count_as_in_scikit_learn():
    for scores, relevant in rankings(n_levels=5):
        assert auc(scores, relevant) == pytest.approx(roc_auc_score(relevant, scores))
        expected = ndcg_score([relevant], [scores], k=10)
        assert measure("nDCG@10", scores, relevant) == pytest.approx(expected)


@pytest.mark.parametrize("metric", ["nDCG@10", "recall@1", "precision@10", "MAP@100"])
@pytest.mark.parametrize("n_levels", [3, 10**6])
def test_padded_rows_measure_as_each_does_alone(metric, n_levels):
    given = list(rankings(n_levels))
    scores, relevant = np.full((len(given), 60), -np.inf, "f"), np.zeros((len(given), 60), bool)
    for row, (own, are_right) in enumerate(given):
        scores[row, : len(own)], relevant[row, : len(own)] = own, are_right
    expected = [measure(metric, *one) for one in given]
    assert measure_rows(metric, scores, relevant) == pytest.approx(expected)


def test_right_answers_that_were_not_scored_count_as_missed():
    assert measure("recall@2", np.array([3.0, 2, 1]), np.array([True, False, False]), 4) == 0.25


def test_early_stopping_gives_up_a_trial_that_falls_behind():
    class Settings(NamedTuple):
        size: float

    n_scored = Counter()

    def outcomes(settings):
        for _ in range(30):
            n_scored[settings.size] += 1
            yield -abs(settings.size - 4)

    assert climb(Settings(1), {"size": 2}, outcomes, early_stopping=True) == Settings(4)
    assert n_scored == {1: 30, 2: 30, 4: 30, 8: 10}


def test_independent_questions_get_students_interval():
    values = np.random.default_rng(0).random(25)
    expected = stats.ttest_1samp(values, 0).confidence_interval(0.95)
    found = mean(values, np.arange(25))
    assert (found.score, *found.interval()) == pytest.approx((values.mean(), *expected))


def test_a_difference_gets_the_paired_interval():
    first, second = np.random.default_rng(0).random((2, 25))
    expected = stats.ttest_rel(first, second).confidence_interval(0.95)
    difference = mean(first, np.arange(25)).minus(mean(second, np.arange(25)))
    assert difference.interval(least=-1) == pytest.approx(expected)


def test_repeating_an_askers_question_does_not_narrow_the_interval():
    values, askers = np.random.default_rng(0).random(25), np.arange(25)
    repeated, once = mean(values.repeat(9), askers.repeat(9)), mean(values, askers)
    assert (repeated.score, *repeated.interval()) == pytest.approx((once.score, *once.interval()))


def test_coverages_interval_is_as_wide_as_its_spread():
    random, chances = np.random.default_rng(0), 1 / np.arange(1, 2001)

    def figure():
        lists = random.choice(2000, (100, 5), p=chances / chances.sum())
        found = coverage(list(lists), np.arange(100), 2000)
        assert found.score == len(np.unique(lists)) / 2000
        return found.score, *found.interval()

    scores, lows, highs = np.transpose([figure() for _ in range(200)])
    assert np.mean(highs - lows) == pytest.approx(2 * 1.96 * scores.std(), rel=0.25)


def test_novelty_is_the_share_of_popularity_above_an_answer():
    assert novelty(np.array([1.0, 6, 0, 1, 2])) == pytest.approx([0.8, 0, 1, 0.8, 0.6])


@pytest.mark.parametrize("average", ["micro", "macro"])
def test_f1_is_scikit_learns_and_its_error_the_bootstraps(average):
    random = np.random.default_rng(0)
    truth = random.random((300, 6)) < [0.5, 0.3, 0.2, 0.1, 0.1, 0]
    chosen = truth ^ (random.random(truth.shape) < 0.15)
    labels = range(5) if average == "macro" else None

    def theirs(rows):
        return f1_score(truth[rows], chosen[rows], average=average, labels=labels)

    lists = ([*map(np.flatnonzero, table)] for table in (chosen, truth))
    figure = f1(*lists, np.arange(300), by_answer=average == "macro")
    assert figure.score == pytest.approx(theirs(np.arange(300)))
    spread = np.std([theirs(random.integers(300, size=300)) for _ in range(200)])
    assert figure.standard_error == pytest.approx(spread, rel=0.15)
