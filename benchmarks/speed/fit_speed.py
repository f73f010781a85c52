"""The default fit of Last.fm, beside the two models that one might train in its place."""

import os
import sys
import tempfile
import time
from unittest import mock

import numpy as np
from implicit.cpu.als import AlternatingLeastSquares
from scipy.sparse import csr_matrix
from threadpoolctl import threadpool_limits

import taglore
from benchmarks import peers
from benchmarks.common import LASTFM, N_RUNS, run_process, timed
from benchmarks.quality.listeners import counts
from benchmarks.store import result

THREADS, N_FACTORS, N_TOPICS, SWEEPS = 2, 256, 80, 500


def run(options):
    data = options.read(LASTFM)
    items, docs = data.interactions["item"].unique().sort(), peers.documents(data.taggings)
    listens = csr_matrix(counts(data.interactions, items, "user").T, dtype=np.float32)
    taglore.fit(taglore.demo_data())  # compiles the kernels
    for number in range(N_RUNS):
        for name, settings in ("taglore", {}), ("without embeddings", {"embeddings": None}):
            started = time.process_time()
            seconds, _ = timed(taglore.fit, data, threads=THREADS, **settings)
            cores = (time.process_time() - started) / seconds
            yield result(name, {"seconds": seconds, "cores": cores}, run=number)
        with threadpool_limits(1, "blas"):  # as implicit asks
            als = AlternatingLeastSquares(N_FACTORS, num_threads=THREADS, random_state=0)
            seconds, _ = timed(als.fit, listens, show_progress=False)
        yield result("ALS", {"seconds": seconds}, run=number)
        seconds, _ = peers.run_tomotopy(docs, N_TOPICS, SWEEPS, THREADS)
        yield result("LDA", {"seconds": seconds}, run=number)
    yield result("compilation", {"seconds": _compilation()})


def _compilation():
    """How much longer the demo's fit takes the first time."""
    command = sys.executable, "-c", "import taglore; taglore.fit(taglore.demo_data())"
    with tempfile.TemporaryDirectory() as cache, mock.patch.dict(os.environ, NUMBA_CACHE_DIR=cache):
        first, second = (run_process(*command)[0] for _ in range(2))
    return first - second
