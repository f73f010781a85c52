"""`similar` for an item that was not trained on."""

import polars as pl
import pytest

import taglore
from taglore.models import HDPITM, LDA


@pytest.mark.parametrize("train", [taglore.fit, LDA().fit, HDPITM(chains=2).fit])
def test_pages_left_out_of_training_find_their_subject(train, demo):
    new = ["cars-1", "big-cats-1", "snakes-1", "python-code-1", "java-code-1", "coffee-1"]
    model = train(taglore.Folksonomy(demo.taggings.filter(~pl.col("item").is_in(new))))
    tags = [demo.taggings.filter(item=item)["tag"] for item in new]
    answer = model.similar(tags=tags, n=3, on_unknown="fallback")
    assert [item[:-2] for item in answer["item"]] == [item[:-2] for item in new for _ in range(3)]
    assert answer["source"].is_null().all()


def test_folding_in_an_items_own_tags_gives_back_its_mix(demo):
    model = LDA(n_topics=7).fit(demo)
    tags = [demo.taggings.filter(item=item)["tag"] for item in model.items_]
    answer = model.similar(tags=tags, among=[[item] for item in model.items_])
    assert answer["score"].mean() > 0.99


def test_a_repeated_tag_counts_for_more(demo_lore):
    answer = demo_lore.similar(tags=[["cars"] * 9 + ["coffee"], ["cars"] + ["coffee"] * 9], n=1)
    assert [item[:-2] for item in answer["item"]] == ["cars", "coffee"]


def test_unknown_tags_are_passed_over_on_request(demo_lore):
    answer = demo_lore.similar(
        tags=[["venom", "nothing"], ["venom"], []], n=1, on_unknown="fallback"
    )
    assert answer["basis"].to_list() == ["partial", "model", "popular"]
    assert answer["score"][0] == answer["score"][1]


def test_it_takes_an_item_or_tags(demo_lore, demo):
    for arguments in ({}, {"item": "cars-1", "tags": ["cars"]}):
        with pytest.raises(taglore.SettingError, match="an item, or else the tags"):
            demo_lore.similar(**arguments)
    with pytest.raises(taglore.UnsupportedJobError, match="need taggings"):
        taglore.fit(taglore.Folksonomy(interactions=demo.interactions)).similar(tags=["x"])
