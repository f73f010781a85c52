"""Labeled LDA on its own, and the classifiers that the default sets beside it."""

import numpy as np
import planted
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from scipy.sparse import csr_array, random_array
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.naive_bayes import MultinomialNB
from sklearn.svm import LinearSVC

import taglore
from taglore.models import LabeledLDA
from taglore.signals.svm_training import fit_classifiers

ROWS = planted.texts(300)
DATA = planted.with_texts(ROWS)


def test_with_one_tag_a_text_it_is_naive_bayes():
    rows = planted.texts(100, most_tags=1)
    model = LabeledLDA(eta=0.3).fit(planted.with_texts(rows))
    counts = CountVectorizer(vocabulary=model.words_).transform(rows["text"])
    peer = MultinomialNB(alpha=0.3).fit(counts, rows["tag"].list.first())
    assert model.tags_ == peer.classes_.tolist()
    assert np.log(model.tag_words_) == pytest.approx(peer.feature_log_prob_)


def test_each_tag_finds_its_own_words():
    model = LabeledLDA().fit(DATA)
    assert model.converged_
    own = model.assignments().filter(~pl.col("word").str.starts_with("any"))
    assert (own["word"].str.head(2) == own["tag"]).mean() > 0.98
    top = model.top_words(["T2", "t0"], n=5)
    assert top["query", "rank", "tag"].rows()[4:6] == [(0, 5, "t2"), (1, 1, "t0")]
    assert (top["word"].str.head(2) == top["tag"]).all()
    assert top["score"][0] == pytest.approx(model.tag_words_[2].max())
    assert model.top_words(n=1)["tag"].to_list() == model.tags_


def test_the_background_takes_the_words_that_all_tags_share():
    model = LabeledLDA(background=True).fit(DATA)
    shared = model.assignments().filter(pl.col("word").str.starts_with("any"))
    assert shared["tag"].is_null().mean() > 0.9
    assert model.n_topics_ == len(model.tag_words_) == len(model.tags_) + 1


@pytest.mark.parametrize("background", [False, True])
def test_the_distributions_equal_a_recount(background, tmp_path):
    LabeledLDA(n_sweeps=7, average_last=1, background=background).fit(DATA).save(tmp_path / "m")
    model = taglore.load(tmp_path / "m").models["labeledlda"]
    tokens, priors = model.assignments(), np.zeros_like(model.item_topics_)
    for row, tags in zip(priors, ROWS["tag"], strict=True):
        row[[model.tags_.index(tag) for tag in tags]] = 1
        row[len(model.tags_) :] = len(tags)
    words, mixes = np.full_like(model.tag_words_, 0.2), priors.copy()
    for item, word, topic in tokens["item", "word", "topic"].rows():
        words[topic, model.words_.index(word)] += 1
        mixes[model.items_.index(item), topic] += 1
    assert (model.n_sweeps_, len(tokens)) == (7, 30 * len(ROWS))
    assert not mixes[priors == 0].any()
    assert model.tag_words_ == pytest.approx(words / words.sum(axis=1, keepdims=True))
    assert model.item_topics_ == pytest.approx(mixes / mixes.sum(axis=1, keepdims=True))


def test_a_given_threshold_is_kept():
    model = LabeledLDA(threshold=0.6).fit(DATA)
    assert model.threshold_ == 0.6 != LabeledLDA().fit(DATA).threshold_
    answer = model.suggest(text=["t1w1 t1w2 t1w3", "t1w1 t2w1 t3w1"], n=None)
    assert answer["query", "tag"].rows() == [(0, "t1")]


@pytest.mark.parametrize("prior", [1e-6, 1e4])
def test_extreme_priors_stay_finite(prior):
    model = LabeledLDA(alpha=prior, eta=prior, n_sweeps=20).fit(DATA)
    assert model.trace_["log_joint"].is_finite().all()
    for answer in model.suggest(text="t1w1 any2"), model.explain(0), model.snippet("t1", item=0):
        assert answer["score"].is_between(0, 1).all()


@pytest.mark.parametrize(
    "setting",
    [{"alpha": 0}, {"eta": -1}, {"threshold": 2}, {"min_df": 0}, {"background": "yes"}],
    ids=str,
)
def test_a_bad_setting_is_named(setting):
    with pytest.raises(taglore.SettingError, match=f"^{next(iter(setting))} must"):
        LabeledLDA(**setting).fit(DATA)


def test_it_says_what_it_lacks():
    with pytest.raises(taglore.NotFittedError):
        LabeledLDA().suggest(text="t1w1")
    with pytest.raises(taglore.UnsupportedJobError, match="text column"):
        LabeledLDA().fit(taglore.Folksonomy(ROWS["item", "tag"]))


def test_a_second_fit_starts_afresh():
    model = LabeledLDA(n_sweeps=5)
    assert_frame_equal(model.fit(DATA).assignments(), model.fit(DATA).assignments())


def test_the_classifiers_equal_liblinears():
    random = np.random.default_rng(0)
    features = csr_array(random_array((300, 40), density=0.1, rng=random, dtype=np.float32))
    marks = features @ random.normal(size=(40, 11)) + random.normal(size=(300, 11)) > 0.5
    found = fit_classifiers(features, csr_array(marks), 0.5, seed=0, threads=2).toarray()
    for weights, wanted in zip(found.T, marks.T, strict=True):
        peer = LinearSVC(C=0.5, tol=1e-8).fit(features, wanted)
        assert weights == pytest.approx(np.append(peer.coef_, peer.intercept_), abs=0.015)
