"""The API's throughput over loopback. The clients share the machine's cores with the server."""

import asyncio
import re
import subprocess
import sys
import tempfile
import time
from itertools import cycle
from pathlib import Path
from urllib.parse import urlencode

import numpy as np

import taglore
from benchmarks.common import LASTFM, header, row

_CLIENTS, _SECONDS = 16, 15


def run(sets):
    with tempfile.TemporaryDirectory() as folder:
        taglore.fit(taglore.read(sets / LASTFM)).save(model := Path(folder, "fm.lore"))
        measure(model)


def measure(model):
    paths = _paths(taglore.load(model).data)
    loads = {"six questions in turn": [p for six in zip(*paths.values(), strict=True) for p in six]}
    loads |= {name: paths[name] for name in ("similar", "recommend")}
    header("requests", "workers", "a second", "median, ms", "p99, ms", "errors")
    for workers in 1, 2:
        command = [sys.executable, "-m", "taglore", "serve", model, "--host", "127.0.0.1"]
        command += ["--port", "0", "--workers", str(workers)]
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
            try:
                port = int(re.search(r"127\.0\.0\.1:(\d+)", server.stderr.readline())[1])
                asyncio.run(_load(port, next(iter(loads.values())), 6))  # until all have started
                for name, load in loads.items():
                    seconds, is_sound = np.array(asyncio.run(_load(port, load, _SECONDS))).T
                    waits = (f"{wait:.0f}" for wait in 1e3 * np.quantile(seconds, [0.5, 0.99]))
                    row(name, workers, f"{len(seconds) / _SECONDS:.0f}", *waits, sum(is_sound == 0))
            finally:
                server.terminate()


def _paths(data):
    """For the users, items and tags of random taggings."""
    rows = data.taggings.sample(10_000, shuffle=True, seed=0).to_dicts()
    arguments = {
        "similar": {"item": "item"},
        "search": {"tags": "tag", "user": "user"},
        "recommend": {"user": "user"},
        "best": {"tag": "tag"},
        "audit": {"item": "item"},
        "suggest": {"item": "item", "user": "user"},
    }
    return {
        name: [f"/api/v1/{name}?{urlencode({a: r[c] for a, c in given.items()})}" for r in rows]
        for name, given in arguments.items()
    }


async def _load(port, paths, seconds):
    """Each request's seconds, and whether it succeeded. A library's client would take a core."""
    end, waiting, results = time.perf_counter() + seconds, cycle(paths), []

    async def client():
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        while (started := time.perf_counter()) < end:
            writer.write(f"GET {next(waiting)} HTTP/1.1\r\nHost: 127.0.0.1\r\n\r\n".encode())
            head = await reader.readuntil(b"\r\n\r\n")
            await reader.readexactly(int(re.search(rb"content-length: (\d+)", head)[1]))
            results.append((time.perf_counter() - started, head.startswith(b"HTTP/1.1 200")))
            if b"connection: close" in head.lower():
                writer.close()
                reader, writer = await asyncio.open_connection("127.0.0.1", port)
        writer.close()

    await asyncio.gather(*(client() for _ in range(_CLIENTS)))
    return results
