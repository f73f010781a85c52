"""Reading a large CSV file, beside Polars parsing it and encoding its columns as categories."""

import tempfile
from pathlib import Path

import numpy as np
import polars as pl

import taglore
from benchmarks.common import N_RUNS, timed, zipf_triples
from benchmarks.store import result

SHAPE = {"n_rows": 10_000_000, "n_items": 500_000, "n_users": 100_000, "n_tags": 50_000}


def run(_options):
    rows = zipf_triples(**SHAPE).with_columns(tag=pl.format("étiquette {}", "tag"))
    seconds = pl.Series(np.random.default_rng(0).integers(10**9, 17 * 10**8, len(rows)))
    some_commas = pl.col("tag").str.replace(r" (\d*77)$", ", $1")
    files = {
        "user, item, tag": (rows, {}),
        "with quotes where needed": (rows.with_columns(some_commas), {}),
        "with every field in quotes, and CRLF": (
            rows,
            {"quote_style": "always", "line_terminator": "\r\n"},
        ),
        "with Unix times": (rows.with_columns(time=seconds), {}),
        "with ISO times": (
            rows.with_columns(time=pl.from_epoch(seconds)),
            {"datetime_format": "%F %T"},
        ),
    }
    readers = {"Polars": _parse, "Polars, then a cast": _cast, "taglore": taglore.read}
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "rows.csv")
        for name, (frame, style) in files.items():
            frame.write_csv(path, **style)
            for number in range(N_RUNS):
                for method, read in readers.items():
                    yield result(method, {"seconds": timed(read, path)[0]}, case=name, run=number)


def _parse(path):
    """One of two ways to make categories. Times are parsed, which beats making categories."""
    names = dict.fromkeys(("user", "item", "tag"), pl.Categorical(pl.Categories.random()))
    return pl.read_csv(path, schema_overrides=names, try_parse_dates=True)


def _cast(path):
    names = dict.fromkeys(("user", "item", "tag"), pl.String)
    frame = pl.read_csv(path, schema_overrides=names, try_parse_dates=True)
    return frame.cast({name: pl.Categorical(pl.Categories.random()) for name in names})
