"""What any release wrote opens whole, and answers as it did."""

import shutil

import pytest
from promises import saved

import taglore
from taglore.models import MODELS
from taglore.storage.archive import FORMAT_VERSION

FILES = sorted(saved.FOLDER.glob("*/*.lore"))
WITHOUT_ROWS = "decided-without-rows", "hdpitm-without-rows", "scanned"
each_file = pytest.mark.parametrize("path", FILES, ids=lambda p: f"{p.parent.name}/{p.stem}")


def assert_still(now, then, where):
    """A mapping may have gained keys, as an answer may gain columns."""
    if isinstance(then, dict):
        for key, value in then.items():
            assert_still(now[key], value, f"{where}: {key}")
    elif isinstance(then, list):
        assert len(now) == len(then), where
        for pair in zip(now, then, strict=True):
            assert_still(*pair, where)
    elif isinstance(then, float):
        assert now == pytest.approx(then, rel=1e-4, abs=1e-6), where
    else:
        assert now == then, where


def assert_whole(lore, path):
    record, is_of_version_1 = saved.record_of(path), path.parent.name == "version-1"
    for name, table in record["data"].items():
        assert_still(saved.held_by(lore, f"data.{name}"), table, name)
    for kind, held in record["models"].items():
        assert_still({name: saved.held_by(lore.models[kind], name) for name in held}, held, kind)
    for asked in record["answers"]:
        answer = getattr(lore, asked["question"])(**asked["arguments"])
        if asked["question"] == "related_tags" and is_of_version_1 and "cpfsm" in lore.models:
            # The default now shrinks what it then passed on.
            assert answer.columns == list(asked["answer"])
            answer = lore.models["cpfsm"].related_tags(**asked["arguments"])
        assert_still(saved.plain(answer), asked["answer"], asked["question"])


def test_there_is_a_file_of_each_kind_in_the_present_format():
    present = {path.stem for path in FILES if path.parent.name == f"version-{FORMAT_VERSION}"}
    others = "default", "documents", "timed", "updated", "decided", "journalled"
    assert present == {*MODELS, *others, *WITHOUT_ROWS}


def test_a_model_knows_the_events_that_it_holds(tmp_path):
    journal = shutil.copy(saved.FOLDER / "journal-1.db", tmp_path)
    lore = taglore.load(saved.FOLDER / "version-2" / "journalled.lore")
    again = lore.update(journal=journal).data.interactions
    assert again.filter(user="zoë")["count"].to_list() == [2]


@each_file
def test_it_opens_whole_and_is_whole_when_saved_again(path, tmp_path):
    assert_whole(lore := taglore.load(path), path)
    lore.save(tmp_path / "again.lore")
    assert_whole(taglore.load(tmp_path / "again.lore"), path)


@each_file
def test_it_can_be_updated(path):
    rows = {"user": ["newcomer", "driver-2"], "item": ["cars-1"] * 2, "tag": ["Espresso"] * 2}
    before = taglore.load(path)
    if path.stem in WITHOUT_ROWS:
        before = before.update(taglore.demo_data())
    after = before.update(taglore.Folksonomy(rows), mode="add")
    columns = ["user", "item", "tag"]
    added = after.data.taggings.join(before.data.taggings, columns, "anti", nulls_equal=True)
    assert list(after.models) == list(before.models)
    if path.stem == "updated":  # which merges that tag, and has forgotten that user
        assert added.select("user", "tag").rows() == [("newcomer", "coffee")]
    else:
        assert sorted(added["user"]) == ["driver-2", "newcomer"]
