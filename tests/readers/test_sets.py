import gzip
from datetime import datetime

import py7zr
import pytest

from taglore import DataError, DataWarning, read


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


@pytest.mark.parametrize("empty", ["users.dat", "item-tag.dat"])
def test_an_empty_file_of_a_citeulike_folder_is_named(write, empty):
    files = {"users.dat": "1 0\n", "item-tag.dat": "1 0\n", "tags.dat": "genes\n"} | {empty: ""}
    paths = [write(content, f"set/{name}") for name, content in files.items()]
    assert read(paths[0].parent).report.notes == [f"{empty} is empty"]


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


def test_movielens_files_with_colons(write):
    write(
        "1::Alien: Covenant (2017)::Horror|Sci-Fi\n2::Léon (1994)::Crime\n".encode("latin-1"),
        "ml/movies.dat",
    )
    write("5::F::25::4::48067\n", "ml/users.dat")
    write("5::2:::)::1600041600\n", "ml/tags.dat")
    ratings = write("5::1::4.5::1600041600\n", "ml/ratings.dat")
    data = read(ratings.parent)
    assert data.taggings["tag"].to_list() == ["Horror", "Sci-Fi", "Crime", ":)"]
    assert data.items["title"].to_list() == ["Alien: Covenant (2017)", "Léon (1994)"]
    assert data.interactions.rows() == [("5", "1", 4.5, datetime(2020, 9, 14))]
    assert data.report.unused_files == ["users.dat"]
    assert read(ratings).interactions.equals(data.interactions)


@pytest.mark.parametrize("header", ["book_id,goodreads_book_id", "id,book_id"])
def test_goodbooks_joins_its_two_kinds_of_id(write, header):
    write(f"{header},title\n1,2,Emma\n2,77,Dune\n", "books/books.csv")
    write("tag_id,tag_name\n0,classics\n1,sf\n", "books/tags.csv")
    write("user_id,book_id,rating\n8,2,5\n", "books/ratings.csv")
    shelves = write("goodreads_book_id,tag_id,count\n2,0,30\n77,1,9\n", "books/book_tags.csv")
    data = read(shelves.parent)
    assert data.taggings.rows() == [("1", "classics", 30), ("2", "sf", 9)]
    assert data.interactions.rows() == [("8", "2", 5)]


POSTS = """\ufeff<?xml version="1.0" encoding="utf-8"?>
<posts>
  <row Id="1" PostTypeId="1" CreationDate="2020-09-14T00:00:00.000" OwnerUserId="7"
       Title="Why?" Body="&lt;p&gt;Tell me&lt;/p&gt;" Tags="{}" />
  <row Id="2" PostTypeId="2" ParentId="1" CreationDate="2020-09-15T00:00:00.000" OwnerUserId="8" />
  <row Id="3" PostTypeId="2" ParentId="1" CreationDate="2020-09-15T00:00:00.000" />
  <row Id="4" PostTypeId="5" Body="A tag's wiki" />
</posts>"""


@pytest.mark.parametrize("tags", ["&lt;c#&gt;&lt;.net&gt;", "|c#|.net|"])
def test_a_stack_exchange_dump(write, tags):
    with pytest.warns(DataWarning, match="1 row skipped for having no user, first at line 6"):
        data = read(write(POSTS.format(tags), "dump"))
    day = datetime(2020, 9, 14)
    assert data.taggings.rows() == [("1", "c#", "7", day), ("1", ".net", "7", day)]
    assert data.interactions.rows() == [("8", "1", datetime(2020, 9, 15))]
    assert data.items.rows() == [("1", "Why?", "<p>Tell me</p>")]


def test_two_sites_are_not_mixed(write):
    posts = [write(POSTS.format("|a|"), f"{site}/Posts.xml") for site in ("one", "two")]
    with pytest.raises(DataError, match=r"one and .*two .* each number their own items"):
        read(posts)


def arff(relation="r", names=("ant", "'a bee'", "red", "blue"), rows="{0 2,2 1}\n0,1,1,1\n"):
    kinds = "numeric", "NUMERIC", "{0,1}", "{0, 1}"
    attributes = "".join(f"@attribute {n} {kind}\n" for n, kind in zip(names, kinds, strict=True))
    return f"% A comment\n@RELATION {relation}\n{attributes}\n@data\n{rows}"


@pytest.mark.parametrize("relation", ["r", "'r: -C -2'"])
def test_arff_rows_are_items_with_words(write, relation):
    data = read(write(arff(relation), "x.arff"))
    assert data.taggings.rows() == [("x:1", "red"), ("x:2", "red"), ("x:2", "blue")]
    assert data.items.rows() == [("x:1", ["ant", "ant"]), ("x:2", ["a bee"])]


def test_mulans_file_names_the_labels(write):
    write('<labels xmlns="x"><label name="red"></label></labels>', "x.xml")
    data = read(write(arff(), "x-train.arff"))
    assert set(data.taggings["tag"]) == {"red"}
    assert data.items["text"][1].to_list() == ["a bee", "blue"]


def test_numbered_labels_of_different_sets_stay_apart(write):
    one = write(arff(names=("Att1", "Att2", "Label1", "Label2")), "arts.arff")
    two = write(arff(names=("Att1", "Att3", "Label1", "Label2")), "health.arff")
    assert set(read(one).taggings["tag"]) == {"Label1", "Label2"}
    assert read(one, two).taggings["tag"].n_unique() == 4


def test_arff_that_cannot_be_read_whole(write):
    with pytest.warns(DataWarning, match="2 rows skipped for not fitting .* line 10"):
        data = read(write(arff(rows="0.5,1,1,0\n1,1\n{9 1}\n")))
    assert (len(data.taggings), data.items.columns) == (1, ["item"])
    assert "do not count words" in data.report.notes[-1]
    with pytest.raises(DataError, match="does not say which attributes are labels"):
        read(write(arff().replace("numeric", "{0,1}")))


SCORES = [(1, 1, 0.98), (1, 2, 0.01), (2, 1, 0.3), (2, 2, 0.5)]
NAMED = [(item, ("cartoon", "gory")[tag - 1], score) for item, tag, score in SCORES]


def lines(rows, separator=","):
    return "".join(separator.join(map(str, row)) + "\n" for row in rows)


@pytest.mark.parametrize(
    "files",
    [
        {"a.csv": "movieId,tag,relevance\n" + lines(NAMED[:2] + NAMED[3:])},
        {"tagdl.csv": "item_id,tag,score\n" + lines(NAMED)},
        {"a.csv": "item,tag,weight\n" + lines(NAMED)},
        {"tag_relevance.dat": lines(SCORES, "\t"), "tags.dat": "1\tcartoon\t9\n2\tgory\t3\n"},
        {
            "scores.csv": "item_id,tag_id,score\n" + lines(SCORES),
            "tags.json": '{"tag": "cartoon", "id": 1}\n{"tag": "gory", "id": 2}\n',
        },
        {
            "survey.csv": "movieId,tag,score\n1,cartoon,5\n2,gory,4\n"
            + lines((1, "gory", answer) for answer in (-1, 1, 2, 3))
        },
    ],
)
def test_the_tag_genome_gives_the_tags_that_apply(write, files):
    paths = [write(content, f"genome/{name}") for name, content in files.items()]
    assert read(paths[0].parent).taggings.rows() == [("1", "cartoon"), ("2", "gory")]


def test_scores_can_be_ignored_and_sparse_weights_are_counts(write):
    path = write("item,tag,relevance\n" + lines(NAMED))
    assert len(read(path, columns={"relevance": None}).taggings) == 4
    assert len(read(write("item,tag,weight\n1,a,0.1\n2,b,0.9\n")).taggings) == 2


def test_every_tag_on_every_item_is_warned_of(write):
    rows = lines((item, tag, item * tag) for item in range(10) for tag in range(10))
    with pytest.warns(DataWarning, match="gives every item every tag"):
        read(write("item,tag,strength\n" + rows))


def test_arff_with_true_and_false(write):
    header = "@relation 'r: -C 1'\n@attribute a {false,true}\n@attribute oil {no, yes}\n@data\n"
    data = read(write(header + "true,no\nFALSE,'yes'\n{0 true}\n", "x.arff"))
    assert sorted(data.taggings["item"]) == ["x:1", "x:3"]
    assert data.items["text"].to_list() == [None, ["oil"], None]


def test_a_dump_is_read_in_pieces_whatever_they_cut(write, monkeypatch):
    body = "é&#x1F;\x02&amp;&#233;"
    post = f'<row Id="1" PostTypeId="1" Tags="|a|" Body="{body * 3}"/>'
    path = write(
        gzip.compress(f"\n\n<?xml version='1.0'?><posts>{post}</posts>".encode()), "Posts.xml.gz"
    )
    for size in range(1, 12):
        monkeypatch.setattr("taglore.readers.xml_files._CHUNK", size)
        assert read(path).items["text"].item() == "é  &é" * 3


def test_a_dump_in_7z(tmp_path):
    with py7zr.SevenZipFile(path := tmp_path / "site.7z", "w") as archive:
        archive.writestr('<posts><row Id="1" PostTypeId="1" Tags="|a|"/></posts>', "Posts.xml")
        archive.writestr("<votes/>", "Votes.xml")
    data = read(path)
    assert (data.taggings["tag"].to_list(), data.report.unused_files) == (["a"], ["Votes.xml"])
