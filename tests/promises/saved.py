"""Saved models, and what they gave when they were written.

`python tests/promises/saved.py` writes those of a new format version. Old ones are never redone.
"""

import hashlib
import json
import shutil
import warnings
from datetime import date
from functools import partial
from operator import attrgetter
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl
from scipy import sparse

import taglore
from taglore.models import MODELS
from taglore.storage.archive import FORMAT_VERSION

FOLDER = Path(__file__).parent / "saved"
LONGEST_LIST = 20
MINILM = "Xenova/all-MiniLM-L6-v2"
TEXT = "Roasting beans for espresso on the island of Java"
VERDICTS = {
    "kind": ["merge", "parent", "ignore", "add", "remove", "merge"],
    "tag": ["venom", "espresso", "wow", "travel", "java", "java"],
    "other": ["snakes", "coffee", None, None, None, "coffee"],
    "item": [None, None, None, "cars-1", "coffee-1", None],
    "verdict": ["accept"] * 5 + ["reject"],
}
QUESTIONS = [
    ("similar", {"item": "cars-1", "n": 3}),
    ("similar", {"tags": ["coffee", "java"], "n": 3}),
    ("search", {"tags": "jaguar", "n": 3}),
    ("search", {"tags": "jaguar", "user": "driver-1", "n": 3}),
    ("recommend", {"user": "barista-1", "n": 3}),
    ("recommend", {"items": ["cars-1"], "tags": ["travel"], "n": 3}),
    ("recommend", {"user": "barista-1", "recent": ["cars-1"], "repeats": True, "n": 3}),
    ("best", {"tag": "coffee", "n": 3}),
    ("audit", {"item": "coffee-1"}),
    ("doubtful", {"n": 3}),
    ("suggest", {"item": "cars-1", "n": 3}),
    ("suggest", {"item": "cars-1", "user": "driver-1", "n": 3}),
    ("suggest", {"text": TEXT, "n": None}),
    ("explain", {"text": TEXT, "tags": ["coffee", "travel"]}),
    ("snippet", {"tag": "coffee", "item": "coffee-1", "words": 5}),
    ("senses", {"tag": "java", "n": 2}),
    ("related_tags", {"tag": "coffee", "n": 3}),
    ("synonyms", {"tag": "coffee", "n": 2}),
    ("broader", {"tag": "espresso", "n": 2}),
    ("verdicts", {}),
    ("find", {"text": "jaguar", "n": 3}),
    ("topics", {"n": 2}),
    ("interests", {"n": 2}),
    ("report", {}),
]


def record_of(model_file):
    return json.loads(model_file.with_suffix(".json").read_text())


def plain(value):
    """As JSON has it."""
    if isinstance(value, pl.DataFrame):
        return {name: plain(value[name].to_list()) for name in value.columns}
    if sparse.issparse(value):
        value = value.toarray()
    if isinstance(value, np.ndarray):
        return {"shape": list(value.shape), "values": plain(value.ravel().tolist())}
    if isinstance(value, list) and len(value) > LONGEST_LIST:
        return _fingerprint(value)
    return json.loads(json.dumps(value, default=str))


def _fingerprint(values):
    if all(isinstance(value, float) for value in values):  # which vary a little with the CPU
        return {"length": len(values), "weighted": float(np.arange(len(values)) % 97 @ values)}
    return hashlib.sha256(json.dumps(values, default=str).encode()).hexdigest()[:16]


def held_by(owner, name):
    """None for what a model without its rows lacks."""
    try:
        value = attrgetter(name)(owner)
        return plain(value() if callable(value) else value)
    except taglore.UnsupportedJobError:
        return None


def _record(lore, *, has_embeddings):
    answers = []
    for question, arguments in QUESTIONS:
        if has_embeddings and "text" in arguments:  # the tests have no encoder
            continue
        try:
            answer = getattr(lore, question)(**arguments)
        except taglore.UnsupportedJobError:
            continue
        answers.append({"question": question, "arguments": arguments, "answer": plain(answer)})
    return {
        "data": {
            name: held_by(lore, f"data.{name}") for name in ("taggings", "interactions", "items")
        },
        "models": {
            kind: {name: held_by(model, name) for name in _learned(model) + list(model._settings)}
            for kind, model in lore.models.items()
        },
        "answers": answers,
    }


def _learned(model):
    public = (name for name in dir(model) if not name.startswith("_"))
    return [name for name in public if name.endswith("_") or name == "assignments"]


def _trained():
    from distributed import Client

    demo = taglore.demo_data()
    for name, kind in MODELS.items():
        yield name, kind(chains=2).fit(demo)
    yield "default", taglore.fit(demo, embeddings=MINILM)
    yield "documents", MODELS["lda"](tokens="words").fit(demo)
    fit = partial(taglore.fit, embeddings=None)
    rules = {"ignore_tags": ["wow"], "merge_tags": {"espresso": "coffee"}, "min_tag_count": 3}
    rated = demo.interactions.with_columns(rating=pl.int_range(pl.len()) % 3 + 3)
    tidied = taglore.Folksonomy(demo.taggings, rated, demo.items, **rules, tagger_cap=30)
    added = taglore.Folksonomy({"user": ["zoe"], "item": ["latte-art"], "tag": ["coffee"]})
    priced = demo.items.with_columns(price=pl.int_range(pl.len()) / 2, added=date(2024, 1, 1))
    times = pl.datetime(2024, 1, 2) + pl.duration(hours=pl.col("item").rank("ordinal"))
    orders = pl.concat([demo.interactions] * 2).with_columns(time=times)
    yield "timed", fit(taglore.Folksonomy(demo.taggings, orders, priced), "recommend")
    yield "updated", fit(tidied).forget(users="driver-2").update(added, mode="add")
    yield "decided", fit(demo, ["tidy", "audit"]).decide(VERDICTS)
    with TemporaryDirectory() as scratch:
        journal = shutil.copy(FOLDER / "journal-1.db", scratch)
        described = priced.with_columns(brand=pl.lit("b"))
        shop = fit(taglore.Folksonomy(demo.taggings, rated, described), "recommend")
        yield "journalled", shop.update(journal=journal)
        demo.taggings.write_parquet(rows := Path(scratch, "rows.parquet"))
        with Client(host="127.0.0.1", n_workers=1, dashboard_address=None) as cluster:
            yield "scanned", MODELS["itm"](chains=2).fit(taglore.scan(rows), cluster=cluster)


if __name__ == "__main__":
    warnings.simplefilter("ignore", taglore.DataWarning)
    (folder := FOLDER / f"version-{FORMAT_VERSION}").mkdir(parents=True)
    for name, trained in _trained():
        trained.save(folder / f"{name}.lore")
        if name in ("decided", "hdpitm"):
            trained.save(folder / f"{name}-without-rows.lore", rows=False)
    for path in folder.glob("*.lore"):
        record = _record(taglore.load(path), has_embeddings=path.stem == "default")
        path.with_suffix(".json").write_text(json.dumps(record) + "\n")
