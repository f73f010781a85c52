"""PostgreSQL is tested where TAGLORE_POSTGRES is the address of a server for scratch use."""

import os
import sqlite3
import uuid
import zipfile
from contextlib import closing
from datetime import datetime

import psycopg
import pytest

from taglore import DataError, DataWarning, SettingError, read

SETUP = """
    CREATE TABLE saves (who TEXT, page BIGINT, label TEXT, weight REAL, at TIMESTAMP);
    INSERT INTO saves VALUES ('007', 9007199254740993, 'café', 1.125, '2024-02-01 10:00:00'),
                             (NULL, 7, 'null', 2, NULL);
"""
QUERY = "SELECT page, label, who AS user, weight, at AS time FROM saves WHERE label LIKE '%';"
ROWS = [
    ("9007199254740993", "café", "007", datetime(2024, 2, 1, 10), 1.125),
    ("7", "null", None, None, 2),
]


@pytest.fixture
def sqlite(tmp_path):
    with closing(sqlite3.connect(path := tmp_path / "my #1.db")) as connection:
        connection.executescript(SETUP)
    return path


@pytest.fixture
def postgres():
    if not (server := os.environ.get("TAGLORE_POSTGRES")):
        pytest.skip("TAGLORE_POSTGRES does not name a server")
    name = f"test_{uuid.uuid4().hex}"
    with psycopg.connect(server, autocommit=True) as admin:
        admin.execute(f"CREATE DATABASE {name}")
        with psycopg.connect(address := f"{server.rpartition('/')[0]}/{name}") as connection:
            connection.execute(SETUP)
        yield address
        admin.execute(f"DROP DATABASE {name}")


@pytest.fixture(params=["sqlite", "postgres"])
def database(request):
    return request.getfixturevalue(request.param)


def test_queries_give_tables(database):
    data = read(database, sql=[QUERY, "SELECT 7 AS item, 'Seven' AS title"])
    assert (data.taggings.rows(), data.items.rows()) == (ROWS, [("7", "Seven")])


@pytest.mark.parametrize(
    "query",
    [
        "DELETE FROM saves RETURNING page, label",
        "SELECT page, label FROM saves; COMMIT; DELETE FROM saves",
        "WITH gone AS (DELETE FROM saves RETURNING *) SELECT page, label FROM gone",
        "VACUUM INTO 'copy.db'",
    ],
)
def test_a_query_cannot_write(database, query, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(DataError, match=r"The query on .* failed"):
        read(database, sql=query)
    assert read(database, sql=QUERY).taggings.rows() == ROWS
    assert not (tmp_path / "copy.db").exists()


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("SELECT colour FROM saves", "failed: .*colour"),
        ("SELECT page, label FROM saves WHERE page < 0", "No rows"),
        ("SELECT page, label, label FROM saves", "two columns named 'label'"),
    ],
)
def test_a_wrong_query(database, query, message):
    with pytest.raises(DataError, match=message):
        read(database, sql=query)


def test_a_database_without_a_query_and_the_reverse(sqlite, write):
    with pytest.raises(DataError, match=r"with the tables saves\. Give a query with --sql"):
        read(sqlite)
    with pytest.raises(SettingError, match="needs a SQLite file"):
        read(write("item,tag\n1,a\n"), sql=QUERY)
    query = """SELECT 1 AS item, value AS tag FROM json_each('["a", "b"]')"""
    assert len(read(f"sqlite:///{sqlite}", sql=query).taggings) == 2


def test_postgresqls_own_types(postgres):
    query = """SELECT 'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11'::uuid AS item, 12::numeric AS user,
        ARRAY['a', 'b, c'] AS tags, '2024-02-01 12:00+02'::timestamptz AS time"""
    item, time = "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11", datetime(2024, 2, 1, 10)
    assert read(postgres, sql=query).taggings.rows() == [
        (item, t, "12", time) for t in ("a", "b, c")
    ]


def test_the_password_is_neither_shown_nor_stored(postgres, cli, tmp_path):
    address, model = postgres.replace("@", ":s3cret@", 1), tmp_path / "m.lore"
    printed = [
        cli("fit", address, "--sql", QUERY, "-o", model),
        cli("inspect", address, status=2),
        cli("inspect", f"{address}_absent", "--sql", QUERY, status=2),
        cli("inspect", address.replace("s3cret", "%zzs3cret"), "--sql", QUERY, status=2),
    ]
    assert not any("s3cret" in one.out + one.err for one in printed)
    with zipfile.ZipFile(model) as archive:
        assert not any(b"s3cret" in archive.read(name) for name in archive.namelist())


def test_postgresqls_numbers_padding_and_endless_times(postgres):
    query = """SELECT 7.0::numeric AS item, 'ann'::char(5) AS user, 'a' AS tag, time::timestamp
        FROM unnest(ARRAY['infinity', '10000-01-01', '2024-02-01 10:00:00.5']) AS time"""
    with pytest.warns(DataWarning, match="2 rows kept without a time"):
        rows = read(postgres, sql=query).taggings.rows()
    times = None, None, datetime(2024, 2, 1, 10, 0, 0, 500_000)
    assert rows == [("7", "a", "ann", time) for time in times]


@pytest.mark.parametrize(
    "rest", ['label AS tag FROM saves WHERE "lable" != 1', 'lower("lable") AS tag FROM saves']
)
def test_a_misspelt_name_in_quotes_is_no_text(sqlite, rest):
    with pytest.raises(DataError, match="no such column: lable"):
        read(sqlite, sql=f"SELECT page AS item, {rest}")


def test_text_in_double_quotes_is_still_compared_with(sqlite):
    query = """SELECT "page" AS "item", replace("label", 'é', 'e') || '"x"' AS tag FROM saves
        WHERE label IN ("café", "b") AND label LIKE "caf%" AND who = "007" -- "any"
    """
    assert read(sqlite, sql=query).taggings["tag"].to_list() == ['cafe"x"']


def test_a_query_of_the_tags_table_names_the_tags(sqlite):
    with closing(sqlite3.connect(sqlite)) as connection:
        connection.executescript(
            "CREATE TABLE tags (id, name); INSERT INTO tags VALUES (5, 'jazz')"
        )
    data = read(sqlite, sql=["SELECT id, name FROM tags", "SELECT 1 AS item, 5 AS tag_id"])
    assert data.taggings.rows() == [("1", "jazz")]
