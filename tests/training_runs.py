"""Short runs of every model that still go through all of its phases."""

from functools import cache

import planted

import taglore
from taglore.models import (
    CPFSM,
    FFSM,
    HDP,
    HDPITM,
    ITM,
    LDA,
    PFSM,
    ContentITM,
    HybridPLSA,
    LabeledLDA,
)

MODELS = {
    "LDA": LDA(chains=2, tolerance=0.05, average_last=12),
    "ITM": ITM(chains=2, n_sweeps=45),
    "ContentITM": ContentITM(chains=2, n_sweeps=45),
    "HDP": HDP(chains=2, n_sweeps=55),
    "HDPITM": HDPITM(chains=2, n_sweeps=55),
    "HybridPLSA": HybridPLSA(chains=2, tolerance=0.05),
    "LabeledLDA": LabeledLDA(chains=2, n_sweeps=35, background=True),
    "FFSM": FFSM(chains=2, tolerance=0.05),
    "PFSM": PFSM(chains=2, n_sweeps=35),
    "CPFSM": CPFSM(chains=2, n_sweeps=35, max_tags=20),
}


@cache
def sharded_data():
    """Enough for two shards, and for the sparse kernel."""
    return taglore.Folksonomy(planted.taggings(70_000))


def saved(trained, folder):
    trained.save(folder / "saved.lore")
    return (folder / "saved.lore").read_bytes()
