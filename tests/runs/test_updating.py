"""`update` and `forget`."""

import logging
import zipfile
from dataclasses import replace
from functools import cache

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from polars.testing import assert_frame_equal
from training_runs import MODELS, saved

import taglore
from taglore import Folksonomy
from taglore.data.lineage import match_tokens
from taglore.models import CPFSM, LDA
from taglore.runtime import loop
from taglore.runtime.executor import Outgoing

# These sort first, so every code changes.
NEW = {
    "taggings": {
        "user": ["a"] * 4 + ["b"] * 2,
        "item": ["0", "0", "0", "cars-1", "0", "0"],
        "tag": ["cars", "engine", "aaa", "aaa", "cars", "jaguar"],
    },
    "interactions": {"user": ["a", "a"], "item": ["0", "cars-2"]},
    "items": {"item": ["0"], "title": ["New"], "text": ["An engine for classic cars, aardvark"]},
}


@pytest.fixture
def alone(tmp_path):
    def alone(model, data):
        replace(model).fit(data).save(tmp_path / "alone.lore")
        return taglore.load(tmp_path / "alone.lore")

    return alone


@pytest.fixture
def small(alone):
    return lambda *tables, **settings: alone(LDA(n_sweeps=2), Folksonomy(*tables, **settings))


@cache
def grown(lore):
    return lore.update(Folksonomy(**NEW), mode="add")


def tags(*pairs):
    return pl.DataFrame([pair.split() for pair in pairs], ["item", "tag"], orient="row")


def test_new_users_items_and_tags_join_every_job(demo_lore):
    lore = grown(demo_lore)
    assert lore.similar("0", n=3)["item"].str.starts_with("cars").all()
    assert lore.recommend("a", n=3)["item"].str.starts_with("cars").all()
    assert set(lore.search("aaa", n=2)["item"]) == set(lore.best("aaa")["item"]) == {"0", "cars-1"}
    assert set(lore.audit("0")["tag"]) == {"cars", "engine", "aaa", "jaguar"}
    assert lore.suggest("0", n=1)["tag"][0] == "cars"
    assert "aardvark" in lore.explain("0")["word"]
    assert lore.models.keys() == demo_lore.models.keys()


def test_the_old_model_is_as_it_was(demo_lore, demo_file, tmp_path):
    grown(demo_lore)
    assert saved(demo_lore, tmp_path) == demo_file.read_bytes()


def test_an_update_is_the_same_after_loading_and_on_other_threads(demo_lore, demo_file, tmp_path):
    other = taglore.load(demo_file).update(Folksonomy(**NEW), mode="add", threads=3)
    assert saved(other, tmp_path) == saved(grown(demo_lore), tmp_path)


def test_adding_rows_gives_the_model_of_a_full_export(demo_lore):
    added = grown(demo_lore)
    replaced = demo_lore.update(added.data)
    assert_frame_equal(replaced.similar("cars-1"), added.similar("cars-1"))
    assert_frame_equal(replaced.recommend("a"), added.recommend("a"))


def test_the_weights_are_kept_and_not_learned_again(demo_lore, monkeypatch):
    monkeypatch.delattr("taglore.tasks.blend.Blend.learned")
    lore = demo_lore.update(Folksonomy(**NEW), mode="add")
    assert_frame_equal(lore.report(), demo_lore.report())


def test_unchanged_data_changes_nothing(demo, demo_lore, demo_file, tmp_path):
    assert saved(demo_lore.update(demo), tmp_path) == demo_file.read_bytes()


def test_a_refit_is_a_fit(demo_lore):
    data = grown(demo_lore).data
    refitted, fitted = demo_lore.update(data, refit=True), taglore.fit(data, "similar")
    assert_frame_equal(refitted.similar("0"), fitted.similar("0"))


@pytest.mark.parametrize("name", ["LDA", "ITM", "HDP", "HDPITM", "LabeledLDA", "PFSM", "CPFSM"])
def test_tokens_start_with_the_labels_that_they_had(name, demo, alone, monkeypatch):
    lore = alone(replace(MODELS[name], n_sweeps=40), demo)
    monkeypatch.setattr("taglore.models.itm.shard.resample", lambda *_: Outgoing({}, {}))
    monkeypatch.setattr("taglore.kernels.masked.sweep", lambda *_: None)
    monkeypatch.setattr("taglore.models.itm.hdp.GrowingSampler.split_and_merge", lambda *_: None)
    updated = grown(lore).forget(users="driver-1")
    before, after = (one.models[name.lower()].assignments(1) for one in (lore, updated))
    if name.startswith("HDP"):  # whose topics are numbered by size
        pairs = before.join(after, on=["item", "tag", "user"]).unique(
            ["item", "tag", "user"], keep="none"
        )
        assert pairs.n_unique(["topic", "topic_right"]) == pairs["topic"].n_unique() > 1
        return
    if "PFSM" in name or name == "LabeledLDA":  # whose topics are tags' codes
        before, after = before.drop("topic"), after.drop("topic")
    kept = after.join(before.unique(), on=after.columns, how="semi", nulls_equal=True)
    assert len(kept) > 0.97 * len(after)


@pytest.mark.parametrize("name", MODELS)
def test_every_model_follows_in_fewer_sweeps_and_keeps_its_settings(name, demo, alone):
    lore = alone(MODELS[name], demo)
    old, new = (one.models[name.lower()] for one in (lore, grown(lore)))
    assert set(new.items_) == {"0", *old.items_}
    assert new.n_sweeps_ < old.n_sweeps_
    assert repr(new) == repr(old)


def test_factors_start_from_where_they_were(demo, alone):
    lore = alone(replace(MODELS["FFSM"], n_sweeps=200), demo)
    first = grown(lore).models["ffsm"].trace_
    cold = replace(MODELS["FFSM"], n_sweeps=first["sweep"].max()).fit(grown(lore).data).trace_
    assert first["objective"].max() < cold["objective"].min()


def test_aspects_keep_their_numbers(demo, alone):
    lore = alone(MODELS["HybridPLSA"], demo)
    old, new = (one.models["hybridplsa"].item_topics_ for one in (lore, grown(lore)))
    assert np.mean(old.argmax(axis=1) == new[1:].argmax(axis=1)) > 0.9


def test_a_given_prior_outlasts_an_update(demo, alone):
    names = CPFSM(max_tags=3, n_sweeps=2).fit(demo).correlated_tags_
    prior = np.full((3, 3), 0.6) + 0.4 * np.eye(3)
    lore = alone(CPFSM(max_tags=3, n_sweeps=5, similarity=(names, prior)), demo)
    assert grown(lore).models["cpfsm"].prior_correlations_ == pytest.approx(prior)


def test_deleted_rows_go(demo, demo_lore):
    rest = [t.filter(pl.col("item") != "cars-1") for t in (demo.taggings, demo.interactions)]
    lore = demo_lore.update(Folksonomy(*rest))
    assert "cars-1" not in lore.similar("cars-2", n=100)["item"]
    assert_frame_equal(lore.data.taggings, rest[0])


def test_the_forgotten_leave_no_name_and_do_not_come_back(demo, demo_lore, tmp_path):
    private = {"user": ["Zoë Q"], "item": ["her-page"], "tag": ["her-secret"]}
    texts = {"item": ["her-page"], "title": ["Her title"], "text": ["herword"]}
    whole = demo_lore.update(Folksonomy(private, items=texts), mode="add")
    saved(whole.forget(users="Zoë Q", items=["her-page"]), tmp_path)
    with zipfile.ZipFile(tmp_path / "saved.lore") as archive:
        tables = [name for name in archive.namelist() if name.endswith(".parquet")]
        stored = [pl.read_parquet(archive.read(name)).write_json() for name in tables]
        stored.append(archive.read("taglore.json").decode())
    assert "driver-1" in "".join(stored)
    for word in "Zoë", "Zo\\u", "her-page", "her-secret", "Her title", "herword":
        assert word not in "".join(stored)

    lore = taglore.load(tmp_path / "saved.lore")
    again = lore.update(Folksonomy(private), mode="add").update(whole.data)
    assert_frame_equal(again.data.taggings, demo.taggings)
    assert_frame_equal(again.forget(users="Zoë Q").data.items, demo.items)


def test_a_user_and_an_item_with_one_id_are_told_apart(small):
    lore = small({"user": [1, 2, 3], "item": [2, 1, 3], "tag": ["x"] * 3}).forget(users=1)
    assert lore.data.taggings["user", "item"].rows() == [("2", "1"), ("3", "3")]


def test_an_unknown_name_is_refused_unless_it_is_to_be_kept_out(small):
    lore = small(tags("apple x", "pear x"))
    with pytest.raises(taglore.UnknownNameError, match="Nearest: 'apple'"):
        lore.forget(items="appel")
    lore = lore.forget(items="appel", on_unknown="fallback")
    assert "appel" not in lore.update(Folksonomy(tags("appel x")), mode="add").data.taggings["item"]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda lore: lore.forget(), "Give the users or the items"),
        (lambda lore: lore.forget(items=["a", "b"]), "no data left"),
        (lambda lore: lore.update(lore.data, mode="append"), "'replace', 'add'"),
        (lambda lore: lore.update(lore.data.taggings), "Expected a Folksonomy"),
        (lambda lore: lore.update(Folksonomy(tags("a X"))), "fold_case=False"),
    ],
)
def test_mistakes_are_named(small, call, message):
    with pytest.raises(taglore.TagloreError, match=message):
        call(small(tags("a x", "b X"), fold_case=False))


def test_the_rules_for_tags_still_hold(small):
    rules = {"ignore_tags": ["todo"], "merge_tags": {"scifi": "SF"}}
    lore = small(tags("a SF", "a Rock", "b Rock"), **rules)
    added = Folksonomy(tags("c todo", "c SciFi", "c rock", "c junk"), ignore_tags="junk")
    expected = tags("a SF", "a Rock", "b Rock", "c SF", "c Rock")
    assert_frame_equal(lore.update(added, mode="add").data.taggings, expected)


def test_a_rare_tag_joins_once_added_rows_make_it_common(small, tmp_path):
    lore = small(tags("a x", "b x", "c x", "d new"), min_tag_count=3)
    for item, n_rows in ("e", 3), ("f", 6):
        saved(lore.update(Folksonomy(tags(f"{item} new")), mode="add"), tmp_path)
        lore = taglore.load(tmp_path / "saved.lore")
        assert len(lore.data.taggings) == n_rows


@pytest.mark.parametrize(("given", "used"), [(None, 3), (0.5, 0.5)])
def test_the_lowest_liked_rating_is_not_guessed_from_a_few_new_rows(small, given, used):
    ratings = {"user": ["u"], "item": ["a"], "rating": [1]}
    lore = small(tags("a x", "b x"), ratings, min_rating=3)
    added = Folksonomy(interactions=ratings | {"user": ["v"]}, min_rating=given)
    assert f"Ratings of {used} or more" in str(lore.update(added, mode="add").data.report)


def test_a_lowest_liked_rating_that_was_guessed_is_guessed_again(small):
    ratings = {"user": ["u"], "item": ["a"], "rating": [1]}
    added = Folksonomy(interactions=ratings | {"user": ["v"], "rating": [5]})
    lore = small(tags("a x", "b x"), ratings).update(added, mode="add")
    assert "Ratings of 4 or more" in str(lore.data.report)


def test_a_merge_can_be_turned_round(small):
    lore = small(tags("a x", "b y"), merge_tags={"x": "y"})
    lore = lore.update(Folksonomy(tags("c y"), merge_tags={"y": "x"}), mode="add")
    assert lore.data.taggings["tag"].to_list() == ["x"] * 3


def test_a_job_that_loses_its_data_does_not_stop_a_deletion():
    texts = {"item": ["a"], "text": ["some words"]}
    lore = taglore.fit(Folksonomy(tags("a x", "b x", "c y"), items=texts), ["similar", "explain"])
    with pytest.warns(taglore.DataWarning, match="explain job is left out|With only"):
        lore = lore.forget(items="a")
    assert lore.similar("b")["item"].to_list() == ["c"]


def test_an_added_description_replaces_what_it_gives(small):
    lore = small(tags("a x"), None, {"item": ["a"], "title": ["Old"], "url": ["u"]})
    lore = lore.update(Folksonomy(items={"item": ["a"], "title": ["New"]}), mode="add")
    assert lore.data.items.rows() == [("a", "New", "u")]


def test_rows_that_are_added_twice_are_reported(small):
    rows = {"user": ["u", "v", None], "item": ["a", "b", "c"], "tag": ["x"] * 3}
    with pytest.warns(taglore.DataWarning, match="already had 2 rows"):
        small(rows).update(Folksonomy(rows | {"time": ["2020-01-01"] * 3}), mode="add")


def test_training_starts_over_when_a_warm_start_would_mislead(small, caplog):
    caplog.set_level(logging.INFO, "taglore")
    lore = small(tags(*(f"{item} x" for item in range(10))))
    for item in range(10, 16):
        assert "from the start" not in caplog.text
        lore = lore.update(Folksonomy(tags(f"{item} y")), mode="add")
    assert "the data is 1.6 times the size" in caplog.text
    lore.update(Folksonomy(tags(*(f"{item} z" for item in range(16)))))
    assert "most of the data has changed" in caplog.text


@pytest.mark.parametrize("jobs", [None, "similar"])
def test_jobs_that_new_data_supports_are_added_unless_jobs_were_named(demo, jobs):
    lore = taglore.fit(Folksonomy(demo.taggings["item", "tag"][:300]), jobs)
    likes = Folksonomy(interactions=demo.interactions[:30])
    has_recommend = "recommend" in lore.update(likes, mode="add").report()["job"]
    assert has_recommend == (jobs is None)


def test_each_update_draws_other_numbers(demo_lore, monkeypatch):
    seeds, advance = [], loop.Run.advance

    def noting(run, sampler, *arguments, **options):
        seeds.append(getattr(sampler, "_seed", None))
        advance(run, sampler, *arguments, **options)

    monkeypatch.setattr(loop.Run, "advance", noting)
    demo_lore.forget(users="driver-1").forget(users="driver-2")
    assert len(set(seeds) - {None, 0}) == 2


pairs = st.lists(st.tuples(st.integers(0, 2), st.integers(0, 2)), min_size=1).map(sorted)


@given(pairs, pairs)
def test_as_many_tokens_are_matched_as_can_be_and_none_twice(old, new):
    places = match_tokens(np.transpose(old), np.transpose(new)).tolist()
    found = [(place, token) for place, token in zip(places, new, strict=True) if place >= 0]
    assert all(old[place] == token for place, token in found)
    assert len(dict(found)) == len(found) == sum(min(old.count(t), new.count(t)) for t in set(new))


def test_a_fit_that_found_no_word_to_explain_can_be_updated():
    def collection(text):
        return Folksonomy({"item": [1, 2], "tag": ["x", "y"]}, items={"item": [1, 2], "text": text})

    lore = taglore.fit(collection(["the of", "of the"]), "explain")
    assert lore.update(collection(["red wine", "dark beer"])).explain(1)["word"][0] == "red"
