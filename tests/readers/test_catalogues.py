"""Exports of shops and libraries, whose columns only look like the usual ones."""

import sqlite3
from contextlib import closing
from datetime import datetime

import pytest

import taglore


def pairs(data):
    return sorted(data.taggings["item", "tag"].rows())


@pytest.mark.parametrize("lists", ["\"['a', 'b']\"", '"{a,b}"', "<a><b>", "#a #b"])
def test_a_cell_that_is_no_list_leaves_the_lists_alone(write, lists):
    data = taglore.read(write(f"item,tags\n1,{lists}\n2,nan\n3,NULL\n4,jazz\n"))
    assert [(item, tag.lstrip("#")) for item, tag in pairs(data)] == [
        ("1", "a"),
        ("1", "b"),
        ("4", "jazz"),
    ]


@pytest.mark.parametrize("header", ["Tags,Weight", "Tags,Quantity", "Category,Quantity"])
def test_a_products_weight_or_stock_counts_no_taggings(write, header):
    data = taglore.read(write(f"Product ID,{header}\n1,a,2.4 kg\n2,b,0\n"))
    assert data.taggings.rows() == [("1", "a"), ("2", "b")]


def test_a_role_can_be_left_empty(write, cli):
    path = write("item,tag,weight\n1,a,3\n2,b,0\n")
    assert len(taglore.read(path, columns={"count": None}).taggings) == 2
    assert "Read 2 taggings" in cli("inspect", path, "--columns", "count=").out


@pytest.mark.parametrize(
    "content",
    [
        "Handle,Title,Tags\nm,Shoe,men\nw,Shoe,women\n",
        '{"_id":{"$oid":"m"},"title":"Shoe","tags":["men"]}\n'
        '{"_id":{"$oid":"w"},"title":"Shoe","tags":["women"]}\n',
        "Key,Item Type,Title,ISBN,DOI,Url,Manual Tags\nm,book,Shoe,,,,men\nw,book,Shoe,,,,women\n",
    ],
    ids=["Shopify", "MongoDB", "Zotero"],
)
def test_items_of_one_title_stay_apart(write, content):
    assert pairs(taglore.read(write(content))) == [("m", "men"), ("w", "women")]


@pytest.mark.parametrize(
    ("header", "first", "second", "items", "note"),
    [
        ("Code", "m", "w", ["m", "w"], "'Code' is the item"),
        ("Year", "1961", "2019", ["Shoe (1961)", "Shoe (2019)"], "'Year' tells apart"),
        ("Body", "For men", "For women", ["Shoe (1)", "Shoe (2)"], "'Body' tells apart"),
        ("Colour", "red", "blue", ["Shoe", "Shoe"], "rows with the same 'Title' are one item"),
    ],
)
def test_a_repeated_title_merges_only_what_nothing_tells_apart(
    write, header, first, second, items, note
):
    data = taglore.read(write(f"{header},Title,Tags\n{first},Shoe,men\n{second},Shoe,women\n"))
    assert pairs(data) == list(zip(items, ["men", "women"], strict=True))
    assert note in str(data.report)


PRODUCTS = 'ID,SKU,Name,Tags\n1,,Shoe,"a, b"\n2,T1,Tent,c\n3,,Hat,c\n'


def test_a_complete_id_beats_a_sku_with_gaps(write):
    assert taglore.read(write(PRODUCTS)).items["item"].to_list() == ["1", "2", "3"]


def test_a_footer_is_no_gap_in_the_sku(write):
    with pytest.warns(taglore.DataWarning, match="1 row skipped"):
        data = taglore.read(write("ID,SKU,Name,Tags\n2,T1,Tent,c\nExported today\n"))
    assert pairs(data) == [("T1", "c")]


def test_a_catalogue_keeps_the_sku_that_its_orders_use(write):
    with pytest.warns(taglore.DataWarning, match="2 rows skipped for having no item"):
        data = taglore.read(write(PRODUCTS), write("user,sku\nann,T1\n", "orders.csv"))
    assert pairs(data) == [("T1", "c")]


def test_a_blank_item_does_not_make_row_numbers_the_items(write):
    with pytest.warns(taglore.DataWarning, match="1 row skipped"):
        data = taglore.read(write("id,isbn,tag\n1,x,a\n2,x,b\n3,,c\n"))
    assert pairs(data) == [("x", "a"), ("x", "b")]


def test_an_update_keeps_to_the_columns_that_the_first_data_chose(write, cli, tmp_path):
    header, model = "ID,SKU,Name,Tags,Categories\n", tmp_path / "shop.lore"
    first = write(header + "1,,Shoe,a,x\n2,T1,Tent,a,y\n")
    cli("fit", first, "-o", model, "--job", "similar", "--embeddings", "none")
    cli("update", model, write(header + "3,H1,Hat,,z\n", "new.csv"), "--mode", "add")
    data = taglore.load(model).data
    assert (sorted(data.items["item"]), pairs(data)) == ([*"123"], [("1", "a"), ("2", "a")])


@pytest.mark.parametrize(
    "header",
    [
        "item_id:token,post_title,Body (HTML),Product Tags",
        "data.id,fields.title,content.rendered,attributes.tags",
        "Item ID*,Title [en],post_content,Keywords (comma separated)",
        "id,name,overview,genres",
    ],
)
def test_a_decorated_name_is_recognised(write, header):
    data = taglore.read(write(f"{header},Image URL\n7,Mug,For strong tea,clay|tea,http://x\n"))
    assert data.items.select("item", "title", "text").rows() == [("7", "Mug", "For strong tea")]
    assert pairs(data) == [("7", "clay"), ("7", "tea")]
    assert "url" not in data.items


def test_the_report_names_every_column_that_is_left_out(write):
    others = [f"about {letter}" for letter in "abcdefghijklmnop"]
    path = write(f"item,tags,{','.join(others)}\n1,a{',x' * len(others)}\n")
    report = str(taglore.read(path, columns={"attributes": []}).report)
    assert all(repr(name) in report for name in others)


@pytest.mark.parametrize("header", ["Labels,Labels", "Labels,Labels.1", "Genre,Genre_duplicated_0"])
def test_repeated_columns_are_gathered(write, header):
    assert pairs(taglore.read(write(f"item,{header}\n1,a,b c\n"))) == [("1", "a"), ("1", "b c")]


def test_two_columns_can_be_named_as_the_tags(write):
    path = write('id,Tags,Categories\n1,"a,b",c\n2,,d|e\n')
    data = taglore.read(path, columns={"tags": "tags+categories"})
    assert data.taggings["tag"].to_list() == [*"abcde"]


def test_a_text_without_an_id_has_the_same_one_in_every_file(write):
    one = taglore.read(write("text,label\nRye is dense,baking\nKites fly,kites\n"))
    other = taglore.read(write("__label__kites Kites  fly\n", "more.txt"))
    assert other.items.select("item", "title").row(0) == one.items.select("item", "title").row(1)


def test_numbered_tag_columns_are_gathered(write):
    data = taglore.read(write("item,Tag 1,Tag 2,Tag 3\n1,a,b,c\n2,,d,\n"))
    assert pairs(data) == [("1", "a"), ("1", "b"), ("1", "c"), ("2", "d")]
    with pytest.raises(taglore.DataError, match="must hold tags"):
        taglore.read(write("item,tag1,tag2\n1,0,1\n2,1,1\n"))


@pytest.mark.parametrize(
    ("header", "cells", "moment"),
    [
        ("date,time", "31.01.2024,10:30", (2024, 1, 31, 10, 30)),
        ("date", "20240131103000", (2024, 1, 31, 10, 30)),
        ("date", "202402", (2024, 2, 1)),
        ("date", "2460341.5", (2024, 2, 1)),
    ],
)
def test_times_in_two_columns_or_as_bare_digits(write, header, cells, moment):
    data = taglore.read(write(f"item,tag,{header}\n1,a,{cells}\n"))
    assert data.taggings["time"][0] == datetime(*moment)


def test_a_whole_float_is_a_whole_id(write, tmp_path):
    records = write('[{"item": 7.0, "tag": "a"}, {"item": "7.0", "tag": "b"}]')
    assert pairs(taglore.read(records)) == [("7", "a"), ("7.0", "b")]
    path = tmp_path / "shop.db"
    with closing(sqlite3.connect(path)) as shop:
        shop.executescript("CREATE TABLE t (item REAL, tag); INSERT INTO t VALUES (7, 'a')")
    assert pairs(taglore.read(path, sql="SELECT * FROM t")) == [("7", "a")]


def test_a_header_in_windows_1252_can_be_named(write):
    path = write("Nummer;Schlagwörter\n1;Käse\n".encode("cp1252"))
    data = taglore.read(path, columns={"item": "Nummer", "tags": "Schlagwörter"})
    assert pairs(data) == [("1", "Käse")]


def test_bibtex_keeps_symbols_and_commas_in_braces(write):
    entries = r"""@book{a, title={p {\textless} 0.05}, keywords={{Smith, John}, ai}}
    @book{b, title={B}, keywords={{x, y}}}"""
    data = taglore.read(write(entries))
    assert pairs(data) == [("a", "Smith, John"), ("a", "ai"), ("b", "x"), ("b", "y")]
    assert data.items["title"][0] == "p < 0.05"


@pytest.mark.parametrize("is_joined", [True, False])
def test_a_catalogue_that_was_joined_to_ratings_is_pointed_out(write, is_joined):
    rows = [f"{u},{i},5,a|g{i if is_joined else i + u}" for i in range(20) for u in range(2)]
    report = taglore.read(write("\n".join(["user,item,rating,genres", *rows]))).report
    assert ("'genres' are the same for every user" in str(report)) == is_joined
