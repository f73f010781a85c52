"""Training on rows that only the workers read."""

import itertools
import shutil
from dataclasses import replace

import dask.dataframe as dd
import numpy as np
import planted
import polars as pl
import pytest
from farms import at_call
from polars.testing import assert_frame_equal
from training_runs import MODELS

import taglore
from taglore.data.encoded import digest
from taglore.data.rowless import marginals_of
from taglore.models import HDPITM, ITM, LDA, PFSM, ContentITM, HybridPLSA
from taglore.models.itm import moves
from taglore.models.model import fitted, state_of
from taglore.models.plsa import observations
from taglore.runtime import checkpoint, loop, workers
from taglore.scanning import rows

pytestmark = pytest.mark.slow


def write_parts(folder, **tables):
    """Three parts a table, of which the first is CSV."""
    folder.mkdir()
    for (name, table), number in itertools.product(tables.items(), range(3)):
        part, path = table.gather_every(3, number), folder / f"{name}-{number}"
        part.write_parquet(f"{path}.parquet") if number else part.write_csv(f"{path}.csv")
    return folder


@pytest.fixture(scope="module")
def parts(demo, tmp_path_factory):
    tables = {name: getattr(demo, name) for name in ("taggings", "interactions", "items")}
    return write_parts(tmp_path_factory.mktemp("demo") / "parts", **tables)


def assert_same_model(scanned, here):
    state = state_of(here, rows=False)
    if "posterior" in state:
        state["posterior"]["user_topics"] = None
    assert digest(state_of(scanned)) == digest(state)
    ours, theirs = fitted(scanned).catalog.data, fitted(here).catalog.data
    assert digest(ours.marginals) == digest(marginals_of(fitted(here).catalog))
    for name in ("items", "users", "tags"):
        assert getattr(ours, name).listed == getattr(theirs, name).listed
    assert ours.report.taken == theirs.report.taken
    assert ours.titles.equals(theirs.titles)
    assert_frame_equal(ours.attributes, theirs.attributes)


@pytest.mark.parametrize(
    "model",
    [
        MODELS["LDA"],
        ITM(chains=2, n_sweeps=12, shards=8, eta={"java": 0.5}),
        replace(MODELS["HDP"], shards=3),
        MODELS["HDPITM"],
        MODELS["HybridPLSA"],
    ],
    ids=lambda model: type(model).__name__,
)
def test_the_model_is_the_one_that_a_single_machine_gets(model, parts, farm):
    scanned = replace(model).fit(taglore.scan(parts), cluster=farm.client)
    assert_same_model(scanned, replace(model).fit(taglore.read(parts)))


@pytest.mark.parametrize(
    "model",
    [
        ITM(n_sweeps=6, shards=2, counts="raw"),
        HybridPLSA(n_topics=5, alpha=1),
        HybridPLSA(n_topics=5, n_sweeps=3, counts="ratings"),
    ],
    ids=["raw", "users alone", "ratings"],
)
@pytest.mark.filterwarnings("ignore:.*skipped for having no item")
def test_rows_are_cleaned_as_they_are_on_a_single_machine(model, farm, tmp_path, monkeypatch):
    monkeypatch.setattr(observations, "_CELLS_IN_A_BLOCK", 2000)
    monkeypatch.setattr(rows, "_ROWS_A_PARTITION", 3000)
    random, taggings = np.random.default_rng(0), planted.taggings(9000, words=30)
    row, tag = pl.int_range(pl.len()), pl.col("tag").cast(pl.String)
    taggings = taggings.with_columns(
        tag=pl.when(row % 7 == 0).then("T" + tag).otherwise("t" + tag),
        user=pl.when(row % 11 > 0).then("user"),
        item=pl.when(row % 500 > 0).then("item"),
        count=random.integers(1, 9, len(taggings)),
        title=pl.format("Title {}", "item"),
    ).cast({"item": pl.String, "user": pl.String})
    rare = pl.DataFrame({"item": ["lonely"], "user": ["hermit"], "tag": ["rare"]})
    taggings = pl.concat([taggings, rare], how="diagonal")
    liked = taggings.drop_nulls().head(900).select("user", "item", "count", rating=row % 10 + 1)
    folder = write_parts(tmp_path / "parts", taggings=taggings, liked=liked)
    first, second, third = taggings["tag"].str.to_lowercase().unique(maintain_order=True)[:3]
    rules = {"min_tag_count": 3, "ignore_tags": [first], "merge_tags": {second: third}}
    with pytest.warns(taglore.DataWarning, match="later parts: 18 rows skipped for having no item"):
        scanned = replace(model).fit(taglore.scan(folder, **rules), cluster=farm.client)
    assert_same_model(scanned, replace(model).fit(taglore.read(folder, **rules)))
    assert "hermit" not in fitted(scanned).catalog.data.users.listed


def test_a_dask_frame_is_a_table_like_any_other(demo, farm):
    table = pl.concat([demo.taggings, demo.interactions], how="diagonal")["user", "item", "tag"]
    frame, model = dd.from_pandas(table.to_pandas(), npartitions=4), HybridPLSA(n_sweeps=3)
    assert_same_model(replace(model).fit(frame, cluster=farm.client), replace(model).fit(table))


def test_no_row_or_label_reaches_the_caller(farm, tmp_path, monkeypatch):
    """Twice the rows, of the same names, bring it no more."""
    taggings = planted.taggings(100_000, n_items=40, n_users=10, words=5)
    monkeypatch.setattr(checkpoint.Checkpoint, "is_due", True)
    monkeypatch.setattr(moves, "MOST_TOKENS", 50_000)
    monkeypatch.setattr("taglore.readers.files.File.at", None)
    moved, release = [], workers.Workers.release
    monkeypatch.setattr(
        workers.Workers, "release", lambda w: moved.append(w.bytes_moved) or release(w)
    )
    taggings.write_parquet(tmp_path / "rows.parquet")
    model = HDPITM(n_topics=4, max_topics=8, max_interests=4, n_sweeps=14, grow_sweeps=10)
    model.fit(tmp_path / "rows.parquet", cluster=farm.client, checkpoint=tmp_path / "saved")
    assert 0 < sum(moved) < 2 * len(taggings) * 2  # less than the labels, once
    (saved,) = (tmp_path / "saved").glob("*/*.state")
    assert saved.stat().st_size < 20_000


def in_steps_of_five(monkeypatch):
    dues = itertools.cycle([False] * 4 + [True])
    monkeypatch.setattr(checkpoint.Checkpoint, "is_due", property(lambda _: next(dues)))


@pytest.mark.parametrize(("has_folder", "n_repeated"), [(True, 3), (False, 13)])
def test_a_worker_killed_in_training_costs_only_time(
    has_folder, n_repeated, parts, farm, tmp_path, monkeypatch, caplog
):
    model = HDPITM(n_sweeps=30, shards=4)
    expected = replace(model).fit(taglore.read(parts))
    calls = at_call(monkeypatch, loop.Run, "_sweep", 13, farm.kill_a_worker)
    in_steps_of_five(monkeypatch)
    folder = tmp_path / "saved" if has_folder else None
    assert_same_model(model.fit(parts, cluster=farm.client, checkpoint=folder), expected)
    assert next(calls) - 1 == 30 + n_repeated
    assert ("share no checkpoint folder" in caplog.text) != has_folder


@pytest.mark.parametrize("step", ["compute", "load"])
def test_a_worker_killed_in_reading_costs_only_time(step, parts, farm, monkeypatch):
    at_call(monkeypatch, workers.Workers, step, 1 + 2 * (step == "compute"), farm.kill_a_worker)
    scanned = LDA(n_sweeps=3).fit(parts, cluster=farm.client)
    assert_same_model(scanned, LDA(n_sweeps=3).fit(taglore.read(parts)))


@pytest.mark.parametrize("is_damaged", [False, True])
def test_an_interrupted_run_resumes_from_the_workers_files(
    is_damaged, parts, farm, tmp_path, monkeypatch
):
    def interrupt():
        raise KeyboardInterrupt

    model, folder = ITM(n_sweeps=30, shards=2), tmp_path / "saved"
    calls = at_call(monkeypatch, loop.Run, "_sweep", 29, interrupt)
    in_steps_of_five(monkeypatch)
    with pytest.raises(KeyboardInterrupt):
        model.fit(parts, cluster=farm.client, checkpoint=folder)
    assert len([*folder.glob("*/*.parts")]) == 1
    moved = folder.rename(tmp_path / "moved")
    if is_damaged:
        next(moved.glob("*/*.parts/1.state")).write_bytes(b"PK")
    model.fit(parts, cluster=farm.client, checkpoint=moved, resume=True)
    assert next(calls) - 1 == 29 + (30 if is_damaged else 5)
    assert_same_model(model, replace(model).fit(taglore.read(parts)))
    model.save(tmp_path / "m.lore")
    assert not moved.exists()


def test_a_run_that_always_fails_at_its_end_gives_up(parts, farm, tmp_path, monkeypatch):
    def lose(*_):
        raise workers.WorkerLostError("somewhere")

    monkeypatch.setattr("taglore.models.itm.training.posterior_of", lose)
    monkeypatch.setattr("taglore.runtime.cluster._MOST_FAILED_ATTEMPTS", 1)
    with pytest.raises(taglore.ResourceError, match="lost 1 times in a row"):
        LDA(n_sweeps=2).fit(parts, cluster=farm.client, checkpoint=tmp_path / "saved")


def test_parts_that_change_on_the_way_are_refused(parts, farm, tmp_path, monkeypatch):
    folder = shutil.copytree(parts, tmp_path / "parts")
    file = folder / "taggings-1.parquet"
    at_call(
        monkeypatch,
        workers.Workers,
        "hold",
        1,
        lambda: pl.read_parquet(file)[9:].write_parquet(file),
    )
    with pytest.raises(taglore.DataError, match="changed while the workers were reading"):
        LDA(n_sweeps=2).fit(folder, cluster=farm.client)


def test_the_command_writes_a_model_that_answers(parts, farm, cli, tmp_path):
    path, here = tmp_path / "m.lore", tmp_path / "here.lore"
    how = "--model", "itm", "--n-sweeps", 40
    printed = cli("fit", parts, "-o", path, *how, "--scan", "--cluster", farm.address).err
    assert "The workers are reading 9 parts.\n" in printed
    assert "Read 2,786 taggings, 704 interactions, 52 item descriptions." in printed
    cli("fit", parts, "-o", here, *how)
    scanned, whole = taglore.load(path), taglore.load(here)
    for ask in (
        lambda lore: lore.similar("cars-1", where="subject != 'cars'").drop("because"),
        lambda lore: lore.search(["java", "travel"]).drop("because"),
        lambda lore: lore.suggest("cars-1", user="driver-1"),
        lambda lore: lore.topics(),
        lambda lore: lore.interests(),
    ):
        assert_frame_equal(ask(scanned), ask(whole))
    assert set(scanned.search("java", user="driver-1")["basis"]) == {"partial"}
    for ask in (
        lambda: scanned.similar("cars-1", tagged="cars"),
        lambda: scanned.similar("cars-1", diversity=0.5),
        lambda: scanned.suggest("cars-1", new_only=True),
        lambda: scanned.models["itm"].coherence(),
        lambda: scanned.related_tags("cars"),
        scanned.missing,
    ):
        with pytest.raises(taglore.UnsupportedJobError, match="if its workers read the rows"):
            ask()
    assert_frame_equal(scanned.update(whole.data).similar("cars-1"), whole.similar("cars-1"))


@pytest.mark.parametrize(
    ("files", "options", "message"),
    [
        ({}, {}, "find no Parquet or CSV file in"),
        ({"a.csv": "item,tag\n"}, {}, "The data is empty"),
        ({"a.csv": "item,tag\nx,y\n", "b.parquet": "PAR1"}, {}, r"b\.parquet: it is damaged"),
        ({"a.csv": "item,tag\nx,y\n"}, {"columns": {"user": "who"}}, "the column 'who'"),
        ({"a.csv": "item,user\nx,y\n"}, {}, "LDA needs taggings"),
    ],
)
def test_bad_parts_are_named(files, options, message, farm, tmp_path):
    for name, content in (files | {"_SUCCESS": ""}).items():
        (tmp_path / name).write_text(content)
    with pytest.raises(taglore.TagloreError, match=message):
        LDA().fit(taglore.scan(tmp_path, **options), cluster=farm.client)


def test_what_the_workers_cannot_do_is_refused(parts, farm, tmp_path):
    scan = taglore.scan(parts)
    for call, message in (
        (lambda: LDA().fit(tmp_path / "*.pq", cluster=farm.client), "find no file or folder at"),
        (lambda: LDA().fit(scan), "give a cluster too"),
        (lambda: PFSM().fit(scan, cluster=farm.client), "PFSM needs the rows on this machine"),
        (lambda: ContentITM().fit(scan, cluster=farm.client), "needs the rows on this machine"),
        (lambda: taglore.fit(scan, cluster=farm.client), "The default fit needs the rows"),
        (lambda: taglore.scan("s3://bucket/rows"), "dask.dataframe.read_parquet"),
        (lambda: taglore.scan(pl.DataFrame()), "goes to taglore.read"),
    ):
        with pytest.raises(taglore.TagloreError, match=message):
            call()
