"""The commands that start from tags or words."""

import json
import re

import pytest

import taglore


def as_json(cli, *command):
    return json.loads(cli(*command, "--format", "json").out)


def test_search_takes_its_tags_as_one_query(cli, demo_file, demo_lore):
    command = ("search", demo_file, "java", "history", "--user", "barista-1", "-n", 3)
    expected = demo_lore.search(["java", "history"], user="barista-1", n=3, exclude="coffee-2")
    assert (
        as_json(cli, *command, "--exclude", "Mocha Java, the oldest blend") == expected.to_dicts()
    )
    lines = cli(*command).out.splitlines()
    assert (lines[0], len(lines)) == ("Items for java, history, for user barista-1", 5)


def test_fallbacks_are_called_so(cli, demo_file):
    command = ("search", demo_file, "--on-unknown", "fallback")
    assert "ignoring unknown names" in cli(*command, "java", "zzz").out
    assert "these are the popular" in cli(*command, "zzz").out
    assert "No such tag" in cli("senses", *command[1:], "zzz").out


@pytest.mark.parametrize("command", ["search", "senses"])
def test_all_answers_for_every_tag(cli, demo_file, demo, command):
    rows = as_json(cli, command, demo_file, "--all", "-n", 1)
    assert {row["tag"] for row in rows} == set(demo.taggings["tag"])


def test_senses_prints_each_meaning(cli, demo_file, demo_lore):
    assert (
        as_json(cli, "senses", demo_file, "java", "-n", 10) == demo_lore.senses("java").to_dicts()
    )
    lines = cli("senses", demo_file, "jaguar").out.splitlines()
    assert (lines[0], len(lines)) == ("jaguar has 2 senses", 5)
    assert "Jaguar at Le Mans" in lines[4]


def test_similar_takes_a_new_items_tags(cli, demo_file, demo_lore):
    command = ("similar", demo_file, "--tag", "jaguar", "--tag", "garage")
    assert as_json(cli, *command) == demo_lore.similar(tags=["jaguar", "garage"]).to_dicts()
    assert cli(*command).out.startswith("Similar to an item tagged jaguar, garage")


def test_hostile_tags_stay_text(cli, write, tmp_path):
    cli(
        "fit",
        write("item,tag,user\n1,\x1bcx,\x07u\n1,\x1bcy,v\n2,\x1bcx,v\n"),
        "-o",
        tmp_path / "m",
    )
    for command in (["search", "--user", "\x07u"], ["senses"], ["similar", "--tag"]):
        printed = cli(command[0], tmp_path / "m", *command[1:], "\x1bcx").out
        assert r"\x1bcx" in printed
        assert not {"\x1b", "\x07"} & set(printed)


def test_fit_trains_a_growing_model_and_says_when_a_cap_binds(cli, demo, write, tmp_path):
    options = ("--model", "hdpitm", "--max-topics", 4, "--n-sweeps", 50, "--tagger-cap", 20)
    printed = cli("fit", write(demo.taggings.write_csv()), "-o", tmp_path / "m.lore", *options).err
    assert "topics grew to their cap" in printed
    assert "interests grew" not in printed
    assert "capped at 20" in printed
    assert taglore.load(tmp_path / "m.lore").models["hdpitm"].n_topics_ <= 4


def test_a_draft_and_a_typed_query(cli, demo_file):
    drafts = "--text", "Caring for ball pythons", "--text", "xqzv"
    printed = cli("similar", demo_file, *drafts, "--min-score", 0.6).out
    assert printed.startswith('Similar to "Caring for ball pythons"\n')
    assert printed.endswith('Nothing is like "xqzv".\n')
    assert re.findall(r"snakes-\d|popular", printed) == ["snakes-1"]
    printed = cli(
        "search", demo_file, "cars", "--text", "jagaur", "--user", "driver-1", "-n", 1
    ).out
    assert re.match(r'Items for "jagaur", cars, for user driver-1\n.*\n.* cars-\d', printed)
    printed = cli("search", demo_file, "--text", "xqzv", "-n", 2).out
    assert printed.startswith('Nothing is linked to "xqzv"')
    assert printed.count("(no evidence)") == 2


@pytest.mark.parametrize("stop_words", ["Hops, cold", "words.txt"])
def test_texts_alone_are_fitted_with_the_settings_given(cli, write, monkeypatch, stop_words):
    monkeypatch.chdir(write("\ufeffHops\r\ncold\r\n", "words.txt").parent)
    write("id,text\n1,Cold hops in beer\n2,Cold hops in a garden\n3,Strong beer\n", "notes.csv")
    settings = "--stop-words", stop_words, "--embeddings", "none", "--weight", "search.bm25=1"
    assert "too little data to tell" in cli("fit", "notes.csv", "-o", "m.lore", *settings).err
    assert re.search(r"title_cosine +0\.000", cli("report", "m.lore").out)
    answer = taglore.load("m.lore").search(text="hops")
    assert set(answer["basis"]) == {"popular"}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--stop-words french", "takes english, none, a file"),
        ("--weight similar.lsa=much", "takes a number"),
        ("--weight lsa=1", "A job with weights must be one of"),
        ("--embeddings minilm", "no folder 'minilm'"),
        ("--model lda --embeddings none", "--embeddings is not a setting of --model lda"),
    ],
)
def test_a_bad_setting_is_refused_before_any_data_is_read(cli, tmp_path, options, message):
    arguments = "fit", tmp_path / "absent.csv", "-o", tmp_path / "m.lore", *options.split()
    assert message in cli(*arguments, status=2).err
