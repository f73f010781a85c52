import csv
import io
import json

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import taglore

BANDS = """item,title,tag
1,311,rock
311,Blur,rock
3,Twin,rock
4,twin,pop
5,=SUM(A1),@cmd
6,\x1b[2J[red]x[/red],@cmd
-7,Minus,pop
"""


@pytest.fixture
def bands(cli, write, tmp_path):
    cli("fit", write(BANDS), "-o", tmp_path / "bands.lore")
    return tmp_path / "bands.lore"


def test_the_demo_says_it_is_made_up_and_what_to_try(cli, tmp_path):
    printed = cli("demo", "-o", tmp_path / "d.lore").out
    assert "made-up" in printed
    assert "Similar to Restoring a Jaguar E-Type" in printed
    assert "java has 3 senses" in printed
    car_lover, wildlife_lover = printed.split("Items for jaguar")[1:]
    assert car_lover.count(" cars-") == wildlife_lover.count(" big-cats-") == 3
    assert f"similar {tmp_path / 'd.lore'} 'Caring for a ball python'" in printed
    assert "snakes-" in cli("similar", tmp_path / "d.lore", "Caring for a ball python").out


def test_fit_reports_on_stderr(cli, write, tmp_path):
    printed = cli("fit", write("item,tag\n1,a\n2,a\n3,\n"), "-o", tmp_path / "m.lore")
    assert printed.out == ""
    for expected in (
        "Read 2 taggings",
        "no tag, first at line 4",
        "prior weights are used",
        "Try: taglore similar",
        "Try: taglore search",
    ):
        assert printed.err.count(expected) == 1


def test_fit_passes_its_options_on(cli, write, tmp_path):
    path = write("a,b,c\n1,X,u\n1,y,v\n2,junk,u\n2,z,v\n3,X,u\n")
    cli(
        *(
            "fit",
            path,
            "-o",
            tmp_path / "m.lore",
            "--columns",
            "item=a,tag=b",
            "--columns",
            "user=c",
        ),
        *("--ignore-tags", "junk", "--merge-tags", "y=z", "--model", "itm", "--n-topics", 3),
        *("--n-interests", 4, "--n-sweeps", 7, "--chains", 2, "--seed", 9),
    )
    model = taglore.load(tmp_path / "m.lore").models["itm"]
    assert (model.n_topics_, model.n_interests_, model.n_sweeps_, model.chains, model.seed) == (
        3,
        4,
        7,
        2,
        9,
    )
    assert (model.tags_, model.users_) == (["X", "z"], ["u", "v"])


def test_similar_prints_titles_and_reasons(cli, demo_file, demo_lore):
    lines = cli("similar", demo_file, "restoring a jaguar e-type", "-n", 2).out.splitlines()
    best = demo_lore.similar("cars-1").row(0, named=True)
    assert len(lines) == 4
    assert lines[0] == "Similar to Restoring a Jaguar E-Type (cars-1)"
    assert best["title"] in lines[2]
    assert best["because"][0]["label"] in lines[2]


def test_every_format_has_the_librarys_answer(cli, demo_file, demo_lore, tmp_path):
    expected = demo_lore.similar(["cars-1", "coffee-1"], tagged="java", exclude="coffee-2")
    command = (
        "similar",
        demo_file,
        "cars-1",
        "coffee-1",
        "--tagged",
        "java",
        "--exclude",
        "coffee-2",
    )
    assert json.loads(cli(*command, "--format", "json").out) == expected.to_dicts()
    as_csv = cli(*command, "--format", "csv").out
    assert_frame_equal(pl.read_csv(as_csv.encode()).drop("because"), expected.drop("because"))
    for suffix in ("csv", "parquet"):
        assert cli(*command, "-o", tmp_path / f"a.{suffix}").out == ""
    assert (tmp_path / "a.csv").read_text() == as_csv
    assert_frame_equal(pl.read_parquet(tmp_path / "a.parquet"), expected)


def test_all_answers_for_every_item(cli, demo_file, demo):
    rows = json.loads(cli("similar", demo_file, "--all", "-n", 1, "--format", "json").out)
    assert sorted(row["source"] for row in rows) == sorted(demo.items["item"])


def test_topics_have_the_same_numbers_as_in_python(cli, demo_file, demo_lore):
    largest = demo_lore.topics(3).sort("share").row(-1, named=True)
    lines = cli("interests", demo_file, "-n", 3).out.splitlines()
    assert (
        lines[0]
        == f"Topic {largest['topic']} ({largest['share']:.1%}): {', '.join(largest['tags'])}"
    )
    assert largest["titles"][0] in lines[1]
    assert lines[2].startswith("  interest ")
    assert (
        json.loads(cli("topics", demo_file, "-n", 10, "--format", "json").out)
        == demo_lore.topics().to_dicts()
    )


def test_ids_and_titles_that_collide(cli, bands):
    assert "Add --id or --title" in cli("similar", bands, "311", status=2).err
    assert cli("similar", bands, "--id", "311").out.startswith("Similar to Blur (311)")
    assert cli("similar", bands, "311", "--title").out.startswith("Similar to 311 (1)")
    assert cli("similar", bands, "Twin").out.startswith("Similar to Twin (3)")
    assert "2 items match 'TWIN'" in cli("similar", bands, "TWIN", status=2).err


def test_a_fallback_is_called_one(cli, bands):
    assert "these are the popular" in cli("similar", bands, "zz", "--on-unknown", "fallback").out


def test_users_text_stays_text(cli, bands):
    for command in (("similar", bands, "Blur"), ("topics", bands)):
        table = cli(*command).out
        assert "\x1b" not in table
        assert r"\x1b[2J[red]x[/red]" in table
    rows = list(csv.DictReader(io.StringIO(cli("similar", bands, "6", "--format", "csv").out)))
    assert (rows[0]["title"], rows[0]["because"]) == ("'=SUM(A1)", "'@cmd")
    assert "-7" in [row["item"] for row in rows]


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("fit absent.csv -o old.lore", "no file or folder at absent.csv"),
        ("fit empty.csv -o old.lore", "empty.csv is empty"),
        ("fit shape.csv -o old.lore", "needs a header"),
        ("fit titles.csv -o old.lore", "needs taggings"),
        ("fit tags.csv", "Missing option '--output'"),
        ("fit tags.csv -o tags.csv", "part of the data"),
        ("fit -o titles.csv tags.csv", "titles.csv: that file is not a model"),
        ("update old.lore tags.csv -o titles.csv", "titles.csv: that file is not a model"),
        ("demo -o titles.csv", "titles.csv: that file is not a model"),
        ("fit tags.csv -o nowhere/m.lore", "no folder nowhere"),
        ("fit tags.csv -o .", "it is a folder"),
        ("fit tags.csv -o old.lore --threads 0", "--threads must be"),
        ("fit tags.csv -o old.lore --model itm --n-topics 0", "--n-topics must be"),
        (
            "fit tags.csv -o old.lore --model lda --n-interests 2",
            "a setting of --model itm or contentitm or hdpitm",
        ),
        ("fit tags.csv -o old.lore --max-topics 9", "a setting of --model hdp or hdpitm"),
        ("inspect absent.csv", "no file or folder at absent.csv"),
        ("inspect tags.csv --tagger-cap 0", "tagger_cap must be"),
        ("search old.lore", "Give a TAG"),
        ("search old.lore jagaur", "Nearest: 'jaguar'"),
        ("search old.lore jaguar --user nobody", "no user 'nobody'"),
        ("senses old.lore java --all", "Give a TAG"),
        ("similar old.lore cars-1 --tag cars", "one of these: an ITEM"),
        ("fit tags.csv -o old.lore --model magic", "'magic' is not one of"),
        ("fit tags.csv -o old.lore --seed x", "--seed"),
        ("fit tags.csv -o old.lore --columns item", "pairs joined by ="),
        ("similar old.lore Jagwar", "no item 'Jagwar'"),
        ("similar old.lore jaguar", "Nearest: 'Jaguar"),
        ("similar old.lore", "one of these: an ITEM"),
        ("similar old.lore cars-1 -n 0", "n must be"),
        ("similar old.lore cars-1 -o a.doc", "give --format"),
        ("similar old.lore cars-1 -o old.lore --format csv", "it is the model"),
        ("similar cut.lore cars-1", "cut.lore is truncated"),
        ("topics tags.csv", "not a taglore model"),
        ("dance", "No such command"),
    ],
)
def test_a_mistake_is_one_line_and_loses_nothing(
    cli, write, demo_file, monkeypatch, tmp_path, command, message
):
    files = {
        "old.lore": demo_file.read_bytes(),
        "cut.lore": demo_file.read_bytes()[:5000],
        "tags.csv": b"item,tag\n1,a\n",
        "titles.csv": b"item,title\n1,a\n",
        "shape.csv": b"x,y\n1,2\n",
        "empty.csv": b"",
    }
    for name, content in files.items():
        write(content, name)
    monkeypatch.chdir(tmp_path)
    printed = cli(*command.split(), status=2)
    assert printed.out == ""
    assert len(printed.err.splitlines()) == 1
    assert message in printed.err
    (tmp_path / ".old.lore.lock").unlink(missing_ok=True)
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == files


def test_a_model_of_any_name_and_an_empty_file_are_replaced(cli, write, demo_file):
    data = write("item,tag\n1,a\n2,a\n")
    for path in write(demo_file.read_bytes(), "model.bin"), write("", "from-mktemp"):
        cli("fit", data, "-o", path, "--model", "lda", "--n-sweeps", 2)
        assert len(taglore.load(path).data.taggings) == 2
