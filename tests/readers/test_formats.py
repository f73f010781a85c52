"""The same rows in each format and wrapping, under a name that gives nothing away."""

import bz2
import gzip
import io
import json
import lzma
import tarfile
import zipfile
from datetime import datetime

import pandas as pd
import polars as pl
import py7zr
import pytest
import xlsxwriter
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from taglore import DataError, DataWarning, TagloreError, read

FRAME = pl.DataFrame({"item": ["007", "NA"], "tag": ["café", "null"], "user": ["ann", "bob"]})
CSV, RECORDS = FRAME.write_csv().encode(), FRAME.to_dicts()


def zipped(files):
    with zipfile.ZipFile(content := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, inner in files.items():
            archive.writestr(name, inner)
    return content.getvalue()


def tarred(name, inner):
    with tarfile.open(fileobj=(content := io.BytesIO()), mode="w:gz") as archive:
        (entry := tarfile.TarInfo(name)).size = len(inner)
        archive.addfile(entry, io.BytesIO(inner))
    return content.getvalue()


def workbook(sheets):
    options = {"default_date_format": "dd/mm/yy"}
    with xlsxwriter.Workbook(content := io.BytesIO(), options) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in rows.items() if isinstance(rows, dict) else enumerate(rows):
                sheet.write_row(number, 1, row)
    return content.getvalue()


def seven_zipped(files):
    with py7zr.SevenZipFile(content := io.BytesIO(), "w") as archive:
        for name, inner in files.items():
            archive.writestr(inner, name)
    return content.getvalue()


def parquet(frame):
    frame.write_parquet(content := io.BytesIO())
    return content.getvalue()


FORMATS = {
    "gzip": gzip.compress(CSV),
    "bzip2": bz2.compress(CSV),
    "xz": lzma.compress(CSV),
    "zip": zipped({"a/b": CSV, "__MACOSX/a/b": CSV, "a/README.md": CSV, "a/logo": b"\0\0\1"}),
    "gzip in zip": zipped({"b.gz": gzip.compress(CSV)}),
    "tar": tarred("./a/b", CSV),
    "7z": seven_zipped({"a/b": CSV, "a/README.md": CSV}),
    "parquet": parquet(FRAME),
    "excel": workbook({"Notes": [["Hello"]], "Tags": [["Mine"], [], FRAME.columns, *FRAME.rows()]}),
    "json": json.dumps(RECORDS, indent=1).encode(),
    "json in utf-16": json.dumps(RECORDS).encode("utf-16"),
    "json lines": FRAME.write_ndjson().encode(),
    "json of an api": json.dumps({"count": 2, "data": {"results": RECORDS}}).encode(),
    "json of ghost": json.dumps(
        {"db": [{"data": {"posts": RECORDS, "roles": [{"id": "r", "name": "Admin"}]}}]}
    ).encode(),
    "json of columns": json.dumps(FRAME.to_dict(as_series=False)).encode(),
    "json of pandas": pd.DataFrame(RECORDS).to_json().encode(),
    "json of pandas, split": pd.DataFrame(RECORDS).to_json(orient="split").encode(),
    "json of objects": json.dumps(
        [
            {"item": {"id": i}, "user": {"name": u}, "tags": [{"name": t}]}
            for i, t, u in FRAME.rows()
        ]
    ).encode(),
}


@pytest.mark.parametrize("form", FORMATS)
def test_a_format_is_recognised_by_its_content(write, form):
    assert read(write(FORMATS[form], "export")).taggings.equals(FRAME)
    assert read(io.BytesIO(FORMATS[form])).taggings.equals(FRAME)


def test_stdin(cli, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(FORMATS["gzip"])))
    assert cli("inspect", "-", "--no-check-users").out.startswith("Read 2 taggings.")


def test_a_folder_is_read_to_its_depth_and_says_what_it_left(write, cli):
    write(FORMATS["json"], "mine/a")
    write("code,theme\n1,a\n", "mine/odd.csv")
    folder = write(FORMATS["parquet"], "mine/more/b").parent.parent
    cli("fit", folder, "-o", folder / "m.lore")
    cli("similar", folder / "m.lore", "--all", "-o", folder / "answers.csv")
    report = read(folder, folder).report
    assert report.taken["taggings"] == 4
    assert report.unused_files == ["answers.csv", "m.lore", "odd.csv"]
    assert "odd.csv needs a header" in report.notes[0]
    with pytest.raises(DataError, match="is a model, not data"):
        read(folder / "m.lore")


def test_a_workbook_keeps_its_numbers_and_dates(write):
    day = datetime(2024, 2, 1)
    sheets = {
        "Plays": [["User", "Item", "Count", "Date"], [1, 7, 1.125, day], [None, 7, 2, day]],
        "Items": [["Item", "Title"], [7, 1984]],
    }
    with pytest.warns(DataWarning, match="sheet Plays: 1 row .* no user, first at row 3"):
        data = read(write(workbook(sheets)))
    assert data.interactions.rows() == [("1", "7", 1.125, day)]
    assert data.items.rows() == [("7", "1984")]


def test_json_keeps_long_ids_and_counts_of_tags(write):
    content = '[{"id": 12345678901234567890123, "tags": {"a": 3}}, {"id": 7, "tags": ["\\ud83d"]}]'
    assert read(write(content)).taggings.rows() == [
        ("12345678901234567890123", "a", 3),
        ("7", "?", None),
    ]
    assert read(write('{"x": ["a", "b"], "y": ["a"]}')).taggings["item"].to_list() == [*"xxy"]


def test_bad_json_is_reported_by_line(write):
    with pytest.warns(DataWarning, match="2 rows skipped for not being a JSON object.*line 4"):
        assert len(read(write(FORMATS["json lines"] + b'\n{"item": \n[1]\n')).taggings) == 2
    with pytest.raises(DataError, match="line 3 is not valid JSON"):
        read(write('[\n{"item": 1},\n{"item" 2}]'))


def nested_zips(depth):
    return zipped({"a": nested_zips(depth - 1)}) if depth else CSV


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (lambda: b"item,tag\n1," + b"a" * (2**24 + 1), "line 2: a field is longer than the limit"),
        (lambda: b'item,tag\n1,"a"' + b"a" * 2**24, "line 2: a field is longer than the limit"),
        (lambda: b'<posts>\n<post href="' + b"a" * 2**25, "line 2: a field is longer"),
        (lambda: b"[" * 10**6, "deeper than the limit of 100"),
        (lambda: b'{"a": 1}\n' + b'{"a":' * 10**4, "line 2 is nested deeper"),
        (lambda: b"<posts>" + b"<a>" * 10**5, "deeper than the limit of 100"),
        (lambda: b"<!DOCTYPE NETSCAPE-Bookmark-file-1>" + b"<DL>" * 10**5, "deeper than the limit"),
        (lambda: b"@misc{a, title=" + b"{" * 999 + b"}" * 1000, "deeper than the limit of 100"),
        (lambda: nested_zips(5), "deeper than the limit of 4 archives"),
        (lambda: gzip.compress(CSV) + gzip.compress(b"\n" * 2**24) * 40, "unpacks to more than"),
        (lambda: workbook({"A": {0: ["item", "tag"], 10**6: [None] * 999 + [1]}}), "100,000,000"),
        (lambda: b'<!DOCTYPE posts [<!ENTITY a "b">]><posts><post href="&a;"/></posts>', "never"),
    ],
)
def test_a_limit_is_a_clear_refusal(write, content, message):
    with pytest.raises(DataError, match=message):
        read(write(content()))


def test_a_zip_is_refused_by_the_size_that_it_declares(write):
    content = bytearray(zipped({"a.csv": CSV}))
    size = content.index(b"PK\x01\x02") + 24
    content[size : size + 4] = (2**31).to_bytes(4, "little")
    with pytest.raises(DataError, match="unpacks to more than the limit"):
        read(write(bytes(content)))


SAMPLES = [
    *(FORMATS[form] for form in FORMATS if form != "parquet"),  # which Polars alone parses
    b"user;item;tags;count;time\n1;7.0;\"a|b\";1,5;31/01/2024 3:04 pm\n2;8;['c'];2;1706713440\n",
    b"1::2::4.5::1706713440\n1::3::2::1706713440\n",
    b'<!DOCTYPE NETSCAPE-Bookmark-file-1><DL><DT><H3>F</H3><DL><DT><A HREF="u" ADD_DATE="9">t</A>'
    b'<DD>d &amp; e<DT><A HREF="v" TAGS="a,b">t</A></DL></DL>',
    b'<posts><post href="u" description="t" extended="" tag="a b" time="2024-01-31"/></posts>',
    b'<posts><row Id="1" PostTypeId="1" Tags="|a|" OwnerUserId="2" CreationDate="2024-01-31"/>'
    b'<row Id="2" PostTypeId="2" ParentId="1" OwnerUserId="3"/></posts>',
    b'[{"href": "u", "description": "t", "extended": "", "tags": "a b", "time": "2024-01-31"}]',
    b"id,title,url,folder,tags,created\n1,t,u,a/b,,2024-01-31\n",
    b'@string{s = "x"}\n@article{k, title = {{R\\\'{e}} $x$}, keywords = s # "a, b"}\n',
    b"TY  - JOUR\nID  - r\nTI  - t\n  more\nKW  - a; b\nUR  - u\nER  - \n",
    b"__label__a __label__b some text\n__label__a more\n",
    b"<rss><channel><item><title>t</title><link>u</link><category>a</category>"
    b"<pubDate>Wed, 31 Jan 2024 11:34:00 GMT</pubDate></item></channel></rss>",
    b'{"title": "", "children": [{"title": "F", "children": [{"uri": "u", "tags": "a,b"}]}]}',
    b'id,sku,tags\n1,,"[{""name"": ""a""}]"\n2,s,"{\'b\': 2}"\n',
    b"@relation 'r: -C -1'\n@attribute a numeric\n@attribute s string\n@attribute b {0,1}\n"
    b"@data\n{0 2,2 1}\n1,'x y',1\n",
]
pieces = st.binary(max_size=4) | st.text(",;\"'\n\r\t|{}[]<>:/\\-.0 9e", max_size=4).map(str.encode)
edits = st.lists(st.tuples(st.floats(0, 1), st.integers(0, 12), pieces), max_size=3)


def outcome(path):
    try:
        return read(path).report.lines()[0]
    except TagloreError as error:
        return str(error)


@pytest.mark.filterwarnings("ignore::taglore.DataWarning")
class TestAnyBytesGiveDataOrOneLine:
    reusing_files = settings(
        suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.differing_executors]
    )

    @pytest.mark.parametrize("number", range(len(SAMPLES)))
    @reusing_files
    @given(edits=edits)
    def test_a_damaged_file(self, write, number, edits):
        content = bytearray(SAMPLES[number])
        for share, n_removed, piece in edits:
            at = int(share * len(content))
            content[at : at + n_removed] = piece
        told = outcome(write(bytes(content)))
        assert told.endswith(".")
        assert "\n" not in told
        assert edits or told.startswith("Read ")

    @reusing_files
    @given(st.sampled_from([b"", b"item,tags,count,time\n", b"PAR1"]), st.lists(pieces))
    def test_noise(self, write, header, pieces):
        told = outcome(write(header + b"".join(pieces)))
        assert told.endswith(".")
        assert "\n" not in told
