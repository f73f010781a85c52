"""The ITM paper's generator, and its measure Δ."""

import itertools

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from scipy.spatial.distance import jensenshannon

import taglore
from taglore.models import ITM, LDA
from taglore.synthetic import bookmarks, deviation


def test_the_collection_has_the_papers_shape():
    sample = bookmarks()
    taggings = sample.data.taggings
    assert sample.item_topics.shape == (40, 10)
    assert taggings.group_by("item", "user").len()["len"].max() == 7
    assert not taggings.is_duplicated().any()
    favourites = (sample.item_topics.reshape(5, 8, 10).mean(axis=1) > 0.1).sum(axis=1)
    assert set(favourites) <= {2, 3, 4}
    assert_frame_equal(taggings, bookmarks().data.taggings)
    assert not taggings.equals(bookmarks(seed=1).data.taggings)


def test_the_settings_do_what_they_say():
    def groups_reached(by, **settings):
        group = pl.col("item").cast(int) // 8
        return bookmarks(**settings).data.taggings.group_by(by).agg(group.n_unique())["item"].mean()

    assert groups_reached("tag", ambiguity=0.01) < 3.5 < 4.9 < groups_reached("tag", ambiguity=1)
    narrow, broad = (len(bookmarks(interest_spread=spread).data.taggings) for spread in (0.01, 1))
    assert narrow > 1.3 * broad  # a user who likes everything a little passes no threshold


def test_the_truth_has_a_row_for_each_item_of_a_model():
    sample = bookmarks(n_users=2, ambiguity=0.01)
    items = [int(item) for item in LDA(n_sweeps=1).fit(sample.data).items_]
    assert len(items) < 40
    np.testing.assert_array_equal(sample.item_topics, bookmarks().item_topics[items])


def test_deviation_is_equation_seven_in_bits():
    random = np.random.default_rng(0)
    learned, actual = random.dirichlet([0.3] * 7, 6), np.eye(3)[[0, 0, 1, 1, 2, 2]]
    expected = sum(
        abs(jensenshannon(*learned[[a, b]], 2) ** 2 - jensenshannon(*actual[[a, b]], 2) ** 2)
        for a, b in itertools.combinations(range(6), 2)
    )
    assert deviation(learned, actual) == pytest.approx(expected)
    assert deviation(learned[:, ::-1], learned) == pytest.approx(0)


@pytest.mark.slow
def test_itm_beats_lda_where_tags_are_ambiguous_and_users_differ():
    samples = [bookmarks(ambiguity=1, interest_spread=0.05, seed=seed) for seed in range(6)]

    def mean_deviation(model):
        return np.mean([deviation(model.fit(s.data).item_topics_, s.item_topics) for s in samples])

    settings = {"n_topics": 10, "n_sweeps": 1000}
    assert mean_deviation(ITM(n_interests=3, **settings)) < mean_deviation(LDA(**settings))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: bookmarks(ambiguity=0), "ambiguity must"),
        (lambda: bookmarks(n_topics=4), "n_topics must"),
        (lambda: bookmarks(interest_spread=1e4), "no user likes"),
        (lambda: deviation([[1]], [[1], [1]]), "learned has 1 rows"),
        (lambda: deviation([[1]], [[2, 3]]), "actual must"),
        (lambda: deviation("mixes", [[1]]), "learned must"),
    ],
)
def test_bad_arguments_are_named(call, message):
    with pytest.raises(taglore.SettingError, match=message):
        call()


@pytest.mark.parametrize("kind", ["D1", "D2"])
def test_purchases_have_the_sizes_asked_for(kind):
    sample = taglore.synthetic.purchases(kind, tags_an_item=4, purchases_a_user=7, n_users=30)
    taggings, bought = sample.data.taggings, sample.data.interactions
    assert set(taggings["item"].value_counts()["count"]) == {4}
    assert bought["user"].value_counts()["count"].to_list() == [7] * 30
    cells = taggings["tag"].str.slice(1).cast(int), taggings["item"].cast(int)
    assert sample.tag_items[cells].sum() == pytest.approx(50) == sample.tag_items.sum()


def test_false_tags_are_new_to_their_item_and_mostly_common_ones():
    taggings = {"item": range(1000), "tag": ["common"] * 400 + ["rare"] * 100 + ["own"] * 500}
    data = taglore.Folksonomy(taggings)
    once, capped = (taglore.synthetic.contaminated(data, n).taggings for n in (1, 9))
    assert (len(once.unique()), len(capped), len(data.taggings)) == (2000, 3000, 1000)
    added = once.filter(once["item"].cast(int) >= 500, once["tag"] != "own")["tag"]
    assert (added == "common").mean() == pytest.approx(0.8, abs=0.05)


def test_hit_rate_and_ndcg_equal_a_count_by_hand():
    actual, learned = [[3, 2, 1, 0], [0, 0, 1, 0], [0] * 4], [[5, 0, 4, 1], [3, 0, 2, 1], [1] * 4]
    assert taglore.synthetic.hit_rate(learned, actual, n=2) == (1 / 2 + 1) / 2
    second = 1 / np.log2(3)
    expected = ((7 + second) / (7 + 3 * second) + second) / 2
    assert taglore.synthetic.ndcg(learned, actual, n=2) == pytest.approx(expected)
    with pytest.raises(taglore.SettingError, match="one shape"):
        taglore.synthetic.ndcg([[1]], actual)
