"""Capping the weight of prolific taggers."""

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

import taglore
from taglore.data.folksonomy import unwrap
from taglore.models import ITM

ROWS = st.tuples(
    st.sampled_from(["ann", "bob", None]),
    st.integers(0, 5),
    st.sampled_from("abcdef"),
    st.integers(1, 20),
)


def tokens(rows, cap):
    frame = pl.DataFrame(rows, {"user": str, "item": int, "tag": str, "count": int}, orient="row")
    data = taglore.Folksonomy(frame, tagger_cap=cap)
    return data.taggings.with_columns(tokens=unwrap(data).tokens_by_tagging())


@given(st.lists(ROWS, min_size=1, max_size=40), st.integers(1, 30))
def test_a_cap_takes_only_from_those_above_it_and_loses_no_post_or_tag(rows, cap):
    whole, capped = tokens(rows, None), tokens(rows, cap)
    assert_frame_equal(whole.drop("tokens"), capped.drop("tokens"))
    assert (capped["tokens"] <= whole["tokens"]).all()
    for by in (["user", "item"], ["tag"]):
        assert capped.group_by(by).agg(pl.col("tokens").sum())["tokens"].min() >= 1
    for (user,), own in capped.group_by("user"):
        before = whole.filter(pl.col("user").eq_missing(user))["tokens"].sum()
        floor = before if user is None else min(cap, before)
        assert (
            floor <= own["tokens"].sum() <= floor + own["item"].n_unique() + own["tag"].n_unique()
        )

    def by_triple(table):
        return table.group_by("user", "item", "tag").agg(pl.col("tokens").sum())

    assert_frame_equal(by_triple(capped), by_triple(tokens(rows[::-1], cap)), check_row_order=False)


def test_items_take_turns_with_their_commonest_tags():
    others = [(f"u{n}", 9, tag, 1) for n in range(3) for tag in "abc"[: n + 1]]
    kept = tokens([("ann", item, tag, 1) for item in (1, 2) for tag in "cba"] + others, 3)
    assert sorted(kept.filter(user="ann", tokens=1)["item", "tag"].rows()) == [
        ("1", "a"),
        ("1", "b"),
        ("2", "a"),
    ]


def test_a_capped_model_trains_on_less_and_keeps_every_row(demo, tmp_path):
    data = taglore.read(demo.taggings, tagger_cap=15)
    assert "capped at 15" in str(data.report)
    model = ITM(n_sweeps=20).fit(data)
    assert len(model.assignments()) < 0.7 * len(demo.taggings)
    model.save(tmp_path / "m.lore")
    lore = taglore.load(tmp_path / "m.lore")
    assert len(lore.data.taggings) == len(demo.taggings)
    assert_frame_equal(lore.models["itm"].assignments(), model.assignments())
    assert taglore.fit(data).search("espresso")["item"][0].startswith("coffee")


@pytest.mark.parametrize("cap", [0, 2.5, "many"])
def test_a_bad_cap_is_named(cap):
    with pytest.raises(taglore.SettingError, match="tagger_cap must"):
        taglore.Folksonomy({"item": [1], "tag": ["x"]}, tagger_cap=cap)
