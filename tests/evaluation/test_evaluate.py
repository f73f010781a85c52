"""`evaluate`, and its command."""

import json

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import taglore
from taglore.models import HybridPLSA

METRICS = ["nDCG@10", "recall@10", "precision@10", "MAP@10", "AUC", "coverage@10", "novelty@10"]


def methods(figures):
    by_job = figures.group_by("job").agg(pl.col("method").unique(maintain_order=True))
    return dict(by_job.rows())


@pytest.mark.parametrize("split", ["random", "time"])
@pytest.mark.slow
def test_every_job_has_the_default_its_models_and_a_baseline(demo, split):
    figures = taglore.evaluate(demo, split=split)
    topic_models = ["default", "LDA", "ITM", "ContentITM", "HDP", "HDPITM"]
    assert methods(figures) == {
        "similar": [*topic_models, "popularity"],
        "search": [*topic_models, "HybridPLSA", "tag match"],
        "search for a user": [*topic_models, "HybridPLSA", "tag match"],
        "recommend": ["default", "HybridPLSA", "popularity"],
        "best": ["default", "FFSM", "PFSM", "CPFSM", "popularity"],
        "suggest for a user and item": [*topic_models, "popularity"],
    } | (
        {
            "audit": ["default", "LabeledLDA", "FFSM", "PFSM", "CPFSM", "rarest tag"],
            "suggest from text": ["default", "ContentITM", "LabeledLDA", "popularity"],
        }
        if split == "random"
        else {}
    )
    for (job, _), rows in figures.group_by("job", "method"):
        of_sets = ["micro-F1", "macro-F1"] * job.startswith("suggest")
        assert rows["metric"].to_list() == METRICS + of_sets
    assert figures.select(pl.col("score").is_between("low", "high").all()).item()
    if split == "random":
        assert figures.filter(job="audit", method="default", metric="AUC")["score"][0] > 0.9
    for job in ("similar", "recommend", "suggest for a user and item"):
        scores = figures.filter(job=job, metric="AUC")["score"]
        assert scores[:-1].min() > scores[-1] + 0.1


@pytest.mark.parametrize("split", ["random", "time"])
@pytest.mark.slow
def test_nothing_beats_chance_on_noise(split):
    """A held-out save is also a tagging, with a tag of the user's own: a leak would show."""
    random = np.random.default_rng(0)
    rows = pl.DataFrame({name: random.integers(200, size=4000) for name in ("user", "item")})
    rows = rows.with_columns(tag="user", time=random.integers(10**9, 2 * 10**9, size=4000))
    figures = taglore.evaluate(
        taglore.Folksonomy(rows, rows), ["search", "recommend"], split=split, models="hybridplsa"
    )
    assert figures.filter(metric="AUC")["score"].to_numpy() == pytest.approx(0.5, abs=0.05)


def test_figures_are_those_of_the_lists_that_users_get(demo, monkeypatch):
    from taglore.data.folksonomy import wrap
    from taglore.evaluation import splits

    made, by_pair = [], splits.by_pair
    monkeypatch.setattr(splits, "by_pair", lambda *a: made.append(by_pair(*a)) or made[-1])
    untimed = taglore.Folksonomy(demo.taggings, demo.interactions.drop("time"), demo.items)
    figures = taglore.evaluate(untimed, "recommend", models=[], n=3).filter(method="default")
    train, held_out = map(wrap, made[0])
    users = held_out.interactions.join(train.interactions, on="user", how="semi")["user"].unique()
    lists = taglore.fit(train, "recommend").recommend(users, n=3)
    scores = dict(figures.select("metric", "score").rows())
    n_right = len(lists.join(held_out.interactions, on=["user", "item"]))
    assert scores["precision@3"] == pytest.approx(n_right / len(lists))
    assert scores["coverage@3"] == lists["item"].n_unique() / len(demo.items)
    assert figures["questions"][0] == len(users)


@pytest.mark.slow
def test_figures_depend_on_the_seed_and_not_on_threads_or_other_jobs(demo):
    def figures(jobs="recommend", **how):
        return taglore.evaluate(demo, jobs, models="hybridplsa", **how).filter(job="recommend")

    assert_frame_equal(figures(threads=1), figures(None, threads=3), check_exact=True)
    assert not figures(seed=1).equals(figures())


def test_models_with_settings_of_ones_own_are_named_and_left_untrained(demo):
    models = [HybridPLSA(alpha=0), HybridPLSA(alpha=1, n_topics=4)]
    assert methods(taglore.evaluate(demo, "recommend", models=models))["recommend"][1:-1] == [
        "HybridPLSA(alpha=0)",
        "HybridPLSA(n_topics=4, alpha=1)",
    ]
    with pytest.raises(taglore.NotFittedError):
        models[0].topics()


def test_two_models_alone_are_compared_under_their_labels(demo):
    models = {"one": HybridPLSA(n_topics=1), "usual": "HybridPLSA"}
    figures = taglore.evaluate(demo, "recommend", models=models, default=False)
    first, second, _ = figures.filter(metric="nDCG@10").iter_rows(named=True)
    assert methods(figures) == {"recommend": ["one", "usual", "popularity"]}
    assert (first["gain"], second["gain"]) == (0, second["score"] - first["score"])
    assert 0 < second["gain_low"] < second["gain"] < second["gain_high"]
    with pytest.raises(taglore.SettingError, match="'popularity', which is taken"):
        taglore.evaluate(demo, "recommend", models={"popularity": "hybridplsa"})


def test_data_without_users_is_asked_for_hidden_tags(demo):
    figures = taglore.evaluate(taglore.Folksonomy(demo.taggings.drop("user")), models=[])
    assert set(figures["job"]) == {"similar", "search", "audit", "suggest for an item"}
    default, baseline = figures.filter(job="search", metric="AUC")["score"]
    assert default > baseline + 0.2


def test_a_job_that_cannot_be_evaluated_is_reported(demo):
    data = taglore.Folksonomy(demo.taggings, demo.interactions.drop("time"))
    lack = "recommend by time needs a time column in the interactions"
    with pytest.warns(taglore.DataWarning) as warned:
        assert "recommend" not in taglore.evaluate(data, split="time", models=[])["job"]
    assert "leaves out 704 of the interactions" in str(warned[0].message)
    assert any(lack in str(warning.message) for warning in warned)
    with pytest.raises(taglore.SettingError, match="LDA answers none of these"):
        taglore.evaluate(data, "recommend", models="lda")
    with pytest.raises(taglore.UnsupportedJobError, match=lack):
        taglore.evaluate(data, "recommend", split="time")
    with pytest.raises(taglore.UnsupportedJobError, match="needs more data"):
        taglore.evaluate(taglore.Folksonomy(demo.taggings.head(5)))


@pytest.mark.parametrize(
    "argument",
    [{"split": "never"}, {"n": 0}, {"models": ["svd"]}, {"models": [], "default": False}],
    ids=str,
)
def test_a_bad_argument_is_named(demo, argument):
    with pytest.raises(taglore.SettingError, match="must be"):
        taglore.evaluate(demo, **argument)


def test_the_command_gives_the_same_figures(cli, demo, write):
    path = write(demo.taggings.drop("time").write_csv())
    options = "--job", "recommend", "-n", 5, "--seed", 3
    rows = json.loads(cli("evaluate", path, *options, "--format", "json").out)
    assert rows == taglore.evaluate(taglore.read(path), "recommend", n=5, seed=3).to_dicts()
    table = cli("evaluate", path, *options, "--model", "none").out
    assert f"default     {rows[0]['score']:.3f} ±" in table
    assert "HybridPLSA" not in table
    assert "time column" in cli("evaluate", path, "--split", "time", status=2).err
    assert "part of the data" in cli("evaluate", path, "-o", path, status=2).err
