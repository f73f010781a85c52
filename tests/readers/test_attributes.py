"""The items' other columns: which are kept, their types, and what updates do to them."""

import zipfile
from datetime import date, datetime

import planted
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import taglore
from taglore.tasks.trained import Trained

ORDERS, PRODUCTS = planted.shop()


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["3", "", " 12 "], [3, None, 12]),
        (["3", "N/A", "2.5"], [3.0, None, 2.5]),
        (["$1,299.00", "$5.50", "$3"], [1299.0, 5.5, 3.0]),
        (["19,99 €", "5 €", ""], [19.99, 5.0, None]),
        (["TRUE", "no", "Yes"], [True, False, True]),
        (["2024-03-01", "", "2024-12-31"], [date(2024, 3, 1), None, date(2024, 12, 31)]),
        (["31/01/2024 10:30", "", ""], [datetime(2024, 1, 31, 10, 30), None, None]),
        (["007", "12", "3"], ["007", "12", "3"]),
        (["12345678901234567890", "1", "2"], ["12345678901234567890", "1", "2"]),
        (["3", "call us", "N/A"], ["3", "call us", "N/A"]),
        (["1.250", "2.125", ""], ["1.250", "2.125", None]),
        (["", "", ""], [None, None, None]),
    ],
)
def test_a_column_gets_the_type_that_all_its_values_have(write, cells, values):
    rows = "".join(f'{item},a,"{cell}"\n' for item, cell in enumerate(cells))
    column = taglore.read(write(f"sku,tags,extra\n{rows}")).items["extra"].to_list()
    assert [(type(one), one) for one in column] == [(type(one), one) for one in values]


def test_frames_keep_their_types_through_a_model_file(shop, shop_file):
    for data in shop.data, taglore.load(shop_file).data, taglore.read(PRODUCTS, ORDERS):
        assert_frame_equal(data.items, PRODUCTS, check_row_order=False)
    odd = {"item": [1], "price": pl.Series([19.99], dtype=pl.Float32), "sizes": [[1, 2]]}
    assert taglore.Folksonomy(items=odd).items.rows() == [("1", 19.99)]


def test_of_orders_only_what_describes_the_item_is_kept():
    user, is_late = pl.col("user").str.slice(1).cast(int), pl.col("time") > datetime(2024, 3, 1)
    lines = ORDERS.join(PRODUCTS["item", "title", "price"], "item").select(
        InvoiceNo=pl.int_range(pl.len()),
        StockCode="item",
        Description="title",
        Quantity=pl.lit(2),
        InvoiceDate="time",
        UnitPrice=pl.col("price") + is_late,
        CustomerID="user",
        Country=pl.when(user % 10 > 0).then(pl.lit("UK")).otherwise(pl.lit("FR")),
        Email=pl.lit("shop@example.com"),
    )
    returned = lines[0].with_columns(Quantity=-1, Description=pl.lit("damaged"), UnitPrice=0.0)
    with pytest.warns(taglore.DataWarning) as caught:
        data = taglore.read(
            pl.concat(
                [returned, lines[1].with_columns(CustomerID=None), lines], how="vertical_relaxed"
            )
        )
    assert data.items.columns == ["item", "title", "text", "UnitPrice"]
    name = "plain kettle no. 0"
    assert data.items.filter(item="kettle-0").rows() == [("kettle-0", name, name, 1.5)]
    assert len(caught) == 2
    for expected in "1 return,", "1 row skipped for having no user", "'UnitPrice' (numbers)":
        assert expected in str(data.report)
    assert "left out: 'InvoiceNo', 'Country', 'Email'" in str(data.report)


def test_a_category_is_a_tag_and_an_attribute(write):
    data = taglore.read(write("sku,name,category,stars\n1,Mug,kitchen,4.5\n2,Hoe,garden,3\n"))
    assert data.items.rows() == [("1", "Mug", "kitchen", 4.5), ("2", "Hoe", "garden", 3.0)]
    assert sorted(data.taggings["tag"]) == ["garden", "kitchen"]


def test_columns_says_which_to_keep():
    def kept(columns):
        return taglore.read(PRODUCTS, columns=columns).items.columns[2:]

    assert kept({"Price": None, "added": ""}) == ["aisle", "in_stock", "brand"]
    assert kept({"attributes": ["brand"]}) == ["brand"]
    assert kept({"attributes": "price+brand"}) == ["price", "brand"]
    assert kept({"attributes": None}) == []
    with pytest.raises(taglore.DataError, match="No table has the column 'cots'"):
        kept({"cots": None})


@pytest.fixture
def files(tmp_path):
    ORDERS.write_csv(orders := tmp_path / "orders.csv")
    PRODUCTS.with_columns(cost=pl.lit("secret")).write_csv(products := tmp_path / "products.csv")
    return orders, products


def test_a_column_that_is_left_out_stays_out_of_the_model_file(cli, files, tmp_path):
    model = tmp_path / "m.lore"
    printed = cli("fit", *files, "--columns", "cost=", "--job", "similar", "-o", model)
    assert (
        "'price' (numbers), 'in_stock' (true or false), 'brand' (text), 'added' (dates)"
        in printed.err
    )
    cli("update", model, *files)
    taglore.load(model).update(taglore.read(*files)).save(model)
    with zipfile.ZipFile(model) as archive:
        assert "cost" not in pl.read_parquet(archive.read("data/attributes.parquet")).columns


def test_prices_alone_retrain_nothing(cli, shop, shop_file, write, monkeypatch):
    monkeypatch.delattr(Trained, "_fit_tasks")
    prices = write("id,Price,in stock\nkettle-1,99,0\nkettle-2,,1\n")
    assert "nothing was trained" in cli("update", shop_file, prices, "--mode", "add").err
    updated = taglore.load(shop_file)
    changed = updated.data.items.join(PRODUCTS, PRODUCTS.columns, "anti", nulls_equal=True).sort(
        "item"
    )
    assert changed["item", "price", "in_stock"].rows() == [
        ("kettle-1", 99, False),
        ("kettle-2", None, True),
    ]
    assert updated.recommend(where="price > 50")["item"].to_list() == ["kettle-1"]
    assert_frame_equal(updated.recommend("u0"), shop.recommend("u0"))
    dearer = planted.shop_data(products=PRODUCTS.with_columns(price=100))
    assert len(shop.update(dearer).recommend(where="price = 100")) == 10


def test_an_update_keeps_a_columns_type(shop):
    def added(**columns):
        data = taglore.Folksonomy(items={"item": ["kettle-1"]} | columns)
        return shop.update(data, mode="add").data.items.filter(item="kettle-1")

    assert added(brand=["No"])["brand"].item() == "No"
    assert added(colour=["red"])["colour"].item() == "red"
    with pytest.raises(taglore.DataError, match="'price' holds text, such as 'call us', but"):
        added(price=["call us"])


def test_a_column_that_an_export_lacks_stays_until_it_is_dropped(cli, files, tmp_path):
    cli("fit", *files, "--job", "similar", "-o", model := tmp_path / "m.lore")
    PRODUCTS.write_csv(files[1])
    assert "no 'cost', so its old values stay" in cli("update", model, *files).err
    assert set(taglore.load(model).data.items["cost"]) == {"secret"}
    cli("update", model, *files, "--columns", "cost=")
    assert "cost" not in taglore.load(model).data.items


def test_forgetting_takes_attributes_with_it(shop, write):
    assert "kettle-1" not in shop.forget(items="kettle-1").data.items["item"]
    posts = write("item,user,title,tags,mood\n1,ann,A,x,sad\n2,bob,B,x,glad\n", "posts.csv")
    lore = taglore.fit(taglore.read(posts, write("user,item\nbob,1\n")))
    assert lore.forget(users="ann").data.items.rows() == [("2", "B", "glad")]
