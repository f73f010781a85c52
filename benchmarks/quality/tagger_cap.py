"""What capping prolific taggers does to similar artists."""

import taglore
from benchmarks.quality.listeners import PRECISION, Judge, default_model, nearest
from benchmarks.store import DEFAULT, result

CAPS = (None, 1000, 300, 100)


def run(options):
    judge = Judge(options)
    for cap in CAPS if options.default else ():
        data = taglore.Folksonomy(judge.taggings, tagger_cap=cap)
        for seed in options.seeds():
            lore = options.fit(data, "similar", seed) if cap else default_model(options, seed)
            labels = {"case": f"{cap:,}" if cap else "none", "run": seed}
            if options.models:
                itm = lore.models["itm"]
                measures = {
                    PRECISION: judge.precision(nearest(judge.by_first_chain(itm), 10)),
                    "tokens left": len(itm.assignments()) / len(judge.taggings),
                }
                yield result("one chain of ITM", measures, **labels)
            yield result(DEFAULT, {PRECISION: judge.asking(lore)}, **labels)
