"""How many components HDP and HDPITM find, and their schedules."""

import numpy as np
import planted
import polars as pl
import pytest

import taglore
from taglore.models import HDP, HDPITM

both = pytest.mark.parametrize("kind", [HDP, HDPITM])


@pytest.fixture(scope="module")
def data():
    return taglore.Folksonomy(planted.taggings(4000))


def assert_found(tokens, column, digit, count):
    """About `count` components, of which that many hold nearly all tokens and match the truth."""
    shares = tokens[column].value_counts(sort=True, normalize=True)["proportion"]
    assert count <= len(shares) <= count + 2
    assert shares[:count].sum() > 0.99
    assert planted.purity(tokens[column], tokens["tag"].str.slice(digit, 1)) > 0.97


@pytest.mark.parametrize("start", [1, 50])
@pytest.mark.parametrize("n_rows", [5000, 30_000])
def test_hdp_finds_five_planted_topics_from_any_start(start, n_rows):
    model = HDP(n_topics=start).fit(taglore.Folksonomy(planted.mixed_taggings(n_rows)))
    assert_found(model.assignments(), "topic", 0, 5)


@pytest.mark.parametrize("start", [{}, {"n_topics": 50, "n_interests": 20}], ids=str)
def test_hdpitm_finds_planted_topics_and_interests(start):
    model = HDPITM(**start).fit(taglore.Folksonomy(planted.mixed_taggings(8000, n_interests=3)))
    assert_found(model.assignments(), "topic", 0, 5)
    assert_found(model.assignments(), "interest", 2, 3)


@both
def test_only_found_components_are_shown_the_largest_first(kind, demo):
    model = kind(n_sweeps=60, chains=3).fit(demo)
    counts = [model.assignments(chain)["topic"].n_unique() for chain in range(3)]
    assert len(set(counts)) > 1
    assert model.n_topics_ == counts[0] == model.trace_.filter(chain=0)["n_topics"][-1]
    assert model.item_topics_.shape == (52, counts[0])
    shares = model.topics()["share"]
    assert shares.is_sorted(descending=True)
    assert shares.min() > 0
    for matrix in (model.item_topics_, model.topic_tags_):
        np.testing.assert_allclose(matrix.sum(axis=1), 1)
    # The averaged counts were renumbered along with the tokens.
    commonest = model.assignments().group_by("item").agg(pl.col("topic").mode().min())
    largest = dict(zip(model.items_, model.item_topics_.argmax(axis=1), strict=True))
    assert np.mean([largest[item] == topic for item, topic in commonest.rows()]) > 0.7


def test_freezing_stops_births_and_plain_growth_does_not(demo):
    def changes(freeze):
        trace = HDP(n_sweeps=400, grow_sweeps=20, freeze=freeze).fit(demo).trace_
        return trace.filter(pl.col("sweep") > 20)["n_topics"].diff().drop_nulls()

    assert changes(freeze=True).max() == 0
    assert changes(freeze=False).max() > 0


def test_births_alone_outgrow_the_first_slots(demo):
    settings = {"gamma": 50, "alpha": 20, "learn_priors": False, "split_merge": False}
    assert HDP(n_topics=1, n_sweeps=100, **settings).fit(demo).n_topics_ > 40


def test_topics_keep_their_numbers_while_they_are_averaged(demo):
    settings = {"gamma": 50, "alpha": 20, "learn_priors": False, "freeze": False}
    model = HDP(n_topics=1, n_sweeps=61, grow_sweeps=0, average_last=61, **settings).fit(demo)
    assert 1 + 8 <= model.n_topics_ <= 24


def test_a_small_gamma_holds_splits_back(demo):
    few, many = (HDP(n_topics=1, gamma=g, learn_priors=False).fit(demo) for g in (1e-9, 1))
    assert few.n_topics_ < 0.7 * many.n_topics_


def test_a_tiny_concentration_does_not_inflate_births():
    """With one token an item and one tag, the topics are a Chinese restaurant, whatever μ is."""
    data = taglore.Folksonomy({"item": list(range(200)), "tag": ["x"] * 200})
    settings = {"learn_priors": False, "freeze": False, "split_merge": False, "n_sweeps": 1000}
    assert 3 < HDP(alpha=1e-9, **settings).fit(data).trace_["n_topics"].mean() < 9


def test_caps_hold_throughout():
    data = taglore.Folksonomy(planted.mixed_taggings(5000, n_interests=3))
    trace = HDPITM(max_topics=3, max_interests=2, n_sweeps=150, freeze=False).fit(data).trace_
    assert (trace["n_topics"].max(), trace["n_interests"].max()) == (3, 2)


def test_concentrations_are_learned_or_stay(data):
    columns = ["alpha", "beta", "gamma", "interest_gamma", "eta"]
    settings = {"alpha": 2, "beta": 3, "gamma": 4, "eta": 0.5, "n_sweeps": 50, "warm_sweeps": 0}
    fixed = HDPITM(learn_priors=False, **settings).fit(data).trace_[columns]
    assert fixed.unique().rows() == [(2, 3, 4, 4, 0.5)]
    assert all(column.n_unique() == 5 for column in HDPITM(**settings).fit(data).trace_[columns])


def test_with_one_tagger_hdpitm_is_hdp(data):
    anonymous = taglore.Folksonomy(data.taggings.drop("user"))
    with_interests, without = (kind(n_sweeps=30).fit(anonymous) for kind in (HDPITM, HDP))
    np.testing.assert_array_equal(with_interests.item_topics_, without.item_topics_)
    assert with_interests.n_interests_ == 1


@both
@pytest.mark.parametrize("prior", [1e-9, 1e6])
@pytest.mark.parametrize("learn_priors", [False, True])
def test_extreme_priors_give_distributions(kind, prior, learn_priors, data):
    priors = {"alpha": prior, "gamma": prior, "eta": prior, "learn_priors": learn_priors}
    model = kind(n_sweeps=30, max_topics=40, **priors).fit(data)
    np.testing.assert_allclose(model.item_topics_.sum(axis=1), 1)
    assert model.trace_["log_joint"].is_finite().all()
    assert model.similar(0)["score"].is_finite().all()


@pytest.mark.parametrize(
    "setting",
    [
        {"gamma": 0},
        {"max_topics": 0},
        {"max_topics": 5, "n_topics": 6},
        {"max_interests": None},
        {"grow_sweeps": -1},
        {"grow_sweeps": 90, "n_sweeps": 100},
        {"freeze": "no"},
        {"split_merge": None},
    ],
    ids=str,
)
def test_a_bad_setting_is_named_by_fit(setting, data):
    with pytest.raises(taglore.SettingError, match=next(iter(setting))):
        HDPITM(**setting).fit(data)
