"""Hybrid PLSA against its equations."""

import numpy as np
import planted
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from scipy.sparse import csr_array

import taglore
from taglore.models import HybridPLSA
from taglore.models.plsa import em, observations
from taglore.runtime.executor import Threads


def collection(n_rows=3000, n_topics=5, seed=0):
    """Item i and user u are of topic i % n_topics and u % n_topics."""
    random = np.random.default_rng(seed)
    items = random.integers(100, size=n_rows // 3)
    users = items % n_topics + n_topics * random.integers(20, size=len(items))
    taggings = planted.taggings(n_rows, n_topics=n_topics, seed=seed).drop("user")
    saves = pl.DataFrame({"user": users, "item": items}).unique(maintain_order=True)
    return taglore.Folksonomy(taggings, saves)


def counts(table, column, names, model):
    found = np.zeros((len(names), len(model.items_)))
    for name, item in table.select(column, "item").iter_rows():
        found[names.index(name), model.items_.index(item)] += 1
    return found


@pytest.mark.parametrize("cells_in_a_block", [7, 10**6])
@pytest.mark.parametrize("n_topics", [3, 8, 19])
@pytest.mark.parametrize("alpha", [0, 0.3, 1])
def test_an_iteration_is_equations_4_to_6(alpha, n_topics, cells_in_a_block, monkeypatch):
    monkeypatch.setattr(observations, "_CELLS_IN_A_BLOCK", cells_in_a_block)
    random = np.random.default_rng(0)
    f = random.integers(1, 4, (12, 15)) * (random.random((12, 15)) < 0.6)  # [item, user or tag]
    weights = np.repeat([alpha, 1 - alpha], [7, 8])

    def distributions(state):
        items, contexts = (m[:, :n_topics].astype(float) for m in (state.items, state.contexts))
        return items / items.sum(axis=0), contexts / contexts.sum(axis=1, keepdims=True)

    with Threads(2) as threads:
        by_item, by_context = (observations._spans((f > 0).sum(axis)) for axis in (1, 0))
        blocks = [observations.Block(rows, weights.astype("f4")) for rows in by_item]
        blocks += [observations.Block(rows, None) for rows in by_context]
        observed = observations.Observations.of(csr_array(f), threads, blocks, weights.astype("f4"))
        fitting = em.AspectEM(observed, n_topics)
        fitting.start(random)
        fitting.sweep(0)
        items, contexts = distributions(fitting.expected)
        log_likelihood = fitting.measure(1)[0]["log_likelihood"]
        fitting.sweep(1)
        new_items, new_contexts = distributions(fitting.expected)

    joint = items[:, None] * contexts
    assert log_likelihood == pytest.approx(np.sum(weights * f * np.log(joint.sum(axis=2))), 1e-5)
    expected = f[..., None] * joint / joint.sum(axis=2, keepdims=True)
    of_contexts, of_items = expected.sum(axis=0), np.einsum("c,icz->iz", weights, expected)
    assert new_contexts == pytest.approx(of_contexts / of_contexts.sum(axis=1)[:, None], 1e-4)
    assert new_items == pytest.approx(of_items / of_items.sum(axis=0), 1e-4)


@pytest.mark.parametrize("alpha", [0, 1e-30, 0.5, 1])
def test_the_likelihood_never_falls_and_a_long_run_stays_finite(alpha):
    data = collection()
    # One item has only a tag, and one only a user.
    taggings = pl.concat([data.taggings, pl.DataFrame({"item": ["t"], "tag": ["lone"]})])
    saves = pl.concat([data.interactions, pl.DataFrame({"user": ["lone"], "item": ["u"]})])
    model = HybridPLSA(n_topics=12, alpha=alpha, n_sweeps=1000)
    trace = model.fit(taglore.Folksonomy(taggings, saves)).trace_["log_likelihood"].to_numpy()
    assert len(trace) == model.n_sweeps_ == 1000
    assert np.all(np.diff(trace) > 1e-6 * trace[-1])
    assert trace[-1] > trace[0]
    for rows in (model.topic_items_, model.item_topics_, model.user_topics_, model.tag_topics_):
        assert rows.sum(axis=1) == pytest.approx(1)
    assert model.recommend(model.users_)["score"].is_finite().all()


def test_the_kept_distributions_give_the_traced_likelihood_and_the_scores():
    data, alpha = collection(), 0.7
    model = HybridPLSA(n_topics=8, alpha=alpha, n_sweeps=60).fit(data)
    of_users, of_tags = (m @ model.topic_items_ for m in (model.user_topics_, model.tag_topics_))
    saves = counts(data.interactions, "user", model.users_, model)
    uses = counts(data.taggings, "tag", model.tags_, model)
    terms = (np.sum(f[f > 0] * np.log(p[f > 0])) for f, p in ((saves, of_users), (uses, of_tags)))
    traced = model.trace_["log_likelihood"][-1]
    assert np.dot([alpha, 1 - alpha], list(terms)) == pytest.approx(traced, rel=1e-4)
    for answer, chances in (
        (model.recommend(model.users_[3]), of_users[3] * (saves[3] == 0)),
        (model.recommend(tags=model.tags_[3]), of_tags[3]),
        (model.search(model.tags_[3]), of_tags[3]),
    ):
        assert answer["score"].to_numpy() == pytest.approx(np.sort(chances)[::-1][:10], abs=1e-6)


@pytest.mark.parametrize("alpha", [0, 0.5, 1])
def test_planted_topics_are_found_and_recommended(alpha):
    model = HybridPLSA(n_topics=8, alpha=alpha, chains=4, n_sweeps=100).fit(collection())
    truth = [int(item) % 5 for item in model.items_]
    assert planted.purity(model.item_topics_.argmax(axis=1), truth) > 0.95
    answer = model.recommend(model.users_, n=3).select(pl.col("user", "item").cast(int) % 5)
    assert (answer["user"] == answer["item"]).mean() > 0.95


def test_each_end_of_alpha_ignores_the_other_table():
    data = collection()
    shuffled = data.taggings.with_columns(pl.col("tag").shuffle(0))
    others = {
        1: taglore.Folksonomy(shuffled, data.interactions),
        0: taglore.Folksonomy(
            data.taggings, data.interactions.with_columns(pl.col("user").shuffle(0))
        ),
    }
    for alpha, other in others.items():
        for used, is_same in (alpha, True), (0.5, False):
            model = HybridPLSA(n_topics=5, alpha=used, n_sweeps=10)
            topics = [model.fit(d).topic_items_ for d in (data, other)]
            assert np.allclose(*topics, atol=1e-5) == is_same


def test_a_folded_in_user_gets_what_training_gave_them():
    data = collection()
    model = HybridPLSA(n_topics=5, n_sweeps=200, chains=2).fit(data)
    known = model.recommend("7", n=5)
    folded = model.recommend(items=data.interactions.filter(user="7")["item"], n=5)
    assert_frame_equal(folded.drop("user", "because"), known.drop("user", "because"), abs_tol=1e-3)


def test_stopping_is_early_on_noise_and_later_where_there_is_structure():
    random = np.random.default_rng(0)
    noise = {"user": random.integers(300, size=9000), "item": random.integers(500, size=9000)}
    users = random.integers(3000, size=30_000)
    groups = np.where(random.random(len(users)) < 0.8, users, random.integers(5, size=len(users)))
    faint = {"user": users, "item": groups % 5 + 5 * random.integers(200, size=len(users))}
    early = HybridPLSA(n_topics=20).fit(taglore.Folksonomy(interactions=noise))
    late = HybridPLSA(n_topics=5).fit(taglore.Folksonomy(interactions=faint))
    assert early.n_sweeps_ < 40 < late.n_sweeps_
    truth = [int(item) % 5 for item in late.items_]
    assert planted.purity(late.item_topics_.argmax(axis=1), truth) > 0.9
    assert early.converged_ is late.converged_ is True


def test_a_user_leans_a_search_to_their_own_sense(demo):
    model = HybridPLSA(n_topics=7, chains=4).fit(demo)
    for user, subject in ("driver-1", "cars"), ("naturalist-1", "big-cats"):
        assert model.search("jaguar", user=user)["item"][0].startswith(subject)


@pytest.mark.parametrize(
    "setting", [{"alpha": 1.5}, {"n_topics": 0}, {"n_sweeps": 0}, {"chains": 0.5}], ids=str
)
def test_a_bad_setting_is_named(demo, setting):
    with pytest.raises(taglore.SettingError, match=f"^{next(iter(setting))} must"):
        HybridPLSA(**setting).fit(demo)


def test_what_is_lacking_is_named(demo):
    with pytest.raises(taglore.NotFittedError):
        HybridPLSA().recommend("driver-1")
    with pytest.raises(taglore.UnsupportedJobError, match="alpha=0 needs taggings"):
        HybridPLSA(alpha=0).fit(taglore.Folksonomy(interactions=demo.interactions))
    with pytest.raises(taglore.UnsupportedJobError, match="alpha=1 needs users"):
        HybridPLSA(alpha=1).fit(taglore.Folksonomy(demo.taggings.drop("user")))
