"""Nothing stays that only a forgotten user wrote."""

import zipfile
from dataclasses import replace

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import taglore
from taglore.data.folksonomy import unwrap, wrap

HERS = """ann,a,JaZZ,Annstitle,annsword engine,http://ann.example
ann,b,JaZZ,Shared,shared words,
ann,annsitem,JaZZ,Annsother,annsword,
ann,a,annstag,Annstitle,,
"""
OTHERS = """bob,a,Jazz,Bobs title,,
bob,b,Jazz,Shared,shared words,
cy,b,jazz,Another,,
cy,c,Rock,Third,more words,
"""
HEADER = "user,item,tag,title,text,url\n"


def stored(lore, folder):
    lore.save(folder / "m.lore")
    with zipfile.ZipFile(folder / "m.lore") as archive:
        tables = [name for name in archive.namelist() if name.endswith(".parquet")]
        texts = [pl.read_parquet(archive.read(name)).write_json() for name in tables]
        return "".join([*texts, archive.read("taglore.json").decode()])


def fitted(data, folder):
    taglore.models.LDA(n_sweeps=2).fit(data).save(folder / "m.lore")
    return taglore.load(folder / "m.lore")


@pytest.mark.parametrize("min_tag_count", [1, 2])
def test_the_data_is_as_if_the_user_had_no_rows(write, tmp_path, min_tag_count):
    whole = taglore.read(write(HEADER + HERS + OTHERS, "ann.csv"), min_tag_count=min_tag_count)
    expected = taglore.read(write(HEADER + OTHERS), min_tag_count=min_tag_count)
    traces = "JaZZ", "Anns", "anns", "ann.example", "ann.csv", '"ann"'
    before = stored(taglore.fit(whole), tmp_path)
    assert all(trace in before for trace in traces if trace != "ann.csv")

    lore = taglore.load(tmp_path / "m.lore").forget(users="ann")
    for one in lore, lore.update(whole):
        assert_frame_equal(one.data.taggings, expected.taggings)
        assert_frame_equal(one.data.items, expected.items, check_row_order=False)
        after = stored(one, tmp_path)
        assert [trace for trace in traces if trace in after] == []


def test_what_was_added_goes_too_and_a_catalogue_stays(write, tmp_path):
    catalogue = write("item,title\nannsitem,Listed\n", "items.csv")
    lore = fitted(taglore.read(write(HEADER + OTHERS), catalogue), tmp_path)
    added = lore.update(taglore.read(write(HEADER + HERS)), mode="add")
    assert {"Annstitle", "Annsother"} < set(added.data.items["title"])
    after = added.forget(users="ann").data
    assert_frame_equal(after.taggings, lore.data.taggings)
    assert sorted(after.items["title"]) == ["Bobs title", "Listed", "Shared", "Third"]


def test_a_question_goes_with_its_asker(write, tmp_path):
    row = '<row Id="{0}" PostTypeId="1" OwnerUserId="{0}" Title="By {0}" Body="b" Tags="|x|" />'
    posts = write(f"<posts>{row.format(1)}{row.format(2)}</posts>", "Posts.xml")
    lore = fitted(taglore.read(posts), tmp_path).forget(users=1)
    assert lore.data.items["title"].to_list() == ["By 2"]


def test_where_spellings_are_not_known_the_users_tags_lose_their_case(write, tmp_path):
    data = unwrap(taglore.read(write(HEADER + HERS + OTHERS)))
    lore = fitted(wrap(replace(data, spellings=None)), tmp_path)
    added = taglore.Folksonomy({"user": ["di"], "item": ["c"], "tag": ["Rock"]})
    lore = lore.update(added, mode="add").forget(users="ann")
    assert set(lore.data.taggings["tag"]) == {"jazz", "Rock"}
