"""The meanings of a tag."""

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import taglore
from taglore.models import HDP, LDA


@pytest.fixture(scope="module", params=["default", "LDA", "HDP"])
def model(request, demo, demo_lore):
    return (
        {"LDA": LDA(), "HDP": HDP()}[request.param].fit(demo)
        if request.param != "default"
        else demo_lore
    )


@pytest.mark.parametrize(
    ("tag", "subjects"),
    [
        ("jaguar", {"cars", "big-cats"}),
        ("python", {"snakes", "python-code"}),
        ("java", {"java-code", "coffee", "indonesia"}),
        ("coffee", {"coffee"}),
        ("classic cars", {"cars"}),
    ],
)
def test_each_meaning_is_one_sense_however_many_topics_there_are(model, demo, tag, subjects):
    senses = model.senses(tag, n=99)
    found = [{item.rpartition("-")[0] for item in items} for items in senses["items"]]
    assert sorted(map(sorted, found)) == [[subject] for subject in sorted(subjects)]
    assert senses["share"].is_sorted(descending=True)
    uses = demo.taggings.filter(tag=tag)["item"]
    for share, items, tags in senses["share", "items", "tags"].rows():
        assert share == pytest.approx(uses.is_in(items).mean())
        assert set(tags) == set(demo.taggings.filter(pl.col("item").is_in(items))["tag"]) - {tag}


def test_a_sense_is_described_by_its_own_words(demo_lore):
    cats, cars = demo_lore.senses("Jaguar", n=3).iter_rows(named=True)
    assert list(cats) == ["query", "rank", "tag", "share", "tags", "items", "titles"]
    assert (cats["tag"], cats["rank"], cars["rank"]) == ("jaguar", 1, 2)
    assert "big cats" in cats["tags"]
    assert "cars" in cars["tags"]
    assert "Jaguar at Le Mans" in cars["titles"]


def test_a_batch_keeps_its_positions(demo_lore):
    batch = demo_lore.senses(["java", "nothing", "python"], on_unknown="fallback")
    assert batch["query"].to_list() == [0, 0, 0, 2, 2]
    assert_frame_equal(batch.tail(2).drop("query"), demo_lore.senses("python").drop("query"))
    assert_frame_equal(demo_lore.senses([]), batch.clear())
    with pytest.raises(taglore.UnknownNameError, match="Nearest: 'jaguar'"):
        demo_lore.senses("jagaur")


def test_every_tag_has_shares_that_sum_to_one(model, demo):
    tags = demo.taggings["tag"].unique()
    totals = model.senses(tags).group_by("query").agg(pl.col("share").sum())["share"]
    assert totals.to_list() == pytest.approx([1] * len(tags))


def test_a_tag_without_company_has_one_sense():
    lore = taglore.fit(taglore.Folksonomy({"item": [1, 2, 3], "tag": ["x"] * 3}))
    assert lore.senses("x")["share", "tags", "items"].rows() == [(1, [], ["1", "2", "3"])]
