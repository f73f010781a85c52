"""No writer undoes another's change, or writes over what it read."""

import errno
import os
import re
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

import taglore
from taglore.storage.saving import locked

ROWS = "user,item,tag\n" + "".join(f"u{n % 5},i{n % 7},t{n % 3}\n" for n in range(30))
QUICK = "--model lda --n-sweeps 2"
HOLDING = """
import sys
from taglore.storage.saving import locked

with locked(sys.argv[1]):
    print("held", flush=True)
    sys.stdin.read()
"""


@pytest.fixture
def model(cli, write, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    cli("fit", write(ROWS), "-o", "m.lore", *QUICK.split())
    return Path("m.lore")


def started(*arguments):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    return subprocess.Popen([sys.executable, *arguments], **pipes, text=True)


def contents():
    return {p: p.read_bytes() for p in Path().rglob("*") if p.is_file() and p.suffix != ".lock"}


def test_an_update_waits_for_a_deletion_under_another_name_and_both_hold(model, write):
    Path("link.lore").symlink_to(model)
    write("user,item,tag\nv,j,t1\n", "new.csv")
    with locked(model):
        update = started("-m", "taglore", "update", "link.lore", "new.csv", "--mode", "add")
        first_line = update.stderr.readline()
        taglore.load(model).forget(users="u0").save(model)
    update.communicate()
    assert (first_line, update.returncode) == ("Waiting for another writer of link.lore.\n", 0)
    assert set(taglore.load(model).data.taggings["user"]) == {"u1", "u2", "u3", "u4", "v"}


@pytest.mark.parametrize(
    "arguments",
    [
        "-m taglore forget m.lore --user u0",
        "-m taglore fit tags.csv -o m.lore",
        "-m taglore demo -o m.lore",
        "-c __import__('taglore').load('m.lore').save('m.lore')",
        "-c __import__('taglore').load('m.lore').models['lda'].save('m.lore')",
    ],
)
def test_every_writer_waits_before_it_does_anything(model, arguments):
    with locked(model), started(*arguments.split()) as writer:
        first_line = writer.stderr.readline()
        writer.kill()
    assert first_line == "Waiting for another writer of m.lore.\n"


def test_a_reader_does_not_wait_and_a_kill_releases_the_lock(cli, model):
    with started("-c", HOLDING, model) as holder:
        assert holder.stdout.readline() == "held\n"
        cli("similar", model, "i1")
        holder.kill()
    assert "Waiting" not in cli("forget", model, "--user", "u0").err


def test_a_reader_writes_nothing_beside_the_model(cli, model, write):
    copy = write(model.read_bytes(), "shelf/m.lore")
    cli("similar", copy, "i1")
    cli("forget", copy, "--user", "u0", "-o", "next.lore")
    assert list(copy.parent.iterdir()) == [copy]


def test_python_does_not_undo_a_change_that_another_program_made(model):
    lore = taglore.load(model)
    for user in "u1", "u2":  # its own saves are no such change
        lore.forget(users=user).save(model)
    lore.forget(users="u0").save("other.lore")
    os.replace("other.lore", model)
    with pytest.raises(taglore.ModelFileError, match="changed in the meantime"):
        lore.forget(users="u1").forget(users="u2").save(model)
    assert "u0" not in taglore.load(model).data.taggings["user"]
    lore.save(model)  # which restores the old one on purpose


def test_two_lores_of_one_program_do_not_undo_each_other(model):
    one, other = taglore.load(model), taglore.load(model)
    one.forget(users="u0").save(model)
    with pytest.raises(taglore.ModelFileError, match="changed in the meantime"):
        other.forget(users="u1").save(model)
    assert "u0" not in taglore.load(model).data.taggings["user"]


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("evaluate data -o data/sub/a.csv", "part of the data"),
        ("evaluate data -o hard.csv", "part of the data"),
        ("evaluate data -o link.lore --format csv", "part of the data"),
        ("evaluate data -o tags.csv", "part of the data"),
        ("evaluate - -o tags.csv", "part of the data"),
        ("evaluate sqlite:///shop.db --sql x -o shop.db --format csv", "part of the data"),
        ("suggest m.lore --file - -o tags.csv", "part of the data"),
        ("suggest m.lore --text - -o tags.csv", "part of the data"),
        ("evaluate tags.csv -o m.lore --format csv", "it is a model"),
        (f"fit tags.csv -o link.lore {QUICK}", "not a model"),
        (f"fit tags.csv -o notes.lore {QUICK}", "not a model"),
        ("forget m.lore --user u0 -o link.lore", "not a model"),
        ("demo -o link.lore", "not a model"),
        ("fit tags.csv -o empty.vec --model cpfsm --vectors empty.vec", "part of the data"),
    ],
)
def test_nothing_is_written_over(cli, model, write, monkeypatch, command, message):
    Path("data").mkdir()
    os.link(write(ROWS, "data/sub/a.csv"), "hard.csv")
    Path("link.lore").symlink_to("data/sub/a.csv")
    Path("data/sub/b.csv").symlink_to("../../tags.csv")
    write("my notes", "notes.lore")
    write("", "empty.vec")
    with closing(sqlite3.connect("shop.db")) as database:
        database.execute("CREATE TABLE tags (item, tag)")
    before = contents()
    with open("tags.csv") as stdin:
        monkeypatch.setattr(sys, "stdin", stdin)
        (line,) = cli(*command.split(), status=2).err.splitlines()
    assert message in line
    assert contents() == before


def test_a_model_may_be_kept_in_the_folder_of_its_data(cli, model):
    cli("fit", ".", "-o", model, *QUICK.split())


@pytest.mark.parametrize("calls", [["replace"], ["replace", "rename"]])
def test_a_model_that_cannot_be_renamed_is_kept(cli, model, monkeypatch, calls):
    def refuse(*_):
        raise PermissionError(errno.EACCES, "Access is denied")

    before = model.read_bytes()
    with monkeypatch.context() as patch:
        for name in calls:
            patch.setattr(os, name, refuse)
        line = cli("forget", model, "--user", "u0", status=2).err.splitlines()[-1]
    kept = re.search(r"Access is denied\. The new file is kept as (\S+)\.", line)[1]
    assert model.read_bytes() == before
    if "rename" not in calls:
        cli("forget", model, "--user", "u1")  # which removes temporary files
    assert "u0" not in taglore.load(kept).data.taggings["user"]
