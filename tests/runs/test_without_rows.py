"""Models that are saved without their training rows."""

import zipfile
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from starlette.testclient import TestClient
from training_runs import MODELS

import taglore
from taglore.lore import trained_of
from taglore.models import LDA
from taglore.ranking.scorer import ALL, Batch, Query
from taglore.storage import archive
from taglore.web.access import Access
from taglore.web.app import create_app


@pytest.fixture(scope="module")
def bare_file(demo_lore, tmp_path_factory):
    demo_lore.save(path := tmp_path_factory.mktemp("bare") / "bare.lore", rows=False)
    return path


@pytest.fixture(scope="module")
def bare(bare_file):
    return taglore.load(bare_file)


def leaves(value):
    children = value.values() if isinstance(value, dict) else value if type(value) is list else None
    return [value] if children is None else [leaf for one in children for leaf in leaves(one)]


def test_the_file_does_not_say_who_did_what(bare_file, demo_file, demo):
    n_users, n_items = demo.taggings["user"].n_unique(), len(demo.items)

    def telling(path):
        """Tables with a user, matrices of users by items, and arrays with a label a row."""
        found = leaves(archive.read(path))
        tables = [one for one in found if isinstance(one, pl.DataFrame)]
        shapes = {one.shape for one in found if hasattr(one, "shape")}
        return (
            any("user" in table and len(table) for table in tables),
            bool(shapes & {(n_users, n_items), (n_items, n_users)})
            and any(
                one.nnz
                for one in found
                if hasattr(one, "nnz") and set(one.shape) == {n_users, n_items}
            ),
            any(shape[-1:] == (len(demo.taggings),) for shape in shapes),
            any("token_tags" in name for name in zipfile.ZipFile(path).namelist()),
        )

    assert telling(demo_file) == (True,) * 4
    assert telling(bare_file) == (False,) * 4


@pytest.mark.parametrize("task", ["similar", "search", "best", "audit", "suggest"])
def test_every_signal_that_stays_scores_as_it_did(task, bare, demo_lore):
    catalog = trained_of(bare).catalog
    item, user = (
        catalog.item_code("cars-1", required=True),
        catalog.user_code("driver-1", required=True),
    )
    tags = catalog.used_tags(["jaguar"], required=True)[0]
    query = (
        Query(tags=tags, user=user) if task in ("search", "best") else Query.about(item, user=user)
    )
    before, after = (trained_of(lore).tasks[task].signals for lore in (demo_lore, bare))
    assert after
    for name, signal in after.items():
        expected = before[name].score(Batch([query]), ALL)
        np.testing.assert_allclose(
            signal.score(Batch([query]), ALL), expected, atol=1e-5, err_msg=name
        )


def test_it_answers_all_that_it_can(bare, demo_lore):
    for ask in (
        lambda lore: lore.audit("cars-1"),
        lambda lore: lore.suggest("cars-1", new_only=True),
        lambda lore: lore.suggest(text="an old engine"),
        lambda lore: lore.explain("cars-1"),
        lambda lore: lore.search("java", tagged="travel"),
        lambda lore: lore.interests(),
        lambda lore: lore.find("jaguar"),
    ):
        assert_frame_equal(ask(bare), ask(demo_lore))
    for answers in (
        bare.similar("cars-1", n=3),
        bare.similar(tags=["cars"], n=3),
        bare.search("jaguar", user="driver-1", n=2),
        bare.recommend(items=["cars-1"], n=3),
        bare.recommend("driver-1", exclude="cars-8", n=3),
    ):
        assert answers["item"].str.starts_with("cars-").all()
        assert set(answers["basis"]) == {"model"}
    assert "fan" not in str(bare.best("jaguar")["because"].to_list())
    assert repr(bare).startswith(repr(demo_lore).partition(";")[0])
    weights = bare.report().filter(job="similar").drop_nulls("signal")
    assert weights["weight"].sum() == pytest.approx(1)
    assert weights["score"].is_null().all()


def test_it_says_that_it_cannot_leave_out_a_users_items(bare, bare_file, cli):
    with pytest.warns(taglore.DataWarning, match="cannot leave out what a user has had"):
        bare.recommend("driver-1")
    assert "cannot leave out" in cli("recommend", bare_file, "driver-1").err


def test_what_needs_the_rows_says_so(bare, demo, tmp_path):
    verdicts = {"kind": ["ignore"], "tag": ["java"], "verdict": [True]}
    for call in (
        lambda: bare.data,
        lambda: bare.senses("java"),
        lambda: bare.models["itm"].assignments(),
        lambda: bare.models["pfsm"].assignments(),
        lambda: bare.forget(users="driver-1"),
        lambda: bare.decide(verdicts),
    ):
        with pytest.raises(taglore.UnsupportedJobError, match="An update with all of the data"):
            call()
    for how in {"data": demo, "mode": "add"}, {"journal": tmp_path / "events.db"}:
        with pytest.raises(taglore.UnsupportedJobError, match="an update needs all of the data"):
            bare.update(**how)


def test_an_update_with_all_of_the_data_is_a_fit(demo, tmp_path):
    whole = taglore.fit(demo, ["similar", "recommend"])
    whole.save(tmp_path / "m.lore", rows=False)
    updated = taglore.load(tmp_path / "m.lore").update(demo)
    assert_frame_equal(updated.recommend("driver-1"), whole.recommend("driver-1"))
    assert_frame_equal(updated.data.taggings, whole.data.taggings)


@pytest.mark.parametrize("name", MODELS)
def test_a_published_model_keeps_its_parameters(name, demo, tmp_path):
    model = replace(MODELS[name]).fit(demo)
    model.save(tmp_path / "m.lore", rows=False)
    loaded = taglore.load(tmp_path / "m.lore").models[name.lower()]
    for attribute in (one for one in dir(type(model)) if one[0] != "_" and one[-1] == "_"):
        if hasattr(model, attribute):
            ours, theirs = (getattr(one, attribute) for one in (loaded, model))
            dense = (one.toarray() if hasattr(one, "toarray") else one for one in (ours, theirs))
            np.testing.assert_array_equal(*dense, err_msg=attribute)
    loaded.save(tmp_path / "again.lore")
    assert (tmp_path / "again.lore").read_bytes() == (tmp_path / "m.lore").read_bytes()


def test_commands_neither_lose_the_rows_nor_add_them_unasked(demo, cli, tmp_path):
    data, whole, bare = (tmp_path / name for name in ("tags.csv", "whole.lore", "bare.lore"))
    demo.taggings.write_csv(data)
    cli("fit", data, "-o", whole, "--model", "lda", "--n-sweeps", 5)
    assert "would remove the rows" in cli("update", whole, "--no-rows", status=2).err
    cli("update", whole, "--no-rows", "-o", bare)
    assert "needs all of the data" in cli("update", bare, data, "--mode", "add", status=2).err
    demo.taggings[:99].write_csv(few := tmp_path / "few.csv")
    assert "replace the model's 2," in cli("update", bare, few, status=2).err
    assert (
        "Training from the start, since the model lacks its rows" in cli("update", bare, data).err
    )
    cli("senses", bare, "java", status=2)
    cli("update", bare, data, "--rows")
    assert cli("senses", bare, "java").out == cli("senses", whole, "java").out


def test_a_forgotten_users_rows_do_not_come_back_as_anonymous(demo, tmp_path):
    LDA(n_sweeps=2).fit(demo).save(path := tmp_path / "m.lore")
    taglore.load(path).forget(users="driver-1").save(path, rows=False)
    with pytest.raises(taglore.DataError, match="would come back as anonymous"):
        taglore.load(path).update(taglore.Folksonomy(demo.taggings.drop("user")))


def test_a_model_keeps_its_own_way_of_counting(demo, tmp_path):
    data = taglore.Folksonomy(demo.taggings.with_columns(count=pl.int_range(pl.len()) % 40 + 1))
    (model := LDA(n_sweeps=2, counts="raw").fit(data)).save(path := tmp_path / "m.lore")
    taglore.load(path).save(path, rows=False)
    assert_frame_equal(taglore.load(path).search("java"), model.search("java"))


@pytest.mark.filterwarnings("ignore:Without its rows")
def test_a_server_still_learns_of_new_items_and_tags(bare_file, tmp_path):
    client = TestClient(
        create_app(bare_file, Access(), journal=tmp_path / "j.db"), "http://127.0.0.1"
    )
    events = [{"user": "zoe", "item": "latte-art", "tags": ["coffee", "brandnew"]}]
    assert client.post("/api/v1/events", json={"events": events}).status_code == 200
    assert "latte-art" in client.get("/api/v1/search?tags=brandnew&n=1").text
    assert "coffee-" in client.get("/api/v1/similar?item=latte-art&n=1").text
    assert "coffee-" in client.get("/api/v1/recommend?user=zoe&n=1&exclude=cars-1").text
