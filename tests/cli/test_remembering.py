"""`update` reads files as the model's were read, and loses no role or job by mistake."""

import sqlite3
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pytest

import taglore
from taglore.data.folksonomy import unwrap, wrap

ROWS = "".join(f"u{n % 5},i{n % 7},t{n % 3}\n" for n in range(30))
QUICK = "-o m.lore --model lda --n-sweeps 2"


@pytest.fixture
def run(cli, write, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(f"who,item,tag\n{ROWS}", "who.csv")
    return lambda command, status=0: cli(*command.split(), status=status).err


def rows():
    return taglore.load("m.lore").data.taggings


def fit_and_remember_nothing(*sources, **options):
    data = wrap(replace(unwrap(taglore.read(*sources, **options)), read_options={}))
    taglore.models.LDA(n_sweeps=2).fit(data).save("m.lore")


def refused(run, command):
    before, line = Path("m.lore").read_bytes(), run(command, status=2).splitlines()[-1]
    assert Path("m.lore").read_bytes() == before
    return line


@pytest.mark.parametrize("mode", ["replace", "add"])
def test_columns_are_remembered_and_the_forgotten_stay_out(run, mode):
    run(f"fit who.csv --columns user=who {QUICK}")
    run("forget m.lore --user u0")
    for _ in range(2):
        run(f"update m.lore who.csv --mode {mode}")
    assert set(rows()["user"]) == {"u1", "u2", "u3", "u4"}


def test_the_other_options_are_remembered_and_utf8_is_still_read(run, write):
    export = "item;tags;date;count\na;джаз рок;01/02/2024;1,125\n"
    write(export.encode("cp1251"), "a.csv")
    write(export.replace("\na;", "\nb;"), "b.csv")
    write(export.replace("\na;", "\nc;").encode("cp1251"), "c.csv")
    run(f"fit a.csv --encoding cp1251 --day-first --decimal , --tag-separator з {QUICK}")
    run("update m.lore b.csv c.csv --mode add")
    assert rows().drop("item").rows() == rows().drop("item").rows()[:2] * 3


def test_a_given_column_wins_and_lasts_only_with_a_full_export(run, write):
    run(f"fit who.csv --columns user=who {QUICK}")
    write("who,by,item,tag\nx,v,j,t1\n", "new.csv")
    run("update m.lore new.csv --mode add --columns user=by")
    assert rows()["user"][-1] == "v"
    assert "Gone: 1 tagging" in run("update m.lore who.csv")
    write(f"by,item,tag\n{ROWS}", "by.csv")
    run("update m.lore by.csv --columns user=by")
    assert "No row has changed" in run("update m.lore by.csv")


@pytest.mark.parametrize("header", ["", "name,id,label\n"])
def test_a_columns_number_does_not_apply_under_another_header(run, write, header):
    write(header + ROWS, "old.csv")
    run(f"fit old.csv --columns user=1,item=2,tag=3 {QUICK}")
    assert "No row has changed" in run("update m.lore old.csv")
    write("tag,user,item\nt1,v,j\n", "new.csv")
    run("update m.lore new.csv --mode add")
    assert rows().row(-1) == ("j", "t1", "v")


def test_one_persons_export_is_named_as_before(run, write):
    for name in "ann", "bob":
        write(f'url,tags\nhttp://{name}.example,"a,b"\n', f"{name}/links.csv")
    run(f"fit ann bob {QUICK}")
    run("forget m.lore --user ann")
    run("update m.lore ann/links.csv --mode add")
    assert rows()["user"].to_list() == ["bob", "bob"]


def test_a_query_is_not_stored(run):
    with closing(sqlite3.connect("shop.db")) as database:
        database.executescript("CREATE TABLE t (item, word); INSERT INTO t VALUES (1, 'x')")
    query = "SELECT * FROM t WHERE word != 'hunter2'"
    fit = taglore.models.LDA(n_sweeps=2).fit
    fit(taglore.read("shop.db", sql=query, columns={"tag": "word"})).save("m.lore")
    assert b'"word"' in Path("m.lore").read_bytes()
    assert b"hunter2" not in Path("m.lore").read_bytes()


@pytest.mark.parametrize("mode", ["replace", "add"])
def test_a_model_that_remembers_nothing_keeps_its_users(run, mode):
    fit_and_remember_nothing("who.csv", columns={"user": "who"})
    command = f"update m.lore who.csv --mode {mode}"
    assert "No user column was found in who.csv" in refused(run, command)
    run(f"{command} -o other.lore")

    run("forget m.lore --user u0")
    for output in "", "-o m.lore":
        assert "come back as anonymous" in refused(run, f"{command} {output}")
    with pytest.raises(taglore.DataError, match="come back as anonymous"):
        taglore.load("m.lore").update(taglore.read("who.csv"), mode=mode)
    run(f"{command} --columns user=who")


def test_one_small_file_of_an_export_does_not_lose_its_users(run, write):
    write("by,item,tag\nv,j,t1\n", "by.csv")
    run(f"fit who.csv --columns user=who {QUICK}")
    assert "found in by.csv" in refused(run, "update m.lore who.csv by.csv")


def test_a_catalogues_tags_need_no_users(run, write):
    write("item,tag,price\nj,t1,5\n", "shop.csv")
    run(f"fit who.csv shop.csv --columns user=who {QUICK}")
    run("update m.lore shop.csv --mode add")
    run("forget m.lore --user u0")
    run("update m.lore who.csv shop.csv")


@pytest.mark.parametrize("role", ["title", "text", "url", "rating", "count", "time"])
def test_a_renamed_column_is_not_lost(run, write, role):
    export = "user,item,title,text,url,rating,count,time\nu1,i1,A,B,http://c,5,2,2024-01-31\n"
    write(export, "more.csv")
    fit_and_remember_nothing("who.csv", "more.csv")
    write(export.replace(role, "renamed"), "more.csv")
    assert f"--columns {role}=NAME" in refused(run, "update m.lore who.csv more.csv")
    run("update m.lore who.csv more.csv -o m.lore")


def test_a_job_is_not_lost(run, write):
    write("item,tag\ni1,x\ni2,x\n", "tags.csv")
    write("user,item,rating\nu,i1,5\nv,i2,5\n", "likes.csv")
    run("fit tags.csv likes.csv -o m.lore --job similar,recommend")
    command = "update m.lore tags.csv likes.csv --min-rating 6"
    assert "does not support recommend" in refused(run, command)
    run(f"{command} -o m.lore")


def test_an_update_reports_only_the_rating_threshold_that_it_uses(run, write):
    write("item,tag\ni1,x\ni2,x\n", "tags.csv")
    write("user,item,rating\nu,i1,5\nv,i2,3\n", "likes.csv")
    run("fit tags.csv likes.csv -o m.lore --job similar --min-rating 3")
    lines = run("update m.lore tags.csv likes.csv").splitlines()
    assert [line for line in lines if "count as likes" in line] == [
        "Ratings of 3 or more count as likes: 100%."
    ]
