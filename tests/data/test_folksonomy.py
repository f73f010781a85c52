from datetime import UTC, date, datetime

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from taglore import DataError, DataWarning, Folksonomy, SettingError
from taglore.data.folksonomy import unwrap


def tags_of(tags, **options):
    return Folksonomy({"item": range(len(tags)), "tag": tags}, **options).taggings["tag"].to_list()


@pytest.mark.parametrize("table", [dict, pl.DataFrame, pl.LazyFrame, pd.DataFrame, pa.table])
def test_any_kind_of_table_is_taken(table):
    data = Folksonomy(table({"tag": ["a", "b"], "item": [1, 2], "user": [7, None], "x": [0, 0]}))
    assert data.taggings.rows() == [("1", "a", "7"), ("2", "b", None)]
    assert data.taggings.schema == dict.fromkeys(["item", "tag", "user"], pl.String)
    assert data.interactions.is_empty()
    assert data.items.is_empty()


def test_awkward_pandas_columns():
    frame = pd.DataFrame({"item": [1, "b"], "tag": [["x", "y"], ["z"]]}).set_index("item")
    assert Folksonomy(frame).taggings.rows() == [("1", "x"), ("1", "y"), ("b", "z")]


def test_tags_match_loosely_and_show_their_most_used_spelling():
    given = ["Café", " CAFE\u0301", "Café ", "Straße", "STRASSE", "Straße", "c", "c++", "c#"]
    assert tags_of(given) == ["Café"] * 3 + ["Straße"] * 3 + ["c", "c++", "c#"]
    assert tags_of(["Rock", "rock "], fold_case=False) == ["Rock", "rock"]


def test_a_vocabulary_can_be_tidied():
    given = ["SF", "scifi", "Sci-Fi", "To-Read", "To-Read", "rare"]
    options = {"merge_tags": {"sf": "scifi", "scifi": "sci-fi"}, "ignore_tags": "to-read"}
    data = Folksonomy({"item": range(6), "tag": given}, min_tag_count=2, **options)
    assert data.taggings["tag"].to_list() == ["sci-fi"] * 3
    assert [(skipped.reason, skipped.rows) for skipped in data.report.skipped] == [
        ("left out by ignore_tags", 2),
        ("left out by min_tag_count", 1),
    ]
    assert tags_of(["rock", "rock"], merge_tags={"rock": "ROCK"}) == ["ROCK", "ROCK"]


@pytest.mark.parametrize("merge_tags", [{"a": "b", "b": "a"}, {"a": ["b"]}, ["a"]])
def test_a_senseless_merge_is_refused(merge_tags):
    with pytest.raises(SettingError, match="merge_tags"):
        tags_of(["a"], merge_tags=merge_tags)


def test_skipped_rows_are_reported_and_warned_of():
    table = {
        "item": ["1", None, "3", "4", "5"],
        "tag": ["a", "b", " ", "d", "e"],
        "count": ["2", "1", "1", "many", "0"],
    }
    with pytest.warns(DataWarning) as warned:
        data = Folksonomy(table)
    assert data.taggings.rows() == [("1", "a", 2)]
    assert str(data.report).splitlines() == [
        "Read 1 tagging.",
        *(str(warning.message) for warning in warned),
    ]
    assert [(skipped.first, skipped.reason) for skipped in data.report.skipped] == [
        ("row 1", "skipped for having no item"),
        ("row 2", "skipped for having no tag"),
        ("row 3", "skipped for a count that is not a number"),
        ("row 4", "skipped for a count of 0 or less"),
    ]


@pytest.mark.parametrize(
    "time",
    [
        1_600_041_600,
        1_600_041_600_000,
        "1600041600",
        "2020-09-14",
        "2020/09/14 00:00",
        "2020-09-14T00:00:00Z",
        "2020-09-14T02:00:00.000+02:00",
        date(2020, 9, 14),
        datetime(2020, 9, 14, tzinfo=UTC),
    ],
)
def test_times(time):
    data = Folksonomy({"item": [1], "tag": ["a"], "time": [time]})
    assert data.taggings["time"].item() == datetime(2020, 9, 14)


@pytest.mark.parametrize(("highest", "liked_from"), [(1, 0.8), (4.5, 4), (9, 8), (97, 80)])
def test_the_lowest_liked_rating_follows_the_scale(highest, liked_from):
    data = Folksonomy(interactions={"user": [1], "item": [1], "rating": [highest]})
    assert unwrap(data).min_rating == pytest.approx(liked_from)


def test_an_item_is_described_once():
    with pytest.warns(DataWarning, match="describing an item differently"):
        data = Folksonomy(
            items={"item": [1, 1, 1], "title": [None, "A", "B"], "url": ["u", None, "u"]}
        )
    assert data.items.rows() == [("1", "A", "u")]


@pytest.mark.parametrize(
    ("taggings", "message"),
    [
        (None, "empty"),
        ({"item": [], "tag": []}, "empty"),
        ({"item": [1], "tag": [None]}, "empty: .* no tag"),
        ({"item": [1], "label": ["a"]}, "needs a column named 'tag', and has 'item', 'label'"),
        ({"item": [1, 2], "tag": ["a"] * 3}, "not a table"),
        ({"item": [[1]], "tag": ["a"]}, "not text"),
        ({"item": [1e18], "tag": ["a"]}, "too large to be exact"),
        ("tags.csv", "taglore.read opens files"),
    ],
)
def test_a_bad_table_is_refused(taggings, message):
    with pytest.raises(DataError, match=message):
        Folksonomy(taggings)
