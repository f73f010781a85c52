import re
import subprocess
import sys
from contextlib import contextmanager

import polars as pl
import pytest
from explorer import LONG_NAMES
from starlette.testclient import TestClient

import taglore
from taglore.web.access import Access
from taglore.web.app import create_app


@pytest.fixture(scope="session")
def client_for():
    def client_for(path, journal=None, **access):
        return TestClient(create_app(path, Access(**access), journal=journal), "http://127.0.0.1")

    return client_for


@pytest.fixture(scope="session")
def client(client_for, demo_file):
    return client_for(demo_file)


@pytest.fixture(scope="session")
def hostile():
    """Names that would do harm if they were taken for anything but text."""
    return {
        "item": "https://a.example/b/../c?d=1&e=%2F#f",
        "title": '<img src=x onerror="alert(1)"> & co',
        "tag": "=</a><script>alert(2)</script>",
        "user": '../"><svg onload=alert(3)>',
        "url": "javascript:alert(4)",
    }


@pytest.fixture(scope="session")
def hostile_file(demo, hostile, tmp_path_factory):
    usual = {
        "item": "cars-1",
        "tag": "jaguar",
        "user": "driver-1",
        "title": "Restoring a Jaguar E-Type",
    }
    taggings, interactions, items = (
        table.with_columns(
            pl.col(c).replace(old, hostile[c]) for c, old in usual.items() if c in table
        )
        for table in (demo.taggings, demo.interactions, demo.items)
    )
    items = items.with_columns(
        url=pl.lit(hostile["url"]), text=pl.col("text") + " &lt;script&gt;alert(5)&lt;/script&gt;"
    )
    path = tmp_path_factory.mktemp("hostile") / "<b>.lore"
    taglore.fit(taglore.Folksonomy(taggings, interactions, items)).save(path)
    return path


@pytest.fixture(scope="session")
def long_names_file(tmp_path_factory):
    """Its first tag is on every item, twice, and so leads every topic."""
    first, *others = LONG_NAMES
    rows = [
        (str(item), tag, count)
        for item in range(10 * len(others))
        for tag, count in ((first, 2), (others[item % len(others)], 1))
    ]
    data = taglore.Folksonomy(pl.DataFrame(rows, ["item", "tag", "count"], orient="row"))
    path = tmp_path_factory.mktemp("long") / "long.lore"
    taglore.models.LDA(n_topics=8, n_sweeps=20).fit(data).save(path)
    return path


@pytest.fixture(scope="session")
def running():
    """A command that serves on 127.0.0.1, as its process and its address."""

    @contextmanager
    def running(*arguments):
        command = [sys.executable, "-m", "taglore", *map(str, arguments), "--port", "0"]
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
            try:
                addresses = (re.search(r"http://127\.0\.0\.1:\d+", line) for line in process.stderr)
                yield process, next(filter(None, addresses))[0]
            finally:
                process.terminate()

    return running
