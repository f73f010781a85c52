"""Nothing that is held out can be seen in training."""

from datetime import datetime

import numpy as np
import polars as pl

import taglore
from taglore.data.folksonomy import unwrap
from taglore.evaluation import splits


def pairs(data):
    tables = data.taggings, data.interactions
    return {row for table in tables for row in table.select("user", "item").drop_nulls().rows()}


def test_a_pair_is_held_out_of_both_tables(demo):
    catalogue = pl.DataFrame({"item": ["cars-1"], "tag": ["classic"]})
    taggings = pl.concat([demo.taggings, catalogue], how="diagonal")
    data = unwrap(taglore.Folksonomy(taggings, demo.interactions))
    train, held_out = splits.by_pair(data, 0.2, np.random.default_rng(0))
    assert not pairs(train) & pairs(held_out)
    assert 0.15 < len(pairs(held_out)) / len(pairs(data)) < 0.25
    assert len(train.taggings) + len(held_out.taggings) == len(taggings)
    assert train.taggings["user"].null_count() == 1


def test_training_by_time_sees_nothing_that_might_be_from_the_future():
    early, late = datetime(2020, 1, 1), datetime(2021, 1, 1)
    taggings = pl.DataFrame(
        [
            ("ann", "old", "early", early),
            ("ann", "old", "late, about an item that she had", late),
            ("ann", "new", "late", late),
            ("ann", "new", "undated", None),
            (None, "new", "catalogue", None),
            (None, "new", "late catalogue", late),
        ],
        schema=["user", "item", "tag", "time"],
        orient="row",
    )
    saves = {"user": ["ann", "bob", "ann"], "item": ["old", "old", "new"]}
    data = unwrap(taglore.Folksonomy(taggings, saves | {"time": [early, early, late]}))
    past, future = splits.by_time(data, 0.3, data.interactions["time"])
    assert set(data.decode(past.taggings)["tag"]) == {"early", "catalogue"}
    assert set(data.decode(future.taggings)["tag"]) == {"late", "late catalogue"}
    assert data.decode(past.interactions)["item"].to_list() == ["old", "old"]
    assert data.decode(future.interactions)["item"].to_list() == ["new"]
