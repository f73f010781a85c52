"""ITM from 1 to 50 million generated triples, on two threads and on two workers of one thread.

Each fit runs in a process of its own, and each cluster is started afresh on 127.0.0.1.
"""

import json
import re
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import psutil

import taglore
from benchmarks.common import run_process, timed, zipf_triples
from benchmarks.store import result
from taglore.models import ITM
from taglore.models.itm.gibbs import GibbsSampler
from taglore.runtime import checkpoint, memory
from taglore.runtime.loop import Run

SIZES = (1_000_000, 10_000_000, 50_000_000)
SETTINGS = {"n_topics": 80, "n_interests": 8, "n_sweeps": 20, "warm_sweeps": 0}


def run(_options, sizes=SIZES):
    with tempfile.TemporaryDirectory() as folder:
        path, results = Path(folder, "triples.parquet"), Path(folder, "results.json")

        def measure(where):
            run_process(sys.executable, "-m", __name__, where, path, results)
            return json.loads(results.read_text())

        _write(path, 100_000)
        measure("threads")  # compiles the kernels
        for size in sizes:
            _write(path, size)
            here, there = measure("threads"), measure("workers")
            assert here.pop("model") == there.pop("model")
            for method, measures in ("two threads", here), ("two workers", there):
                yield result(method, measures, data=f"{size / 1e6:g} M triples")


def _write(path, n_rows):
    zipf_triples(n_rows, n_rows // 100, n_rows // 200, n_rows // 200).write_parquet(path)


def _peak():
    return int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) * 1024 / 1e6


def _held():
    return psutil.Process().memory_info().rss / 1e6


def _measure(where, path):
    sweeps, moved, sweep, last = [], [], GibbsSampler.sweep, {}

    def watched(sampler, number):
        before = getattr(sampler._executor, "bytes_moved", 0)
        sweeps.append(timed(sweep, sampler, number)[0])
        moved.append(getattr(sampler._executor, "bytes_moved", 0) - before)
        if where == "threads" and number == SETTINGS["n_sweeps"] - 1:
            place = checkpoint.Checkpoint(checkpoint.Folder(folder, {}, {}, resume=False))
            last["checkpoint seconds"] = timed(Run(None, place).save, sampler)[0]
            last["checkpoint MB"] = sum(f.stat().st_size for f in folder.rglob("*.*")) / 1e6
            place.remove()

    GibbsSampler.sweep, folder = watched, Path(path).with_name("checkpoint")
    with ExitStack() as stack:
        client = None
        if where == "workers":
            from distributed import Client, LocalCluster

            local = {"host": "127.0.0.1", "dashboard_address": None, "memory_limit": 0}
            cluster = stack.enter_context(LocalCluster(n_workers=2, threads_per_worker=1, **local))
            client = stack.enter_context(Client(cluster))
        started = time.perf_counter()
        data = taglore.read(path)
        found = {"reading seconds": time.perf_counter() - started, "reading peak MB": _peak()}
        memory.reserve = lambda more, *_: found.update({"estimate MB": _held() + more / 1e6})
        Path("/proc/self/clear_refs").write_text("5")
        seconds, model = timed(ITM(**SETTINGS, threads=2).fit, data, cluster=client)
        own = {
            "set-up seconds": seconds - sum(sweeps) - last.get("checkpoint seconds", 0),
            "sweep seconds": np.median(sweeps),
            "peak MB": _peak(),
            "model": model.trace_["log_joint"].to_list(),
        }
        if client is None:
            own["estimate over peak"] = found.pop("estimate MB") / own["peak MB"]
            return found | own | last
        of_workers = max(client.run(_peak).values())
        return own | {"worker peak MB": of_workers, "moved MB": np.median(moved) / 1e6}


if __name__ == "__main__":
    where, path, results = sys.argv[1:]
    Path(results).write_text(json.dumps(_measure(where, path)))
