"""Numbers, times and ids, as people and spreadsheets write them."""

from datetime import datetime
from decimal import Decimal

import polars as pl
import pytest

from taglore import DataError, DataWarning, Folksonomy, fit, read


@pytest.fixture
def column(write):
    def column(name, cells, **options):
        rows = "".join(f"1;2;{cell}\n" for cell in cells)
        return read(write(f"user;item;{name}\n{rows}"), **options).interactions[name].to_list()

    return column


@pytest.mark.parametrize(
    ("cells", "counts"),
    [
        (["4,5", "1.234"], [4.5, 1234]),
        (["4.5", "1.234"], [4.5, 1.234]),
        (["1,234.5", "1,234"], [1234.5, 1234]),
        (["1.234.567", "1,125"], [1234567, 1.125]),
        (["1\u00a0234,5", "1'000", "３", "1e3"], [1234.5, 1000, 3, 1000]),
        (["3", "1,200", "1,125"], [3, 1200, 1125]),
    ],
)
def test_a_column_shows_its_own_decimal_mark(column, cells, counts):
    assert column("count", cells) == counts


def test_thousands_or_decimals_is_asked_and_not_guessed(column):
    with pytest.raises(DataError, match=r"line 3: the count '1\.125' .* --decimal"):
        column("count", ["3", "1.125"])
    assert column("count", ["1.125"], decimal=",") == [1125]
    assert column("count", ["1.125"], decimal=".") == [1.125]
    assert column("rating", ["4,125", "3"]) == [4.125, 3]


@pytest.mark.parametrize(
    "cell",
    [
        *("2024-01-31 15:04", "2024/1/31 3:04 PM", "2024-01-31T16:34:00+01:30"),
        *("31/01/2024 15:04", "1/31/24 3:04:00 pm", "31.01.2024, 15:04", "31-01-2024 15:04"),
        *("31-Jan-24 15:04", "January 31st, 2024 at 3:04pm", "Wed, 31 Jan 2024 11:34:00 -0330"),
        *("1706713440", "1706713440000", "1706713440.0", "45322,6277778"),
    ],
)
def test_a_time_in_any_usual_spelling(column, cell):
    assert column("time", [cell]) == [datetime(2024, 1, 31, 15, 4)]


def test_day_or_month_is_asked_and_not_guessed(column):
    february, january = datetime(2024, 2, 1), datetime(2024, 1, 2)
    with pytest.raises(DataError, match=r"line 3: the time '01/02/2024' .* --day-first"):
        column("time", ["03/03/2024", "01/02/2024"])
    with pytest.raises(DataError, match="both orders"):
        column("time", ["13/02/2024", "02/13/2024"])
    assert column("time", ["01/02/2024"], day_first=True) == [february]
    assert column("time", ["01/02/2024"], day_first=False) == [january]
    assert column("time", ["01/02/2024", "13/02/2024"])[0] == february
    assert column("time", ["01/02/2024", "02/13/2024"])[0] == january
    assert column("time", ["01.02.2024", "20240201"][:1]) == column("time", ["20240201"])


@pytest.mark.parametrize("cell", ["01-02-03", "2024-02-30", "31 Jan 2024 10:00 CET", "soon"])
def test_a_time_that_cannot_be_read_is_reported(column, cell):
    with pytest.warns(DataWarning, match="1 row kept without a time.*line 3"):
        assert column("time", ["2024-02-01", cell]) == [datetime(2024, 2, 1), None]


@pytest.mark.parametrize(
    ("given", "ids"),
    [
        (["7.0", "7", "12,0", "abc"], ["7", "7", "12", "abc"]),
        (["1.0", "1.1"], ["1.0", "1.1"]),
        (["007", "1e5", "007.0"], ["007", "1e5", "007.0"]),
    ],
)
def test_ids_that_a_spreadsheet_made_into_decimals(write, given, ids):
    data = read(write("item;tag\n" + "".join(f"{item};2.0\n" for item in given)))
    assert data.taggings.rows() == [(item, "2.0") for item in ids]


def test_ids_that_a_spreadsheet_rounded_are_not_merged(write):
    with pytest.warns(DataWarning, match=r"2 rows skipped .* rounded, as in 9\.78044E\+12"):
        data = read(write("isbn,tag\n9.78044E+12,a\n9.78044E+12,b\n044,c\n"))
    assert data.taggings.rows() == [("044", "c")]


@pytest.mark.parametrize(
    "cells",
    [
        ["2024-01-31", "2024-01-31", "10000-01-01"],
        ["2024-01-31", "2024-01-31", "9999-12-31"],
        ["2024-01-31", "2024-01-31", "infinity"],
        ["20240131", "20240131", "99991231"],
        ["1706659200", "1706659200", "253402300800"],
    ],
)
def test_one_impossible_time_leaves_the_others_alone(column, cells):
    with pytest.warns(DataWarning, match="1 row kept without a time.*line 4"):
        assert column("time", cells) == [datetime(2024, 1, 31)] * 2 + [None]


def test_a_frames_far_time_and_decimal_id():
    time = pl.Series([253_402_300_800 * 10**6]).cast(pl.Datetime("us"))
    frame = pl.DataFrame({"item": [Decimal("7.00")], "tag": ["a"], "time": time})
    with pytest.warns(DataWarning, match="out of range"):
        assert read(frame).taggings.rows() == [("7", "a", None)]


@pytest.mark.parametrize("ratings", [[5, 4, 2, 55], [5, 4, 2] * 100 + [6, 55]])
def test_a_mistyped_rating_does_not_change_the_scale(write, ratings):
    path = write("user,item,rating\n" + "".join(f"u,{i},{r}\n" for i, r in enumerate(ratings)))
    with pytest.warns(DataWarning, match="ratings seem to go up to 5"):
        assert "Ratings of 4 or more" in str(read(path).report)


def test_a_spreadsheets_error_is_a_blank(write):
    data = read(write("item,title,tags\n1,#REF!,a\n2,B,#N/A\n"))
    assert (data.taggings.rows(), data.items["title"].to_list()) == ([("1", "a")], [None, "B"])


@pytest.mark.parametrize(
    ("usual", "other"),
    [
        ("❤️", "❤"),
        ("葛", "葛\U000e0100"),
        ("İzmir", "izmir"),
        ("ガンダム", "ｶﾞﾝﾀﾞﾑ"),
        ("AI", "ａｉ\u200b"),
    ],
)
def test_a_tag_under_two_spellings_is_shown_in_the_most_used(usual, other):
    data = Folksonomy({"item": [1, 2, 3], "tag": [other, usual, usual]})
    assert data.taggings["tag"].to_list() == [usual] * 3
    with pytest.warns(DataWarning, match="only 3 items"):
        assert set(fit(data, "search").search(other)["basis"]) == {"model"}
