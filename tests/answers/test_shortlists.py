"""Recommendations on a collection so large that a query reads only a part of it."""

from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import taglore
from taglore.lore import trained_of
from taglore.ranking import rank
from taglore.ranking.scorer import ALL, Batch, Query
from taglore.signals import ease

N_ITEMS, N_USERS, N_SUBJECTS = 2400, 90, 6  # too few users to tune on, which would take long
USERS = [str(user) for user in range(30)]
QUERIES = {
    "users": {"user": USERS},
    "newcomers": {"items": [[item, item + N_SUBJECTS] for item in range(10)]},
    "tags": {"tags": [["subject 1"], ["subject 2", "kind 3"]]},
    "clicks": {"user": USERS[:8], "recent": [5, 11]},
    "only clicks": {"recent": [[5, 11], [3]]},
    "repeats": {"user": USERS[:8], "repeats": True},
}
each_query = pytest.mark.parametrize("asked", QUERIES.values(), ids=QUERIES)


@pytest.fixture(scope="module")
def lore():
    random, items = np.random.default_rng(0), np.arange(N_ITEMS)
    users = random.integers(N_USERS, size=9000)
    chosen = users % N_SUBJECTS + N_SUBJECTS * (400 * random.random(len(users)) ** 2).astype(int)
    times = [datetime(2020, 1, 1) + timedelta(hours=hour) for hour in range(len(users))]
    tags = [f"subject {item % N_SUBJECTS}" for item in items] + [f"kind {i % 97}" for i in items]
    titles = [f"thing {item % 211}" for item in items] + ["alone"]
    data = taglore.Folksonomy(
        {"item": np.tile(items, 2), "tag": tags},
        {"user": users, "item": chosen, "time": times},
        {"item": [*map(str, items), "lone"], "title": titles},
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(ease, "_SOLVED_WHOLE", 1000)
        patch.setattr(ease, "_LOCAL_CELLS", 3000)
        yield taglore.fit(data, "recommend", embeddings=None)


def test_ease_from_a_part_is_near_the_whole(lore):
    context = trained_of(lore).context
    local = context.signal(ease.Ease)
    whole = ease.Ease(context, local.state | {"axes": None})
    found, exact = (
        one.score(Batch(Query(user=u, seen=context.catalog.seen_by(u)) for u in range(20)), ALL)
        for one in (local, whole)
    )
    is_unseen = context.catalog.user_seen[:20].toarray() == 0
    assert not local.is_solved_whole
    assert np.corrcoef(found[is_unseen], exact[is_unseen])[0, 1] > 0.98


@each_query
def test_the_candidates_have_nearly_all_of_the_best(lore, asked, monkeypatch):
    found = lore.recommend(**asked)
    monkeypatch.setattr(rank, "_SCORED_EXACTLY", 2 * N_ITEMS)
    exact = lore.recommend(**asked)
    assert len(found) == len(exact)
    assert found["score"].sum() > 0.99 * exact["score"].sum()
    both = found.join(exact, ["query", "item"])
    assert both["score"].to_list() == both["score_right"].to_list()


def test_few_items_are_candidates(lore):
    trained = trained_of(lore)
    query = Query(user=0, seen=trained.catalog.seen_by(0))
    assert 100 <= len(trained.tasks["recommend"].candidates(query)) < N_ITEMS / 4


@each_query
def test_a_filter_changes_no_score_even_beyond_the_candidates(lore, asked):
    every = lore.recommend(**asked, n=N_ITEMS + 1, reasons=False)
    some = lore.recommend(**asked, among=range(0, N_ITEMS, 7), n=50, reasons=False)
    both = some.join(every, ["query", "item"])
    assert len(both) == len(some) == 50 * every["query"].n_unique()
    assert both["score"].to_list() == both["score_right"].to_list()
    assert every["score"].is_between(0, 1).all()


def test_users_get_new_items_of_their_subject(lore):
    answer = lore.recommend(USERS).cast({"user": int, "item": int})
    assert (answer["user"] % N_SUBJECTS == answer["item"] % N_SUBJECTS).mean() > 0.95
    assert answer.join(
        lore.data.interactions.cast({"user": int, "item": int}), ["user", "item"]
    ).is_empty()
    assert (answer["because"].list.len() > 0).all()


def test_an_item_that_links_to_nothing_gives_the_popular_ones(lore):
    answer = lore.recommend(items=["lone"])
    assert answer["basis"].unique().to_list() == ["popular"]
    assert_frame_equal(answer, lore.recommend())


def test_a_saved_model_gives_the_same_answers(lore, tmp_path):
    lore.save(tmp_path / "a.lore")
    assert_frame_equal(taglore.load(tmp_path / "a.lore").recommend(USERS), lore.recommend(USERS))


@pytest.mark.parametrize("signal", ["lsa", "topic_overlap"])
def test_a_signal_without_candidates_can_have_all_the_weight(demo, signal):
    answer = taglore.fit(demo, "similar", weights={"similar": {signal: 1}}).similar("cars-1", n=2)
    assert answer.select(pl.col("item").str.starts_with("cars").all(), pl.col("basis").max()).row(
        0
    ) == (True, "model")
