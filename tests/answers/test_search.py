"""Searching by tags, for everyone and for one user."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import taglore
from taglore.data.folksonomy import unwrap
from taglore.evaluation import splits
from taglore.models import ITM, LDA


def share_about(subject, answer):
    return answer["item"].str.starts_with(subject).mean()


def people(kind):
    return [f"{kind}-{number}" for number in range(1, 15)]


@pytest.mark.parametrize(
    ("tag", "kind", "subject"),
    [
        ("jaguar", "driver", "cars"),
        ("jaguar", "naturalist", "big-cats"),
        ("python", "keeper", "snakes"),
        ("python", "analyst", "python-code"),
        ("java", "traveller", "indonesia"),
    ],
)
def test_each_kind_of_user_gets_the_sense_that_they_mean(demo_lore, tag, kind, subject):
    for searcher, least in (demo_lore, 0.9), (demo_lore.models["itm"], 0.75):
        assert share_about(subject, searcher.search(tag, user=people(kind), n=3)) > least


def test_without_a_user_all_items_with_the_tag_come_first(demo_lore, demo):
    with_tag = set(demo.taggings.filter(tag="jaguar")["item"])
    assert set(demo_lore.search("JAGUAR ", n=len(with_tag))["item"]) == with_tag


def test_taste_does_not_override_the_query(demo_lore):
    assert share_about("indonesia", demo_lore.search("temples", user=people("driver"), n=2)) == 1


def test_another_tag_settles_the_sense(demo_lore):
    answer = demo_lore.search([["java", "beans"], ["java", "jvm"]], n=2)
    assert [item[:-2] for item in answer["item"]] == ["coffee"] * 2 + ["java-code"] * 2


def test_the_order_of_tags_and_repeats_make_no_difference(demo_lore):
    assert_frame_equal(demo_lore.search(["java", "beans"]), demo_lore.search(["beans", "java"] * 2))


def test_a_batch_of_users_equals_the_single_calls(demo_lore):
    users = ["driver-1", None, "barista-2"]
    singles = [demo_lore.search("java", user=user).drop("query") for user in users]
    batch = demo_lore.search("java", user=users)
    assert_frame_equal(batch.drop("query"), pl.concat(singles), check_exact=True)
    assert batch["basis"].unique().to_list() == ["model"]


@pytest.mark.parametrize("dtype", [object, "string"])
def test_a_gap_in_a_pandas_column_is_no_user(demo_lore, dtype):
    users = pd.Series(["driver-1", np.nan], dtype=dtype)
    expected = demo_lore.search("java", user=["driver-1", None])
    assert_frame_equal(demo_lore.search("java", user=users), expected)


def test_reasons_are_true(demo_lore, demo):
    saved, kinds = set(demo.interactions.filter(user="driver-1")["item"]), set()
    answer = demo_lore.search(["jaguar", "racing"], user="driver-1", n=20)
    for item, because in answer.select("item", "because").rows():
        named = {kind: {r["id"] for r in because if r["kind"] == kind} for kind in ("tag", "item")}
        assert named["tag"] == {"jaguar", "racing"} & set(demo.taggings.filter(item=item)["tag"])
        assert named["item"] <= saved - {item}
        kinds |= {reason["kind"] for reason in because}
    assert kinds == {"tag", "topic", "item"}


def test_unknown_names_raise_or_are_passed_over(demo_lore):
    with pytest.raises(taglore.UnknownNameError, match=r"no user 'drivr-1'\. Nearest: 'driver-1'"):
        demo_lore.search("java", user="drivr-1")
    expected = demo_lore.search("java").with_columns(basis=pl.lit("partial"))
    for tags, user in ("java", "nobody"), (["java", "nothing"], None):
        assert_frame_equal(demo_lore.search(tags, user=user, on_unknown="fallback"), expected)
    assert demo_lore.search([[], ["java"]], n=1)["basis"].to_list() == ["popular", "model"]


def test_a_user_who_only_saved_has_a_taste_and_one_who_only_disliked_has_none(demo):
    rows = {"user": ["fan"] * 3 + ["critic"], "item": [f"cars-{n}" for n in (4, 5, 6, 7)]}
    ratings = pl.DataFrame(rows | {"rating": [5, 5, 5, 1]})
    interactions = pl.concat([demo.interactions, ratings], how="diagonal")
    lore = taglore.fit(taglore.Folksonomy(demo.taggings, interactions), "search")
    assert share_about("cars", lore.search("jaguar", user="fan", n=3)) == 1
    assert lore.search("jaguar", user="critic")["basis"][0] == "partial"


def test_a_merged_tag_is_found_under_its_old_name(demo):
    lore = taglore.fit(taglore.Folksonomy(demo.taggings, merge_tags={"puma": "cougar"}), "search")
    assert_frame_equal(lore.search("Puma"), lore.search("cougar"))


def test_what_search_lacks_is_named(demo):
    anonymous = taglore.fit(taglore.Folksonomy(demo.taggings.drop("user")))
    assert share_about("coffee", anonymous.search("espresso", n=2)) == 1
    with pytest.raises(taglore.UnsupportedJobError, match="needs a user column"):
        anonymous.search("java", user="driver-1")
    untagged = taglore.Folksonomy(interactions=demo.interactions)
    for call in (
        lambda: taglore.fit(untagged).search("x"),
        lambda: taglore.fit(untagged, "search"),
    ):
        with pytest.raises(taglore.UnsupportedJobError, match="taggings"):
            call()


def test_a_models_score_is_its_formula(demo):
    model, tags = ITM(n_sweeps=40).fit(demo), ["java", "coffee"]
    tokens, n_tags = model.assignments(), len(model.tags_)
    counts = np.zeros((model.n_interests_, model.n_topics_, n_tags))
    cells = (tokens["interest"], tokens["topic"], [model.tags_.index(t) for t in tokens["tag"]])
    np.add.at(counts, cells, 1)
    theta = (counts + model.eta_) / (counts.sum(axis=2, keepdims=True) + model.eta_ * n_tags)
    phi, psi = model.item_topics_, model.user_interests_[model.users_.index("barista-1")]
    sizes = np.array([len(tokens.filter(item=item)) for item in model.items_])
    own = [model.items_.index(i) for i in demo.interactions.filter(user="barista-1")["item"]]
    shares = sizes @ phi / sizes.sum()
    lift = (phi[own].sum(axis=0) + 2 * shares) / (len(own) + 2) / shares
    chances = phi @ np.einsum("x,xzt->zt", psi, theta[:, :, [model.tags_.index(t) for t in tags]])
    expected = chances.prod(axis=1) ** (1 / np.sqrt(2)) * sizes * (phi @ lift)

    found = dict(model.search(tags, user="barista-1", n=99)["item", "score"].rows())
    assert [found[item] for item in model.items_] == pytest.approx(expected / expected.max(), 1e-3)


def test_a_model_without_interests_searches_too(demo):
    answer = LDA().fit(demo).search("python", user=people("keeper"), n=3)
    assert share_about("snakes", answer) > 0.75


def test_weights_are_learned_and_the_user_helps_where_tags_cannot_tell():
    random = np.random.default_rng(0)
    user = random.integers(600, size=9000)
    item = random.integers(40, size=len(user)) * 10 + user % 10  # ten circles, with the same words
    lore = taglore.fit(
        taglore.Folksonomy({"user": user, "item": item, "tag": item // 100}), "search"
    )
    scores = dict(lore.report().filter(part="blend")["job", "score"].rows())
    assert scores["search for a user"] > 0.8 > 0.2 > scores["search"]


def test_a_held_out_post_leaves_both_tables_whole(demo):
    anonymous = pl.DataFrame({"item": "cars-1", "tag": ["x"] * 50})
    taggings = pl.concat([demo.taggings, anonymous], how="diagonal")
    data = unwrap(taglore.Folksonomy(taggings, demo.interactions))
    parts = splits.by_post(data, 0.3, np.random.default_rng(0))
    train, held_out = (
        {*part.taggings["user", "item"].rows(), *part.interactions["user", "item"].rows()}
        for part in parts
    )
    assert 0.2 < len(held_out) / len(demo.interactions) < 0.3
    assert not train & held_out
    assert sum(len(part.taggings) for part in parts) == len(taggings)
    assert parts[0].taggings["user"].null_count() == 50
