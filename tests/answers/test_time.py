"""Recommending by time: what comes next, what is rising, clicks, repeats and new items."""

from datetime import datetime, timedelta

import numpy as np
import planted
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import taglore
from taglore.data import timeline
from taglore.data.folksonomy import unwrap
from taglore.evaluation import splits
from taglore.models import HybridPLSA

ORDERS, PRODUCTS = planted.shop()


def aisles(answer):
    return answer["item"].str.split("-").list.first().to_list()


def figure(figures, job="recommend", metric="nDCG@10"):
    return figures.filter(job=job, method="default", metric=metric)["score"].item()


def test_what_follows_is_preferred_to_what_went_before(shop):
    number = pl.col("item").str.extract(r"\d+", 0).cast(int)
    last = ORDERS.filter(number.is_between(1, 19)).group_by("user").agg(last=number.max())
    rivals = [
        [f"{aisle}-{n + step}" for aisle in planted.AISLES for step in (1, -6)]
        for n in last["last"]
    ]
    first = shop.recommend(last["user"], among=rivals, n=1).select(number)["item"]
    assert (first > last["last"]).mean() > 0.75


def test_a_rising_item_is_recommended_above_its_total_sales(shop):
    untimed = taglore.fit(planted.shop_data(ORDERS.drop("time")), "recommend")
    users = ORDERS["user"].unique()
    now, ever = (
        m.recommend(users, n=3)["item"].str.ends_with("-20").sum() for m in (shop, untimed)
    )
    assert now > ever
    rising = taglore.fit(shop.data, "recommend", weights={"recommend": {"ease": 1, "rising": 9}})
    assert rising.recommend("u4", n=1)["item"].item().endswith("-20")


@pytest.mark.parametrize(
    "times",
    [
        pl.datetime(2024, 5, 6),
        pl.datetime(2024, 5, 6) + pl.duration(seconds=pl.int_range(pl.len())),
        pl.col("time").dt.truncate("1mo"),
        pl.when(pl.int_range(pl.len()) % 9 == 0).then("time"),
        pl.col("time").shuffle(seed=0),
    ],
    ids=["one moment", "an import", "whole months", "mostly missing", "shuffled"],
)
def test_times_that_mean_nothing_change_nothing(times):
    answers = (
        taglore.fit(planted.shop_data(orders), "recommend").recommend(["u1", "u2"])
        for orders in (ORDERS.with_columns(time=times), ORDERS.drop("time"))
    )
    assert_frame_equal(*answers)


def test_the_order_of_rows_within_a_moment_makes_no_difference():
    by_week = ORDERS.with_columns(pl.col("time").dt.truncate("3w"))
    models = (taglore.fit(planted.shop_data(o), "recommend") for o in (by_week, by_week.reverse()))
    assert_frame_equal(*(model.recommend(["u1", "u2"]) for model in models), check_exact=True)


def test_clicks_steer_the_list_and_the_latest_counts_most(shop):
    assert set(aisles(shop.recommend("u0"))) == {"kettle"}
    for user in "u0", None:
        answer = shop.recommend(user, recent=["saddle-4", "saddle-5", "saddle-6"])
        assert aisles(answer).count("saddle") >= 8
        assert not {"saddle-4", "saddle-5", "saddle-6"} & set(answer["item"])
        assert answer["because"][0][0]["id"] in ("saddle-4", "saddle-5", "saddle-6")
    both = shop.recommend(recent=[["saddle-5", "trowel-5"], ["trowel-5", "saddle-5"]], n=1)
    assert aisles(both) == ["trowel", "saddle"]


def test_clicks_steer_without_times_and_in_a_published_model(demo, demo_lore):
    clicks = ["coffee-1", "coffee-2", "coffee-3"]
    assert "coffee" not in aisles(demo_lore.recommend("driver-1", n=3))
    assert aisles(demo_lore.recommend("driver-1", recent=clicks, n=3)) == ["coffee"] * 3
    model = HybridPLSA().fit(demo)
    assert_frame_equal(model.recommend(recent=clicks), model.recommend(items=clicks))


def test_a_tag_that_all_the_clicks_have_outweighs_what_usually_follows():
    blue = ["saddle-5", "saddle-6", "saddle-10", *(f"trowel-{n}" for n in range(5))]
    data = taglore.Folksonomy({"item": blue, "tag": ["blue"] * len(blue)}, ORDERS)
    answer = taglore.fit(data, "recommend").recommend(recent=blue[:2], n=1)
    assert answer["item"][0] == "saddle-10"


def test_a_batch_of_clicks_answers_as_its_queries_do(shop):
    users, clicks = ["u0", None, "u1"], [["saddle-4"], ["kettle-2", "kettle-3"], []]
    batch = shop.recommend(users, recent=clicks, repeats=[False, False, True])
    for query, (user, recent) in enumerate(zip(users, clicks, strict=True)):
        alone = shop.recommend(user, recent=recent, repeats=query == 2)
        assert_frame_equal(batch.filter(query=query).drop("query"), alone.drop("query"))


def test_an_unknown_click_is_an_error_or_is_passed_over(shop):
    with pytest.raises(taglore.UnknownNameError, match="no item 'sadle-4'"):
        shop.recommend(recent="sadle-4")
    answer = shop.recommend(recent=["saddle-4", "nothing"], on_unknown="fallback")
    assert (set(answer["basis"]), set(aisles(answer))) == ({"partial"}, {"saddle"})


def test_what_is_bought_again_comes_again(shop):
    users = [f"u{number}" for number in range(40)]
    assert not shop.recommend(users)["item"].str.ends_with("-0").any()
    first = shop.recommend(users, repeats=True, n=1)
    assert first["item"].str.ends_with("-0").mean() > 0.9
    assert first["because"][0].to_list() == [{"kind": "history", "id": None, "label": "had before"}]
    assert shop.report().filter(job="recommend with repeats")["verdict"][0] == "good"
    with pytest.raises(taglore.SettingError, match="repeats must be one of"):
        shop.recommend("u0", repeats="no")


def test_what_was_rated_low_never_comes_again():
    rated = ORDERS.with_columns(rating=5 - 4 * (pl.col("item") == "kettle-0"))
    answer = taglore.fit(planted.shop_data(rated), "recommend").recommend("u0", repeats=True, n=99)
    assert set(PRODUCTS["item"]) - set(answer["item"]) == {"kettle-0"}


def test_an_item_that_nobody_has_had_is_placed_by_its_words():
    new = pl.DataFrame({"item": ["new"], "title": ["a saddle, striped"]})
    data = taglore.Folksonomy(None, ORDERS, pl.concat([PRODUCTS["item", "title"], new]))
    answer = taglore.fit(data, "recommend").recommend(items="new", n=5)
    assert answer["title"].str.starts_with("striped saddle").all()


def test_evaluate_goes_by_time_unless_it_is_told_not_to():
    data, how = planted.shop_data(), {"jobs": "recommend", "models": []}
    figures, random = taglore.evaluate(data, **how), taglore.evaluate(data, split="random", **how)
    assert_frame_equal(figures, taglore.evaluate(data, split="time", **how))
    again = figures.filter(job="recommend with repeats", metric="nDCG@10")["score"]
    assert again[0] > 1.5 * again[1]
    assert_frame_equal(random, taglore.evaluate(planted.shop_data(ORDERS.drop("time")), **how))
    popular = figures.filter(job="recommend", method="popularity", metric="novelty@10")["score"]
    assert 0 <= popular.item() < figure(figures, metric="novelty@10") < 1


def held_out(orders):
    data = unwrap(taglore.Folksonomy(interactions=orders))
    parts = splits.by_latest_events(data, timeline.events_of(data))
    return [data.decode(part.interactions) for part in parts]


def test_a_shop_is_split_at_one_moment():
    past, future = held_out(ORDERS)
    assert past["time"].max() < future["time"].min()
    assert len(future) == pytest.approx(len(ORDERS) / 10, abs=2)


def test_users_who_never_return_lose_their_own_last_events_and_no_order_is_split():
    users, steps = np.divmod(np.arange(900), 30)
    times = [
        datetime(2020, 1, 2) + timedelta(3 * int(u), int(s // 2))
        for u, s in zip(users, steps, strict=True)
    ]
    past, future = held_out(pl.DataFrame({"user": users, "item": steps, "time": times}))
    assert sorted(future["item"].cast(int)) == sorted([*range(24, 30)] * 30)
    assert len(past) == 900 - len(future)
