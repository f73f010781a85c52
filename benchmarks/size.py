"""Memory and growth, on generated triples. Each fit runs in a process of its own."""

import json
import sys
import tempfile
from pathlib import Path
from statistics import median

import numpy as np
import polars as pl

import taglore
from benchmarks.common import header, row, run_process, timed
from taglore.models import CPFSM, FFSM, HDPITM, ITM, PFSM, HybridPLSA, LabeledLDA

LARGEST = {"n_rows": 6_327_211, "n_items": 7_176, "n_users": 45_852, "n_tags": 77_056}
SMALL = {"n_rows": 200_000, "n_items": 10_000, "n_users": 2_000, "n_tags": 10_000}
TENFOLD = {name: 10 * size for name, size in SMALL.items()}


def run(_sets):
    ITM(n_sweeps=10).fit(taglore.Folksonomy(zipf_triples(**SMALL)))  # compiles the kernels
    HDPITM(n_sweeps=30).fit(taglore.Folksonomy(zipf_triples(**SMALL)))
    with tempfile.TemporaryDirectory() as folder:
        path, results = Path(folder, "triples.csv"), Path(folder, "results.json")

        def measure(job):
            _, peak = run_process(sys.executable, "-m", __name__, job, path, results)
            return {"peak memory, MB": peak} | json.loads(results.read_text())

        zipf_triples(**LARGEST).write_csv(path)
        header("on 6.3 M triples", "peak memory, MB", "seconds a sweep")
        for job, name in (
            ("itm", "ITM 80 × 40, read from CSV"),
            ("itm-frame", "the same from a frame of integers, which stays in memory"),
            ("hdpitm", "HDPITM at 400 × 80, read from CSV"),
        ):
            peak, sweep = measure(job).values()
            row(name, f"{peak:.0f}", f"{sweep:.2f}")

        figures = []
        for shape in (SMALL, TENFOLD):
            zipf_triples(**shape).write_csv(path)
            jobs = {"ITM 80 × 40": "itm", "PLSA, 80": "plsa", "`taglore.fit`": "default"}
            by_job = {name: measure(job) for name, job in jobs.items()}
            by_job |= {"with texts": measure("texts"), "feature scoring": measure("scoring")}
            figures.append(
                {f"{j}: {k}": v for j, found in by_job.items() for k, v in found.items()}
            )
        print()
        header("figure", "200,000 triples", "2 M triples", "ratio")
        for name, small in figures[0].items():
            large = figures[1][name]
            row(name, f"{small:.4g}", f"{large:.4g}", f"{large / small:.1f}×")


def zipf_triples(n_rows, n_items, n_users, n_tags):
    """Independent draws with Zipf tails, which leaves the tag counts as spread out as can be."""
    random = np.random.default_rng(0)

    def draw(n_values, exponent):
        weights = np.arange(1, n_values + 1) ** -exponent
        values = random.choice(n_values, n_rows, p=weights / weights.sum())
        values[:n_values] = np.arange(n_values)  # so that each occurs
        return random.permutation(values)

    return pl.DataFrame(
        {"user": draw(n_users, 0.8), "item": draw(n_items, 0.8), "tag": draw(n_tags, 1.0)}
    )


def _itm(data):
    def seconds(n_sweeps):
        model = ITM(n_topics=80, n_interests=40, n_sweeps=n_sweeps, warm_sweeps=5, threads=2)
        return timed(model.fit, data)[0]

    seconds(10)  # loads the kernels
    return {"seconds a sweep": (seconds(110) - seconds(10)) / 100}


def _plsa(data):
    def seconds(n_sweeps):
        return timed(HybridPLSA(n_topics=80, n_sweeps=n_sweeps, threads=2).fit, data)[0]

    seconds(2)
    return {"seconds a sweep": (seconds(50) - seconds(10)) / 40}


def _scoring(data):
    """On each item's ten leading tags, so that the work a token is alike at both sizes."""

    def seconds(model, n_sweeps):
        model.n_sweeps = n_sweeps
        return timed(model.fit, data)[0]

    size, priors = {"max_item_tags": 10, "chains": 1}, {"alpha": 0.01, "beta": 0.1}
    found = {}
    for model, n_sweeps in (
        (FFSM(missing_weight=0.3, regularization=1, **size), 4),
        (PFSM(**priors, **size), 40),
        (CPFSM(**priors, **size, max_tags=50, warm_sweeps=0), 10),
    ):
        seconds(model, 1)
        sweep = (seconds(model, 1 + n_sweeps) - seconds(model, 1)) / n_sweeps
        found[f"seconds a sweep of {type(model).__name__}"] = sweep
    return found


def _texts(data):
    """Each item's tags serve as its words, and it gets three new tags, of a hundredth as many."""
    texts = data.taggings.group_by("item").agg(text=pl.col("tag").head(200).str.join(" "))
    tags = zipf_triples(3 * len(texts), 1, 1, len(texts) // 100)["tag"]
    taggings = {"item": pl.concat([texts["item"].sort()] * 3), "tag": tags}
    data, asked = taglore.Folksonomy(taggings, items=texts), texts.sort("item")["text"][-200:]

    def seconds(n_sweeps):
        return timed(LabeledLDA(n_sweeps=n_sweeps, threshold=0.1).fit, data)[0]

    seconds(2)
    sweep, (fit, lore) = (seconds(250) - seconds(50)) / 200, timed(taglore.fit, data, "suggest")
    return {
        "seconds a Labeled LDA sweep": sweep,
        "seconds to fit suggest": fit,
        "ms a suggestion": 1e3 * median(timed(lore.suggest, text=text)[0] for text in asked),
    }


def _hdpitm(data):
    """From the caps, so that every phase runs at full size, a split and merge included."""
    model = HDPITM(n_topics=400, n_interests=80, n_sweeps=30, warm_sweeps=0, threads=2)
    seconds, _ = timed(model.fit, data)
    assert model.trace_["n_topics", "n_interests"].row(0) == (400, 80)
    return {"seconds a sweep": seconds / model.n_sweeps_}


def _default(data):
    seconds, lore = timed(taglore.fit, data, threads=2)
    items = lore.models["itm"].items_[:200]
    posts = data.taggings["tag", "user"].head(200).rows()
    return {
        "seconds to fit": seconds,
        "ms a question": 1e3 * median(timed(lore.similar, i)[0] for i in items),
        "ms a search": 1e3 * median(timed(lore.search, tag, user=u)[0] for tag, u in posts),
        "ms a recommendation": 1e3 * median(timed(lore.recommend, u)[0] for _, u in posts),
        "ms for a tag's best": 1e3 * median(timed(lore.best, tag)[0] for tag, _ in posts),
        "ms an audit": 1e3 * median(timed(lore.audit, i)[0] for i in items),
        "ms a suggestion": 1e3
        * median(timed(lore.suggest, i, user=u)[0] for i, (_, u) in zip(items, posts, strict=True)),
    }


if __name__ == "__main__":
    job, path, results = sys.argv[1:]
    frame = pl.read_csv(path) if job == "itm-frame" else None
    data = taglore.read(path) if frame is None else taglore.Folksonomy(frame)
    works = _default, _hdpitm, _plsa, _scoring, _texts
    work = {work.__name__[1:]: work for work in works}.get(job, _itm)
    Path(results).write_text(json.dumps(work(data)))
