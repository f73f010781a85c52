"""Small files in the shapes of real exports, each with its right result in expected.json."""

import json
import shutil
from pathlib import Path

import polars as pl
import pytest

import taglore
from taglore import DataError, read
from taglore.readers.vectors import read_vectors

CASES = Path(__file__).with_name("cases")
EXPECTED = json.loads((CASES / "expected.json").read_text("utf-8"))


def tag_sets(lists):
    return sorted(sorted({tag.casefold() for tag in tags}) for tags in lists)


def check(data, expected):
    found = tag_sets(data.taggings.group_by("item").agg("tag")["tag"].to_list())
    assert found in map(tag_sets, expected.get("tags_by_item", [found]))
    assert data.taggings["tag"].n_unique() <= expected.get("most_tags", len(data.taggings))
    assert not expected.get("has_text") or not data.items["text"].has_nulls()


@pytest.mark.parametrize("name", EXPECTED)
def test_a_case_reads_with_no_options(name):
    check(read(CASES / name), EXPECTED[name])


@pytest.mark.parametrize("saved_as", ["utf-8-sig", "utf-16", "crlf", "zip"])
@pytest.mark.parametrize("name", [name for name in EXPECTED if not name.endswith(".xlsx")])
def test_a_case_as_windows_saves_it(name, saved_as, tmp_path):
    source = CASES / name
    for path in source.iterdir() if source.is_dir() else [source]:
        text = path.read_text("utf-8")
        content = text.replace("\n", "\r\n").encode()
        (copy := tmp_path / "data" / path.name).parent.mkdir(exist_ok=True)
        copy.write_bytes(text.encode(saved_as) if "utf" in saved_as else content)
    folder = tmp_path / "data"
    check(
        read(shutil.make_archive(folder, "zip", folder) if saved_as == "zip" else folder),
        EXPECTED[name],
    )


@pytest.mark.filterwarnings("ignore:.*describing an item differently")
@pytest.mark.parametrize("name", EXPECTED)
def test_users_can_be_left_out_and_a_wrong_user_column_is_refused(name):
    if name == "recbole":  # whose ratings make no table without their users
        assert "toy.inter" in read(CASES / name, columns={"user": None}).report.unused_files
    data = read(CASES / name, columns={"user": None})
    assert "user" not in data.taggings
    assert data.interactions.is_empty()
    with pytest.raises(DataError, match="No table has the column 'nobody'"):
        read(CASES / name, columns={"user": "nobody"})


def test_thousands_stored_as_text_in_a_sheet():
    assert read(CASES / "thousands.xlsx").taggings["count"].to_list() == [3, 1, 1200, 2, 15]


def test_a_hidden_sheet_is_left_out_with_a_note():
    data = read(CASES / "hidden-sheet.xlsx")
    assert len(data.taggings) == 1
    assert "the hidden sheet" in str(data.report)


def test_arff_with_weights_tabs_and_comments():
    data = read(CASES / "weights.arff")
    assert len(data.items) == 5
    assert sorted(data.taggings.filter(item="weights:4")["tag"]) == ["bikes", "food"]


@pytest.mark.parametrize("table", ["notes", "n4"])
def test_a_full_text_table(table):
    assert len(read(CASES / "fts.db", sql=f"select * from {table}").taggings)


def test_a_misspelt_column_in_quotes_is_an_error():
    with pytest.raises(DataError, match="no such column: tags"):
        read(CASES / "fts.db", sql='select item, "tags" as tag from t')
    assert len(read(CASES / "fts.db", sql='select "item", "tag" from t where tag != "z"').taggings)


def test_a_phrase_has_its_own_vector():
    vectors = read_vectors(str(CASES / "phrases.vec"), ["new york", "new-york", "york new"])
    assert vectors.tolist() == [[-1, -1], [-1, -1], [1, 1]]


def test_a_word_in_another_form_gets_its_subjects_tag():
    with pytest.warns(taglore.DataWarning, match="only 16 items"):
        lore = taglore.fit(read(CASES / "words.csv"), "suggest", embeddings=None)
    texts = ["猫", "我的猫", "Haftpflichtversicherung", "Versicherungen", "Işık", "IT", "ﾎｰﾑ"]
    tags = ["宠物", "宠物", "Versicherung", "Versicherung", "lamba", "computing", "bahn"]
    assert lore.suggest(text=texts, n=1)["tag"].to_list() == tags


def test_a_search_finds_nested_tags_and_a_lonely_item_is_like_nothing():
    lore = taglore.fit(read(CASES / "nested-and-lonely.csv"), ["search", "similar"])
    found = lore.search("software", n=10)
    assert found["item"][0] == "plain"
    nested = found[1:9]
    assert nested.select(pl.col("item").str.contains("android|mac").all()).item()
    assert set(nested["basis"]) == {"model"}
    assert nested["because"][0][0]["id"].startswith("software/")
    assert set(lore.similar("lonely")["basis"]) == {"popular"}
