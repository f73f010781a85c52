import json
import logging
import os
import subprocess
import sys
from functools import partial
from pathlib import Path

import examples
import messy
import planted
import polars as pl
import pytest
from hypothesis import settings

import taglore
from taglore.cli.main import run

# No test reaches Hugging Face but through the `minilm` fixture, and none finds a cached model.
# xdist's workers inherit the changed environment, so what it had before is passed on too.
_OFFLINE = {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(Path(__file__).parent / "no-models")}
_BEFORE = json.dumps({name: os.environ[name] for name in _OFFLINE if name in os.environ})
_ONLINE = {name: value for name, value in os.environ.items() if name not in _OFFLINE}
_ONLINE |= json.loads(os.environ.setdefault("TAGLORE_TESTS_HUB", _BEFORE))
os.environ |= _OFFLINE

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--refresh-docs", action="store_true", help="rewrite outdated outputs")


@pytest.fixture(scope="session")
def real_data():
    if not os.environ.get("TAGLORE_DATA"):
        pytest.skip("TAGLORE_DATA does not name a folder of real data")
    return Path(os.environ["TAGLORE_DATA"])


@pytest.fixture(scope="session", autouse=True)
def _without_the_note_on_embeddings():
    """So that outputs are compared without it. `note_on_embeddings` brings it back."""
    logging.getLogger("taglore").addFilter(_is_not_the_note)


@pytest.fixture
def note_on_embeddings():
    (log := logging.getLogger("taglore")).removeFilter(_is_not_the_note)
    yield
    log.addFilter(_is_not_the_note)


def _is_not_the_note(record):
    return not record.getMessage().startswith("Going on without embeddings")


@pytest.fixture(scope="session")
def minilm():
    """The folder of the model that `TAGLORE_EMBEDDINGS` names, which is downloaded."""
    if not (name := os.environ.get("TAGLORE_EMBEDDINGS")):
        pytest.skip("TAGLORE_EMBEDDINGS does not name a model to download")
    code = f"from taglore.readers.encoder import Encoder; print(Encoder({name!r}).folder)"
    ran = subprocess.run([sys.executable, "-c", code], env=_ONLINE, capture_output=True, text=True)
    assert not ran.returncode, ran.stderr
    return Path(ran.stdout.strip())


@pytest.fixture(scope="session")
def demo():
    return taglore.demo_data()


@pytest.fixture(scope="session")
def demo_lore(demo):
    return taglore.fit(demo)


@pytest.fixture(scope="session")
def demo_file(demo_lore, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "demo.lore"
    demo_lore.save(path)
    return path


@pytest.fixture(scope="session")
def shop():
    return taglore.fit(planted.shop_data())


@pytest.fixture
def shop_file(shop, tmp_path):
    shop.save(path := tmp_path / "shop.lore")
    return path


@pytest.fixture(scope="session")
def library():
    """Its first item on jazz lacks that tag, and its first on coffee has a stray one."""
    rows = messy.taggings()
    stray = rows.filter(item="coffee-0").head(1).with_columns(tag=pl.lit("programming"))
    return taglore.fit(taglore.Folksonomy(rows.remove(item="jazz-0", tag="jazz").vstack(stray)))


@pytest.fixture
def library_file(library, tmp_path):
    library.save(path := tmp_path / "library.lore")
    return path


@pytest.fixture
def write(tmp_path):
    def write(content, name="tags.csv"):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture
def cli(capsys):
    """Runs a command, checks its exit status, and returns what it printed."""

    def cli(*arguments, status=0):
        capsys.readouterr()
        actual = run([str(argument) for argument in arguments])
        printed = capsys.readouterr()
        assert actual == status, printed.err
        return printed

    return cli


@pytest.fixture
def run_page(cli, pytestconfig, tmp_path, monkeypatch):
    """Runs a page's examples in an empty folder."""
    monkeypatch.chdir(tmp_path)
    return partial(examples.run_page, cli=cli, refresh=pytestconfig.getoption("refresh_docs"))
