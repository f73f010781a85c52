"""The models of words: what they train on, new documents, perplexity and coherence."""

from functools import cache

import numpy as np
import pandas as pd
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from scipy.sparse import csr_array
from sklearn.feature_extraction.text import CountVectorizer

import taglore
from taglore.data.lexicon import thinned
from taglore.models import HDP, ITM, LDA, ContentITM, LabeledLDA

SUBJECTS = {
    "sea": ["wave", "tide", "salt", "reef", "kelp", "gull"],
    "farm": ["barn", "plough", "wheat", "goat", "hay", "fence"],
    "town": ["tram", "street", "tower", "market", "alley", "crowd"],
}


def corpus(size, seed=0):
    """Each document has one subject, in turn."""
    random, names = np.random.default_rng(seed), [*SUBJECTS] * (size // 3)
    return [random.choice(SUBJECTS[name], 20).tolist() for name in names], names


LISTS, NAMES = corpus(60)
TEXTS, (NEW, NEW_NAMES) = [" ".join(words) for words in LISTS], corpus(30, seed=1)


@cache
def lda():
    return LDA(n_topics=3, n_sweeps=80, chains=2).fit(TEXTS)


def collection(n_tagged):
    tagged = {"item": range(n_tagged), "tag": NAMES[:n_tagged], "user": np.arange(n_tagged) % 4}
    return taglore.Folksonomy(
        tagged if n_tagged else None, items={"item": range(60), "text": TEXTS}
    )


def subjects_of(model):
    return {frozenset(words) for words in model.topics(6).filter(pl.col("share") > 0.1)["words"]}


@pytest.mark.parametrize("model", [LDA(n_topics=3, n_sweeps=80), HDP(n_sweeps=150)], ids=type)
def test_texts_lists_and_counts_give_the_same_planted_topics(model):
    vectorizer = CountVectorizer()
    counts, words = vectorizer.fit_transform(TEXTS), vectorizer.get_feature_names_out()
    forms = [
        (TEXTS, None),
        (iter(LISTS), None),
        (pd.Series(TEXTS), None),
        ([{word: own.count(word) for word in own} for own in LISTS], None),
        (counts, words),
        (counts.toarray(), vectorizer.vocabulary_),
        (pd.DataFrame(counts.toarray(), columns=words), None),
        (collection(0), None),
    ]
    for documents, vocabulary in forms:
        model.fit(documents, vocabulary=vocabulary)
        assert subjects_of(model) == set(map(frozenset, SUBJECTS.values()))
        assert len(model.assignments()) == 60 * 20


def test_a_matrix_keeps_its_columns_and_its_rows():
    counts = np.zeros((13, 12), int)
    counts[1:7, 11], counts[7:, 2] = 9, 9
    model = LDA(n_topics=2, n_sweeps=60)
    mixes = model.fit_transform(csr_array(counts))
    assert (model.words_, model.items_) == ([*map(str, range(12))], [*map(str, range(1, 13))])
    assert model.components_.argmax(axis=1)[mixes.argmax(axis=1)[[1, 12]]].tolist() == [11, 2]
    assert mixes[0].tolist() == [0.5, 0.5]
    assert mixes[1:] == pytest.approx(model.item_topics_, abs=0.02)


def test_a_new_document_gets_its_subjects_topic_in_any_batch():
    mixes = lda().transform([*NEW, [], ["unheard"]])
    assert mixes.sum(axis=1) == pytest.approx(1)
    tops = lda().topics(1)["words"].explode().gather(mixes[:-2].argmax(axis=1))
    assert all(word in SUBJECTS[name] for word, name in zip(tops, NEW_NAMES, strict=True))
    assert mixes[-2:] == pytest.approx(1 / 3)
    assert np.array_equal(lda().transform([" ".join(NEW[4])])[0], mixes[4])


def test_a_model_of_tags_transforms_lists_of_tags_and_collections(demo):
    model = ITM(n_topics=6, n_sweeps=60).fit(demo)
    mix = model.transform([["Espresso", "coffee", "coffee"]])[0]
    assert "coffee" in model.topics(3)["tags"][int(mix.argmax())]
    new = taglore.Folksonomy({"item": ["new"] * 3, "tag": ["coffee", "espresso", "coffee"]})
    assert model.transform(new).rows() == [("new", mix.tolist())]


def test_perplexity_is_that_of_the_generator_and_worse_for_a_worse_model():
    assert lda().perplexity(NEW) == pytest.approx(6, rel=0.03)
    assert LDA(n_topics=1, n_sweeps=5).fit(TEXTS).perplexity(NEW) == pytest.approx(18, rel=0.03)
    assert lda().score(NEW) == pytest.approx(-np.log(lda().perplexity(NEW)))


def test_the_held_out_half_does_not_inform_its_own_prediction():
    singles = [[word] for words in NEW for word in words]
    assert lda().perplexity(singles) == pytest.approx(18, rel=0.03)


def test_coherence_is_tomotopys(demo):
    tomotopy = pytest.importorskip("tomotopy")
    lists = demo.taggings.group_by("item", "user").agg("tag").sort("item", "user")["tag"].to_list()
    peer, ours = tomotopy.LDAModel(), LDA(n_topics=5, n_sweeps=50).fit(lists).coherence(8)
    for words in lists:
        peer.add_doc(words)
    peer.train(0, workers=1)
    kinds = tomotopy.coherence
    for column, pairs, measure in (
        ("umass", kinds.Segmentation.ONE_PRE, kinds.ConfirmMeasure.LOGCOND),
        ("npmi", kinds.Segmentation.ONE_ONE, kinds.ConfirmMeasure.NPMI),
    ):
        judge = kinds.Coherence(
            peer, (kinds.ProbEstimation.DOCUMENT, pairs, measure), 0, peer.vocabs
        )
        theirs = [judge.get_score(words=terms) for terms in ours["terms"].to_list()]
        assert ours[column].to_list() == pytest.approx(theirs, abs=1e-6)


def test_coherence_can_count_other_documents():
    assert lda().coherence(6)["npmi"].min() > 0.9
    assert lda().coherence(6, reference=[words[:3] for words in NEW])["npmi"].max() < 0.6


def test_pyldavis_gets_consistent_inputs():
    given = LDA(n_topics=3, n_sweeps=20).fit(["", *TEXTS]).pyldavis_inputs()
    assert given["topic_term_dists"].shape == (3, len(given["vocab"]))
    assert given["doc_topic_dists"].sum(axis=1) == pytest.approx([1] * 60)
    assert given["doc_lengths"].tolist() == [20] * 60
    assert given["term_frequency"][given["vocab"].index("hay")] == " ".join(TEXTS).count("hay")


def test_a_saved_model_of_words_answers_and_updates(tmp_path):
    lda().save(tmp_path / "words.lore")
    lore = taglore.load(tmp_path / "words.lore")
    assert np.array_equal(lore.models["lda"].transform(NEW), lda().transform(NEW))
    for ask in lore.similar, lore.search:
        assert {NAMES[int(item)] for item in ask(text="goat and hay")["item"]} == {"farm"}
    added = taglore.Folksonomy(items={"item": ["new"], "text": ["reef kelp coral gull"]})
    updated = lore.update(added, mode="add").forget(items=1)
    assert updated.models["lda"].n_sweeps_ < 40
    assert {NAMES[int(item)] for item in updated.similar("new")["item"]} == {"sea"}
    assert updated.topics(1)["words"].equals(lore.topics(1)["words"])


def test_a_model_of_words_refuses_tags():
    model = LDA(tokens="words", n_sweeps=10).fit(collection(60))
    for ask in model.search, model.senses, model.suggest, lambda tag: model.similar(tags=tag):
        with pytest.raises(taglore.UnsupportedJobError, match="only words"):
            ask("sea")


@pytest.mark.parametrize(
    ("documents", "options", "message"),
    [
        ("one text", {}, "a list of texts"),
        ([], {}, "no documents"),
        (["a text", ["a", "list"]], {}, "all one way"),
        (np.array([[1, -1]]), {}, "Negative"),
        (np.array([[1, np.nan]]), {}, "NaN"),
        (np.array([[1, 1e12]]), {}, "add up to"),
        (np.eye(2), {"vocabulary": ["a"]}, "2 columns, but 1 words"),
        (np.eye(2), {"vocabulary": ["a", "a"]}, "Two columns have the word 'a'"),
        (TEXTS, {"vocabulary": ["a"]}, "no matrix"),
        (["the and of"], {}, "stop_words"),
    ],
)
def test_bad_documents_name_the_cause(documents, options, message):
    with pytest.raises(taglore.TagloreError, match=message):
        LDA().fit(documents, **options)


def test_fractions_are_rounded_with_a_warning():
    with pytest.warns(taglore.DataWarning, match="not TF-IDF"):
        assert len(LDA(n_sweeps=5).fit(np.array([[0.2, 1.8]])).assignments()) == 2


def test_content_itm_is_itm_without_texts_and_lda_without_tags(demo):
    bare, settings = taglore.Folksonomy(demo.taggings), {"n_sweeps": 60, "n_topics": 4}
    for content, plain, data in (
        (ContentITM(**settings), ITM(**settings), bare),
        (ContentITM(max_words=None, **settings), LDA(**settings), TEXTS),
    ):
        assert_frame_equal(content.fit(data).assignments(), plain.fit(data).assignments())
        assert_frame_equal(content.trace_, plain.trace_)


def test_content_itm_joins_words_and_tags():
    model = ContentITM(n_topics=3, n_interests=2, n_sweeps=100, chains=2).fit(collection(15))
    for asked in {"text": [" ".join(words) for words in NEW]}, {"item": range(30, 60)}:
        assert model.suggest(**asked, n=1)["tag"].to_list() == NEW_NAMES
    for answer in model.search("town", n=20), model.similar(text="tram alley", n=20):
        assert {NAMES[int(item)] for item in answer["item"]} == {"town"}
    assert model.search(text="unheard")["basis"].unique().to_list() == ["popular"]
    terms = model.topic_terms(1).pivot("kind", index="topic", values="term")
    assert all(word in SUBJECTS[tag] for tag, word in terms["tag", "word"].rows())
    of_words, of_tags = model.transform([["hay"], []], [[], ["farm"]]).argmax(axis=1)
    assert of_words == of_tags


def test_thinning_keeps_proportions_and_leaves_short_texts():
    counts = csr_array(np.array([[30, 0, 60, 10], [0, 0, 0, 0], [1, 2, 0, 3]], np.float32))
    assert thinned(counts, 10).toarray().tolist() == [[3, 0, 6, 1], [0] * 4, [1, 2, 0, 3]]
    tokens = ContentITM(max_words=5, n_sweeps=5).fit(collection(15)).assignments()
    assert tokens.drop_nulls("word").group_by("item").len()["len"].to_list() == [5] * 60


@pytest.mark.parametrize("inference", ["em", "gibbs"])
def test_labeled_lda_infers_within_given_tags(inference):
    model = LabeledLDA(inference=inference, alpha=0.1).fit(TEXTS, NAMES)
    text = "wave tide salt reef hay barn"
    free, bound = model.transform([text, text], [[], ["farm", "town"]])
    assert model.tags_ == ["farm", "sea", "town"]
    assert free[1] > free[0] > free[2]
    assert bound[1] == 0 < bound[2] < bound[0]
    rows = model.word_posteriors([text, "tram"], tags=[["sea", "farm"], []])
    sums = rows.group_by("query", "start", maintain_order=True).agg(pl.col("probability").sum())
    assert sums["probability"].to_list() == pytest.approx([1] * 7)
    best = rows.filter(pl.col("probability") > 0.9)["tag"].to_list()
    assert best == ["sea"] * 4 + ["farm"] * 2 + ["town"]
    assert model.perplexity(NEW, NEW_NAMES) == pytest.approx(6, rel=0.03)
    assert model.perplexity(NEW, NEW_NAMES[::-1]) > 100


def test_alpha_matters_to_gibbs_inference():
    models = (LabeledLDA(inference="gibbs", alpha=alpha).fit(TEXTS, NAMES) for alpha in (0.1, 3))
    scores = [model.suggest(text="wave tide salt", n=1)["score"][0] for model in models]
    assert scores == pytest.approx([3.1 / 3.3, 6 / 12], abs=0.02)
