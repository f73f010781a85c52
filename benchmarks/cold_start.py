"""Recommending to newcomers with few items, and recommending items that nobody has chosen."""

import numpy as np
import polars as pl

import taglore
from benchmarks import liking
from benchmarks.common import CITEULIKE, LASTFM, header, row
from benchmarks.recommend import EASE_RIDGES
from taglore.models import HybridPLSA

N_NEWCOMERS = 500
N_GIVEN = (1, 3, 8)
ALS_SETTINGS = [(64, 30, 10), (512, 50, 10), (512, 50, 100)]


def run(sets):
    wholes = {"Last.fm": LASTFM, "CiteULike-a": CITEULIKE}
    wholes = {name: taglore.read(sets / folder) for name, folder in wholes.items()}
    header("data", "items given", "popularity", "EASE", "ALS", "`HybridPLSA()`", "`taglore.fit`")
    for name, whole in wholes.items():
        for n_given, *scores in _newcomers(whole):
            row(name, n_given, *(f"{score:.3f}" for score in scores))
    print()
    header("data", "most tagged", "tag kNN", "`HybridPLSA()`", "`taglore.fit`")
    for name, whole in wholes.items():
        row(name, *(f"{score:.3f}" for score in _new_items(whole)))


def _ours(task):
    return HybridPLSA().fit(task.data()), taglore.fit(task.data(), "recommend")


def _newcomers(whole):
    """Some users are left out of training. A few of their items are given, and the rest wanted."""
    rows = whole.interactions.sample(fraction=1, shuffle=True, seed=0)
    newcomers = rows.filter(pl.len().over("user") > max(N_GIVEN))["user"].unique().sort()
    is_new = pl.col("user").is_in(newcomers.sample(N_NEWCOMERS, seed=0).implode())
    train, theirs = rows.filter(~is_new).select(liking.PAIR), rows.filter(is_new)
    place = pl.int_range(pl.len()).over("user")
    wanted = theirs.filter(place >= max(N_GIVEN))
    tasks = [liking.Task(whole, train, wanted, theirs.filter(place < n)) for n in N_GIVEN]
    als, ours = [liking.fitted_als(tasks[0], s) for s in ALS_SETTINGS], _ours(tasks[0])
    for n_given, task in zip(N_GIVEN, tasks, strict=True):
        yield (
            n_given,
            task.of_scores(liking.popularity(task)),
            max(task.of_scores(liking.ease(task, ridge)) for ridge in (*EASE_RIDGES, 1000, 4000)),
            max(task.of_scores(liking.als_scores(task, model)) for model in als),
            *map(task.asking, ours),
        )


def _new_items(whole):
    """A tenth of the tagged items lose every interaction, and are ranked among themselves."""
    new = whole.taggings["item"].unique().sort().sample(fraction=0.1, seed=0)
    is_new = pl.col("item").is_in(new.implode())
    rows = whole.interactions
    task = liking.Task(whole, rows.filter(~is_new), rows.filter(is_new), among=new)
    n_tags = np.bincount(liking.positions(task.taggings["item"], task.items), None, len(task.items))
    yield task.of_scores(n_tags)
    yield max(map(task.of_scores, liking.tag_neighbours(task)))
    yield from map(task.asking, _ours(task))
