"""The time of an update by the last 5% of Last.fm, beside a full fit's."""

import taglore
from benchmarks.common import LASTFM, N_RUNS, timed
from benchmarks.quality.updates import LAST, part
from benchmarks.store import result


def run(options):
    data, demo = options.read(LASTFM), taglore.demo_data()
    taglore.fit(part(demo, 0, 1 - LAST)).update(demo)  # compiles the kernels
    before, last = taglore.fit(part(data, 0, 1 - LAST)), part(data, 1 - LAST, 1)
    for number in range(N_RUNS):
        for name, (seconds, _) in {
            "a full fit of every job": timed(taglore.fit, data),
            "an update that adds the rows": timed(before.update, last, mode="add"),
            "an update from a full export": timed(before.update, data, mode="replace"),
        }.items():
            yield result(name, {"seconds": seconds}, run=number)
