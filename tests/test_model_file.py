import json
import mmap
import os
import zipfile

import numpy as np
import pytest
import toy_encoder
from polars.testing import assert_frame_equal
from promises import saved

import taglore
from taglore import ModelFileError
from taglore.lore import load_mapped, trained_of
from taglore.models import ITM
from taglore.storage import archive
from taglore.tasks.trained import Trained


def rewritten(source, target, *, sort_keys=False, **changes):
    with zipfile.ZipFile(source) as old, zipfile.ZipFile(target, "w") as new:
        for name in old.namelist():
            content = old.read(name)
            new.writestr(
                name,
                json.dumps(json.loads(content) | changes, sort_keys=sort_keys)
                if name == "taglore.json"
                else content,
            )
    return target


def test_a_model_keeps_its_settings_and_state(tmp_path):
    data = taglore.Folksonomy(
        {"item": [1, 2, 2], "tag": list("AaB")}, fold_case=False, ignore_tags=["B"]
    )
    model = ITM(n_topics=np.int64(3), n_interests=2, n_sweeps=12, chains=2, seed=5).fit(data)
    model.save(tmp_path / "m.lore")
    lore = taglore.load(tmp_path / "m.lore")
    loaded = lore.models["itm"]
    assert (loaded.n_topics, loaded.n_sweeps, loaded.seed, loaded.tags_) == (3, 12, 5, ["A", "a"])
    assert_frame_equal(loaded.assignments(1), model.assignments(1))
    assert_frame_equal(loaded.trace_, model.trace_)
    assert lore.data.report == data.report
    assert lore.similar(1, tagged="A").is_empty()


def test_the_file_holds_only_json_arrays_and_tables(demo_file):
    with zipfile.ZipFile(demo_file) as zipped:
        assert {name.rsplit(".")[-1] for name in zipped.namelist()} == {"json", "npy", "parquet"}


@pytest.mark.parametrize("share", [0.01, 0.5, 0.999])
def test_a_truncated_file_is_refused(demo_file, write, share):
    content = demo_file.read_bytes()
    with pytest.raises(ModelFileError, match="truncated or damaged"):
        taglore.load(write(content[: int(share * len(content))]))


@pytest.mark.parametrize("load", [taglore.load, load_mapped])
@pytest.mark.slow
def test_a_changed_byte_is_refused_or_harmless(demo_file, demo_lore, write, load):
    content, refused = demo_file.read_bytes(), 0
    anywhere = np.random.default_rng(0).integers(len(content), size=60)
    for position in (*anywhere, *range(len(content) - 400, len(content), 5)):
        damaged = bytearray(content)
        damaged[position] ^= 0xFF
        try:
            answer = load(write(damaged)).similar("cars-1")
        except ModelFileError:
            refused += 1
        else:
            assert_frame_equal(answer, demo_lore.similar("cars-1"))
    assert refused > 50


def test_other_files_are_refused(demo_file, write, tmp_path):
    with zipfile.ZipFile(tmp_path / "other.zip", "w") as zipped:
        zipped.writestr("a.txt", "a")
    for path, message in [
        (tmp_path / "absent.lore", "no model file"),
        (tmp_path, "Cannot read"),
        (write("", "empty.lore"), "is empty"),
        (write("item,tag\n"), "not a taglore model"),
        (tmp_path / "other.zip", "not a taglore model"),
        (rewritten(demo_file, tmp_path / "new.lore", format_version=99), "version 99, newer"),
        (
            rewritten(demo_file, tmp_path / "odd.lore", models={"itm": {}}),
            "itm/settings is missing.*damaged",
        ),
        (rewritten(demo_file, tmp_path / "bare.lore", models={}), "models/itm is missing"),
    ]:
        with pytest.raises(ModelFileError, match=message):
            taglore.load(path)


@pytest.mark.parametrize(
    ("failure", "raised"),
    [
        (OSError(28, "No space left on device"), ModelFileError),
        (KeyboardInterrupt(), KeyboardInterrupt),
    ],
)
def test_a_failed_save_leaves_the_old_file(demo_lore, write, monkeypatch, failure, raised):
    def fail(_):
        raise failure

    path = write("old", "m.lore")
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(raised):
        demo_lore.save(path)
    assert path.read_text() == "old"
    assert sorted(path.parent.iterdir()) == [path.with_name(".m.lore.lock"), path]


def test_saving_keeps_links_and_permissions(demo_lore, write, tmp_path):
    target, link = write("old", "m.lore"), tmp_path / "link.lore"
    target.chmod(0o600)
    link.symlink_to(target)
    demo_lore.save(link)
    assert link.is_symlink()
    assert (target.stat().st_mode & 0o777, target.read_bytes()[:2]) == (0o600, b"PK")


def assert_same_answers(one, other):
    for question, arguments in saved.QUESTIONS:
        answers = (getattr(lore, question)(**arguments) for lore in (one, other))
        assert_frame_equal(*answers, check_exact=True)


@pytest.mark.parametrize(
    "path", sorted(saved.FOLDER.glob("*/default.lore")), ids=lambda p: p.parent.name
)
def test_the_order_of_the_manifests_keys_does_not_matter(path, tmp_path):
    reordered = rewritten(path, tmp_path / "sorted.lore", sort_keys=True)
    assert_same_answers(taglore.load(reordered), taglore.load(path))


def test_what_is_stored_has_the_keys_of_the_present_formats_saved_file(demo, tmp_path):
    """So renaming a field, a signal's id or an index is seen to be a change of format."""

    def keys(path):
        def paths(value, place):
            children = value.items() if isinstance(value, dict) else ()
            return {place}.union(*(paths(child, f"{place}/{key}") for key, child in children))

        return paths(json.loads(zipfile.ZipFile(path).read("taglore.json")), "")

    taglore.fit(demo, embeddings=toy_encoder.write(tmp_path)).save(path := tmp_path / "demo.lore")
    assert keys(path) == keys(saved.FOLDER / f"version-{archive.FORMAT_VERSION}/default.lore")


def test_mapped_arrays_are_aligned_views_of_the_file_and_answer_alike(demo_file, demo_lore):
    lore = load_mapped(demo_file)
    assert_same_answers(lore, demo_lore)
    trained = trained_of(lore)
    for array in (
        trained.catalog.tag_counts.indices,
        trained.context.signals["lsa"].vectors,
        trained.context.signals["ease"].feature_items.data,
        lore.models["itm"]._posterior.topics.summed_counts,
    ):
        assert array.ctypes.data % 64 == 0
        while isinstance(array, np.ndarray):
            array = array.base
        assert isinstance(array.obj, mmap.mmap)


def test_indexes_of_another_version_are_built_again(demo_file, demo_lore, tmp_path):
    indexes = json.loads(zipfile.ZipFile(demo_file).read("taglore.json"))["indexes"]
    indexes["catalog"]["tag_weights"] = indexes["catalog"]["tag_counts"]
    stale = rewritten(demo_file, tmp_path / "m.lore", indexes=indexes | {"version": 0})
    assert_same_answers(taglore.load(stale), demo_lore)


@pytest.mark.parametrize("bug", [KeyError, TypeError, ValueError])
def test_a_bug_in_a_loader_is_not_reported_as_damage(demo_file, monkeypatch, bug):
    def fail(*_):
        raise bug("a slip")

    monkeypatch.setattr(Trained, "__init__", fail)
    with pytest.raises(bug, match="a slip"):
        taglore.load(demo_file)
