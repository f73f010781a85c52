"""What taglore says that a run will need, beside its peak. Each runs in a process of its own."""

import re
import subprocess
import sys
import tempfile
from pathlib import Path

import psutil

import taglore
from benchmarks.common import GOODBOOKS, LASTFM, zipf_triples
from benchmarks.scale.growth import TENFOLD
from benchmarks.store import DEFAULT, result
from taglore.models import MODELS
from taglore.runtime import memory

SETTINGS = {
    "lda": {"n_topics": 400, "chains": 2},
    "itm": {"chains": 2},
    "hdpitm": {"n_sweeps": 100},
    "hybridplsa": {"n_topics": 256},
    "ffsm": {"max_item_tags": 10, "missing_weight": 0.3, "regularization": 1, "n_sweeps": 2},
    "pfsm": {"max_item_tags": 20, "alpha": 0.01, "beta": 0.1},
    "cpfsm": {"max_item_tags": 20, "alpha": 0.01, "beta": 0.1, "max_tags": 100, "n_sweeps": 5},
    "labeledlda": {"chains": 4},
}


def run(options):
    with tempfile.TemporaryDirectory() as folder:
        zipf_triples(**TENFOLD).write_parquet(generated := Path(folder, "triples.parquet"))
        with_users = {
            "Last.fm": options.folder / LASTFM,
            "Goodbooks": options.folder / GOODBOOKS,
            "2 M generated triples": generated,
        }
        with_texts = {"Mulan's Delicious": options.folder / "mulan-delicious"}
        sources = {"labeledlda": with_texts, "default": with_users | with_texts}
        for method in (*SETTINGS, "default"):
            name = DEFAULT if method == "default" else MODELS[method].__name__
            for data, source in sources.get(method, with_users).items():
                command = [sys.executable, "-Wignore", "-m", __name__, method, source]
                estimate, peak = map(float, subprocess.check_output(command).split())
                measures = {"ratio": estimate / peak, "estimate MB": estimate, "peak MB": peak}
                yield result(name, measures, data=data)


def _measure(method, source):
    data, estimates = taglore.read(source), []
    memory.reserve = lambda more, *_: estimates.append(psutil.Process().memory_info().rss + more)
    Path("/proc/self/clear_refs").write_text("5")  # the peak of reading is not in question
    if method == "default":
        taglore.fit(data)
    else:
        MODELS[method](**{"n_sweeps": 20} | SETTINGS[method]).fit(data)
    peak = int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) * 1024
    print(estimates[0] / 1e6, peak / 1e6)


if __name__ == "__main__":
    _measure(*sys.argv[1:])
