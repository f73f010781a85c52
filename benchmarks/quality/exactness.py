"""What shards and streams cost in fit: the usual sampler beside the serial, exact one."""

from unittest import mock

import taglore
from benchmarks.common import FIXED_PRIORS, LASTFM, log_joint
from benchmarks.store import result
from taglore.models import ITM
from taglore.models.itm.layout import Plan

SWEEPS = 500
CHAINS = 6


def run(options):
    data = taglore.Folksonomy(taggings=options.read(LASTFM).taggings)

    def log_joints(n_topics, n_interests):
        settings = {"n_sweeps": SWEEPS, "chains": CHAINS, "warm_sweeps": 0, **FIXED_PRIORS}
        model = ITM(n_topics=n_topics, n_interests=n_interests, **settings).fit(data)
        return [log_joint(model.assignments(n), n_topics, n_interests) for n in range(CHAINS)]

    shapes = ("LDA, 80 topics", 80, 1), ("LDA, 400 topics", 400, 1), ("ITM, 80 × 40", 80, 40)
    for case, *shape in shapes if options.models else ():
        found = {"usual": log_joints(*shape)}
        with mock.patch.object(Plan, "for_size", return_value=Plan.for_size(1)):
            found["exact"] = log_joints(*shape)
        for method, values in found.items():
            for chain, value in enumerate(values):
                yield result(method, {"log joint": value}, case=case, run=chain)
