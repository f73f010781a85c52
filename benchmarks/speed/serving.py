"""The API over loopback: its throughput, and a small request's wait beside large batches."""

import asyncio
import json
import re
import subprocess
import sys
import time
from contextlib import contextmanager
from itertools import cycle
from urllib.parse import urlencode

import numpy as np

import taglore
from benchmarks.common import LASTFM, N_RUNS
from benchmarks.store import result

N_CLIENTS, SECONDS, WARM_UP_SECONDS = 16, 10, 6
# The largest batch that the API permits, and how many run at once.
BATCH, N_RESULTS, N_BATCHES = 1000, 50, 3
PAUSE = 0.05  # between one small request and the next


def run(options):
    with options.model_file("lastfm", lambda: options.read(LASTFM)) as model:
        yield from measure(model)


def measure(model, seconds=SECONDS):
    data = taglore.load(model).data
    rows = data.taggings.sample(10_000, with_replacement=True, seed=0).to_dicts()
    paths = _paths(rows)
    loads = {"the six in turn": [path for six in zip(*paths.values(), strict=True) for path in six]}
    loads |= {f"`{name}`": paths[name] for name in ("similar", "recommend")}
    loads["the health route"] = ["/api/v1/health"]
    titles = data.items["title"].drop_nulls().sample(1000, with_replacement=True, seed=0)
    small = {
        "`find`": [f"/api/v1/find?{urlencode({'text': title})}" for title in titles],
        "`similar`": paths["similar"],
    }
    batch = json.dumps({"item": [row["item"] for row in rows[:BATCH]], "n": N_RESULTS})
    for workers in 1, 2:
        with _server(model, workers) as port:
            asyncio.run(
                _throughput(port, loads["the six in turn"] + small["`find`"], WARM_UP_SECONDS)
            )
            for number in range(N_RUNS):
                for name, load in loads.items():
                    found = asyncio.run(_throughput(port, load, seconds))
                    yield result(name, found, case=workers, run=number)
                if workers == 1:
                    for case, body in ("idle", None), ("three batches", batch):
                        waits = asyncio.run(_waits(port, small, body, seconds if body else 2))
                        for name, found in waits.items():
                            yield result(name, found, case=case, run=number)


@contextmanager
def _server(model, workers):
    command = [sys.executable, "-m", "taglore", "serve", model, "--host", "127.0.0.1"]
    command += ["--port", "0", "--workers", str(workers)]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            yield int(re.search(r"127\.0\.0\.1:(\d+)", server.stderr.readline())[1])
        finally:
            server.terminate()


def _paths(rows):
    """For the users, items and tags of random taggings."""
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


async def _throughput(port, paths, seconds):
    started, requests = time.perf_counter(), cycle(map(_request, paths))
    clients = (_client(port, requests, started + seconds) for _ in range(N_CLIENTS))
    waits = np.concatenate(await asyncio.gather(*clients))
    median, p99 = 1e3 * np.quantile(waits, [0.5, 0.99])
    rate = len(waits) / (time.perf_counter() - started)
    return {"a second": rate, "median ms": median, "p99 ms": p99}


async def _waits(port, small, batch, seconds):
    """One client for each kind of small request, while others post `batch` again and again."""
    end, head_start = time.perf_counter() + seconds, 0.2
    posts = cycle([_request("/api/v1/similar", batch)])
    busy = [
        asyncio.create_task(_client(port, posts, end)) for _ in range(N_BATCHES if batch else 0)
    ]
    await asyncio.sleep(head_start)
    clients = (_client(port, cycle(map(_request, paths)), end, PAUSE) for paths in small.values())
    waits = dict(zip(small, await asyncio.gather(*clients), strict=True))
    if busy:
        waits["a batch"] = np.concatenate(await asyncio.gather(*busy))
    return {
        name: {"median ms": 1e3 * np.median(found), "longest ms": 1e3 * max(found)}
        for name, found in waits.items()
    }


def _request(path, body=None):
    head = f"{'POST' if body else 'GET'} {path} HTTP/1.1\r\nHost: 127.0.0.1\r\n"
    if body:
        head += f"Content-Type: application/json\r\nContent-Length: {len(body)}\r\n"
    return f"{head}\r\n{body or ''}".encode()


async def _client(port, requests, end, pause=0):
    """The seconds that each request took. A library's client would take a core of its own."""
    waits, (reader, writer) = [], await asyncio.open_connection("127.0.0.1", port)
    while (started := time.perf_counter()) < end:
        writer.write(next(requests))
        head = await reader.readuntil(b"\r\n\r\n")
        body = await reader.readexactly(int(re.search(rb"content-length: (\d+)", head)[1]))
        waits.append(time.perf_counter() - started)
        if not head.startswith(b"HTTP/1.1 200"):
            raise RuntimeError(f"A request failed: {head[:12]} {body[:200]}")
        if b"connection: close" in head.lower():
            writer.close()
            reader, writer = await asyncio.open_connection("127.0.0.1", port)
        if pause:
            await asyncio.sleep(pause)
    writer.close()
    return waits
