"""Peak memory at the ITM paper's largest shape, on generated triples."""

import taglore
from benchmarks.common import zipf_triples
from benchmarks.scale import growth
from taglore.models import HDPITM, ITM

LARGEST = {"n_rows": 6_327_211, "n_items": 7_176, "n_users": 45_852, "n_tags": 77_056}


def run(_options):
    small = taglore.Folksonomy(zipf_triples(**growth.SMALL))
    ITM(n_sweeps=10).fit(small)  # compiles the kernels
    HDPITM(n_sweeps=30).fit(small)
    yield from growth.measure(("itm", "hdpitm"), {"a CSV file": LARGEST}, 1)
    yield from growth.measure(("itm-frame",), {"a frame of integers, still in memory": LARGEST}, 1)
