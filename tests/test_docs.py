"""The examples in the README and docs/ run, and print what they show."""

import doctest
import json
import re
import shutil
from pathlib import Path

import pytest
from examples import GUIDES, PAGES, blocks, needs_real_data, run_commands, run_python
from starlette.testclient import TestClient

from taglore.web.access import Access
from taglore.web.app import create_app

RUNNABLE = [page for page in PAGES if re.search("```(pycon|console|http)", page.read_text())]


@pytest.mark.parametrize("page", RUNNABLE, ids=lambda page: page.name)
def test_examples_run(page, cli, demo_file, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(demo_file, "demo.lore")
    names = {}
    for language, title, text in blocks(page):
        if language == "csv":
            Path(title.strip()).write_text(text)
        elif language == "pycon":
            names = run_python(text, names)
        elif language == "http":
            asked, shown = text.split("\n\n")
            method, path, *body = asked.split(maxsplit=2)
            client = TestClient(create_app(demo_file, Access()), "http://127.0.0.1")
            got = client.request(method, path, json=json.loads(*body) if body else None).text
            assert doctest.OutputChecker().check_output(shown.strip(), got, doctest.ELLIPSIS), got
        elif language == "console" and not needs_real_data(text):  # which test_real_data runs
            run_commands(text, cli)


@pytest.mark.parametrize("page", PAGES + GUIDES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    def exists(target, anchor):
        path = page.parent / target if target else page
        return path.exists() and (not anchor or anchor in anchors(path))

    links = re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text())
    assert [link for link in links if not exists(*link)] == []


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}
