"""The default answer to `similar`: its blend and its reasons."""

import numpy as np
import planted
import polars as pl
import pytest

import taglore


def subject(item):
    return item.rsplit("-", 1)[0]


def report(lore):
    return lore.report().filter(job="similar")


def weights(lore):
    return dict(report(lore).drop_nulls("weight").select("part", "weight").rows())


def test_the_demo_tells_senses_apart(demo_lore, demo):
    answer = demo_lore.similar(demo.items["item"], n=4)
    assert all(subject(a) == subject(b) for a, b in answer.select("source", "item").rows())


def test_reasons_are_true(demo_lore, demo):
    def of(table, item, column):
        return set(table.filter(item=item)[column])

    kinds = set()
    for item, because in demo_lore.similar("cars-1", n=20).select("item", "because").rows():
        tags = of(demo.taggings, "cars-1", "tag") & of(demo.taggings, item, "tag")
        users = of(demo.interactions, "cars-1", "user") & of(demo.interactions, item, "user")
        named = {reason["id"] for reason in because if reason["kind"] == "tag"}
        counts = [int(r["label"].split()[0]) for r in because if r["kind"] == "users"]
        assert named <= tags
        assert len(named) == min(3, len(tags))
        assert sum(counts) == len(users)
        kinds |= {reason["kind"] for reason in because}
    assert {"tag", "users"} <= kinds


def test_small_data_gets_fixed_weights_and_says_so(demo_lore):
    assert report(demo_lore)["score"].is_null().all()
    assert sum(weights(demo_lore).values()) == pytest.approx(1)


def test_weights_follow_what_predicts_held_out_users():
    random = np.random.default_rng(0)
    user = random.integers(900, size=20_000)
    item = random.integers(15, size=len(user)) * 20 + user % 20  # twenty circles of taste

    def fitted(tag):
        data = taglore.Folksonomy(
            {"item": np.arange(300).repeat(6), "tag": tag}, {"user": user, "item": item}
        )
        return taglore.fit(data, "similar")

    noise = fitted(random.integers(100, size=1800))
    telling = fitted(np.arange(300).repeat(6) % 20 * 5 + random.integers(5, size=1800))
    of_users = [w["interactions"] + w["latent users"] for w in map(weights, (noise, telling))]
    assert of_users[0] > 0.7 > of_users[1]
    scores = dict(report(noise).select("part", "score").rows())
    assert scores["blend"] > 0.9
    assert max(scores["tags"], scores["baseline"]) < 0.2


def test_without_users_weights_are_learned_from_held_out_tags():
    taggings = planted.taggings(6000, n_topics=20, n_items=400, words=20).drop("user")
    lore = taglore.fit(taglore.Folksonomy(taggings))
    scores = dict(report(lore).select("part", "score").rows())
    assert scores["blend"] > 5 * scores["baseline"]
    assert (lore.similar(3)["item"].cast(int) % 20 == 3).all()
    with pytest.raises(taglore.UnsupportedJobError, match="user column"):
        lore.interests()


def test_interactions_alone_are_enough(demo):
    lore = taglore.fit(taglore.Folksonomy(interactions=demo.interactions))
    assert subject(lore.similar("coffee-1")["item"][0]) == "coffee"
    with pytest.raises(taglore.UnsupportedJobError, match="need taggings"):
        lore.senses("java")


def test_a_low_rating_is_no_like_whatever_else_the_user_did():
    rows = [(user, item, rating) for user in "abcd" for item, rating in ((1, 5), (2, 1), (3, 4))]
    ratings = pl.DataFrame(rows, schema=["user", "item", "rating"], orient="row")
    taggings = ratings.select("user", "item", tag="item")
    for min_rating, shared in (None, [True, False]), (1, [True, True]):
        lore = taglore.fit(taglore.Folksonomy(taggings, ratings, min_rating=min_rating))
        because = lore.similar(1).sort("item", descending=True)["because"]
        assert [any(r["kind"] == "users" for r in row) for row in because] == shared


def test_an_item_without_evidence_ranks_last_and_gets_the_popular(demo):
    items = pl.concat([demo.items, pl.DataFrame({"item": ["new"]})], how="diagonal")
    lore = taglore.fit(taglore.Folksonomy(demo.taggings, demo.interactions, items))
    assert lore.similar("cars-1", n=99).select("item", "score").row(-1) == ("new", 0)
    assert lore.similar("new")["basis"].unique().to_list() == ["popular"]


def test_fit_names_what_is_wrong(demo):
    with pytest.raises(taglore.UnsupportedJobError, match="needs taggings"):
        taglore.fit(taglore.Folksonomy(items=demo.items.select("item")))
    with pytest.raises(taglore.SettingError, match=r"one of 'similar', 'search', .* not 'dance'"):
        taglore.fit(demo, jobs=["dance"])
