"""The journal under kills, a full disk, and files that are not what they should be."""

import resource
import shutil
import sqlite3
import subprocess
import sys
import threading
from contextlib import closing, suppress
from pathlib import Path

import httpx2 as httpx
import psutil
import pytest

import taglore
from taglore.data.events import Event
from taglore.storage.journal import VERSION, Journal

SAVED = Path(__file__).parents[1] / "promises" / "saved"


def click(number):
    return {"id": number, "user": f"visitor-{number}", "item": "kettle-1"}


def append(path, numbers):
    events = [
        Event("kettle-1", "2024-05-01T00:00:00.000000", str(n), f"visitor-{n}") for n in numbers
    ]
    with closing(Journal(path, create=True)) as journal:
        journal.append(events)
    return path


def visitors(lore):
    users = lore.data.interactions["user"]
    return sorted(users.filter(users.str.starts_with("visitor")).str.slice(8).cast(int))


@pytest.mark.slow
def test_a_killed_server_loses_no_event_that_it_acknowledged(running, shop, shop_file, tmp_path):
    serving, acknowledged = ("serve", shop_file, "--journal", tmp_path / "site.db"), []
    with running(*serving) as (process, address), suppress(httpx.TransportError):
        for number in range(10_000):
            httpx.post(
                f"{address}/api/v1/events", json=click(number), timeout=60
            ).raise_for_status()
            acknowledged.append(number)
            if number == 10:
                threading.Timer(0.05, process.kill).start()
    with running(*serving, "--workers", 2) as (_, address):
        for number in *acknowledged, len(acknowledged):  # the last may or may not have been stored
            receipt = httpx.post(f"{address}/api/v1/events", json=click(number), timeout=60).json()
            assert receipt["duplicates"] == 1 or number == len(acknowledged)
            assert httpx.get(f"{address}/api/v1/recommend?user=visitor-{number}").is_success
    assert visitors(shop.update(journal=tmp_path / "site.db")) == [*acknowledged, len(acknowledged)]


@pytest.mark.skipif(not hasattr(psutil.Process, "rlimit"), reason="it limits another process")
def test_a_full_disk_refuses_events_and_goes_on_answering(running, shop, shop_file, tmp_path):
    with running("serve", shop_file, "--journal", path := tmp_path / "site.db") as (
        process,
        address,
    ):

        def send(numbers):
            return httpx.post(f"{address}/api/v1/events", json=[*map(click, numbers)], timeout=60)

        assert send([0]).is_success
        server, unlimited = psutil.Process(process.pid), resource.RLIM_INFINITY
        server.rlimit(resource.RLIMIT_FSIZE, (40_000, unlimited))
        refusal = send(range(1, 1000))
        assert (refusal.status_code, "Cannot write the journal" in refusal.text) == (503, True)
        statuses = (
            httpx.get(f"{address}/api/v1/recommend?user=visitor-{n}").status_code for n in (0, 1)
        )
        assert list(statuses) == [200, 404]
        server.rlimit(resource.RLIMIT_FSIZE, (unlimited, unlimited))
        assert send(range(5)).json()["stored"] == 4
    assert visitors(shop.update(journal=path)) == [0, 1, 2, 3, 4]


KILLED = """
import os, pkgutil, sys
from taglore.cli.main import run
owner, name = pkgutil.resolve_name(sys.argv[1]), sys.argv[2]
step = getattr(owner, name)
setattr(owner, name, lambda *given, **named: [step(*given, **named), os._exit(9)])
run(sys.argv[3:])
"""


@pytest.mark.slow
@pytest.mark.parametrize(
    ("command", "owner", "step"),
    [
        ("update", "taglore.storage.journal:Journal", "after"),
        ("update", "taglore.tasks.trained:Trained", "updated"),
        ("update", "numpy", "save"),
        ("update", "taglore.storage.archive", "write"),
        ("forget", "taglore.storage.journal:Journal", "erase"),
        ("forget", "taglore.storage.archive", "write"),
    ],
)
def test_a_command_killed_after_any_step_can_be_run_again(
    cli, shop_file, tmp_path, command, owner, step
):
    path, is_update = append(tmp_path / "site.db", range(3)), command == "update"
    arguments = [command, shop_file, "--journal", path]
    arguments += [] if is_update else ["--user", "visitor-1", "--on-unknown", "fallback"]
    killed = subprocess.run(
        [sys.executable, "-c", KILLED, owner, step, *arguments], capture_output=True
    )
    assert killed.returncode == 9, killed.stderr
    append(path, [1, 3])
    cli(*arguments)
    cli("update", shop_file, "--journal", path)
    assert visitors(taglore.load(shop_file)) == [0, *[1] * is_update, 2, 3]


def test_events_after_a_restored_backup_are_not_taken_for_old_ones(shop, tmp_path):
    path = append(tmp_path / "site.db", [0])
    shutil.copy(path, backup := tmp_path / "backup.db")
    updated = shop.update(journal=append(path, [1, 2]))
    shutil.copy(backup, path)
    assert visitors(updated.update(journal=append(path, [3]))) == [0, 1, 2, 3]


def test_a_deleted_journal_acknowledges_nothing(client_for, shop_file, tmp_path):
    with client_for(shop_file, path := tmp_path / "site.db") as client:
        path.unlink()
        assert client.post("/api/v1/events", json=click(0)).status_code == 503


def test_another_file_is_refused_and_left_as_it_was(cli, shop_file, tmp_path):
    with closing(sqlite3.connect(other := tmp_path / "orders.db")) as db:
        db.execute("CREATE TABLE events (item)")
    with closing(sqlite3.connect(newer := append(tmp_path / "newer.db", []))) as db:
        db.execute(f"PRAGMA user_version = {VERSION + 1}")
    for path, message in {
        other: "not a taglore journal",
        shop_file: "not a database",
        newer: "Upgrade",
    }.items():
        before = path.read_bytes()
        assert message in cli("serve", shop_file, "--journal", path, "--port", 0, status=2).err
        assert path.read_bytes() == before
    assert "no journal at" in cli("update", shop_file, "--journal", tmp_path / "x.db", status=2).err
    assert "Give the DATA" in cli("update", shop_file, status=2).err


@pytest.mark.parametrize("version", range(1, VERSION + 1))
def test_a_journal_of_every_version_is_folded_in_whole(tmp_path, version):
    shutil.copy(SAVED / f"journal-{version}.db", path := tmp_path / "site.db")
    rated = {"user": ["a", "b", "c"], "item": ["x", "x", "y"], "rating": [5, 4, 1]}
    data = taglore.Folksonomy(
        {"item": ["x"], "tag": ["t"]}, rated, {"item": ["x"], "price": [1], "brand": ["b"]}
    )
    lore = taglore.fit(data, "recommend").update(journal=path)
    assert lore.verdicts().rows() == [("parent", "new", "t", None, "accept")]
    data = lore.data
    (row,) = data.interactions.filter(user="zoë").to_dicts()
    assert (row["item"], row["count"], row["rating"], str(row["time"])) == (
        "z",
        2,
        4.5,
        "2024-05-01 10:00:00",
    )
    assert data.taggings.filter(item="z")["tag"].to_list() == ["new", "t"]
    assert data.items.sort("item").rows() == [
        ("x", None, None, None, 1.0, None),
        ("z", "Z", "A text", "https://example.com/z", 2.5, None),
    ]
