"""The ranking path on a catalogue that is too large to score whole."""

import numpy as np
import planted
import pytest
from hypothesis import given
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

import taglore
from taglore.ranking import rank as ranking
from taglore.ranking.rank import Filter, Request, rank
from taglore.ranking.scorer import Query, Scorer

SIZE = 100_000
POPULARITY = np.linspace(0, 1, SIZE, dtype=np.float32)


class Nearby(Scorer):
    """Items are alike if their codes are near."""

    def __init__(self):
        self.n_scored = 0

    def candidates(self, query):
        return np.arange(query.item - 200, query.item + 200) if len(query.items) else query.items

    def score(self, batch, candidates):
        candidates = np.arange(SIZE)[candidates]
        self.n_scored += len(candidates)
        return 1 / (1 + np.abs(candidates - batch[0].item - 0.25, dtype=np.float32))[None]


def ranked(eligible=None, n=3, item=500):
    query = Query() if item is None else Query.about(item, seen=np.array([item]))
    (found,) = rank(scorer := Nearby(), [Request(query, eligible or Filter(), n)], POPULARITY)
    return found.answers.tolist(), found.basis, scorer.n_scored


def test_only_the_candidates_are_scored():
    assert ranked() == ([501, 499, 502], "model", 399)
    assert ranked(Filter(without=np.array([499]))) == ([501, 502, 498], "model", 398)


def test_a_narrow_filter_scores_exactly_its_items():
    assert ranked(Filter(np.array([7, 500, 505, 90_000]))) == ([505, 7, 90_000], "model", 3)


def test_a_short_pool_is_topped_up():
    assert ranked(Filter(np.arange(699, SIZE)))[0] == [699, 700, 701]
    assert len(ranked(n=1000)[0]) == 1000


def test_without_candidates_the_popular_items_come_and_say_so():
    assert ranked(item=None) == ([SIZE - 1, SIZE - 2, SIZE - 3], "popular", 0)


codes = st.sets(st.integers(0, 15)).map(lambda some: np.array(sorted(some), np.intp))
filters = st.builds(Filter, st.none() | codes, codes)


@given(filters, filters, codes)
def test_filters_combine_as_sets_do(one, other, candidates):
    def allowed(given):
        return set(range(16) if given.only is None else given.only) - set(given.without)

    both = allowed(one) & allowed(other)
    assert (one & other).members(16).tolist() == sorted(both)
    assert (one & other).apply(candidates).tolist() == sorted(both & set(candidates))


@pytest.fixture(scope="module")
def large():
    rows = planted.mixed_taggings(40_000, n_topics=20, n_items=3000, n_users=1500)
    return taglore.fit(taglore.Folksonomy(rows), "similar")


def test_similar_items_from_candidates_are_nearly_the_exact_ones(large, monkeypatch):
    items = list(range(100))
    found = large.similar(items)
    monkeypatch.setattr(ranking, "_SCORED_EXACTLY", SIZE)
    exact = large.similar(items)
    both = found.join(exact, on=["query", "item"])
    assert len(both) > 0.9 * len(exact)
    assert found["score"].sum() > 0.995 * exact["score"].sum()
    assert (both["score"] == both["score_right"]).all()


def test_a_filter_changes_no_score(large):
    some = large.similar(7, n=3000).gather_every(300)
    assert_frame_equal(
        large.similar(7, among=some["item"]).drop("rank"), some.drop("rank"), check_exact=True
    )


@pytest.mark.parametrize("n", [3, 7, 10, 40])
def test_pages_agree_though_the_candidates_lack_some_of_the_best(n):
    class Missing(Scorer):
        scores = np.random.default_rng(0).random(3000, np.float32)

        def candidates(self, query):
            return np.arange(0, 3000, 12)

        def score(self, batch, candidates):
            return self.scores[None, candidates]

    requests = [Request(Query(), Filter(), n, offset=start) for start in range(0, 3000, n)]
    pages = rank(Missing(), requests, np.zeros(3000, np.float32))
    assert (pages[0].answers % 12 == 0).all() == (n < 40)
    assert sorted(np.concatenate([page.answers for page in pages])) == list(range(3000))
