import csv
import io

import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from taglore import DataError, DataWarning, SettingError, read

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
        *(CLEAN.encode(encoding) for encoding in ("utf-16-le", "utf-16-be", "utf-32")),
        CLEAN.replace(",", "::"),
        CLEAN.replace("\n", "\r", 1),
        CLEAN.replace("café", "café,,,"),
        "sep=,\nExported by,user,on,date\n" + CLEAN,
        CLEAN.rstrip(),
        f"```csv\n{CLEAN}```\n",
        "My tags, exported today\n\n" + CLEAN,
        CLEAN.replace("user,item,tag", " User ID,movie_id ,TAG"),
        CLEAN.replace("007", '"007"').replace("tag", '"tag"'),
    ],
    ids=repr,
)
def test_a_file_as_people_save_it(write, content):
    assert read(write(content)).taggings.rows() == ROWS


def test_other_encodings_are_named_and_never_guessed(write):
    path = write("item,tag\n1,музыка\n".encode("cp1251"))
    with pytest.raises(DataError, match=r"neither UTF-8 nor Windows-1252.*--encoding"):
        read(path)
    assert read(path, encoding="cp1251").taggings["tag"].item() == "музыка"
    with pytest.raises(DataError, match="line 2 is not in utf-8"):
        read(path, encoding="utf-8")
    with pytest.raises(SettingError, match="no encoding named 'rot13'"):
        read(path, encoding="rot13")


@pytest.mark.parametrize("tags", ["日本", "déjà"])
def test_one_pasted_line_does_not_garble_the_rest(write, tags):
    content = f"item,tag\n1,{tags}\n".encode() + "2,café\n".encode("cp1252")
    with pytest.raises(DataError, match="neither UTF-8 nor Windows-1252"):
        read(write(content))


@pytest.mark.parametrize("tag", ["déjà vu", "Größe", "“a” – €5", "Ñandú", "AÇÃO"])
def test_a_short_western_tag_is_not_taken_for_another_script(write, tag):
    assert read(write(f"item,tag\n1,{tag}\n".encode("cp1252"))).taggings["tag"].item() == tag


@pytest.mark.parametrize(
    ("rows", "tags"),
    [
        ('1,12" single\n2,"a, b"\n3,7" single\n', ['12" single', "a, b", '7" single']),
        ('1,"open\n2,b\n', ['"open', "b"]),
        ('1,"open\n2,b\n3,"c, d"\n4,12"\n', ['"open', "b", "c, d", '12"']),
        ('1,"Weird Al" songs\n2,b\n', ['"Weird Al" songs', "b"]),
        ('1,"say "hi" twice, please"\n2,b\n', ['say "hi" twice, please', "b"]),
        ('1, "a, b" \n2,b\n', ["a, b", "b"]),
    ],
)
def test_stray_quotes_are_text(write, rows, tags):
    assert read(write("item,tag\n" + rows)).taggings["tag"].to_list() == tags


def test_files_that_were_joined_end_to_end(write):
    with pytest.warns(DataWarning, match="1 row skipped for repeating the header, first at line 4"):
        assert read(write(CLEAN * 2)).taggings.rows() == ROWS * 2


def test_a_row_of_totals_is_no_user(write):
    rows = "user,item,count\nann,a,2\nbob,b,3\nTotal,all,"
    with pytest.warns(DataWarning, match="1 row skipped for holding totals, first at line 4"):
        assert len(read(write(rows + "5")).interactions) == 2
    assert len(read(write(rows + "1")).interactions) == 3


def test_columns_by_position(write):
    path = write("ann\t007\tcafé\nbob\tNA\tnull\n")
    assert read(path, columns={"user": 1, "item": 2, "tag": "3"}).taggings.rows() == ROWS
    data = read(write(CLEAN), columns={"item": 1, "user": 2})
    assert data.taggings["item"].to_list() == ["ann", "bob"]


@pytest.mark.parametrize(
    ("first", "rows", "is_header"),
    [
        ("wer;was;wie", ["u1;7;a", "u2;8;b"], True),
        ("wer;was;tag", ["ann;x;a"], True),
        ("wer;was;wie", ["ann;x;a", "bob;y;b"] * 3, True),
        ("cat;z;a", ["ann;x;a", "bob;y;b"] * 3, False),
        ("ann;7;book", ["bob;8;film"], False),
    ],
)
def test_a_header_is_no_row_under_numbered_columns(write, first, rows, is_header):
    data = read(write("\n".join([first, *rows])), columns={"user": 1, "item": 2, "tag": 3})
    assert len(data.taggings) == len(rows) + (not is_header)
    assert ("was taken for a header" if is_header else "its first row is") in str(data.report)


def test_a_database_exported_table_by_table(write):
    write("id,name\n1,rock\n2,jazz\n", "db/tags.csv")
    write("id,name\n9,Blue Train\n", "db/albums.csv")
    folder = write("album_id,tag_id\n9,2\n9,3\n", "db/album_tags.csv").parent
    with pytest.warns(DataWarning, match=r"a tag id that .*tags.csv lacks, first at line 3"):
        data = read(folder)
    assert (data.taggings.rows(), data.items.rows()) == ([("9", "jazz")], [("9", "Blue Train")])


def test_tags_between_spaces_are_not_guessed(write):
    path = write("item,tags\n1,science fiction\n2,web css\n")
    with pytest.raises(DataError, match=r"'science fiction'.*--tag-separator"):
        read(path)
    assert [len(read(path, tag_separator=s).taggings) for s in " ,"] == [4, 2]


def test_a_column_of_single_tags_that_looks_like_lists_is_pointed_out(write):
    data = read(write("item,tag\n1,a|b\n2,b|c\n3,a\n"))
    assert len(data.taggings) == 3
    assert "--columns tags=tag" in data.report.notes[0]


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


@pytest.mark.parametrize(
    "cell",
    [
        "a|b c",
        '"a, b c"',
        "a; b c;",
        "|a|b c|",
        "<a><b c>",
        '"a\nb c"',
        """\"['a', 'b c']\"""",
        '"[""a"", ""\\u0062 c""]"',
        '"{a,""b c""}"',
        "a，b c",
        'a|"b c"',
        """\"[np.str_('a'), np.str_('b c')]\"""",
        '"a (https://www.notion.so/a-1), b c (https://www.notion.so/b-2)"',
        '"{""total"": 2, ""data"": [{""id"": 7, ""attributes"": {""name"": ""a""}}, ""b c""]}"',
        "\"{'a': True, 'x': False, 'b c': True}\"",
        "a｜b c",
        "['a' 'b c']",
        '"c(""a"", ""b c"")"',
        """\"[{'id': 1, 'name': 'a'}, {'id': 2, 'name': 'b c', 'top': True}]\"""",
        '"{""nodes"": [{""node"": {""name"": ""a""}}, {""display_name"": ""b c""}]}"',
    ],
)
def test_a_list_of_tags_in_one_cell(write, cell):
    data = read(write(f"url,title,tags\nx,X,{cell}\ny,Y,\n"))
    assert data.taggings.rows() == [("x", "a"), ("x", "b c")]
    assert data.items.rows() == [("x", "X", "x"), ("y", "Y", "y")]


@pytest.mark.parametrize("cell", ["[('a', 3), ('b', 1)]", "{'a': 3, 'b': 1}"])
def test_tags_with_counts_in_one_cell(write, cell):
    assert read(write(f'item,tags\n1,"{cell}"\n')).taggings.rows() == [("1", "a", 3), ("1", "b", 1)]


def test_a_structured_cell_that_is_cut_off_loses_only_its_own_tags(write):
    path = write("""item,genre\n1,"[{'name': 'a'}]"\n2,"[{'name': 'b'}, {'na"\n3,[]\n""")
    with pytest.warns(DataWarning, match="1 row kept without tags.*line 3"):
        assert read(path).taggings.rows() == [("1", "a")]


def test_pieces_of_a_structure_are_refused_and_tags_cut_in_brackets_are_warned_of(write):
    with pytest.raises(DataError, match="pieces of a structure"):
        read(write('item,tags\n1,a:2:{i:0;s:4:"rock";i:1;s:3:"pop";}\n'))
    with pytest.warns(DataWarning, match=r"such as 'Rock \(Live', look cut"):
        read(write('item,tags\n1,"Rock (Live, 1999), pop"\n'))


@pytest.mark.parametrize("cell", ['"""red, dark"",blue"', '"red\\, dark, blue"'])
def test_an_escaped_separator_and_a_missing_value(write, cell):
    data = read(write(f"item,tags\n1,{cell}\n2,\\N\n3,nan\n"))
    assert data.taggings.rows() == [("1", "red, dark"), ("1", "blue")]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("id,categories\n1,cs.LG cs.AI\n2,cs.AI\n", "was read as one tag"),
        ("id,tags,\n1,a,b\n", "column 3 has values but no name"),
    ],
)
def test_tags_that_may_be_lost_are_warned_of(write, content, message):
    with pytest.warns(DataWarning, match=message):
        read(write(content))


def test_commas_within_tags_do_not_outvote_semicolons(write):
    data = read(write('item,tags\n1,"Models, Animal; Moss"\n2,"Walls, Stone"\n'))
    assert data.taggings["tag"].to_list() == ["Models, Animal", "Moss", "Walls, Stone"]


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
        ("id,title,artist,album,tags\n1,SOS,Abba,Abba,a\n", [("1", "a")]),
        ("title,artist,tags\nSOS,Abba,a\nEagle,Abba,b\n", [("SOS", "a"), ("Eagle", "b")]),
        ("id,user,title,tags\n1,u,Help,a\n2,v,Help,b\n", [("1", "a"), ("2", "b")]),
        ("uid,title,tags\nx,Rye,a\ny,Moss,b\n", [("x", "a"), ("y", "b")]),
        ("URL handle,SKU,Title,Tags\nmug,M1,Mug,a\nmug,M2,,\n", [("mug", "a")]),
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
        ("user,tag\n1,2\n", "needs a header with an item column.* --columns item=NAME "),
        ("7,rock\n8,jazz\n", "number its columns"),
        ("Dear diary\ntoday it rained\n", "A table needs two columns"),
        ("item,tag,tag\n1,2,3\n", "two columns named 'tag'"),
        ("artist,album,tag\n1,2,3\n", "either 'artist' or 'album' could be the item"),
        ('item,tag\n1,a\n2,"open\nand cut off\n', "line 3: a quote is left open"),
        (b"PK\x03\x04\x00\x00\x81\x8d", "damaged"),
        (b"\x89PNG\0\0\0\r\n", "not a text file"),
        (b"7z\xbc\xaf\x27\x1c", "a damaged 7z archive"),
    ],
)
def test_a_wrong_file_is_refused_by_name(write, content, message):
    with pytest.raises(DataError, match=f"tags.csv.*{message}"):
        read(write(content))


def test_nothing_to_read(tmp_path):
    with pytest.raises(DataError, match=r"no file or folder at .*absent"):
        read(tmp_path / "absent")
    with pytest.raises(DataError, match="no tagging data in"):
        read(tmp_path)


names = st.text(st.characters(categories=["L", "N", "P", "S", "Zs"]), min_size=1).filter(
    lambda t: t == t.strip()
)


@reusing_files
@given(st.lists(names, min_size=1, max_size=5), st.sampled_from(",;\t"))
def test_whatever_csv_writes_comes_back(write, ids, separator):
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows([("item", "tag"), *((i, "x") for i in ids)])
    assert read(write(text.getvalue())).taggings["item"].to_list() == ids
