"""Recommending to newcomers with few items, and recommending items that nobody has chosen."""

from functools import cache

import polars as pl

import taglore
from benchmarks.common import CITEULIKE, LASTFM
from benchmarks.quality import liking, recommenders
from benchmarks.quality.liking import NDCG
from benchmarks.quality.recommend import PEERS
from benchmarks.quality.tuning import described, tune
from benchmarks.store import DEFAULT, result
from taglore.models import HybridPLSA

N_NEWCOMERS = 500
N_GIVEN = (1, 3, 8)
NEWCOMER_PEERS = {name: peer for name, peer in PEERS.items() if name != "tag kNN"}
NEW_ITEM_PEERS = {
    "most tagged": (recommenders.most_tagged, {}),
    "tag kNN": PEERS["tag kNN"],
    "EASE with tags": PEERS["EASE with tags"],
}


def run(options):
    for data, folder in ("Last.fm", LASTFM), ("CiteULike-a", CITEULIKE):
        whole = options.read(folder)
        for split, peers in (_newcomers, NEWCOMER_PEERS), (_new_items, NEW_ITEM_PEERS):
            tasks = split(whole, seed=0)
            train = next(iter(tasks.values())).data()
            if options.peers:
                validation = split(taglore.Folksonomy(whole.taggings, train.interactions), seed=1)
                yield from _peers(peers, validation, tasks, data)
            ours = {}
            if options.models:
                ours["`HybridPLSA()`"] = options.fit_model(HybridPLSA, train)
            if options.default:
                ours[DEFAULT] = options.fit(train, "recommend")
            for name, model in ours.items():
                for case, task in tasks.items():
                    yield result(name, {NDCG: task.asking(model)}, data=data, case=case)


def _peers(peers, validation, tasks, data):
    for name, (peer, choices) in peers.items():
        on_validation = _scorer(recommenders.for_tuning(peer), validation)
        on_test = _scorer(peer, tasks)
        for case in tasks:
            setting = tune(lambda case=case, f=on_validation, **s: f(**s)[case], **choices)
            labels = {"data": data, "case": case, "setting": described(setting)}
            yield result(name, {NDCG: on_test(**setting)[case]}, **labels)


def _scorer(peer, tasks):
    """The tasks have the same training rows, so one fit of a setting serves them all."""

    @cache
    def ndcgs(**setting):
        scores = peer(next(iter(tasks.values())), **setting)
        return {case: task.of_scores(scores(task)) for case, task in tasks.items()}

    return ndcgs


def _newcomers(whole, seed):
    """Some users are left out of training. A few of their items are given, and the rest wanted."""
    rows = whole.interactions.sample(fraction=1, shuffle=True, seed=seed)
    newcomers = rows.filter(pl.len().over("user") > max(N_GIVEN))["user"].unique().sort()
    is_new = pl.col("user").is_in(newcomers.sample(N_NEWCOMERS, seed=seed).implode())
    train, theirs = rows.filter(~is_new).select(liking.PAIR), rows.filter(is_new)
    place = pl.int_range(pl.len()).over("user")
    wanted = theirs.filter(place >= max(N_GIVEN))
    return {
        f"{n} given": liking.Task(
            whole, train, wanted, theirs.filter(place < n).select(liking.PAIR)
        )
        for n in N_GIVEN
    }


def _new_items(whole, seed):
    """A tenth of the tagged items lose every interaction, and are ranked among themselves."""
    new = whole.taggings["item"].unique().sort().sample(fraction=0.1, seed=seed)
    is_new = pl.col("item").is_in(new.implode())
    rows = whole.interactions
    return {"new items": liking.Task(whole, rows.filter(~is_new), rows.filter(is_new), among=new)}
