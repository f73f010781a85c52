"""Verdicts change the data, and outlive saving, updates and refits."""

import messy
import polars as pl
import pytest
from messy import tags_of, verdicts
from polars.testing import assert_frame_equal

import taglore

ACCEPTED = verdicts(
    ("merge", "whiskey", "whisky"),
    ("parent", "whisky", "drinks"),
    ("ignore", "to-read", None),
    ("add", "jazz", "jazz-0"),
    ("remove", "programming", "coffee-0"),
)


@pytest.fixture(scope="module")
def decided(library):
    return library.decide(ACCEPTED)


def assert_made(lore):
    assert tags_of(lore, "whisky-0") == {"whisky", "drinks", "d0"}
    assert tags_of(lore, "jazz-0") == tags_of(lore, "jazz-3") == {"jazz", "music", "m2"}
    assert tags_of(lore, "coffee-0") == {"coffee", "drinks", "d2"}
    assert lore.broader("whisky", 1)["broader", "score"].row(0) == ("drinks", 1)
    assert_frame_equal(lore.verdicts(), ACCEPTED)
    assert lore.proposals().join(ACCEPTED, ["kind", "tag"]).is_empty()


def rows_of(lore):
    return lore.data.taggings.sort(pl.all())


def test_accepted_changes_are_made_in_a_new_model(library, decided, tmp_path):
    decided.save(tmp_path / "m.lore")
    assert_made(taglore.load(tmp_path / "m.lore"))
    assert "whiskey" in tags_of(library, "whisky-0")
    assert decided.search("whiskey").equals(decided.search("whisky"))


@pytest.mark.parametrize("how", [{}, {"refit": True}, {"mode": "add"}], ids=str)
def test_they_hold_though_the_export_has_the_old_tags(library, decided, how):
    export = library.data.taggings.with_columns(user=pl.col("user") + "'s friend")
    assert_made(decided.update(taglore.Folksonomy(export), **how))


def test_a_rejected_proposal_never_comes_back(library):
    shown = library.proposals().group_by("kind", maintain_order=True).head(1)
    lore = library.decide(shown.with_columns(verdict=False))
    assert_frame_equal(rows_of(lore), rows_of(library))
    # The other spelling now leads, so that the merge would go the other way.
    (merge,) = shown.filter(kind="merge").to_dicts()
    swapped = {merge["tag"]: merge["other"], merge["other"]: merge["tag"]}
    rows = library.data.taggings.with_columns(pl.col("tag").replace(swapped))
    later = lore.update(taglore.Folksonomy(rows), refit=True).proposals()
    assert later.join(shown, ["kind", "tag", "other", "item"], nulls_equal=True).is_empty()
    assert set(later.filter(kind="merge")["tag"]) == set(messy.VARIANTS) - {merge["tag"]}


def test_undo_brings_back_the_rows_and_the_proposals(library, decided, tmp_path):
    decided.update(library.data).save(tmp_path / "m.lore")
    undone = taglore.load(tmp_path / "m.lore").decide(ACCEPTED.with_columns(verdict=pl.lit("undo")))
    assert_frame_equal(rows_of(undone), rows_of(library))
    assert undone.verdicts().is_empty()
    assert set(ACCEPTED["kind", "tag"].rows()) <= set(undone.proposals()["kind", "tag"].rows())


def test_merges_chain_and_one_can_be_undone(library):
    lore = library.decide(verdicts(("merge", "whiskey", "whisky"), ("merge", "whisky", "Scotch")))
    assert "Scotch" in tags_of(lore, "whisky-0") & tags_of(lore, "whisky-5")
    lore = lore.decide(verdicts(("merge", "whisky", "Scotch", "reject")))
    assert "whisky" in tags_of(lore, "whisky-0") & tags_of(lore, "whisky-5")


def test_verdicts_move_to_another_model(library, decided):
    assert_made(taglore.fit(library.data).decide(decided.verdicts().to_pandas()))


def test_forgetting_reaches_what_verdicts_set_aside(decided, tmp_path):
    lore = decided.forget(items="coffee-0", users="u1")
    assert "coffee-0" not in lore.verdicts()["item"]
    undone = lore.decide(verdicts(("ignore", "to-read", None, "undo"))).data.taggings
    assert "to-read" in undone["tag"]
    assert "u1" not in undone["user"]
    lore.save(tmp_path / "m.lore")
    assert b"coffee-0" not in (tmp_path / "m.lore").read_bytes()


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([("merge", "wisky", "whisky")], "no tag 'wisky'. Nearest: 'whisky'"),
        ([("add", "jazz", "jazz-99")], "no item 'jazz-99'"),
        ([("merge", "whiskey", None)], "needs its 'other'"),
        ([("rename", "whiskey", "whisky")], "kind must"),
        ([("ignore", "to-read", None, "perhaps")], "'perhaps' is not accept"),
        ([("parent", "c", "java"), ("parent", "java", "c")], "form a circle"),
        ([("merge", "c", "java"), ("merge", "java", "80s"), ("merge", "80s", "c")], "Undo"),
    ],
)
def test_a_bad_verdict_is_refused_with_its_cause(library, rows, message):
    with pytest.raises(taglore.TagloreError, match=message):
        library.decide(verdicts(*rows))


def test_a_verdict_may_wait_for_its_tag(library):
    lore = library.decide(verdicts(("merge", "bebop", "jazz")), on_unknown="fallback")
    new = taglore.Folksonomy({"user": ["u0"], "item": ["new"], "tag": ["Bebop"]})
    assert tags_of(lore.update(new, mode="add"), "new") == {"jazz"}
