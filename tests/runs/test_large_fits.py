"""A large collection's default fit: tuning on a sample, and blocks on threads or workers."""

import pickle
import shutil

import numpy as np
import planted
import polars as pl
import pytest
import toy_encoder
from scipy.sparse import csr_array

import taglore
from taglore.data import matrices
from taglore.data.catalog import Catalog
from taglore.data.folksonomy import unwrap
from taglore.evaluation import sampling
from taglore.evaluation.holdouts import Holdout
from taglore.models import CPFSM, PFSM
from taglore.models.fsm.training import Config
from taglore.readers.encoder import Encoder
from taglore.runtime.runtime import Runtime
from taglore.signals import encoding, fitting, neighbours, tag_lifts

BOUND = 4000
TEXTS = [f"{a} {b}" for a in toy_encoder.WORDS[1:] for b in toy_encoder.WORDS[1:]]


@pytest.fixture
def bounded(monkeypatch):
    monkeypatch.setattr(sampling, "MOST_ROWS", BOUND)
    monkeypatch.setattr(sampling, "_FEWEST_UNITS", 20)


class Pickling:
    """A cluster whose one worker gets only copies."""

    def map(self, task, arguments):
        yield from map(pickle.loads(pickle.dumps(task)), pickle.loads(pickle.dumps(arguments)))


def collection(n_rows=12_000):
    items = {"item": list(range(len(TEXTS))), "text": TEXTS}
    return taglore.Folksonomy(
        planted.taggings(n_rows, n_items=len(TEXTS), n_users=400), None, items
    )


def rows_of(data, table="taggings"):
    return data.decode(getattr(data, table)).sort(pl.all())


def saved(lore, path):
    lore.save(path)
    return path.read_bytes()


@pytest.mark.parametrize("unit", ["item", "user"])
def test_a_sample_has_whole_items_or_users_under_their_own_names(unit, bounded):
    data = unwrap(collection())
    sample = sampling.sample_of(data, unit, 0)
    rows, small = rows_of(sample.data), sample.data
    assert 0.95 * BOUND < len(rows) <= BOUND
    assert rows.equals(rows_of(data).filter(pl.col(unit).is_in(rows[unit].implode())))
    vocabularies = small.items, small.users, small.tags
    assert [*map(len, vocabularies)] == [rows[name].n_unique() for name in ("item", "user", "tag")]
    assert all(text == TEXTS[int(item)] for item, text in rows_of(small, "details").rows())
    assert data.items.names.gather(sample.items).equals(small.items.names)
    assert data.tags.names.gather(sample.tags).equals(small.tags.names)


@pytest.mark.parametrize("unit", ["item", "user"])
def test_a_sample_depends_on_the_seed_and_not_on_the_order_of_rows(unit, bounded):
    rows = planted.taggings(30_000, n_items=15, n_users=300)
    rows = rows.with_columns(user=pl.when(pl.col("user") > 100).then("user"))
    first, again, other = (
        rows_of(sampling.sample_of(unwrap(taglore.Folksonomy(given)), unit, seed).data)
        for given, seed in ((rows, 0), (rows.reverse(), 0), (rows, 1))
    )
    assert first.equals(again)
    assert not first.equals(other)


@pytest.mark.parametrize("unit", ["item", "user"])
def test_units_too_large_to_fit_are_thinned(unit, bounded):
    sizes = {"n_items": 1000, "n_users": 1000} | {f"n_{unit}s": 25}
    data = unwrap(taglore.Folksonomy(planted.taggings(30_000, **sizes)))
    rows = sampling.sample_of(data, unit, 0).data.taggings
    assert rows[unit].n_unique() == 20
    assert 0.95 * BOUND < len(rows) <= BOUND


@pytest.mark.parametrize("unit", ["item", "user"])
@pytest.mark.parametrize("user", [None, pl.lit(0), pl.col("user") * (pl.col("user") < 3)])
def test_a_sample_is_bounded_with_no_tagger_or_a_very_busy_one(unit, user, bounded):
    rows = planted.taggings(30_000, n_items=40)
    rows = rows.drop("user") if user is None else rows.with_columns(user=user)
    for seed in range(5):
        sample = sampling.sample_of(unwrap(taglore.Folksonomy(rows)), unit, seed)
        assert BOUND / 2 < sample.data.n_rows <= BOUND


def test_sampled_users_bring_the_catalogues_tags_for_their_items(bounded):
    tags = pl.DataFrame({"item": np.arange(10_000) // 5, "tag": np.arange(10_000) % 7})
    likes = planted.taggings(1500, n_items=200, n_users=100).select("user", "item")
    data = unwrap(taglore.Folksonomy(tags, likes))
    sample = sampling.sample_of(data, "user", 0).data
    assert rows_of(sample, "interactions").equals(rows_of(data, "interactions"))
    assert set(Catalog(sample).item_sizes) == {5}
    assert 0.95 * BOUND < sample.n_rows <= BOUND


def test_small_data_is_its_own_sample(bounded):
    assert sampling.sample_of(unwrap(collection(BOUND)), "item", 0) is None


@pytest.mark.slow
def test_all_tuning_sees_only_a_sample(bounded, monkeypatch, tmp_path):
    sizes, trained, scored, tuned, train = [], [], Holdout.scored, Config.tuned, fitting.train
    monkeypatch.setattr(Holdout, "scored", lambda h, *a: sizes.append(h.train) or scored(h, *a))
    monkeypatch.setattr(Config, "tuned", lambda c, *a: sizes.append(c.catalog) or tuned(c, *a))
    monkeypatch.setattr(
        fitting, "train", lambda m, c, *a, **k: trained.append((m, c)) or train(m, c, *a, **k)
    )
    lore = taglore.fit(collection(), embeddings=toy_encoder.write(tmp_path))
    most = 1.05 * BOUND  # with the false tags that are planted
    assert max(catalog.data.n_rows for catalog in sizes) <= most
    assert sorted(m._name for m, c in trained if c.data.n_rows > most) == sorted(lore.models)
    measured = lore.report().drop_nulls("score")
    assert {"similar", "search", "recommend", "audit"} <= set(measured["job"])
    assert measured.filter(job="similar", signal="embedding").height
    assert {int(item) % 5 for item in lore.search("2-2-0", n=5)["item"]} == {2}


@pytest.mark.slow
def test_threads_and_workers_give_the_same_model(bounded, tmp_path):
    distributed = pytest.importorskip("distributed")
    settings = {"jobs": ["recommend", "audit"], "embeddings": toy_encoder.write(tmp_path / "toy")}
    data, path = collection(), tmp_path / "model.lore"
    expected = saved(taglore.fit(data, **settings, threads=1), path)
    assert saved(taglore.fit(data, **settings, threads=3), path) == expected
    local = {"host": "127.0.0.1", "dashboard_address": None, "scheduler_port": 0}
    with distributed.LocalCluster(n_workers=2, threads_per_worker=1, **local) as cluster:
        assert saved(taglore.fit(data, **settings, cluster=cluster), path) == expected


def test_the_scoring_models_do_less_on_more_data(monkeypatch):
    catalog, work = Catalog(unwrap(collection())), []
    for draws_a_token in 1000, 300, 150, 1:
        monkeypatch.setattr(fitting, "_SCORING_DRAWS", draws_a_token * catalog.audience.nnz)
        pfsm, cpfsm = (fitting.default_model(kind, catalog) for kind in (PFSM, CPFSM))
        work.append((pfsm.chains, pfsm.n_sweeps, cpfsm.n_sweeps))
    assert work == [(4, 120, 120), (2, 120, 75), (2, 75, 50), (2, 50, 50)]


@pytest.mark.parametrize("runtime", [Runtime(2), Runtime(cluster=Pickling())])
@pytest.mark.parametrize("is_dense", [True, False])
def test_blocks_find_each_items_nearest(is_dense, runtime, monkeypatch):
    monkeypatch.setattr(neighbours, "_COSINES_AT_ONCE", 1)
    vectors = np.random.default_rng(0).random((150, 6), np.float32)
    units = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    cosines = units @ units.T * (1 - np.eye(len(units)))
    if is_dense:
        found = neighbours.by_meaning(matrices.whole_rows(vectors), runtime).toarray()
        cosines = neighbours.beyond_chance(cosines)
    else:
        found = neighbours.by_features(csr_array(vectors), runtime).toarray()
    assert set(np.count_nonzero(found, axis=1)) == {100}
    assert np.allclose(found[found > 0], cosines[found > 0], atol=2e-3)
    assert np.allclose(np.sort(found)[:, -100:], np.sort(cosines)[:, -100:], atol=2e-3)


def test_an_item_with_very_many_tags_is_judged_by_its_leading_ones(monkeypatch):
    rows = planted.taggings(20_000)
    false = pl.DataFrame({"item": [0], "user": [0], "tag": ["1-2-0"]})
    monkeypatch.setattr(tag_lifts, "_LEADING_TAGS", 3)
    data = taglore.Folksonomy(pl.concat([rows, false]))
    lore = taglore.fit(data, "audit", weights={"audit": {"tag_lift": 1}})
    scores = dict(lore.audit(0)["tag", "score"].rows())
    assert scores.pop("1-2-0") < 0.1
    assert min(scores.values()) > 0.5


@pytest.mark.parametrize("on_worker", ["the same", "none", "another"])
def test_a_worker_loads_the_encoder_or_leaves_the_texts(on_worker, tmp_path, caplog, monkeypatch):
    choice = encoding.Choice(Encoder(str(folder := toy_encoder.write(tmp_path / "toy"))), 32)
    expected = np.stack([encoding.vector_of(choice, text) for text in TEXTS])
    if on_worker != "the same":
        shutil.rmtree(folder / "onnx")
    if on_worker == "another":
        toy_encoder.write(folder, "pooling_mode_max_tokens")
    here, encode = [], choice.encoder.encode_together
    monkeypatch.setattr(
        choice.encoder, "encode_together", lambda t, n: here.extend(t) or encode(t, n)
    )
    found = encoding.embedded(choice, TEXTS, {}, Runtime(cluster=Pickling()), "texts")
    assert np.array_equal(found, expected)
    n_warnings = caplog.text.count("A worker cannot embed")
    assert (n_warnings, TEXTS[0] in here) == ((0, False) if on_worker == "the same" else (1, True))
