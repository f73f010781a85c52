"""The published models follow scikit-learn's conventions."""

import subprocess
import sys

import numpy as np
import planted
import polars as pl
import pytest
from sklearn.base import clone, is_classifier
from sklearn.exceptions import NotFittedError
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MultiLabelBinarizer
from sklearn.utils.estimator_checks import check_estimator
from sklearn.utils.validation import check_is_fitted

import taglore
from taglore.models import HDP, ITM, LDA, MODELS, PFSM, HybridPLSA, LabeledLDA

ROWS, NEW = planted.texts(300), planted.texts(60, seed=1)
NOT_APPLICABLE = {
    "check_estimators_unfitted",  # taglore raises a NotFittedError of its own
    "check_supervised_y_2d",  # a column of labels is read as a list of one tag a document
}


@pytest.mark.filterwarnings("ignore::taglore.DataWarning", "ignore:Estimator .* does not inherit")
@pytest.mark.parametrize("kind", [LDA, HDP, LabeledLDA])
def test_the_estimator_checks(kind):
    results = check_estimator(kind(n_sweeps=10), on_skip=None, on_fail=None)
    failed = {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"}
    assert {name: failed[name] for name in failed.keys() - NOT_APPLICABLE} == {}
    assert sum(result["status"] == "passed" for result in results) > 35


@pytest.mark.parametrize("kind", MODELS.values())
def test_settings_are_got_set_and_cloned(kind, demo):
    model = kind(n_sweeps=10).set_params(seed=3)
    with pytest.raises(NotFittedError):
        check_is_fitted(model)
    check_is_fitted(model.fit(demo))
    assert (copy := clone(model)).get_params() == model.get_params() | {"seed": 3}
    assert not hasattr(copy, "trace_")
    with pytest.raises(ValueError, match=r"one of .*'n_sweeps'.*not 'sweeps'"):
        model.set_params(sweeps=3)


def test_a_search_over_a_pipeline_finds_enough_topics():
    steps = make_pipeline(CountVectorizer(), LDA(n_sweeps=40))
    search = GridSearchCV(steps, {"lda__n_topics": [1, 12]}, cv=2).fit(ROWS["text"].to_list())
    assert search.best_params_ == {"lda__n_topics": 12}
    assert search.best_estimator_.get_feature_names_out()[-1] == "topic11"


def test_topics_are_features_for_a_classifier():
    steps = make_pipeline(LDA(n_topics=20, n_sweeps=60), LogisticRegression(C=100))
    y, wanted = (rows["tag"].list.contains("t1") for rows in (ROWS, NEW))
    assert f1_score(wanted, steps.fit(ROWS["text"], y).predict(NEW["text"])) > 0.7


@pytest.mark.parametrize(
    ("model", "name", "worse", "better"),
    [
        (ITM(n_sweeps=30), "n_topics", 1, 8),
        (HybridPLSA(n_sweeps=30), "n_topics", 1, 6),
        (PFSM(n_sweeps=20, beta=1, chains=1), "alpha", 1000, 0.1),
    ],
    ids=["ITM", "HybridPLSA", "PFSM"],
)
def test_a_search_splits_a_table_of_rows(model, name, worse, better, demo):
    rows = pl.concat([demo.taggings, demo.interactions], how="diagonal")
    search = GridSearchCV(model, {name: [worse, better]}, cv=KFold(5, shuffle=True, random_state=0))
    assert search.fit(rows).best_params_ == {name: better}


def test_labeled_lda_is_a_multi_label_classifier():
    marks, texts = MultiLabelBinarizer().fit(ROWS["tag"].to_list()), ROWS["text"].to_list()
    y, wanted = (marks.transform(rows["tag"].to_list()) for rows in (ROWS, NEW))
    steps = make_pipeline(CountVectorizer(), LabeledLDA(n_sweeps=20))
    grid = {"labeledlda__threshold": [0.9, 0.2]}
    search = GridSearchCV(steps, grid, scoring="f1_micro", cv=2).fit(texts, y)
    assert is_classifier(search)
    assert search.best_params_ == {"labeledlda__threshold": 0.2}
    assert f1_score(wanted, search.predict(NEW["text"].to_list()), average="micro") > 0.85

    named = LabeledLDA(n_sweeps=20).fit(texts, ROWS["tag"])
    chosen = named.suggest(text=NEW["text"], n=None).group_by("query").agg("tag").sort("query")
    predicted = [set(named.classes_[row > 0]) for row in named.predict(NEW["text"])]
    assert predicted == [*map(set, chosen["tag"].to_list())]
    right = [own == set(tags) for own, tags in zip(predicted, NEW["tag"].to_list(), strict=True)]
    assert named.score(NEW["text"], NEW["tag"]) == np.mean(right) > 0.5


def test_a_class_without_examples_is_never_predicted():
    model = LabeledLDA(n_sweeps=5).fit(["goat", "tram"], np.array([[0, 0, 1], [1, 0, 0]]))
    assert model.predict(["tram", "goat", ""]).tolist() == [[1, 0, 0], [0, 0, 1], [0, 0, 0]]
    with pytest.raises(taglore.DataError, match="2 documents, but tags for 1"):
        model.fit(["goat", "tram"], [["farm"]])


def test_the_models_do_not_import_scikit_learn():
    code = "import sys, taglore.models as m; m.LDA().get_params(); print('sklearn' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"
