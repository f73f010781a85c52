"""What shards and streams cost in fit: the usual sampler beside the serial, exact one."""

from statistics import mean, stdev
from unittest import mock

import taglore
from benchmarks.common import FIXED_PRIORS, LASTFM, header, log_joint, row
from taglore.models import ITM
from taglore.training.layout import Plan

SWEEPS = 500
CHAINS = 6


def run(sets):
    data = taglore.Folksonomy(taggings=taglore.read(sets / LASTFM).taggings)

    def log_joints(n_topics, n_interests):
        settings = {"n_sweeps": SWEEPS, "chains": CHAINS, "warm_sweeps": 0, **FIXED_PRIORS}
        model = ITM(n_topics=n_topics, n_interests=n_interests, **settings).fit(data)
        return [log_joint(model.assignments(n), n_topics, n_interests) for n in range(CHAINS)]

    header("model", "usual", "exact", "difference")
    for name, *shape in ("LDA 80", 80, 1), ("LDA 400", 400, 1), ("ITM 80 × 40", 80, 40):
        usual = log_joints(*shape)
        with mock.patch.object(Plan, "for_size", return_value=Plan.for_size(1)):
            exact = log_joints(*shape)
        cells = (f"{mean(values):.3f} ± {stdev(values):.3f}" for values in (usual, exact))
        row(name, *cells, f"{1 - mean(usual) / mean(exact):+.2%}")
