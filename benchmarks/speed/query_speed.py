"""One `recommend` and one `similar`, beside implicit's ALS, on Last.fm and on ten times as much."""

from functools import partial
from statistics import median

import numpy as np
import polars as pl
from implicit.cpu.als import AlternatingLeastSquares
from scipy import sparse
from threadpoolctl import threadpool_limits

import taglore
from benchmarks.common import LASTFM, N_RUNS, timed
from benchmarks.store import result

N_FACTORS, N_QUERIES, N_COPIES = 256, 200, 10
CROSSING_SHARE = 0.2


def run(options):
    whole = options.read(LASTFM)
    with options.model_file("lastfm", lambda: whole) as path:
        yield from measure(taglore.load(path), "Last.fm")
    jobs = ["similar", "recommend"]
    with options.model_file("lastfm-tenfold", partial(enlarged, whole, N_COPIES), jobs) as path:
        yield from measure(taglore.load(path), "ten times Last.fm")


def enlarged(data, n_copies):
    """Copies of the users and items, with the same tags. Some pairs cross between the copies."""
    random, tables = np.random.default_rng(0), (data.taggings, data.interactions)
    pairs = pl.concat(table["user", "item"] for table in tables).unique().sort("user", "item")
    shifts = random.integers(1, n_copies, len(pairs)) * (random.random(len(pairs)) < CROSSING_SHARE)
    pairs = pairs.with_columns(shift=shifts)

    def copies(table):
        rows = table.join(pairs, on=["user", "item"], maintain_order="left")
        return pl.concat(
            rows.with_columns(
                user=pl.format("{}-{}", "user", pl.lit(copy)),
                item=pl.format("{}-{}", "item", (pl.col("shift") + copy) % n_copies),
            ).drop("shift")
            for copy in range(n_copies)
        )

    return taglore.Folksonomy(*map(copies, tables))


def recall(ask, names):
    """Of the exact top ten, which a large `n` gives; and the share of their score that is found."""
    found, exact = (ask(names, n=n, reasons=False).filter(pl.col("rank") <= 10) for n in (10, 200))
    shared = len(found.join(exact, on=["query", "item"]))
    return {"recall": shared / len(exact), "score": found["score"].sum() / exact["score"].sum()}


def measure(lore, data):
    """For random users, and the items of random listens. Each run's figure is its median call."""
    rows = lore.data.interactions.sort("user", "item").with_columns(
        user_code=pl.col("user").rank("dense") - 1, item_code=pl.col("item").rank("dense") - 1
    )
    cells = rows["user_code"].to_numpy(), rows["item_code"].to_numpy()
    matrix = sparse.csr_matrix((np.ones(len(rows), np.float32), cells))
    with threadpool_limits(1, "blas"):  # as implicit asks
        # A call takes as long after one iteration as after many.
        als = AlternatingLeastSquares(N_FACTORS, iterations=1, random_state=0)
        als.fit(matrix, show_progress=False)
    calls = {
        ("recommend", "taglore"): lambda row: lore.recommend(row["user"]),
        ("recommend", "no reasons"): lambda row: lore.recommend(row["user"], reasons=False),
        ("recommend", "ALS"): lambda row: als.recommend(row["user_code"], matrix[row["user_code"]]),
        ("similar", "taglore"): lambda row: lore.similar(row["item"]),
        ("similar", "no reasons"): lambda row: lore.similar(row["item"], reasons=False),
        ("similar", "ALS"): lambda row: als.similar_items(row["item_code"], N=11),
    }
    for number in range(N_RUNS):
        first, *asked = rows.sample(1 + N_QUERIES, seed=number).to_dicts()
        for (case, method), call in calls.items():
            with threadpool_limits(1, "blas"):
                call(first)  # loads what the others need
                ms = 1e3 * median(timed(call, row)[0] for row in asked)
            yield result(method, {"ms": ms}, data=data, case=case, run=number)
        for case, column in ("recommend", "user"), ("similar", "item"):
            found = recall(getattr(lore, case), [row[column] for row in asked])
            yield result("candidates", found, data=data, case=case, run=number)
