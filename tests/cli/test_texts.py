"""`taglore suggest`, `explain` and `snippet`."""

import io
import json
import re

import polars as pl
import pytest

from taglore.cli import output

TEXT = "Freshly roasted beans make the best espresso"
BATCH = f"{TEXT}\r\n\r\nzzz\r\nThe engine and the gearbox\r\n"


def test_suggestions_equal_the_librarys(cli, demo_file, demo_lore):
    for arguments, asked in [
        (["caring for a ball python", "--new-only"], {"item": "snakes-1", "new_only": True}),
        (["--text", TEXT, "--fitting"], {"text": TEXT, "n": None}),
        (["--user", "driver-1", "-n", 2], {"user": "driver-1", "n": 2}),
    ]:
        rows = json.loads(cli("suggest", demo_file, *arguments, "--format", "json").out)
        assert rows == demo_lore.suggest(**asked).to_dicts()


@pytest.mark.parametrize("command", [["suggest", "--fitting"], ["explain"], ["snippet", "coffee"]])
def test_a_batch_comes_from_a_file_or_stdin(cli, demo_file, write, monkeypatch, command):
    asked = command[0], demo_file, *command[1:], "--file"
    path = write(BATCH.encode("utf-16"), "texts.txt")
    rows = pl.read_json(cli(*asked, path, "--format", "json").out.encode())
    bases = rows["query", "basis"].unique(maintain_order=True).rows()
    assert bases == [(0, "model"), (1, "none"), (2, "none"), (3, "model")]
    table = cli(*asked, path).out
    assert re.search('no evidence .* text 3, "zzz"', table)
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(BATCH.encode())))
    monkeypatch.setattr(output, "_ROWS_AT_ONCE", 10)
    assert cli(*asked, "-").out == table


def test_words_are_marked_in_colour_or_else_in_brackets(cli, demo_file, monkeypatch):
    asked = "explain", demo_file, "--text", f"<p>{TEXT} \x1b[2J</p>", "--tag", "coffee"
    plain = cli(*asked).out
    assert "best espresso[coffee] " in plain
    assert "\x1b" not in plain
    monkeypatch.setattr(output.Output, "takes_colour", True)
    coloured = cli(*asked).out
    assert re.search(r"best \x1b\[[\d;]+mespresso\x1b\[0m ", coloured)
    assert "\x1b[2J" not in coloured


def test_angle_brackets_stay_unless_the_text_is_html(cli, demo_file):
    text = "Why is <Z> in my espresso? I use List<Bean>."
    for command in ["explain"], ["snippet", "coffee"]:
        for given, is_kept in (text, True), (f"<p>{text}</p>", False):
            shown = cli(command[0], demo_file, *command[1:], "--text", given).out.partition("\n")[2]
            assert ("is <Z> in" in shown) == is_kept


def test_overlapping_words_are_marked_as_one(cli, write, tmp_path):
    cli("fit", write("item,tag,text\n1,猫,小猫吃鱼\n2,车,汽车很快\n"), "-o", tmp_path / "m")
    printed = cli("explain", tmp_path / "m", "--text", "小猫吃鱼", "--text", "汽车").out
    assert "\n小猫吃鱼[猫]\n" in printed
    assert "\n汽车[车]\n" in printed


def test_all_names_each_item(cli, demo_file, demo):
    rows = json.loads(cli("snippet", demo_file, "venom", "--all", "--format", "json").out)
    assert {row["item"] for row in rows} == set(demo.taggings.filter(tag="venom")["item"])
    rows = json.loads(cli("suggest", demo_file, "--all", "-n", 1, "--format", "json").out)
    assert sorted(row["item"] for row in rows) == sorted(demo.items["item"])


def test_a_snippet_stays_text_in_a_spreadsheet(cli, demo_file, write, tmp_path):
    data = write("item,tag,text\n1,=cmd,beans\n2,other,engine\n")
    cli("fit", data, "--model", "labeledlda", "-o", tmp_path / "m.lore")
    printed = cli("snippet", tmp_path / "m.lore", "=cmd", 1, "--format", "csv").out
    assert printed.splitlines()[1].startswith("0,1,'=cmd,0,5,beans,")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("suggest", "Give an ITEM"),
        ("explain espresso", "use --text"),
        ("explain cars-1 --all", "Give an ITEM"),
        ("suggest --file nowhere.txt", "Cannot read nowhere.txt"),
        ("snippet cofee cars-1", "Nearest: 'coffee'"),
        ("snippet coffee cars-1 --words 0", "words must be"),
    ],
)
def test_a_mistake_is_one_line(cli, demo_file, arguments, cause):
    command, *others = arguments.split()
    (line,) = cli(command, demo_file, *others, status=2).err.splitlines()
    assert cause in line
