"""Finding words and their places, and choosing which to keep."""

import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import taglore
from taglore.data.tokenizer import normalised, words_of
from taglore.models import LabeledLDA


def words(text):
    return words_of(pl.Series([text]))["word"].to_list()


def vocabulary(texts, **settings):
    items = list(range(len(texts)))
    data = taglore.Folksonomy(
        {"item": items, "tag": ["x"] * len(texts)}, items={"item": items, "text": texts}
    )
    return set(LabeledLDA(n_sweeps=1, **settings).fit(data).words_)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("C, C++ and C# (not c+d)", "c c++ and c# not c d"),
        ("Café cafe\u0301 CAF&Eacute; Straße ﬁn", "cafe cafe cafe strasse fin"),
        ("Grover's isn’t o'clock 'quoted'", "grover isn't o'clock quoted"),
        ("Йод हिन्दी 한국어", "йод हिन्दी 한국어"),
        ('<p class="x">one<br/>two &amp; <a href="http://no.org">three</a></p>', "one two three"),
        ("<script>if (a < b) no()</script><!-- no --><style>p {}</style>yes", "yes"),
        ('<script>i<size; "<b>"</script><!-- <b>no</b> --><my-a controls id="x">yes<o:p>', "yes"),
        ("a <script> tag <!-- no --> and <style> stay", "a tag and stay"),
        ("<!-- <script> -->one<script>'<!--'</script>two <!-- three", "one two three"),
        ("L'équipe qu’il d'Œuf", "equipe il oeuf"),
        (r"is $\begin{bmatrix} \frac{ab}2 \end{bmatrix}$ pure", "is ab 2 pure"),
        ("a<b and c>d", "a b and c d"),
        ("量子计算 in 東京タワー、猫", "量子 子计 计算 in 東京 京タ タワ ワー 猫"),
        ("ที่นี่", "ที่นี่"),
        (" \n...🙂", ""),
    ],
)
def test_words(text, expected):
    assert words(text) == expected.split()


@given(st.lists(st.text(" ab'+#<>/&;é\u0301ß量子🙂\n", max_size=30), min_size=1, max_size=4))
def test_offsets_lead_back_to_the_word(texts):
    found = words_of(pl.Series(texts), offsets=True)
    assert found.select("text", "word").equals(words_of(pl.Series(texts)))
    for text, word, start, end in found.rows():
        assert normalised(texts[text][start:end]) == word


def test_offsets_count_what_is_skipped():
    text = "<!---->é <style>猫 {}</style>two<!-- 🙂 -->three"
    found = words_of(pl.Series([text]), offsets=True)
    assert [text[start:end] for start, end in found["start", "end"].rows()] == ["é", "two", "three"]


def test_stop_words_and_cut_offs_are_settings():
    texts = ["the red car", "the red van", "the blue van", "The RED bus"]
    assert vocabulary(texts) == {"red", "blue", "car", "van", "bus"}
    assert vocabulary(texts, stop_words=None, min_df=2) == {"the", "red", "van"}
    assert vocabulary(texts, stop_words={"RED"}, min_df=2) == {"the", "van"}
    assert vocabulary(texts, max_df=0.5) == {"blue", "car", "van", "bus"}
    with pytest.raises(taglore.SettingError, match="stop_words must be"):
        vocabulary(texts, stop_words="french")
    with pytest.raises(taglore.UnsupportedJobError, match="min_df"):
        vocabulary(texts, min_df=5)


@pytest.mark.parametrize("table", [dict, pd.DataFrame])
def test_words_that_are_given_or_counted_stay_as_they_are(table):
    def tokens(texts):
        items = table({"item": [1, 2], "text": texts})
        data = taglore.Folksonomy({"item": [1, 2], "tag": ["x", "y"]}, items=items)
        return sorted(LabeledLDA(n_sweeps=1).fit(data).assignments()["item", "word"].rows())

    expected = [("1", "New York"), ("1", "the"), ("1", "the"), ("2", "A")]
    assert tokens([["the", "New York", "the"], ["A"]]) == expected
    assert tokens([{"the": 2, "New York": 1}, {"A": 1, "the": 0}]) == expected
    with pytest.raises(taglore.DataError, match="whole count"):
        tokens([{"the": -2}, {"A": 1}])
