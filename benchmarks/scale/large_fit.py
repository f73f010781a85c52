"""The default fit, with every job, of 10 million generated triples on two threads."""

import taglore
from benchmarks.scale import growth

SHAPE = {"n_rows": 10_000_000, "n_items": 100_000, "n_users": 50_000, "n_tags": 50_000}


def run(_options):
    taglore.fit(taglore.demo_data())  # compiles the kernels
    yield from growth.measure(("default",), {"10 M triples": SHAPE}, 1)
