"""Sentence embeddings as a signal: what they add, what is stored, and doing without them."""

import hashlib
import json
import os
import pickle
import shutil
import subprocess
import sys
import threading
from functools import partial
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import polars as pl
import pytest
import toy_encoder
from polars.testing import assert_frame_equal

import taglore
from taglore.readers.encoder import Encoder
from taglore.signals import encoding

# No two texts share a word, so only their meaning links them.
TEXTS = {
    f"{subject}-{number}": word
    for subject, words in toy_encoder.MEANINGS.items()
    for number, word in enumerate(words.split()[1:5])
}
TAGS = {"item": ["car-0", "car-1", "bread-0", "sea-0"], "tag": ["mine", "mine", "x", "harbour"]}


def collection(texts=TEXTS, taggings=TAGS, interactions=None):
    items = {"item": list(texts), "text": list(texts.values())}
    return taglore.Folksonomy(taggings, interactions, items)


def subjects(answer):
    return {item.split("-")[0] for item in answer.filter(basis="model")["item"]}


@pytest.fixture
def folder(tmp_path):
    return toy_encoder.write(tmp_path / "toy")


@pytest.fixture
def encoded(monkeypatch):
    """The texts that reach an encoder."""
    texts, encode = [], Encoder.encode_together
    monkeypatch.setattr(
        Encoder, "encode_together", lambda e, t, n: texts.extend(t) or encode(e, t, n)
    )
    return texts


def test_meaning_links_what_words_do_not(folder):
    liked = {"user": ["ann", "bob"], "item": ["music-0", "sea-1"]}
    lore = taglore.fit(data := collection(interactions=liked), embeddings=folder)
    assert subjects(answer := lore.similar("music-0")) == {"music"}
    assert answer["because"][0].to_list()[0]["label"] == "similar in meaning"
    assert (
        subjects(lore.similar(text="a garage")) == subjects(lore.search(text="garage")) == {"car"}
    )
    assert subjects(lore.recommend("ann")) == {"music"}
    assert lore.suggest(text="garage")["tag"][0] == "mine"
    without = taglore.fit(data, embeddings=None)
    assert not subjects(without.similar("music-0")) | subjects(without.recommend("ann"))


def test_a_model_that_has_read_texts_can_go_to_another_process(folder):
    lore, text = taglore.fit(collection(), embeddings=folder), TEXTS["sea-1"]
    answers = lore.similar(text=text), lore.search(text=text)
    copy = pickle.loads(pickle.dumps(lore))
    assert_frame_equal(copy.similar(text=text), answers[0])
    assert_frame_equal(copy.search(text=text), answers[1])


def test_texts_that_the_encoder_cannot_read_get_the_tags_that_they_would_without_it(folder):
    random = np.random.default_rng(0)
    tags = random.integers(6, size=600)
    codes = np.where(random.random((600, 12)) < 0.2, tags[:, None] + 1, 0) * 100
    texts = (codes + random.integers(20, size=codes.shape)).astype(str).tolist()
    taggings = {"item": range(500), "tag": [f"t{tag}" for tag in tags[:500]]}
    data = collection(dict(enumerate(texts[:500])), taggings)
    with_it, without = (
        taglore.fit(data, "suggest", embeddings=setting).suggest(text=texts[500:], n=None)
        for setting in (folder, None)
    )
    assert len(without) > 50
    assert_frame_equal(with_it["query", "tag"], without["query", "tag"])


def test_a_tag_is_suggested_and_audited_by_its_name(folder):
    tags = {"item": ["car-0", "car-0", "music-0"], "tag": ["garage", "yeast", "choir"]}
    lore = taglore.fit(collection(taggings=tags), embeddings=folder)
    assert lore.suggest(text="bread")["tag"][0] == "yeast"  # whose only example is a car
    assert lore.audit("car-0")["tag"].to_list() == ["garage", "yeast"]
    assert lore.doubtful(1)["tag"][0] == "yeast"


@pytest.mark.parametrize(
    ("pooling", "expected"),
    [
        (None, [2 / 3, 1 / 3]),
        ("pooling_mode_cls_token", [1, 0]),
        ("pooling_mode_lasttoken", [0, 1]),
        ("pooling_mode_max_tokens", [1, 1]),
    ],
)
def test_a_model_has_its_own_pooling(tmp_path, pooling, expected):
    vector = Encoder(str(toy_encoder.write(tmp_path, pooling))).encode("car motor bread sea", 3)
    assert vector[:3] == pytest.approx([*expected, 0])


def test_questions_by_id_need_no_encoder_and_texts_do_without(folder, tmp_path, caplog):
    (lore := taglore.fit(collection(), embeddings=folder)).save(tmp_path / "m.lore")
    shutil.rmtree(folder)
    loaded = taglore.load(tmp_path / "m.lore")
    for question in "similar", "suggest", "audit":
        assert_frame_equal(getattr(loaded, question)("car-0"), getattr(lore, question)("car-0"))
    assert not caplog.messages
    assert loaded.similar(text="melody", min_score=0.95)["item"].to_list() == ["music-1"]
    assert loaded.search(text="melody")["item"][0] == "music-1"
    (line,) = caplog.messages
    assert line.startswith("New texts are read without embeddings.")


def test_an_encoder_that_has_changed_is_not_mixed_with_the_stored_vectors(folder, caplog):
    lore = taglore.fit(collection(), embeddings=folder)
    shutil.rmtree(folder)
    toy_encoder.write(folder, size=16)
    assert not subjects(lore.search(text="garage"))
    assert "has changed since the fit" in caplog.text


@pytest.mark.parametrize("refit", [False, True])
def test_an_update_embeds_only_what_changed(folder, encoded, refit):
    lore = taglore.fit(collection(), embeddings=folder)
    encoded.clear()
    updated = lore.update(collection(TEXTS | {"car-3": "boat", "a-new": "choir"}), refit=refit)
    assert set(encoded) - {"a"} == {"boat", "choir"} - set(TEXTS.values())  # "a" tests the model
    assert subjects(updated.similar("car-3")) == {"sea"}
    assert subjects(updated.similar("a-new")) == {"music"}


def test_texts_that_came_while_the_encoder_was_away_are_embedded_later(folder):
    lore = taglore.fit(collection(), embeddings=folder)
    away = folder.rename(folder.with_name("away"))
    lore = lore.update(collection(TEXTS | {"a-new": "choir"}))
    assert (subjects(lore.similar("a-new")), subjects(lore.similar("sea-1"))) == (set(), {"sea"})
    away.rename(folder)
    lore = lore.update(collection(TEXTS | {"a-new": "choir", "b-new": "yeast"}))
    assert subjects(lore.similar("a-new")) == {"music"}


def test_a_refit_gains_embeddings_and_a_routine_update_does_not(folder, monkeypatch):
    lore = taglore.fit(collection())
    monkeypatch.setattr(encoding, "ENGLISH", str(folder))
    more = collection(TEXTS | {"a-new": "choir"})
    assert not subjects(lore.update(more).similar("a-new"))
    assert subjects(lore.update(more, refit=True).similar("a-new")) == {"music"}


def test_evaluate_embeds_each_text_once(folder, encoded, demo):
    taglore.evaluate(demo, ["similar", "recommend", "audit"], models=[], embeddings=folder)
    texts = [text for text in encoded if len(text) > 50]
    assert len(texts) == len(set(texts)) == len(demo.items)


@pytest.mark.usefixtures("note_on_embeddings")
def test_auto_goes_on_without_a_model_but_a_named_one_must_work(caplog, monkeypatch, tmp_path):
    assert "embedding" not in taglore.fit(collection(), "similar").report()["signal"]
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    taglore.fit(collection(), "similar")
    taglore.fit(collection(), "similar", embeddings=None)
    taglore.fit(taglore.Folksonomy(TAGS), "similar")
    assert [line.split(". ")[0] for line in caplog.messages] == ["Going on without embeddings"] * 2
    assert "taglore[embeddings]" in caplog.messages[1]
    with pytest.raises(taglore.SettingError, match=r"taglore\[embeddings\]"):
        taglore.fit(collection(), embeddings="some/model")
    for wrong, message in (tmp_path / "gone", "no folder"), (True, "must be 'auto'"), ("", "no fo"):
        with pytest.raises(taglore.SettingError, match=message):
            taglore.fit(collection(), embeddings=wrong)


@pytest.mark.usefixtures("note_on_embeddings")
@pytest.mark.parametrize("has_texts", [True, False])
def test_the_lack_of_a_model_is_noted_once(caplog, has_texts):
    taglore.fit(collection() if has_texts else taglore.Folksonomy(TAGS), ["similar", "tidy"])
    assert caplog.text.count("Going on without embeddings") == 1


@pytest.mark.usefixtures("note_on_embeddings")
def test_auto_shortens_many_texts_and_then_gives_up(folder, monkeypatch, caplog):
    monkeypatch.setattr(encoding, "ENGLISH", str(folder))
    monkeypatch.setattr(encoding, "_AUTO_TOKENS", 10_000)
    long = "car " * 300
    assert [encoding.chosen("auto", [long] * n).most_tokens for n in (30, 70, 300)] == [
        256,
        128,
        32,
    ]
    assert encoding.chosen("auto", [long] * 400) is None
    assert f"400 texts would take long. To embed them, set embeddings to {folder}" in caplog.text
    assert encoding.chosen(str(folder), [long] * 400).most_tokens == 256


def test_a_download_takes_the_weights_beside_the_network_and_is_not_repeated(tmp_path):
    folder, asked = toy_encoder.write(tmp_path / "toy", "pooling_mode_lasttoken"), []
    files = [path.relative_to(folder).as_posix() for path in folder.rglob("*.*")]

    class Hub(BaseHTTPRequestHandler):
        def do_GET(self, has_body=True):
            asked.append(name := self.path.partition("/resolve/main/")[2])
            listing = {"id": "a/toy", "siblings": [{"rfilename": f} for f in [*files, "big.bin"]]}
            body = (folder / name).read_bytes() if name else json.dumps(listing).encode()
            self.send_response(200)
            self.send_header("X-Repo-Commit", "0" * 40)
            self.send_header("ETag", hashlib.sha1(body).hexdigest())
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body * has_body)

        def do_HEAD(self):
            self.do_GET(has_body=False)

    server = HTTPServer(("127.0.0.1", 0), Hub)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    settings = {
        "HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}",
        "HF_HUB_OFFLINE": "0",
        "HF_HUB_CACHE": str(tmp_path / "cache"),
        "NO_PROXY": "127.0.0.1",
    }
    code = (
        "from taglore.readers.encoder import Encoder as E; print(E('a/toy').encode('sea car', 9))"
    )
    run = partial(subprocess.run, [sys.executable, "-c", code], env=os.environ | settings)
    first = run(capture_output=True, text=True)
    server.shutdown()
    server.server_close()
    assert first.stdout.startswith("[1. 0. 0."), first.stderr
    assert set(asked) == {"", *files}
    assert run(capture_output=True, text=True).stdout == first.stdout


@pytest.fixture
def auto_is_minilm(minilm, monkeypatch):
    monkeypatch.setattr(encoding, "ENGLISH", str(minilm))


@pytest.mark.usefixtures("auto_is_minilm")
def test_minilm_gives_the_same_file_at_any_threads_and_the_same_answers_in_a_batch(demo, tmp_path):
    for threads in 1, 3:
        (lore := taglore.fit(demo, threads=threads)).save(tmp_path / f"{threads}.lore")
    assert (tmp_path / "1.lore").read_bytes() == (tmp_path / "3.lore").read_bytes()
    texts = [
        "a serpent as a pet",
        "How is a latte brewed?\nI own a machine. " * 9,
        "",
        "ホーム",
        "xqzv",
    ]
    assert subjects(lore.search(text=texts[0], n=1)) == {"snakes"}
    assert_frame_equal(lore.search(text="expresso grin"), lore.search(text="espresso grin"))
    for question in "similar", "search", "suggest":
        ask = getattr(taglore.load(tmp_path / "1.lore"), question)
        singles = [ask(text=text).with_columns(query=n) for n, text in enumerate(texts)]
        together = getattr(lore, question)(text=texts)
        assert_frame_equal(together, pl.concat(singles), check_dtypes=False, check_exact=True)
        assert together.filter(pl.col("query") > 1)["basis"].unique().to_list() == ["popular"]


@pytest.mark.usefixtures("auto_is_minilm")
@pytest.mark.parametrize(
    "text",
    [
        "Die Versicherung zahlt den Schaden nicht, weil der Beitrag zu spät überwiesen wurde.",
        "Pourquoi faut-il écrire ce verbe au subjonctif après une conjonction pareille ?",
        "Kirjaston uudet aukioloajat tulevat voimaan ensi viikolla.",
        "駅のホームで電車を待つ",
    ],
    ids=["German", "French", "Finnish", "Japanese"],
)
def test_auto_keeps_the_english_model_from_other_languages(text, folder, monkeypatch):
    monkeypatch.setattr(encoding, "MULTILINGUAL", str(folder))
    assert encoding.chosen("auto", [text]).encoder.folder == folder
    assert encoding.chosen("auto", ["Tuning the kubelet of a small cluster"]).encoder.size == 384


@pytest.mark.usefixtures("auto_is_minilm")
def test_minilm_reads_rare_words_but_not_nonsense_or_german():
    def is_read(text):
        return bool(encoding.vector_of(choice, text).any())

    choice = encoding.chosen("auto", ["The cat is in the garden."])
    assert all(map(is_read, ["keg", "hops", "GPU", "pH", "Why does my kubelet log qdisc errors?"]))
    assert not any(map(is_read, ["zzz", "xqzv wplk", "42", "Wie mache ich meine Steuererklärung?"]))
