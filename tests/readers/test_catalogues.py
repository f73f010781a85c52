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


def test_the_report_says_when_titles_merge_rows(write):
    report = taglore.read(write("Code,Title,Tags\nm,Shoe,men\nw,Shoe,women\n")).report
    assert "rows with the same 'Title' are one item" in str(report)


def test_rows_without_a_sku_are_counted_once_and_the_cure_is_named(write):
    with pytest.warns(taglore.DataWarning, match="2 rows skipped"):
        data = taglore.read(write('ID,SKU,Name,Tags\n1,,Shoe,"a, b"\n2,T1,Tent,c\n3,,Hat,c\n'))
    assert "--columns item=ID" in str(data.report)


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
