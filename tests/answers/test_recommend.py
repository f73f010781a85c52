"""Recommendations, beyond what the contract asks of every question."""

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import taglore
from taglore.data import matrices
from taglore.data.catalog import Catalog
from taglore.data.folksonomy import unwrap
from taglore.models import HybridPLSA
from taglore.ranking.scorer import ALL, Batch, Query
from taglore.signals import ease
from taglore.signals.signal import Context

TRAINERS = {
    "default": lambda data: taglore.fit(data, "recommend"),
    "HybridPLSA": lambda data: HybridPLSA(n_topics=8, chains=3).fit(data),
}


@pytest.fixture(params=TRAINERS)
def train(request):
    return TRAINERS[request.param]


def subjects(answer):
    return set(answer["item"].str.replace(r"-\d+$", ""))


def with_rows(table, **columns):
    return pl.concat([table, pl.DataFrame(columns)], how="diagonal_relaxed")


def test_nobody_is_recommended_what_they_saved_tagged_or_rated_low(train, demo):
    saves = with_rows(demo.interactions, user=["keeper-1"], item=["cars-1"], rating=[1.0])
    saves = with_rows(saves, user=["driver-1"], item=["cars-1"], rating=[5.0])
    taggings = with_rows(demo.taggings, user=["keeper-1"], item=["cars-2"], tag=["cars"])
    users = saves["user"].unique()
    answer = train(taglore.Folksonomy(taggings, saves)).recommend(users, n=99)
    seen = pl.concat([table.select("user", "item") for table in (saves, taggings)]).unique()
    assert answer.join(seen, on=["user", "item"]).is_empty()
    assert len(answer) + len(seen) == len(users) * len(demo.items)


def test_reasons_are_the_users_own_items_and_the_given_tags(train, demo):
    model = train(demo)
    answer = model.recommend(demo.interactions["user"].unique(), n=3)
    assert (answer["basis"] == "model").mean() > 0.95
    assert ((answer["because"].list.len() > 0) == (answer["basis"] == "model")).all()
    reasons = answer.select("user", "because").explode("because").drop_nulls().unnest("because")
    assert set(reasons["kind"]) <= {"item", "tag"}
    own = demo.interactions.join(demo.items, on="item").select("user", id="item", label="title")
    assert reasons.filter(kind="item").join(own, on=own.columns, how="anti").is_empty()
    both = model.recommend(items="snakes-1", tags="espresso", among=["snakes-2", "coffee-1"])
    coffee, snake = ([(r["kind"], r["id"]) for r in row] for row in both.sort("item")["because"])
    assert coffee == [("tag", "espresso")]
    assert snake[0] == ("item", "snakes-1")


def test_a_newcomer_is_understood_from_items_or_tags(train, demo):
    model = train(demo)
    assert subjects(model.recommend(items=["cars-1", "cars-2"], n=3)) == {"cars"}
    assert subjects(model.recommend(tags="venom", n=3)) == {"snakes"}


def test_a_famous_item_does_not_pass_for_a_rare_subject(demo):
    users = demo.interactions["user"].unique().sort()
    saves = with_rows(demo.interactions, user=users, item=["famous"] * len(users))
    taggings = with_rows(demo.taggings, item=["famous", "a", "b"], tag=["all", "rare", "rare"])
    lore = taglore.fit(taglore.Folksonomy(taggings, saves), "recommend")
    assert lore.recommend(items="a")["item"][0] == "b"
    answer = lore.recommend(tags="espresso", n=99)
    assert answer["item"][0] in demo.taggings.filter(tag="espresso")["item"]
    assert answer.filter(item="famous")["because"][0][0]["label"] == "near espresso"


def test_a_user_may_bring_more_items(train, demo):
    model = train(demo)
    before, after = (
        model.recommend("keeper-1", items=items, n=99).filter(item="cars-4")["rank"][0]
        for items in (None, ["cars-1", "cars-2", "cars-3"])
    )
    assert after < before
    assert "cars-1" not in model.recommend("keeper-1", items="cars-1", n=99)["item"]


def test_an_item_that_has_only_tags_can_come_first(train, demo):
    tags = demo.taggings.filter(item="cars-2")["tag"]
    taggings = with_rows(demo.taggings, item=["new"] * len(tags), tag=tags)
    model = train(taglore.Folksonomy(taggings, demo.interactions))
    cars = demo.items.filter(pl.col("item").str.starts_with("cars"))["item"]
    assert model.recommend(items=cars)["item"][0] == "new"


def test_with_nothing_to_go_by_the_popular_are_marked_so(train, demo):
    saves = with_rows(demo.interactions, user=["grump"], item=["cars-1"], rating=[1.0])
    items = with_rows(demo.items, item=["blank"])
    model = train(taglore.Folksonomy(demo.taggings, saves, items, min_rating=4))
    popular = model.recommend(n=99)
    most_saved = demo.interactions["item"].value_counts()["count"].max()
    assert len(demo.interactions.filter(item=popular["item"][0])) == most_saved
    for answer, left_out in (
        (popular, None),
        (model.recommend("grump", n=99), "cars-1"),
        (model.recommend(items="blank", n=99), "blank"),
    ):
        assert answer["basis"].unique().to_list() == ["popular"]
        assert answer["item"].to_list() == [item for item in popular["item"] if item != left_out]


def test_what_is_passed_over_makes_an_answer_partial(train, demo):
    model = train(demo)
    whole = model.recommend(items="cars-1").drop("user", "basis")
    for unknown in {"user": "who"}, {"tags": "what"}, {"items": ["cars-1", "which"]}:
        answer = model.recommend(**{"items": "cars-1"} | unknown, on_unknown="fallback")
        assert answer["basis"].unique().to_list() == ["partial"]
        assert_frame_equal(answer.drop("user", "basis"), whole)


def test_a_long_batch_equals_the_single_calls(train, demo):
    model, users = train(demo), demo.interactions["user"].unique().sort()[:35]
    singles = pl.concat(model.recommend(user) for user in users)
    assert_frame_equal(
        model.recommend(users).drop("query"), singles.drop("query"), check_exact=True
    )


@pytest.mark.parametrize("table", ["taggings", "interactions"])
def test_either_table_is_enough(train, demo, table):
    model = train(taglore.Folksonomy(**{table: getattr(demo, table)}))
    assert subjects(model.recommend(items="cars-1", n=3)) == {"cars"}


def test_a_job_that_was_not_trained_or_cannot_be_is_named(demo):
    with pytest.raises(taglore.UnsupportedJobError, match="trained only for similar"):
        taglore.fit(demo, "similar").recommend("driver-1")
    with pytest.raises(taglore.UnsupportedJobError, match="trained only for recommend"):
        taglore.fit(demo, "recommend").similar("cars-1")
    with pytest.raises(taglore.UnsupportedJobError, match="or a user column in the taggings"):
        taglore.fit(taglore.Folksonomy(demo.taggings.drop("user"))).recommend(tags="java")


def test_preferences_weigh_counts_taggings_and_low_ratings():
    saves = {"user": [*"aaaab"], "item": [*"wxxyw"], "count": [1, 80, 1, 9, 999]}
    taggings = {"user": [*"aaa"], "item": [*"wyz"], "tag": [*"ttt"]}
    data = taglore.Folksonomy(taggings, saves | {"rating": [5, 5, 5, 1, 4]})
    found = matrices.preferences(unwrap(data), tagging_weight=0.25).toarray().T
    assert found == pytest.approx(np.array([[0.5 + 0.25, 1.5, 0, 0.25], [1, 0, 0, 0]]))


def test_ease_nears_its_closed_form(demo, monkeypatch):
    context = Context(Catalog(unwrap(demo)), {}, {})
    model = ease.Ease(context, {"tags": 0.7, "ridge": 6.0, "tagging": 0.5, "axes": None})
    features, profiles = model.item_features.toarray().astype(float), model.preferences.T.toarray()
    gram = features @ features.T
    weights = np.linalg.solve(gram + 6 * np.eye(len(gram)), gram)
    exact = np.maximum(weights @ (profiles * model.item_scale[:, None]), 0)
    exact = (exact / exact.max(axis=0)).T
    for steps, error in (ease._STEPS, 0.05), (40, 1e-4):
        monkeypatch.setattr(ease, "_STEPS", steps)
        batch = Batch(Query(user=user) for user in range(len(exact)))
        assert model.score(batch, ALL) == pytest.approx(exact, abs=error)


@pytest.mark.parametrize("is_telling", [True, False])
def test_tags_are_trusted_as_far_as_they_tell(is_telling):
    random = np.random.default_rng(0)
    users, items = random.integers(600, size=2400), np.arange(1500).repeat(3)
    saves = {"user": users, "item": users % 50 + 50 * random.integers(30, size=len(users))}
    topic = items % 50 if is_telling else random.integers(50, size=len(items))
    data = taglore.Folksonomy({"item": items, "tag": topic}, saves)
    report = taglore.fit(data, "recommend").report()
    scores = dict(report.select("part", "score").drop_nulls().rows())
    assert (scores["tags"] > 5 * scores["baseline"]) == is_telling
    assert scores["blend"] > 0.9 * max(scores.values()) > 5 * scores["baseline"]
