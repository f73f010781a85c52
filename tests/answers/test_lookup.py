"""Finding items by title, and picking the top n."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import taglore
from taglore.ranking.rank import top_n

TITLES = [
    "Matrix, The (1999)",
    "Matrix Reloaded, The (2003)",
    "Björk",
    "!!!",
    "Heat (1995)",
    "Heat (1972)",
    "Wheat",
    None,
]


@pytest.fixture(scope="module")
def lore():
    ids = range(len(TITLES))
    taggings = {"item": [*ids, 5], "tag": ["x"] * (len(ids) + 1)}
    return taglore.fit(taglore.Folksonomy(taggings, items={"item": ids, "title": TITLES}))


@pytest.mark.parametrize(
    ("text", "items"),
    [
        ("the matrix", "01"),
        ("RELOADED matrix", "1"),
        ("bjork", "2"),
        ("!!!", "3"),
        ("heat", "546"),
        ("heat (1995)", "456"),
        ("Bjrok", "2"),
        ("7", "7"),
        (".*", ""),
        ("", ""),
    ],
)
def test_find(lore, text, items):
    assert lore.find(text)["item"].to_list() == list(items)


def test_find_takes_a_batch(lore):
    assert lore.find(["zzzz", "heat"], n=1).rows() == [(1, 1, "5", "Heat (1972)")]


def test_a_title_given_as_an_id_points_to_the_id(lore):
    with pytest.raises(taglore.UnknownNameError, match="Its id is '2'"):
        lore.similar("Björk")


@given(
    st.lists(st.tuples(st.integers(0, 3), st.integers(0, 2), st.booleans()), min_size=1),
    st.integers(1, 12),
)
def test_top_n_equals_a_full_sort(rows, n):
    scores, tiebreak, eligible = map(np.array, zip(*rows, strict=True))
    ranked = sorted(np.flatnonzero(eligible), key=lambda i: (-scores[i], -tiebreak[i], i))
    assert top_n(scores, n, eligible, tiebreak).tolist() == ranked[:n]


def test_a_filter_of_titles_warns_and_a_whole_table_is_refused(demo_lore):
    with pytest.warns(taglore.DataWarning, match="takes ids.*Its id is 'cars-3'"):
        demo_lore.similar("cars-1", exclude=["Jaguar at Le Mans"])
    for table in demo_lore.data.items, demo_lore.data.items.to_pandas():
        with pytest.raises(taglore.SettingError, match="one column of a table"):
            demo_lore.similar("cars-1", among=table)
