"""`taglore best`, `audit`, `doubtful` and `related-tags`."""

import json

import pytest


@pytest.mark.parametrize(
    ("command", "ask"),
    [
        ("best java cars -n 2", lambda lore: lore.best(["java", "cars"], n=2)),
        ("audit cars-1 coffee-1", lambda lore: lore.audit(["cars-1", "coffee-1"])),
        ("doubtful -n 3 --tag java", lambda lore: lore.doubtful(3, tags="java")),
        ("related-tags coffee venom", lambda lore: lore.related_tags(["coffee", "venom"])),
    ],
)
def test_answers_equal_the_librarys(cli, demo_file, demo_lore, command, ask):
    name, *arguments = command.split()
    rows = json.loads(cli(name, demo_file, *arguments, "--format", "json").out)
    assert rows == ask(demo_lore).to_dicts()
    table = cli(name, demo_file, *arguments).out
    assert all(row.get("related", row["tag"]) in table for row in rows)


def test_best_shows_popularity_and_cautions(cli, demo_file, demo_lore):
    first = demo_lore.best("java").row(0, named=True)
    lines = cli("best", demo_file, "java").out.splitlines()
    assert lines[0].startswith("The best at java (stability")
    assert f"#{first['popularity_rank']} " in lines[2]
    assert "Caution: too little" in cli("best", demo_file, "american").out
    assert "so these are the popular" in cli("best", demo_file, "?", "--on-unknown", "fallback").out


def test_all_covers_every_tag_of_every_item(cli, demo_file, demo):
    rows = json.loads(cli("audit", demo_file, "--all", "--format", "json").out)
    assert sorted((r["item"], r["tag"]) for r in rows) == sorted(
        demo.taggings["item", "tag"].unique().rows()
    )


def test_fit_reports_what_it_left_out_and_text_stays_inert(cli, write, tmp_path):
    tags = write("item,tag\n1,\x1b[2J\n1,b\n2,b\n")
    bought, vectors = write("user,item\nu,1\nu,2\nv,3\n", "b.csv"), write("b 1 0\n", "w.vec")
    model = tmp_path / "m.lore"
    notes = cli("fit", tags, bought, "--model", "cpfsm", "--vectors", vectors, "-o", model).err
    assert "Left out 1 interaction with an untagged item." in notes
    assert "No vectors for 1 of 2 tags" in notes
    assert str(vectors).encode() not in model.read_bytes()
    for command in ["best", model, "--all"], ["doubtful", model], ["related-tags", model, "b"]:
        assert "\x1b" not in notes + cli(*command).out
    refusal = cli("fit", tags, "--vectors", vectors, "-o", model, status=2).err
    assert "--vectors is a setting of --model cpfsm" in refusal
