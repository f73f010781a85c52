"""Text that is not valid Unicode is refused in one line, wherever it is given."""

import json
import os

import pandas as pd
import pytest
from starlette.testclient import TestClient

import taglore
from taglore.web.access import Access
from taglore.web.app import create_app

BAD = "caf\udce9"  # as Python gets caf\xe9 from a shell
ROWS = {"item": ["a", "b"], "tag": ["x", "y"]}


@pytest.mark.parametrize(
    "command",
    [
        "explain MODEL --text BAD",
        "suggest MODEL --text BAD",
        "similar MODEL BAD",
        "search MODEL java --user BAD --on-unknown fallback",
        "snippet MODEL BAD cars-1",
        "find MODEL BAD",
        "inspect tags.csv --ignore-tags BAD",
    ],
)
def test_in_an_argument(cli, demo_file, command):
    arguments = [{"MODEL": demo_file, "BAD": BAD}.get(word, word) for word in command.split()]
    message = cli(*arguments, status=2).err
    assert message == "taglore: An argument is not valid Unicode: 'caf\\udce9'.\n"


def test_a_token_is_not_shown(cli, demo_file):
    printed = cli("serve", demo_file, "--host", "127.0.0.1", "--token", BAD, status=2)
    assert "caf" not in printed.err


def test_a_files_name_may_hold_any_bytes(write, tmp_path):
    data = taglore.read(write("item,tag\na,x\n", f"{BAD}.csv"))
    taglore.models.LDA(n_sweeps=2).fit(data, checkpoint=tmp_path / BAD).save(
        tmp_path / f"{BAD}.lore"
    )
    assert os.path.exists(os.fsencode(tmp_path) + b"/caf\xe9.lore")


@pytest.mark.parametrize("question", ["suggest", "explain", "snippet"])
@pytest.mark.parametrize("text", [[["\ud800"]], {"\ud800": 1}, [{"\ud800": 1}]])
def test_in_the_words_of_a_request(demo_file, question, text):
    client = TestClient(create_app(demo_file, Access()), "http://127.0.0.1")
    body = json.dumps({"text": text} | ({"tag": "java"} if question == "snippet" else {}))
    headers = {"content-type": "application/json"}
    response = client.post(f"/api/v1/{question}", content=body, headers=headers)
    assert response.status_code == 422
    assert "not valid Unicode" in response.json()["error"]["message"]


@pytest.mark.parametrize(
    "call",
    [
        lambda _: taglore.Folksonomy(ROWS | {"tag": ["x", BAD]}),
        lambda _: taglore.read(pd.DataFrame(ROWS | {"tag": ["x", BAD]}, dtype=object)),
        lambda _: taglore.Folksonomy(ROWS, ignore_tags=[BAD]),
        lambda _: taglore.Folksonomy(ROWS, merge_tags={"x": BAD}),
        lambda _: taglore.read("postgresql://127.0.0.1:1/shop", sql=BAD),
        lambda lore: lore.suggest(text={BAD: 1}),
        lambda lore: lore.forget(users=BAD, on_unknown="fallback"),
    ],
)
def test_in_a_call(demo_lore, call):
    with pytest.raises(taglore.TagloreError, match=r"not valid Unicode: 'caf\\udce9'"):
        call(demo_lore)


@pytest.mark.parametrize(
    "call",
    [
        lambda _, path: taglore.read(path),
        lambda _, path: taglore.load(path),
        lambda lore, path: lore.save(path),
        lambda lore, path: taglore.fit(lore.data, checkpoint=path),
    ],
)
def test_in_a_path(demo_lore, call):
    with pytest.raises(taglore.SettingError, match="cannot be the name of a file"):
        call(demo_lore, "\ud800")
