"""Time and memory at ten times the rows, items, users and tags. Each fit has its own process."""

import json
import sys
import tempfile
import time
from itertools import pairwise, product
from pathlib import Path
from statistics import median
from unittest.mock import patch

import polars as pl

import taglore
from benchmarks.common import N_RUNS, run_process, timed, zipf_triples
from benchmarks.store import result
from taglore.models import CPFSM, FFSM, HDPITM, ITM, PFSM, HybridPLSA, LabeledLDA
from taglore.runtime.progress import Progress

SMALL = {"n_rows": 200_000, "n_items": 10_000, "n_users": 2_000, "n_tags": 10_000}
TENFOLD = {name: 10 * size for name, size in SMALL.items()}
SHAPES = {"200,000 triples": SMALL, "2 million": TENFOLD}
SWEEPS = ("itm", "plsa", "scoring", "labeled")


def run(_options):
    list(measure(SWEEPS, {"": SMALL}, 1))  # compiles the kernels
    yield from measure(SWEEPS, SHAPES, N_RUNS)


def measure(works, shapes, n_runs):
    """`works` are named in `WORKS`."""
    with tempfile.TemporaryDirectory() as folder:
        paths = {data: Path(folder, f"{place}.csv") for place, data in enumerate(shapes)}
        for data, path in paths.items():
            zipf_triples(**shapes[data]).write_csv(path)
        results = Path(folder, "results.json")
        # The sizes take turns, so that a drift in the machine's speed reaches both.
        for number, work, data in product(range(n_runs), works, shapes):
            _, peak = run_process(sys.executable, "-m", __name__, work, paths[data], results)
            found = json.loads(results.read_text())
            found.setdefault(WORKS[work][1], {})["peak MB"] = peak
            for method, measures in found.items():
                yield result(method, measures, data=data, run=number)


def _sweep(model, data):
    """The median of a fit's sweeps. Set-up varies too much to subtract one fit from another."""
    ends = []
    with patch.object(Progress, "advance", lambda _: ends.append(time.perf_counter())):
        model.fit(data)
    return {"sweep ms": 1e3 * median(later - end for end, later in pairwise(ends))}


def _itm(data):
    model = ITM(n_topics=80, n_interests=40, n_sweeps=110, warm_sweeps=5, threads=2)
    return {"ITM 80 × 40": _sweep(model, data)}


def _plsa(data):
    model = HybridPLSA(n_topics=80, n_sweeps=50, threads=2)
    return {"hybrid PLSA, 80 topics": _sweep(model, data)}


def _scoring(data):
    """On each item's ten leading tags, so that the work a token is alike at both sizes."""
    size, priors = {"max_item_tags": 10, "chains": 1}, {"alpha": 0.01, "beta": 0.1}
    models = (
        FFSM(missing_weight=0.3, regularization=1, **size, n_sweeps=10),
        PFSM(**priors, **size, n_sweeps=40),
        CPFSM(**priors, **size, max_tags=50, warm_sweeps=0, n_sweeps=10),
    )
    return {type(model).__name__: _sweep(model, data) for model in models}


def _with_texts(data):
    """Each item's tags serve as its words, and it gets three new tags, of a hundredth as many."""
    texts = data.taggings.group_by("item").agg(text=pl.col("tag").head(200).str.join(" "))
    tags = zipf_triples(3 * len(texts), 1, 1, len(texts) // 100)["tag"]
    taggings = {"item": pl.concat([texts["item"].sort()] * 3), "tag": tags}
    return taglore.Folksonomy(taggings, items=texts), texts.sort("item")["text"][-200:]


def _labeled(data):
    return {"Labeled LDA": _sweep(LabeledLDA(n_sweeps=250, threshold=0.1), _with_texts(data)[0])}


def _texts(data):
    data, asked = _with_texts(data)
    seconds, lore = timed(taglore.fit, data, "suggest")
    ms = 1e3 * median(timed(lore.suggest, text=text)[0] for text in asked)
    return {
        "`taglore.fit` for `suggest`, with texts": {"seconds": seconds},
        "one `suggest` from a text": {"ms": ms},
    }


def _hdpitm(data):
    """From the caps, so that every phase runs at full size, a split and merge included."""
    model = HDPITM(n_topics=400, n_interests=80, n_sweeps=30, warm_sweeps=0, threads=2)
    seconds, _ = timed(model.fit, data)
    assert model.trace_["n_topics", "n_interests"].row(0) == (400, 80)
    return {"HDPITM 400 × 80": {"sweep ms": 1e3 * seconds / model.n_sweeps_}}


def _default(data):
    seconds, lore = timed(taglore.fit, data, threads=2)
    items = data.taggings["item"].unique().sort()[:200]
    tags, users = data.taggings["tag", "user"].head(200)
    found = {"`taglore.fit`": {"seconds": seconds}}
    for name, ask in {
        "one `similar`": lambda item, *_: lore.similar(item),
        "one `search` for a user": lambda _, tag, user: lore.search(tag, user=user),
        "one `recommend`": lambda *asked: lore.recommend(asked[-1]),
        "one `best`": lambda _, tag, __: lore.best(tag),
        "one `audit`": lambda item, *_: lore.audit(item),
        "one `suggest` for a user and item": lambda item, _, user: lore.suggest(item, user=user),
    }.items():
        times = [timed(ask, *asked)[0] for asked in zip(items, tags, users, strict=True)]
        found[name] = {"ms": 1e3 * median(times)}
    return found


# Each one's function, and the row that gets its process's peak memory.
WORKS = {
    "itm": (_itm, "ITM 80 × 40"),
    "itm-frame": (_itm, "ITM 80 × 40"),
    "hdpitm": (_hdpitm, "HDPITM 400 × 80"),
    "plsa": (_plsa, "hybrid PLSA, 80 topics"),
    "scoring": (_scoring, "FFSM, PFSM and CPFSM"),
    "labeled": (_labeled, "Labeled LDA"),
    "default": (_default, "`taglore.fit`"),
    "texts": (_texts, "`taglore.fit` for `suggest`, with texts"),
}

if __name__ == "__main__":
    work, path, results = sys.argv[1:]
    frame = pl.read_csv(path) if work == "itm-frame" else None
    data = taglore.read(path) if frame is None else taglore.Folksonomy(frame)
    Path(results).write_text(json.dumps(WORKS[work][0](data)))
