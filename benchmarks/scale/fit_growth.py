"""The default model's time and memory at ten times the rows, items, users and tags."""

import taglore
from benchmarks.scale import growth


def run(_options):
    taglore.fit(taglore.demo_data())  # compiles the kernels
    yield from growth.measure(("default", "texts"), growth.SHAPES, 1)
