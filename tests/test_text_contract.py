"""What Labeled LDA and the default must both do with texts."""

from functools import cache

import numpy as np
import pandas as pd
import planted
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import taglore
from taglore.models import LabeledLDA
from taglore.models.labeled_lda import fitted

TRAINERS = {
    "default": lambda data, **how: taglore.fit(data, ["suggest", "explain"], **how),
    "LabeledLDA": lambda data, **how: LabeledLDA(chains=2, **how).fit(data),
    "with a background": lambda data, **how: LabeledLDA(background=True, **how).fit(data),
}
QUESTIONS = {
    "suggest": lambda model, **asked: model.suggest(**asked),
    "suggest what fits": lambda model, **asked: model.suggest(**asked, n=None),
    "explain": lambda model, **asked: model.explain(**asked),
    "snippet": lambda model, **asked: model.snippet("t1", **asked, words=4),
}
ROWS, NEW = planted.texts(600), planted.texts(60, seed=1)

pytestmark = pytest.mark.parametrize("name", TRAINERS)
each_question = pytest.mark.parametrize("ask", QUESTIONS.values(), ids=QUESTIONS)


@cache
def trained(name):
    return TRAINERS[name](planted.with_texts(ROWS))


def test_new_texts_get_their_tags(name):
    answer = trained(name).suggest(text=NEW["text"], n=None)
    assert answer.columns == ["query", "rank", "tag", "score", "basis"]
    assert answer["score"].is_between(0, 1).all()
    found, truth = set(answer["query", "tag"].rows()), NEW["item", "tag"].explode("tag").rows()
    assert len(found.symmetric_difference(truth)) < 0.1 * len(truth)


def test_words_are_credited_where_they_stand(name):
    text = "🙂 <b>T1W1</b>, unheard t1w2 &amp; t4w1… any1"
    answer = trained(name).explain(text=text, tags=["t4", "t1"])
    assert answer.columns == ["query", "rank", "start", "end", "word", "tag", "score", "basis"]
    assert [text[start:end] for start, end in answer["start", "end"].rows()] == [*answer["word"]]
    assert answer["word", "tag"].rows()[:3] == [("T1W1", "t1"), ("t1w2", "t1"), ("t4w1", "t4")]
    assert answer["score"][:3].min() > answer["score"][3]


def test_an_items_words_go_to_its_own_tags_only(name):
    answer = trained(name).explain(ROWS["item"][:20])
    assert set(answer["query", "tag"].rows()) == set(ROWS[:20]["item", "tag"].explode("tag").rows())
    assert answer["word"].head(30).to_list() == ROWS["text"][0].split()


def test_an_items_own_words_do_not_vouch_for_themselves(name):
    items = ROWS[:99].with_columns(title=None).select("item", "title", "text").to_dicts()
    items += [
        {"item": 99, "title": "zebra zebra", "text": "zebra t1w1"},
        {"item": 999, "text": "yak"},
    ]
    taggings = pl.concat([ROWS[:99]["item", "tag"], pl.DataFrame({"item": [99], "tag": [["t1"]]})])
    model = TRAINERS[name](taglore.Folksonomy(taggings, items=pl.DataFrame(items)))
    zebra, usual = model.explain(99)["score"]
    assert zebra < 0.5 < usual
    assert model.suggest(text="yak")["basis", "score"].row(0) == ("popular", 0)


def test_a_snippet_is_the_best_window(name):
    text = "t2w1 t2w2 t2w3 t2w4 t1w1, T1W2 t1w3 t3w1 t3w2 t3w3"
    answer = trained(name).snippet(["t1", "t3", "t2"], text=text, words=[3, 3, 99])
    assert answer.columns == ["query", "rank", "tag", "start", "end", "snippet", "score", "basis"]
    assert answer["snippet"].to_list() == ["t1w1, T1W2 t1w3", "t3w1 t3w2 t3w3", text]
    assert [text[start:end] for start, end in answer["start", "end"].rows()] == [*answer["snippet"]]


@each_question
@pytest.mark.parametrize("container", [list, np.array, pl.Series, pd.Series])
def test_a_batch_equals_the_single_calls(name, ask, container):
    texts = [*NEW["text"][:3], "", NEW["text"][0]]
    for argument, values in ("text", texts), ("item", [3, 1, 3]):
        singles = [
            ask(trained(name), **{argument: value}).with_columns(query=pl.lit(i, pl.Int64))
            for i, value in enumerate(values)
        ]
        batch = ask(trained(name), **{argument: container(values)})
        assert_frame_equal(batch, pl.concat(singles), check_exact=True)


def test_a_long_batch_is_the_same_in_parts(name, monkeypatch):
    whole = trained(name).suggest(text=NEW["text"])
    monkeypatch.setattr("taglore.answers.suggest._MOST_AT_ONCE", 7)
    assert_frame_equal(trained(name).suggest(text=NEW["text"]), whole, check_exact=True)


@each_question
@pytest.mark.parametrize("words_at_once", [7, 80])  # fewer than the distinct words, and more
def test_texts_are_answered_the_same_in_blocks(name, ask, words_at_once, monkeypatch):
    asked = {"item": [1, 2, 3], "text": [" ".join(NEW["text"][:20]), None, NEW["text"][0]]}
    whole = ask(trained(name), **asked)
    monkeypatch.setattr(fitted, "_CELLS_AT_ONCE", 1)
    monkeypatch.setattr(fitted, "_FEWEST_WORDS_AT_ONCE", words_at_once)
    assert_frame_equal(ask(trained(name), **asked), whole, rel_tol=1e-9, abs_tol=1e-12)


def test_a_longer_text_is_explained_in_blocks_of_the_same_size(name, monkeypatch):
    model, normalised, sizes = trained(name), fitted.TagWords.normalised, []

    def recorded(self, words, weights):
        sizes[-1].append(weights.size)
        return normalised(self, words, weights)

    monkeypatch.setattr(fitted.TagWords, "normalised", recorded)
    for n_words in 100_000, 200_000:
        sizes.append([])
        answer = model.explain(text="t1w1 " * n_words, tags=[f"t{tag}" for tag in range(6)])
        assert len(answer) == n_words
    assert max(sizes[0]) == max(sizes[1])


@each_question
def test_no_evidence_keeps_its_place_and_is_marked(name, ask):
    for asked in (
        {"text": ["", "t1w1 t1w2", None, "the unheard", "\ud800", []]},
        {"item": ["nothing", 0, None, "", "?", "!"], "on_unknown": "fallback"},
    ):
        bases = ask(trained(name), **asked)["query", "basis"].unique(maintain_order=True)
        lacking = "popular" if ask is QUESTIONS["suggest"] else "none"
        assert bases.rows() == list(enumerate([lacking, "model", *[lacking] * 4]))


@each_question
def test_an_empty_batch_keeps_its_columns(name, ask):
    assert_frame_equal(ask(trained(name), text=[]), ask(trained(name), text="t1w1").clear())


@each_question
def test_words_may_be_given_or_counted(name, ask):
    expected = ask(trained(name), text="t1w1 t1w1 t2w3")
    assert_frame_equal(ask(trained(name), text=[["t1w1", "t1w1", "t2w3"]]), expected)
    assert_frame_equal(ask(trained(name), text={"t1w1": 2, "t2w3": 1}), expected)


@each_question
def test_mistakes_are_named(name, ask):
    with pytest.raises(taglore.SettingError, match="takes an item"):
        ask(trained(name))
    with pytest.raises(taglore.SettingError, match="must be a string, not 7"):
        ask(trained(name), text=7)
    with pytest.raises(taglore.UnknownNameError, match="no item '600'"):
        ask(trained(name), item=600)


def test_an_unknown_tag_raises_or_is_passed_over(name):
    asked = {"text": "t1w1", "tags": ["t1", "t9"]}
    with pytest.raises(taglore.UnknownNameError, match="no tag 't9'"):
        trained(name).explain(**asked)
    answer = trained(name).explain(**asked, on_unknown="fallback")
    assert answer["tag", "basis"].rows() == [("t1", "partial")]
    assert trained(name).explain("?", text="t1w1", on_unknown="fallback")["basis"][0] == "partial"
    assert trained(name).snippet("t9", text="t1w1", on_unknown="fallback")["basis"][0] == "none"


@each_question
def test_a_saved_model_gives_the_same_answers(name, ask, tmp_path):
    trained(name).save(tmp_path / "model.lore")
    models = trained(name), taglore.load(tmp_path / "model.lore")
    for asked in {"text": NEW["text"][:5]}, {"item": [1, 2]}:
        assert_frame_equal(*(ask(model, **asked) for model in models), check_exact=True)


def test_the_model_file_is_the_same_at_any_thread_count(name, tmp_path):
    def content(**how):
        TRAINERS[name](planted.with_texts(ROWS), **how).save(tmp_path / "model.lore")
        return (tmp_path / "model.lore").read_bytes()

    assert content(threads=1) == content(threads=3) != content(threads=3, seed=1)


def test_the_order_of_rows_makes_no_difference(name):
    models = trained(name), TRAINERS[name](planted.with_texts(ROWS.reverse()))
    assert_frame_equal(*(model.suggest(text=NEW["text"]) for model in models), check_exact=True)


@each_question
def test_tiny_and_patchy_collections_work(name, ask):
    data = taglore.Folksonomy(
        {"item": [1, 2, 4], "tag": ["t1", "t2", "t2"]},
        items={"item": [1, 2, 3], "text": ["word", "the", "word other"]},
    )
    answer = ask(TRAINERS[name](data), item=[1, 3])
    assert answer.filter(rank=1)["query", "tag"].rows() == [(0, "t1"), (1, "t1")]
    assert answer["score"].is_between(0, 1).all()
