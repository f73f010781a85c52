"""FFSM, PFSM and CPFSM on their own."""

from functools import cache

import numpy as np
import polars as pl
import pytest
from scipy.special import softmax

import taglore
from taglore import synthetic
from taglore.models import CPFSM, FFSM, PFSM

SAMPLE = synthetic.purchases(n_users=300, n_items=200, n_tags=12, tags_an_item=3)

each_kind = pytest.mark.parametrize("kind", [FFSM, PFSM, CPFSM])


@cache
def trained(kind):
    return kind().fit(SAMPLE.data)


@each_kind
def test_it_finds_the_true_scores_far_better_than_popularity(kind):
    model, truth = trained(kind), SAMPLE.tag_items
    popular = (truth > 0) * np.bincount(SAMPLE.data.interactions["item"].cast(int), minlength=200)
    assert synthetic.hit_rate(model.tag_items_, truth) > synthetic.hit_rate(popular, truth) + 0.2
    assert model.converged_


@each_kind
def test_its_tables_are_distributions_that_agree_with_its_answers(kind):
    model = trained(kind)
    phi, theta = model.tag_items_.toarray(), model.user_tags_
    assert not phi[SAMPLE.tag_items == 0].any()
    assert np.concatenate([phi.sum(axis=1), theta.sum(axis=1)]) == pytest.approx(1, abs=1e-5)
    assert model.best("t03")["score"].to_numpy() == pytest.approx(np.sort(phi[3])[:-11:-1], 1e-4)
    favourite = model.preferences([0, 7], n=1).row(1, named=True)
    assert favourite["tag"] == model.tags_[theta[model.users_.index("7")].argmax()]
    assert favourite["score"] == pytest.approx(theta[7].max())


@pytest.mark.parametrize("kind", [PFSM, CPFSM])
def test_the_scores_equal_a_recount(kind):
    model = kind(alpha=0.3, beta=0.2, n_sweeps=9, average_last=1, chains=1).fit(SAMPLE.data)
    tokens, counts = model.assignments(), 0.2 * (SAMPLE.tag_items > 0)
    bought = SAMPLE.data.interactions["user", "item"]
    assert set(tokens["user", "item"].rows()) == set(bought.rows())
    np.add.at(counts, (tokens["topic"], tokens["item"].cast(int)), 1)
    assert model.tag_items_.toarray() == pytest.approx(counts / counts.sum(axis=1, keepdims=True))
    assert (model.n_sweeps_, model.chosen_, model.best("t00")["stability"][0]) == (9, {}, None)


def test_what_counts_as_a_token():
    interactions = {
        "user": ["ann"] * 5 + ["bob"] * 2,
        "item": [1, 2, 3, 4, 9, 1, 2],
        "count": [10, 10, 35, 1, 10, 500, 500],
        "rating": [5, 5, 5, 5, 5, 5, 1],
    }
    taggings = {"item": [1, 2, 3, 4, 2], "tag": list("xxxxy"), "user": [None] * 3 + ["bob"] * 2}
    model = PFSM().fit(taglore.Folksonomy(taggings, interactions))
    tokens = model.assignments().select(pl.concat_str("user", "item")).to_series().sort()
    assert tokens.to_list() == ["ann1", "ann2", "ann3", "ann3", "ann3", "ann4", "bob1", "bob4"]
    assert model.n_left_out_ == 1


def test_one_users_many_repeats_are_damped():
    data = taglore.Folksonomy({"item": [1], "tag": ["x"]}, {"user": ["u"] * 300, "item": [1] * 300})
    assert len(PFSM().fit(data).assignments()) == 10


def test_priors_follow_held_out_interactions():
    random = np.random.default_rng(0)
    items = np.arange(200)
    taggings = {"item": items, "tag": items % 10}
    users = np.repeat(np.arange(200), 15)
    loyal = 10 * random.integers(20, size=len(users)) + users % 10
    chosen = [
        PFSM(n_sweeps=2).fit(taglore.Folksonomy(taggings, {"user": users, "item": bought})).chosen_
        for bought in (loyal, random.permutation(loyal))
    ]
    assert 9 * chosen[0]["alpha"] < chosen[1]["alpha"]


def test_a_tag_of_one_item_does_not_take_that_items_interactions():
    rows = SAMPLE.data.taggings
    own = rows.select(pl.col("item").unique().sort()).with_columns(tag="only " + pl.col("item"))
    model = PFSM().fit(taglore.Folksonomy(pl.concat([rows, own]), SAMPLE.data.interactions))
    shared = [model.tags_.index(tag) for tag in trained(PFSM).tags_]
    assert synthetic.hit_rate(model.tag_items_[shared], SAMPLE.tag_items) > 0.6


@each_kind
def test_only_an_items_leading_tags_score_if_asked(kind):
    taggings = {"item": [1, 1, 1, 2, 2, 2], "tag": list("aabbba"), "user": list("uvuuvv")}
    model = kind(max_item_tags=1).fit(taglore.Folksonomy(taggings))
    assert model.tag_items_.toarray().tolist() == [[1, 0], [0, 1]]


def test_a_list_that_only_popularity_orders_is_marked():
    everywhere = pl.DataFrame({"item": [str(item) for item in range(200)], "tag": "weak"})
    taggings = pl.concat([SAMPLE.data.taggings] * 2 + [everywhere])
    model = PFSM(max_item_tags=3).fit(taglore.Folksonomy(taggings, SAMPLE.data.interactions))
    assert model.best("weak")["popularity_rank", "stability", "caution"].row(0) == (1, None, "thin")


@pytest.mark.parametrize(
    "model",
    [
        FFSM(missing_weight=1e-6, regularization=1e-6),
        FFSM(missing_weight=1, regularization=1e6),
        PFSM(alpha=1e-9, beta=1e-9),
        CPFSM(alpha=1e6, beta=1e-9, prior_strength=1e-3, max_tags=5),
        CPFSM(max_tags=1),
    ],
    ids=repr,
)
def test_extreme_settings_stay_finite(model):
    model.n_sweeps = 30
    model.fit(SAMPLE.data)
    for table in model.trace_.to_numpy(), model.user_tags_, model.tag_items_.data:
        assert np.isfinite(table).all()


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (FFSM(missing_weight=2), "^missing_weight must"),
        (PFSM(max_item_tags=0), "^max_item_tags must"),
        (CPFSM(n_sweeps=10, warm_sweeps=10), "leaves no room"),
        (CPFSM(vectors="a.vec", similarity={}), "not both"),
        (CPFSM(similarity=np.eye(12)), "a pair of the tags and a square matrix"),
        (CPFSM(similarity=(["t00", "t01"], [[1, 0.5], [0, 1]])), "symmetric"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_setting_is_named(model, message):
    with pytest.raises(taglore.SettingError, match=message):
        model.fit(SAMPLE.data)


@each_kind
def test_it_says_what_it_lacks(kind):
    with pytest.raises(taglore.NotFittedError):
        kind().best("t00")
    with pytest.raises(taglore.UnsupportedJobError, match="a user column"):
        kind().fit(taglore.Folksonomy(SAMPLE.data.taggings))


def test_cpfsm_finds_a_planted_correlation_and_weakens_a_false_one(tmp_path):
    random, truth, given = np.random.default_rng(0), np.eye(12), np.eye(12)
    truth[0, 1] = truth[1, 0] = given[2, 3] = given[3, 2] = 0.9
    theta = softmax(random.multivariate_normal(np.zeros(12), truth, 500), axis=1)
    counts = random.multinomial(60, theta @ SAMPLE.tag_items)
    users, items = (np.repeat(codes, counts[counts > 0]) for codes in counts.nonzero())
    data = taglore.Folksonomy(SAMPLE.data.taggings, {"user": users, "item": items})
    similarity = pl.DataFrame(given, schema=[f"T{tag:02}" for tag in range(12)])
    CPFSM(similarity=similarity, n_sweeps=300).fit(data).save(tmp_path / "m")
    related = taglore.load(tmp_path / "m").related_tags(["t00", "t02"], n=11)
    planted, false = related.row(0, named=True), related.filter(query=1, related="t03")
    assert (planted["related"], planted["prior"], planted["basis"]) == ("t01", 0, "model")
    assert planted["correlation"] > 0.6
    assert false["correlation"][0] < 0.3 < 0.89 < false["prior"][0]


def test_tags_beyond_max_tags_are_still_scored_and_related_by_their_items():
    model = CPFSM(max_tags=4).fit(SAMPLE.data)
    rest = [tag for tag, name in enumerate(model.tags_) if name not in model.correlated_tags_]
    assert model.correlations_.shape == model.prior_correlations_.shape == (4, 4)
    assert synthetic.hit_rate(model.tag_items_[rest], SAMPLE.tag_items[rest]) > 0.7
    assert np.corrcoef(model.user_tags_.ravel(), trained(PFSM).user_tags_.ravel())[0, 1] > 0.95
    marks = (SAMPLE.tag_items > 0) / np.sqrt((SAMPLE.tag_items > 0).sum(axis=1, keepdims=True))
    nearest = model.related_tags(model.tags_[rest[0]], n=1).row(0, named=True)
    assert (nearest["correlation"], nearest["basis"]) == (None, "prior")
    assert nearest["prior"] == pytest.approx(np.sort(marks @ marks[rest[0]])[-2])
