"""The public names stay, and an idea has one name in Python, the command line and HTTP."""

import inspect
from pathlib import Path

import pytest
from fastapi import FastAPI
from promises import surface

import taglore
from taglore.web.access import Access
from taglore.web.api import QUESTIONS
from taglore.web.app import create_app

LINES = surface.lines()
ASKED = sorted({name for name in vars(taglore.Lore) if name[0] != "_"} - {"data", "models", "save"})
CALLS = {name: getattr(taglore.Lore, name) for name in ASKED} | {
    name: getattr(taglore, name) for name in ("fit", "evaluate", "inspect")
}
# A terminal decides whether there are bars, and a command always reads its data from sources.
NOT_FLAGS = {"self", "progress", "data", "frame"}
COMMANDS = {"decide": "review"}  # which also writes the sheet


def test_the_surface_is_the_pinned_one():
    """A line may be added, or gain an optional argument or a column. No other change is safe."""
    assert Path(__file__).with_name("surface.txt").read_text().splitlines() == LINES


def test_every_route_of_the_server_is_pinned(demo_file, monkeypatch):
    routes = []
    monkeypatch.setattr(FastAPI, "include_router", lambda _, one, **__: routes.extend(one.routes))
    create_app(demo_file, Access()).state.model.close()
    served = {(verb, route.path) for route in routes for verb in route.methods - {"HEAD"}}
    assert served == {tuple(line.split()[:2]) for line in LINES if line.startswith(("GET", "POST"))}


def test_http_has_each_question_with_the_arguments_of_python():
    assert {question.name for question in QUESTIONS} == set(ASKED) - {"update", "forget", "decide"}
    for question in QUESTIONS:
        names = " ".join(["", *list(inspect.signature(CALLS[question.name]).parameters)[1:]])
        assert {f"{verb} /api/v1/{question.name}{names}" for verb in ("GET", "POST")} < set(LINES)


@pytest.mark.parametrize("name", CALLS)
def test_a_command_has_the_arguments_of_python(name):
    given = surface.commands()[COMMANDS.get(name, name.replace("_", "-"))].params
    spellings = {flag.lstrip("-").replace("-", "_") for one in given for flag in one.opts}
    spellings |= {one.name.removesuffix("s") for one in given if one.nargs == -1}
    wanted = set(inspect.signature(CALLS[name]).parameters) - NOT_FLAGS
    if "sources" in spellings:
        wanted |= set(inspect.signature(taglore.read).parameters)
    assert wanted - spellings == set()
