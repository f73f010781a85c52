"""A signal or a task is one file and one registration, and is then found everywhere."""

import json
import subprocess
import sys
from pathlib import Path

import planted
import polars as pl
import pytest

import taglore
from taglore.signals.collaborative import PLSA
from taglore.signals.content import TopicOverlap
from taglore.tasks import task_named

# The fronts are built on import, so this runs in a process of its own.
PROGRAM = """
import contextlib, io, json, pathlib, sys
import toy_signal
from taglore.tasks import TASKS, task_named

TASKS["basket"] = "toy_task:Basket"
task_named("similar").variants[0].priors[toy_signal.SameInitial] = 0.1

import taglore
from fastapi.testclient import TestClient
from taglore.cli.main import run
from taglore.web.access import Access
from taglore.web.app import create_app

def cli(*arguments):
    with contextlib.redirect_stdout(io.StringIO()) as out, contextlib.redirect_stderr(out):
        assert run(arguments) == 0, out.getvalue()
    return out.getvalue()

rows, model = sys.argv[1:]
found = {"fit": cli("fit", rows, "-o", model, "--jobs", "similar,basket"), "help": cli("fit", "-h")}
data, lore = taglore.read(rows), taglore.load(model)
item = data.taggings["item"][0]
with TestClient(create_app(pathlib.Path(model), Access()), base_url="http://127.0.0.1") as client:
    found["api"] = client.get("/api/v1/basket", params={"items": item, "n": 3}).json()["rows"]
print(json.dumps(found | {
    "inspect": taglore.inspect(data, check_users=False).jobs,
    "report": lore.report().rows(),
    "evaluate": taglore.evaluate(data, "basket").filter(metric="nDCG@10").rows(named=True),
    "python": lore.basket(item, n=3).to_dicts(),
    "command": json.loads(cli("basket", model, item, "--n", "3", "--format", "json")),
    "table": cli("basket", model, item),
    "similar": lore.similar(item, n=100).to_dicts(),
}))
"""


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return tmp_path_factory.mktemp("extended") / "m.lore"


@pytest.fixture(scope="module")
def found(model):
    rows = model.with_name("rows.parquet")
    taggings = planted.taggings(20_000, n_items=300, n_users=200, words=20)
    taggings.filter(pl.col("item") % 5 == pl.col("user") % 5).write_parquet(rows)
    command = [sys.executable, "-c", PROGRAM, rows, model]
    done = subprocess.run(command, cwd=Path(__file__).parent, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def test_a_signal_gets_a_weight_a_score_and_reasons(found):
    ((*_, weight, _, score),) = (row for row in found["report"] if row[1] == "initials")
    assert 0 < weight < 1
    assert score is not None
    assert "initial" in {reason["kind"] for row in found["similar"] for reason in row["because"]}


def test_a_task_is_fitted_reported_and_evaluated(found):
    assert found["inspect"]["basket"] is None
    assert "basket" in found["help"]
    assert "basket   nDCG@10" in found["fit"]
    parts = {part: score for job, part, _, _, score, *_ in found["report"] if job == "basket"}
    assert list(parts) == ["blend", "regression", "tags", "baseline"]
    assert parts["blend"] > parts["baseline"]
    default, baseline = found["evaluate"]
    assert (default["job"], default["method"], baseline["method"]) == (
        "basket",
        "default",
        "popularity",
    )
    assert default["score"] > baseline["score"]


def test_a_task_answers_alike_in_python_the_command_line_and_http(found):
    assert [row["basis"] for row in found["python"]] == ["model"] * 3
    assert found["command"] == found["api"] == found["python"]
    assert found["table"].split()[:4] == ["query", "rank", "item", "title"]
    assert len(found["table"].splitlines()) == 11


def test_a_taglore_without_them_says_so(found, model):
    with pytest.raises(taglore.ModelFileError, match="has no 'basket'"):
        taglore.load(model)


@pytest.mark.parametrize(("task", "signal"), [("recommend", TopicOverlap), ("similar", PLSA)])
def test_any_task_may_list_a_signal_and_gets_what_that_needs(demo, monkeypatch, task, signal):
    monkeypatch.setitem(task_named(task).variants[0].priors, signal, 0.1)
    few = taglore.Folksonomy(demo.taggings.head(150))  # too few to validate on
    lore = taglore.fit(few, task)
    assert list(lore.models) == ["itm", "hybridplsa"]
    asked = few.taggings["user" if task == "recommend" else "item"][0]
    assert set(getattr(lore, task)(asked)["basis"]) == {"model"}
