"""ITM on generated triples in Parquet parts: on two threads, and scanned by Dask workers.

The caller, the scheduler and each worker are processes of their own on 127.0.0.1, started afresh
for each fit. The last fit caps them all, and kills a worker on the way.
"""

import json
import os
import re
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, suppress
from pathlib import Path

import numpy as np
import psutil

import taglore
from benchmarks.common import timed, zipf_triples
from benchmarks.store import result
from taglore.data.encoded import digest
from taglore.models import ITM
from taglore.models.itm.gibbs import GibbsSampler
from taglore.models.model import fitted
from taglore.runtime.loop import Run

SIZES = (5_000_000, 20_000_000, 50_000_000)
SETTINGS = {"n_topics": 80, "n_interests": 8, "n_sweeps": 20, "warm_sweeps": 0}
THREADS, WORKERS, CAPPED = "two threads", "two workers", "four workers, capped"
CAP_MB, KILLED_IN_SWEEP = 2500, 12

_ROWS_A_PART = 1_000_000
_LOCAL = "--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"


def run(_options, sizes=SIZES):
    for size in (100_000, *sizes):  # the first compiles the kernels
        with tempfile.TemporaryDirectory() as folder:
            _write(Path(folder, "parts"), size)
            methods = THREADS, WORKERS, *[CAPPED] * (size == max(SIZES))
            found = {method: _measure(method, Path(folder)) for method in methods}
        assert len({measures.pop("model") for measures in found.values()}) == 1
        for method, measures in found.items() if size in sizes else ():
            yield result(method, measures, data=f"{size / 1e6:g} M triples")


def _write(folder, n_rows):
    folder.mkdir()
    triples = zipf_triples(n_rows, n_rows // 100, n_rows // 200, n_rows // 200)
    for number, part in enumerate(triples.iter_slices(_ROWS_A_PART)):
        part.write_parquet(folder / f"part-{number:04}.parquet")


def _measure(method, folder):
    """Watches every process's peak memory, and stops the run if one passes its cap."""
    address, results = folder / "scheduler.json", folder / "results.json"
    address.unlink(missing_ok=True)
    n_workers, is_capped = {THREADS: 0, WORKERS: 2, CAPPED: 4}[method], method == CAPPED
    with ExitStack() as stack:
        log, roles, peaks = stack.enter_context((folder / "log").open("w")), {}, {}

        def start(role, *arguments):
            process = psutil.Popen([sys.executable, "-m", *map(str, arguments)], stderr=log)
            stack.callback(_stop, process)
            roles[process] = role
            return process

        if n_workers:
            dask = *_LOCAL, "--scheduler-file", address
            own = "--nworkers", n_workers, "--nthreads", 1, "--local-directory", folder
            start("scheduler", "dask", "scheduler", *dask, "--port", 0)
            start(
                "worker", "dask", "worker", *dask, *own, "--memory-limit", CAP_MB * 1e6 * is_capped
            )
        caller = start("caller", __name__, folder, n_workers, int(is_capped))
        while caller.poll() is None:
            for process, role in roles.items():
                with suppress(OSError, TypeError, psutil.Error):  # one has just ended
                    family = process, *process.children(recursive=True)
                    name = f"{role} peak MB"
                    peaks[name] = max(peaks.get(name, 0), *(_peak(one.pid) for one in family))
            if is_capped and max(peaks.values()) > CAP_MB:
                raise RuntimeError(f"A process passed the cap of {CAP_MB} MB: {peaks}")
            time.sleep(1)
    if caller.returncode:
        raise subprocess.SubprocessError((folder / "log").read_text()[-5000:])
    return peaks | json.loads(results.read_text())


def _stop(process):
    with suppress(psutil.Error):
        for one in process, *process.children(recursive=True):
            one.kill()
    process.wait()


def _peak(process):
    status = Path(f"/proc/{process}/status").read_text()
    return int(re.search(r"VmHWM:\s*(\d+)", status)[1]) * 1024 / 1e6


def _fit(folder, n_workers, n_killed):
    sweeps, traffic, saves, sweep, save = [], [], [], GibbsSampler.sweep, Run.save

    def sent(executor):
        return np.array([getattr(executor, f"bytes_{n}", 0) for n in ("moved", "between_workers")])

    def watched(sampler, number):
        if len(sweeps) == KILLED_IN_SWEEP and victims:
            psutil.Process(victims.pop()).kill()
        before = sent(sampler._executor)
        sweeps.append(timed(sweep, sampler, number)[0])
        traffic.append(sent(sampler._executor) - before)

    GibbsSampler.sweep, Run.save = watched, lambda *own: saves.append(timed(save, *own)[0])
    with ExitStack() as stack:
        client, victims = None, []
        if n_workers:
            from distributed import Client

            options = {"scheduler_file": folder / "scheduler.json", "direct_to_workers": True}
            client = stack.enter_context(Client(**options))
            client.wait_for_workers(n_workers)
            victims += [*client.run(os.getpid).values()][:n_killed]
        started, model = time.perf_counter(), ITM(**SETTINGS, threads=2)
        data = (taglore.scan if n_workers else taglore.read)(folder / "parts")
        model.fit(data, cluster=client, checkpoint=folder / "checkpoint")
        model.save(folder / "model.lore")
        seconds = time.perf_counter() - started
    of_caller, between = np.median(traffic, axis=0) / 1e6
    return {
        "seconds": seconds,
        "other seconds": seconds - sum(sweeps) - sum(saves),
        "sweep seconds": np.median(sweeps),
        "sweeps": len(sweeps),
        "checkpoint seconds": np.median(saves or 0),
        "caller MB a sweep": of_caller,
        "worker MB a sweep": between / max(n_workers, 1),
        "file MB": (folder / "model.lore").stat().st_size / 1e6,
        "caller peak MB": _peak("self"),
        "model": digest([model.trace_, fitted(model).posterior.topics.summed_counts]),
    }


if __name__ == "__main__":
    folder, n_workers, n_killed = Path(sys.argv[1]), *map(int, sys.argv[2:])
    (folder / "results.json").write_text(json.dumps(_fit(folder, n_workers, n_killed)))
