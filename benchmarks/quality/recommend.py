"""Recommendations, with a random fifth of the interactions held out."""

from functools import partial

import numpy as np

from benchmarks.common import CITEULIKE, LASTFM
from benchmarks.quality import liking, recommenders
from benchmarks.quality.liking import NDCG
from benchmarks.quality.tuning import described, tune
from benchmarks.store import DEFAULT, result
from taglore.models import HybridPLSA

N_SPLITS = 3
# The data, the case, and what every method is given in it.
CASES = (
    ("Last.fm", LASTFM, "", {}),
    ("Last.fm", LASTFM, "without play counts", {"counts": False}),
    ("Last.fm", LASTFM, "with taggers", {"taggers": True}),
    ("CiteULike-a", CITEULIKE, "", {}),
)
PEERS = {
    "popularity": (recommenders.popularity, {}),
    "tag kNN": (recommenders.tag_knn, recommenders.TAG_KNN),
    "implicit ALS": (recommenders.als, recommenders.ALS),
    "EASE": (recommenders.ease, recommenders.EASE),
    "EASE with tags": (recommenders.ease, recommenders.EASE_WITH_TAGS),
}
PEERS_OF_CASES = {
    "without play counts": ("implicit ALS", "EASE", "EASE with tags"),
    "with taggers": ("EASE with tags",),
}
MODELS = {"`HybridPLSA()`": 1, "`HybridPLSA(chains=8)`": 8}


def run(options):
    for data, folder, case, given in CASES:
        whole = options.read(folder)
        tasks = [liking.random_fifth(whole, seed, **given) for seed in options.seeds(N_SPLITS)]
        if options.peers:
            yield from _peers(_validation(whole, **given), tasks, data=data, case=case)
        for seed, task in enumerate(tasks):
            labels = {"data": data, "case": case, "run": seed}
            for name, chains in MODELS.items() if options.models and not case else ():
                model = options.fit_model(HybridPLSA, task.data(), seed, chains=chains)
                yield result(name, {NDCG: task.asking(model)}, **labels)
            if options.default:
                lore = options.fit(task.data(), "recommend", seed)
                yield result(DEFAULT, {NDCG: task.asking(lore)}, **labels)


def _validation(whole, *, counts=True, taggers=False):
    """A part of the first split's training pairs, none of which any split tests."""
    tested = [liking.held_out_fifth(whole, seed) for seed in range(N_SPLITS)]
    is_held = liking.held_out_fifth(whole, N_SPLITS) & ~np.any(tested, axis=0)
    rows = whole.interactions if counts else whole.interactions[liking.PAIR]
    train = rows.filter(~is_held & ~tested[0])
    return liking.Task(whole, train, rows.filter(is_held), taggers=taggers)


def _peers(validation, tasks, *, data, case):
    for name, (peer, choices) in PEERS.items():
        if case and name not in PEERS_OF_CASES[case]:
            continue
        if "user" in validation.taggings.columns:
            choices = choices | {"tagged": (0.1, 0.25, 0.5, 1)}
        setting = tune(partial(_ndcg, validation, recommenders.for_tuning(peer)), **choices)
        for seed, task in enumerate(tasks):
            labels = {"data": data, "case": case, "run": seed, "setting": described(setting)}
            yield result(name, {NDCG: _ndcg(task, peer, **setting)}, **labels)


def _ndcg(task, peer, **setting):
    return task.of_scores(peer(task, **setting)(task))
