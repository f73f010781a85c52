"""What capping prolific taggers does to similar artists, as means over some seeds."""

import numpy as np

import taglore
from benchmarks.common import SEEDS, header, row
from benchmarks.listeners import Judge, nearest

CAPS = (None, 1000, 300, 100)


def run(sets):
    judge = Judge(sets)
    header("`tagger_cap`", "tokens left", "one chain of ITM", "`taglore.fit`")
    for cap in CAPS:
        data, scores = taglore.Folksonomy(judge.taggings, tagger_cap=cap), []
        for seed in SEEDS:
            lore = taglore.fit(data, "similar", seed=seed)
            itm = lore.models["itm"]
            of_itm = judge.precision(nearest(judge.by_first_chain(itm), 10))
            scores.append((of_itm, judge.asking(lore)))
        spreads = zip(np.mean(scores, axis=0), np.std(scores, axis=0, ddof=1), strict=True)
        left = len(itm.assignments()) / len(judge.taggings)
        row(cap or "none", f"{left:.0%}", *(f"{mean:.3f} ± {sd:.3f}" for mean, sd in spreads))
