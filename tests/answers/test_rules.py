"""`where`, `max_per`, `diversity` and `offset`, on every question that ranks items."""

import json
from functools import partial

import planted
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

import taglore
from taglore.models import HybridPLSA

PRODUCTS = planted.shop()[1]
price, brand, added = pl.col("price"), pl.col("brand"), pl.col("added")


@pytest.fixture(
    params=[
        ("similar", {"item": "kettle-3"}),
        ("similar", {"text": "a striped kettle"}),
        ("search", {"tags": "kettle"}),
        ("search", {"text": "deluxe"}),
        ("recommend", {"user": "u0"}),
        ("recommend", {"user": "u0", "recent": ["saddle-2"]}),
        ("recommend", {}),
        ("best", {"tag": "kettle"}),
    ],
    ids=str,
)
def ask(request, shop):
    question, arguments = request.param
    return partial(getattr(shop, question), **arguments)


def described(answer):
    return answer.join(PRODUCTS.drop("title"), "item", maintain_order="left")


def test_where_keeps_the_order_and_fills_the_list(ask):
    wanted = described(ask(n=99)).filter(price < 12, "in_stock").head(5)
    answer = ask(n=5, where="price < 12 and in_stock")
    assert_frame_equal(answer["item", "score"], wanted["item", "score"])
    assert ask(where="price < 0").is_empty()


def test_max_per_passes_over_the_surplus_and_never_limits_a_missing_value(ask):
    within = (pl.int_range(pl.len()).over("brand") < 2) | brand.is_null()
    wanted = described(ask(n=99)).filter(within)["item"]
    assert ask(n=99, max_per={"brand": 2})["item"].to_list() == wanted.to_list()
    both = described(ask(max_per={"Brand": 2, "aisle": 1}))
    assert both["aisle"].is_unique().all()


@pytest.mark.parametrize("rules", [{}, {"diversity": 0.5}, {"max_per": {"brand": 3}}], ids=str)
def test_pages_make_up_one_list(ask, rules):
    pages = pl.concat(ask(n=4, offset=offset, **rules) for offset in (0, 4, 8))
    assert_frame_equal(pages, ask(n=12, **rules))
    assert ask(offset=1000, **rules).is_empty()


def test_diversity_keeps_the_best_and_widens_the_rest(shop):
    ask = partial(shop.recommend, items=["kettle-5", "kettle-6", "saddle-5"], n=4)
    plain, varied = ask(), ask(diversity=0.8)
    assert varied["item"][0] == plain["item"][0]
    assert described(plain)["aisle"].n_unique() < described(varied)["aisle"].n_unique()
    assert set(ask(n=99, diversity=1)["item"]) == set(ask(n=99)["item"])
    bases = ask(n=99, diversity=1)["basis"].to_list()
    assert bases == sorted(bases)  # which puts "popular" after "model"


def test_rules_take_batches_and_hold_for_a_published_model(shop):
    rules = {"where": ["price > 9", None], "max_per": [None, {"brand": 1}], "offset": [0, 1]}
    for model in shop, HybridPLSA().fit(shop.data):
        batch = model.recommend("u1", **rules)
        for query in 0, 1:
            alone = model.recommend("u1", **{name: one[query] for name, one in rules.items()})
            assert_frame_equal(batch.filter(query=query).drop("query"), alone.drop("query"))
    assert set(described(shop.doubtful(where="brand = 'a'"))["brand"]) == {"a"}


@pytest.mark.parametrize(
    ("condition", "meaning"),
    [
        ("price <= 3.5", price <= 3.5),
        ("3 < price < 6", price.is_between(3, 6)),
        ("PRICE >= '19' OR NOT `In Stock`", (price >= 19) | ~pl.col("in_stock")),
        ("in_stock = false", ~pl.col("in_stock")),
        ("in_stock == 1", pl.col("in_stock")),
        (
            "brand = 'a' or brand == \"b\" and price < 5",
            (brand == "a") | (brand == "b") & (price < 5),
        ),
        ("(brand = 'a' or brand = 'b') and price < 5", brand.is_in(["a", "b"]) & (price < 5)),
        ("brand != 'a'", brand.ne_missing("a")),
        ("brand in ('a', 'it''s')", brand == "a"),
        ("brand not in ['a', 'b',]", ~brand.is_in(["a", "b"]).fill_null(False)),
        ("brand in ()", pl.lit(False)),
        ("price in (1.5, 2, 3.5)", price.is_in([1.5, 3.5])),
        ("brand is null", brand.is_null()),
        ("brand is not None", brand.is_not_null()),
        ("added > 2023-01-19", added.dt.day() > 19),
        ("added = '2023-01-02'", added.dt.day() == 2),
        ("added < 2023-01-02T12:00Z", added.dt.day() <= 2),
        ("added in (2023-01-01, '2023-01-03')", added.dt.day().is_in([1, 3])),
        ("'Saddle' in tags", pl.col("aisle") == "saddle"),
        (
            "'saddle' not in tags and not 'kettle' in tags",
            pl.col("aisle").is_in(["lantern", "trowel"]),
        ),
        ("'DELUXE' in title", pl.col("title").str.contains("deluxe")),
        ("item = 'kettle-1'", pl.col("item") == "kettle-1"),
        ("aisle > brand", pl.col("aisle") > brand),
        ("  ", pl.lit(True)),
    ],
)
def test_a_condition_means_what_it_says(shop, condition, meaning):
    assert set(shop.recommend(n=99, where=condition)["item"]) == set(
        PRODUCTS.filter(meaning)["item"]
    )


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        ({"where": "prise < 3"}, "no column 'prise'. Nearest: 'price'"),
        ({"where": "brand = acme"}, "no column 'acme'. A text goes in quotes"),
        (
            {"where": "price < 'cheap'"},
            "'price' holds numbers, such as '0.5', which 'cheap' is not",
        ),
        ({"where": "brand < 3"}, "'brand' holds text, such as 'a', so put 3 in quotes"),
        ({"where": "added > 2023-13-01"}, "'added' holds dates"),
        ({"where": "price > added"}, "'price' holds numbers, .* but 'added' holds dates"),
        ({"where": "brand"}, "compare it to a value"),
        ({"where": '"price" < 3'}, "compares no column"),
        ({"where": "tag = 'kettle'"}, "Test for one with 'horror' in tags"),
        ({"where": "price <"}, "ends too soon"),
        ({"where": "price < 3 && in_stock"}, "cannot be read from '&& in_stock'"),
        ({"where": "open('prices.csv')"}, "cannot be read from"),
        ({"where": "item in (select item from read_csv('x'))"}, "cannot be read from"),
        ({"where": "price.real > 1"}, "cannot be read from"),
        ({"where": "not " * 3000 + "in_stock"}, "limit of 200 tests"),
        ({"where": 3}, "where must be text"),
        ({"max_per": {"brnd": 1}}, "no column 'brnd'. Nearest: 'brand'"),
        ({"max_per": {"brand": 0}}, "max_per must be a whole number"),
        ({"max_per": "brand"}, "maps a column to a number"),
        ({"diversity": 2}, "diversity must be a number from 0 to 1"),
        ({"offset": -1}, "offset must be a whole number"),
    ],
    ids=lambda value: str(value)[:40],
)
def test_a_mistake_is_named(shop, rules, message):
    with pytest.raises(taglore.SettingError, match=message):
        shop.recommend(**rules)


def test_an_unknown_tag_is_an_error_unless_it_falls_back(shop):
    with pytest.raises(taglore.UnknownNameError, match="Nearest: 'saddle'"):
        shop.recommend(where="'sadle' in tags")
    assert shop.recommend(where="'sadle' in tags", on_unknown="fallback").is_empty()


COLUMNS = "price", "brand", "added", "in_stock", "item", "title", "tags"
VALUES = (
    "1",
    "-2.5",
    "1e999",
    "9" * 30,
    "'a'",
    "''",
    "true",
    "2023-01-05",
    "'0001-01-01T00:00+05:00'",
)
_operands = st.sampled_from([*COLUMNS, *VALUES, "null", "(1, 'a')", "(1, 2.5)", "[true]"])
_signs = st.sampled_from(["<", ">=", "=", "!=", "in", "not in", "is", "and", "or not"])


@given(st.lists(st.tuples(_operands, _signs, _operands).map(" ".join), min_size=30, max_size=30))
def test_any_condition_is_answered_or_refused(shop, conditions):
    for condition in conditions:
        try:
            answer = shop.recommend(where=condition, on_unknown="fallback")
        except taglore.SettingError as error:
            answer = str(error)
        assert "\n" not in answer if isinstance(answer, str) else len(answer) <= 10


def test_the_command_line_has_the_same_rules(cli, shop, shop_file):
    flags = "--where", "price < 15", "--max-per", "brand=2", "--diversity", 0.3, "--offset", 1
    asked = "recommend", shop_file, "u0", "--recent", "striped saddle no. 4", "--repeats", *flags
    rules = {"where": "price < 15", "max_per": {"brand": 2}, "diversity": 0.3, "offset": 1}
    wanted = shop.recommend("u0", recent="saddle-4", repeats=True, **rules)
    assert json.loads(cli(*asked, "--format", "json").out) == json.loads(wanted.write_json())
    assert "for user u0 after striped saddle no. 4 (saddle-4)" in cli(*asked).out
    assert "whole number" in cli("best", shop_file, "kettle", "--max-per", "brand=x", status=2).err


def test_among_and_exclude_can_come_from_files(cli, shop_file, write):
    among = write(
        '\ufeffsku\r\nkettle-1\r\n\r\n "kettle-2" \r\ndeluxe saddle no. 5\r\n', "among.csv"
    )
    asked = "recommend", shop_file, "--format", "json", "--among-file"
    printed = cli(
        *asked, among, "--among", "trowel-1", "--exclude-file", write("kettle-2", "x.txt")
    )
    assert {row["item"] for row in json.loads(printed.out)} == {"kettle-1", "saddle-5", "trowel-1"}
    assert "passed over 1 line, such as 'sku'" in printed.err
    assert json.loads(cli(*asked, write("", "empty.txt")).out) == []
    assert "No line of" in cli(*asked, write("sku,price\nkettle-1,3\n"), status=2).err
    assert "is not text" in cli(*asked, shop_file, status=2).err
    assert "among.csv" in cli(*asked, among, "-o", among, status=2).err
