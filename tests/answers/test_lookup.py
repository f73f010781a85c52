"""Finding items by title, and picking the top n."""

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import taglore
from taglore.data.titles import NameIndex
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


# The most popular first, so each right answer has a rival that would otherwise come before it.
NAMES = {
    "311": "Natasha Bedingfield",
    "1311": "Dune Road",
    "a": "Remy Zero",
    "b": "Naive New Beaters",
    "c": "Beatles Tribute",
    "d": "Star Trek",
    "e": "Quantum states",
    "f": "male vocalists",
    "g": "Vitamin B15",
    "h": "The Beatles",
    "i": "R.E.M.",
    "j": "311",
    "k": "Dune (Dune Chronicles #1)",
    "l": "Star Wars: Episode IV - A New Hope (1977)",
    "m": "Shawshank Redemption, The (1994)",
    "n": "female vocalists",
    "o": "quantum-error-correction",
    "p": "quantum-entanglement",
    "q": "Arrays in Q#",
    "https://Moss.example/": "A garden",
}


@pytest.fixture(scope="module")
def index():
    return NameIndex(pl.Series(NAMES.values()), -np.arange(len(NAMES)), pl.Series(NAMES.keys()))


@pytest.mark.parametrize(
    ("text", "ids"),
    [
        ("femal vocalists", ["n"]),
        ("shawshenk", ["m"]),
        ("entanglment", ["p"]),
        ("star wras", ["l"]),
        ("error correction", ["o"]),
        ("rem", ["i", "a"]),
        ("beatels", ["h", "c", "b"]),
        ("311", ["j", "311"]),
        ("Dune", ["k", "1311"]),
        ("q#", ["q", "e", "o", "p"]),
        ("moss.example", ["https://Moss.example/"]),
        ("zz " * 10**5, []),
    ],
    ids=lambda given: str(given)[:20],
)
def test_names_are_found_as_people_type_them(index, text, ids):
    assert [[*NAMES][code] for code in index.search(text)] == ids


def test_only_a_whole_name_stands_for_an_item(index):
    texts = "rem", "beatles", "dune", "beatels", "Dune (Messiah)", "vitamin b1.5", "star"
    assert [[[*NAMES][code] for code in index.named(text)] for text in texts] == [
        *(["i"], ["h"], ["k"]),
        *([], [], [], []),
    ]


def test_a_typo_that_one_name_has_does_not_hide_the_many_without_it():
    names = pl.Series(["entanglment", *(f"entanglement {n}" for n in range(20)), "entanglemant"])
    index = NameIndex(names, np.zeros(len(names)))
    assert index.search("entanglment") == list(range(21))
    assert index.search("entanglement") == list(range(1, 21))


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
