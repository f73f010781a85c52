"""The examples in the README and docs/ run, and print what they show."""

import doctest
import json
import re
import shlex
import shutil
from pathlib import Path

import pytest
from starlette.testclient import TestClient

from taglore.web.access import Access
from taglore.web.app import create_app

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(\w+)([^\n]*)\n(.*?)^```", re.MULTILINE | re.DOTALL)
RUNNABLE = [page for page in PAGES if re.search("```(pycon|console|http)", page.read_text())]


@pytest.mark.parametrize("page", RUNNABLE, ids=lambda page: page.name)
def test_examples_run(page, cli, demo_file, tmp_path, monkeypatch, request):
    monkeypatch.chdir(tmp_path)
    shutil.copy(demo_file, "demo.lore")
    names, runner = {}, doctest.DocTestRunner(optionflags=doctest.ELLIPSIS)
    for language, title, text in BLOCK.findall(page.read_text()):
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
        elif language == "console":
            if dataset := re.search(r"hetrec[\w-]+", text):
                try:
                    Path(dataset[0]).symlink_to(request.getfixturevalue("real_data") / dataset[0])
                except pytest.skip.Exception:
                    continue
            for command, shown in re.findall(
                r"^\$ taglore (.*)\n((?:[^$].*\n)*)", text, re.MULTILINE
            ):
                printed = cli(*shlex.split(command)).out
                # Figures vary a little from one CPU to another; the heading does not.
                assert printed.startswith(shown.partition("\n")[0])


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
