"""Published models from the command line: documents, any setting, and their parameters."""

import json

import numpy as np
import pytest
from scipy import io, sparse

import taglore

WORDS = ["wave", "tide", "goat", "hay"]
COUNTS = sparse.csr_array(np.array([[5, 4, 0, 0], [0, 0, 4, 5]] * 5))
LISTS = [np.repeat(WORDS, row).tolist() for row in COUNTS.toarray()]
LDA = "--model", "lda", "--n-topics", "2", "--n-sweeps", "50", "-o", "m.lore"


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("name", ["texts.txt", "lists.jsonl", "counts.mtx", "counts.npz"])
def test_each_form_of_documents_gives_the_topics(name, cli, write):
    write("\ufeff" + "\r\n".join(map(" ".join, LISTS)) + "\r\n", "texts.txt")
    write("\n".join(map(json.dumps, LISTS)), "lists.jsonl")
    write("\n".join(WORDS) + "\n", "words.txt")
    io.mmwrite("counts.mtx", COUNTS)
    sparse.save_npz("counts.npz", COUNTS)
    vocabulary = ["--vocabulary", "words.txt"] * name.startswith("counts")
    assert "Kept 4 distinct words." in cli("fit", name, "--documents", *vocabulary, *LDA).err
    assert "(50.0%): hay, goat\n  items: 1; 3" in cli("topics", "m.lore", "-n", "2").out
    assert ", words: wave 0.55" in cli("topic-terms", "m.lore").out


def test_any_setting_can_be_set(cli, write, demo):
    demo.taggings.write_csv("tags.csv")
    given = "learn-priors=False", "alpha=0.1,2", 'eta={"java": 1}', "counts=raw", "min_df=none"
    cli("fit", "tags.csv", *LDA, *(f"--set={one}" for one in (*given, "tolerance=.5")))
    model = taglore.load("m.lore").models["lda"]
    assert (model.counts, model.tolerance, model.min_df) == ("raw", 0.5, None)
    assert (model.alpha_, model.eta_.max()) == (pytest.approx([0.1, 2]), pytest.approx(1))
    write("cars,coffee\n1,0.5\n0.5,1\n", "similar.csv")
    cli("fit", "tags.csv", "--model", "cpfsm", "-o", "m.lore", "--set", "similarity=similar.csv")
    assert taglore.load("m.lore").related_tags("cars", n=200)["prior"].max() == pytest.approx(0.5)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("--set", "topics=3", *LDA), "A setting of LDA must be one of"),
        (("--set", "eta", *LDA), "--set takes pairs"),
        (("--set", "eta=1", "-o", "m.lore"), "give --model too"),
        (("--vocabulary", "bad.jsonl", *LDA), "goes with --documents"),
        (("--documents", *LDA), "line 2, is not JSON"),
    ],
)
def test_mistakes_get_one_line(arguments, message, cli, write):
    write('["a"]\n[b]\n', "bad.jsonl")
    assert message in cli("fit", "bad.jsonl", *arguments, status=2).err


def test_a_tags_top_words(cli, demo_file):
    lines = cli("top-words", demo_file, "espresso", "-n", "3").out.splitlines()
    words = taglore.load(demo_file).models["labeledlda"].top_words("espresso", n=3)["word"]
    assert lines[0] == "The words of espresso"
    assert [line.split()[1] for line in lines[2:]] == words.to_list()
