"""The examples in the README and docs/ run, and print what they show."""

import doctest
import json
import re
import shutil
from pathlib import Path

import pytest
from examples import PAGES, blocks, needs_real_data, run_commands
from starlette.testclient import TestClient

from taglore.web.access import Access
from taglore.web.app import create_app

RUNNABLE = [page for page in PAGES if re.search("```(pycon|console|http)", page.read_text())]


@pytest.mark.parametrize("page", RUNNABLE, ids=lambda page: page.name)
def test_examples_run(page, cli, demo_file, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(demo_file, "demo.lore")
    names, runner = {}, doctest.DocTestRunner(optionflags=doctest.ELLIPSIS)
    for language, title, text in blocks(page):
        if language == "csv":
            Path(title.strip()).write_text(text)
        elif language == "pycon":
            example = doctest.DocTestParser().get_doctest(text, names, page.name, None, 0)
            assert runner.run(example, clear_globs=False).failed == 0
            names = example.globs
        elif language == "http":
            asked, shown = text.split("\n\n")
            method, path, *body = asked.split(maxsplit=2)
            client = TestClient(create_app(demo_file, Access()), "http://127.0.0.1")
            got = client.request(method, path, json=json.loads(*body) if body else None).text
            assert doctest.OutputChecker().check_output(shown.strip(), got, doctest.ELLIPSIS), got
        elif language == "console" and not needs_real_data(text):  # which test_real_data runs
            run_commands(text, cli)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
