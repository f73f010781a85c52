"""Absent and doubtful tags, and the one list of everything to review."""

import messy
import numpy as np
import polars as pl
import pytest

import taglore


def fit(rows, *jobs, **tables):
    columns = ["item", "tag", "user"][: len(rows[0])]
    data = taglore.Folksonomy(pl.DataFrame(rows, columns, orient="row"), **tables)
    return taglore.fit(data, jobs or None)


def test_the_list_has_every_kind_with_its_evidence(library):
    rows = library.proposals()
    subjects = rows["kind", "tag", "other", "item"].rows()
    assert subjects[0] == ("ignore", "to-read", None, None)
    assert {("add", "jazz", None, "jazz-0"), ("remove", "programming", None, "coffee-0")} <= set(
        subjects
    )
    assert rows["item"].count() == 2
    assert (rows["because"].list.len() > 0).all()
    assert rows["confidence"].is_between(0, 1).all()
    (merge,) = rows.filter(tag="whiskey").to_dicts()
    assert (merge["n_items"], sorted(merge["items"])) == (2, ["whisky-0", "whisky-1"])
    assert rows["verdict"].count() == 0
    assert library.proposals(3).equals(rows.head(3))
    assert set(library.proposals(kinds=["add", "merge"])["kind"]) == {"add", "merge"}
    with pytest.raises(taglore.SettingError, match="merge"):
        library.proposals(kinds="rename")


def test_of_two_equally_sure_the_larger_is_first_and_has_links():
    sizes = {"cat": 9, "cats": 1, "dog": 9, "dogs": 8}
    rows = [(f"{tag}{n}", tag) for tag, size in sizes.items() for n in range(size)]
    items = {"item": ["cats0"], "title": ["A cat"], "url": ["https://example.com/cat"]}
    proposed = fit(rows, "tidy", items=items).proposals()
    assert proposed["tag"].to_list() == ["dogs", "cats"]
    assert proposed["titles", "urls"].row(1) == (["A cat"], ["https://example.com/cat"])


def test_new_tags_are_specific_and_a_sure_one_is_missing():
    tags = "abcdefghijklmnop"
    rows = [(f"{tag}{n}", one) for tag in tags for n in range(12) for one in (tag, tag * 9, "all")]
    lore = fit([*rows, ("new", "a"), ("odd", "zzz")], "suggest")
    assert lore.suggest("new", new_only=True)["tag"][0] == "a" * 9
    assert lore.missing()["item", "tag"].rows() == [("new", "a" * 9)]
    assert lore.suggest("odd", n=None, new_only=True).is_empty()


def test_a_tag_is_not_missing_where_a_narrower_one_or_another_spelling_is(library):
    rows = library.data.taggings.remove(item="free jazz-0", tag="jazz")
    found = taglore.fit(taglore.Folksonomy(rows), "suggest").missing()
    assert found["item", "tag"].rows() == [("jazz-0", "jazz")]


def test_a_tag_from_someone_whom_nobody_agrees_with_is_doubted_first():
    rows = messy.taggings()["item", "tag", "user"].rows()
    items = sorted({row[0] for row in rows})
    rows += [(item, f"spam{n % 9}", "spammer") for n, item in enumerate(items[::3])]
    trusted = next(user for item, _, user in rows if item == "jazz-1")
    rows += [("jazz-1", "rare", trusted), ("jazz-2", "odd", "spammer")]
    scores = dict(fit(rows, "audit").audit(["jazz-1", "jazz-2"])["tag", "score"].rows())
    assert scores["odd"] < scores["rare"] < scores["jazz"]


def test_a_tag_that_is_merely_rare_is_not_proposed_for_removal(library):
    rows = library.data.taggings["item", "tag", "user"].rows()
    rows += [("jazz-5", "trumpet", "u0"), ("coffee-5", "arabica", "u1")]
    assert fit(rows).proposals(kinds="remove")["tag"].to_list() == ["programming"]


def test_related_tags_leave_out_what_chance_would_give():
    random = np.random.default_rng(0)
    rows = [(item, f"t{item % 10}") for item in range(200)]
    rows += [(item, "twin") for item in range(0, 150, 10)]
    chosen = {"user": np.repeat(range(40), 10), "item": random.integers(200, size=400)}
    lore = fit(rows, "best", interactions=chosen)
    related = lore.related_tags("t0")
    assert related["related"].to_list() == ["twin"]
    assert len(lore.models["cpfsm"].related_tags("t0")) == 10  # as published
