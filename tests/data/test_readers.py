import csv
import io
from datetime import datetime

import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from taglore import DataError, DataWarning, SettingError, TagloreError, read

CLEAN = "user,item,tag\nann,007,café\nbob,NA,null\n"
ROWS = [("007", "café", "ann"), ("NA", "null", "bob")]
reusing_files = settings(suppress_health_check=[HealthCheck.function_scoped_fixture])


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        *(CLEAN.replace(",", separator) for separator in ("\t", ";", "|", " , ")),
        *(CLEAN.replace("\n", ending) for ending in ("\r\n", "\r", "\n\n", "\n,,\n", ",\n")),
        *(CLEAN.encode(encoding) for encoding in ("utf-8-sig", "utf-16", "cp1252")),
        CLEAN.rstrip(),
        "My tags, exported today\n\n" + CLEAN,
        CLEAN.replace("user,item,tag", " User ID,movie_id ,TAG"),
        CLEAN.replace("007", '"007"').replace("tag", '"tag"'),
    ],
    ids=repr,
)
def test_a_file_as_people_save_it(write, content):
    assert read(write(content)).taggings.rows() == ROWS


def test_a_decimal_comma(write):
    assert read(write("user;item;rating\n1;2;4,5\n")).interactions["rating"].item() == 4.5


def test_quotes_in_a_tab_separated_file_are_text(write):
    content = 'item\ttag\n"Weird Al" Yankovic\t12"\n"open\tb\n'
    assert read(write(content)).taggings.rows() == [('"Weird Al" Yankovic', '12"'), ('"open', "b")]


def test_bad_rows_are_reported_by_line(write):
    path = write('title\nitem,tag\n1,"two\nlines"\n\n2,a,b\n3\n4,d\n')
    with pytest.warns(DataWarning):
        data = read(path)
    assert data.taggings["item"].to_list() == ["1", "4"]
    assert [str(skipped) for skipped in data.report.skipped] == [
        f"{path}: 1 row skipped for having more than the header's 2 fields, first at line 6",
        f"{path}: 1 row skipped for having no tag, first at line 7",
    ]


@pytest.mark.parametrize("cell", ["a|b c", '"a, b c"', "a; b c;"])
def test_a_list_of_tags_in_one_cell(write, cell):
    data = read(write(f"url,title,tags\nx,X,{cell}\ny,Y,\n"))
    assert data.taggings.rows() == [("x", "a"), ("x", "b c")]
    assert data.items.rows() == [("x", "X", "x"), ("y", "Y", "y")]


def test_columns_decide_the_table(write):
    write("item,tag\n1,a\n", "shop/a.csv")
    write("customer_id,sku,quantity,stars\nc,1,2,4.5\n", "shop/b.tsv")
    write("id,name,description\n1,One,The first\n", "shop/c.txt")
    data = read(write("Notes.", "shop/readme.txt").parent)
    assert data.taggings.rows() == [("1", "a")]
    assert data.interactions.to_dicts() == [{"user": "c", "item": "1", "count": 2, "rating": 4.5}]
    assert data.items.to_dicts() == [{"item": "1", "title": "One", "text": "The first"}]
    assert data.report.unused_files == ["readme.txt"]


@pytest.mark.parametrize(
    ("content", "rows"),
    [
        ("album,label,tags\nA,EMI,rock\n", [("A", "rock")]),
        ("id,user,url,tags\n1,u,x,a\n2,v,x,b\n", [("x", "a"), ("x", "b")]),
        ("user,artist name,tag\nu,Blur,a\n", [("Blur", "a")]),
        ("id,url,tags\n1,x,a\n", [("1", "a")]),
        ("item,tags\n1,AC|DC;a\n2,b;c\n", [("1", "AC|DC"), ("1", "a"), ("2", "b"), ("2", "c")]),
        ('item\ttag\n1\t"best\n2\tever"\n', [("1", '"best'), ("2", 'ever"')]),
    ],
)
def test_easily_misread_files(write, content, rows):
    assert read(write(content)).taggings.select("item", "tag").rows() == rows


def test_lists_of_users_and_tags_are_not_taken_for_items(write):
    write("user_id,name\n1,Ann\n", "db/people.csv")
    write("id,name\n1,rock\n", "db/tags.csv")
    data = read(write("item,tag\n1,a\n", "db/taggings.csv").parent)
    assert data.report.taken == {"taggings": 1, "interactions": 0, "items": 0}
    assert data.report.unused_files == ["people.csv", "tags.csv"]


def test_the_report_says_how_a_file_was_understood(write):
    path = write("user,film,rating\né,1,5\né,2,3\n".encode("cp1252"))
    assert read(path).report.notes == [
        f"{path} is not UTF-8, and was read as Windows-1252",
        f"{path}: 'film' is the item",
        "Ratings of 4 or more count as likes: 50%",
    ]


def test_files_and_frames_join_up(write):
    frame = pd.DataFrame({"thing": [8], "keywords": [["x", "y"]]})
    data = read(write(CLEAN), frame, columns={"item": "thing"})
    assert data.taggings.rows() == [*ROWS, ("8", "x", None), ("8", "y", None)]


def test_named_columns_win(write):
    path = write("tag,what,who\n1,a,p\n")
    data = read(path, columns={"item": "tag", "tag": "What", "user": "who"})
    assert data.taggings.rows() == [("1", "a", "p")]
    with pytest.raises(DataError, match="No table has the column 'when'"):
        read(write(CLEAN), columns={"time": "when"})
    with pytest.raises(SettingError, match="not 'colour'"):
        read(path, columns={"colour": "who"})


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("\n \n", "is empty"),
        ("item,tag\n", "a header but no rows"),
        ("1,2,3\n4,5,6\n", "needs a header .* has '1', '2', '3'"),
        ("user,tag\n1,2\n", "needs a header with an item column"),
        ("item,tag,tag\n1,2,3\n", "two columns named 'tag'"),
        ("artist,album,tag\n1,2,3\n", "either 'artist' or 'album' could be the item"),
        ('item,tag\n1,a\n2,"open\n3,c\n', "line 3: a quoted field is broken"),
        (b"PK\x03\x04\x00\x00\x81\x8d", "not a text file"),
    ],
)
def test_a_wrong_file_is_refused_by_name(write, content, message):
    with pytest.raises(DataError, match=f"tags.csv.*{message}"):
        read(write(content))


def test_nothing_to_read(tmp_path):
    with pytest.raises(DataError, match=r"no file or folder at .*absent"):
        read(tmp_path / "absent")
    with pytest.raises(DataError, match="no tagging data in the folder"):
        read(tmp_path)


def test_a_movielens_folder(write):
    write(
        'movieId,title,genres\r\n1,"Up, Up (2001)",Comedy|Drama\r\n2,B,(no genres listed)\r\n',
        "ml/movies.csv",
    )
    write("userId,movieId,tag,timestamp\r\n5,2,slow,1600041600\r\n", "ml/tags.csv")
    data = read(
        write("userId,movieId,rating,timestamp\r\n5,1,3.5,1600041600\r\n", "ml/ratings.csv").parent
    )
    day = datetime(2020, 9, 14)
    assert data.taggings.rows() == [
        ("1", "Comedy", None, None),
        ("1", "Drama", None, None),
        ("2", "slow", "5", day),
    ]
    assert data.interactions.rows() == [("5", "1", 3.5, day)]
    assert data.items.rows() == [("1", "Up, Up (2001)"), ("2", "B")]


def test_a_citeulike_folder(write):
    write("2 0 1\r\n0\r\n1 1\r\n3 0 1\r\n1 x\r\n", "set/users.dat")
    write("2 1 0\n\n1 7\n", "set/item-tag.dat")
    with pytest.warns(DataWarning):
        data = read(write("genes\nnull\n", "set/tags.dat").parent)
    assert sorted(data.interactions.rows()) == [("0", "0"), ("0", "1"), ("2", "1")]
    assert sorted(data.taggings.rows()) == [("0", "genes"), ("0", "null")]
    assert sorted((s.source, s.rows, s.first) for s in data.report.skipped) == [
        ("item-tag.dat", 1, "line 3"),
        ("users.dat", 2, "line 4"),
    ]


def test_a_hetrec_folder(write):
    header = "userID\tartistID\ttagID\tday\tmonth\tyear\r\n"
    folder = write(
        header + "2\t9\t1\t3\t4\t2009\r\n2\t9\t77\t3\t4\t2009\r\n", "fm/user_taggedartists.dat"
    ).parent
    with pytest.raises(DataError, match=r"no file or folder at .*tags\.dat"):
        read(folder)
    write("tagID\ttagValue\r\n1\tespañol\r\n".encode("latin-1"), "fm/tags.dat")
    write('id\tname\turl\tpictureURL\n9\t"Los" Ñ\tu\tp\n', "fm/artists.dat")
    write("userID\tartistID\tweight\r\n2\t9\t40\r\n", "fm/user_artists.dat")
    with pytest.warns(DataWarning, match="1 row skipped for a tag id that tags.dat lacks.*line 3"):
        data = read(folder)
    assert data.taggings.rows() == [("9", "español", "2", datetime(2009, 4, 3))]
    assert data.interactions.rows() == [("2", "9", 40)]
    assert data.items.rows() == [("9", '"Los" Ñ', "u")]


names = st.text(st.characters(categories=["L", "N", "P", "S", "Zs"]), min_size=1).filter(
    lambda t: t == t.strip()
)


@reusing_files
@given(st.lists(names, min_size=1, max_size=5), st.sampled_from(",;\t"))
def test_whatever_csv_writes_comes_back(write, ids, separator):
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows([("item", "tag"), *((i, "x") for i in ids)])
    assert read(write(text.getvalue())).taggings["item"].to_list() == ids


@reusing_files
@pytest.mark.filterwarnings("ignore::taglore.DataWarning")
@given(
    st.sampled_from([b"", b"item,tags,count,time\n"]),
    st.binary() | st.text(',"\n\r|1a').map(str.encode),
)
def test_any_bytes_give_data_or_one_line(write, header, body):
    try:
        outcome = read(write(header + body)).report.lines()[0]
    except TagloreError as error:
        outcome = str(error)
    assert "\n" not in outcome
    assert outcome.endswith(".")
