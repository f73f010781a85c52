"""Precision@10 for artists that were left out of training, and are given by their tags."""

from functools import partial

import numpy as np
import polars as pl
from sklearn.metrics.pairwise import cosine_similarity

import taglore
from benchmarks.quality.listeners import (
    DIMENSIONS,
    PRECISION,
    ItemVectors,
    Judge,
    best_columns,
    default_model,
    marks,
    positions,
    relevant,
)
from benchmarks.quality.tuning import WEIGHTS, described, tune
from benchmarks.store import DEFAULT, result

N_NEW = 300


class Task:
    """Some of a judge's artists are new, and the others are the candidates."""

    def __init__(self, judge):
        is_new = np.random.default_rng(0).permutation(len(judge.artists)) < N_NEW
        self.new, self.old = judge.artists.filter(is_new), judge.artists.filter(~is_new)
        self.relevant = relevant(judge.likeness[is_new][:, ~is_new])

    def precision(self, ranked):
        return np.take_along_axis(self.relevant, ranked, axis=1).mean()

    def measures(self, answer):
        return {PRECISION: self.precision(positions(answer["item"], self.old).reshape(-1, 10))}


def run(options):
    judge = Judge(options)
    task = Task(judge)
    train = judge.taggings.filter(~pl.col("item").is_in(task.new.implode()))
    if options.peers:
        validation = Task(Judge(options, validation=True))
        yield from _peers(
            (task, ItemVectors(judge.taggings, task.new)),
            (validation, ItemVectors(train, validation.new)),
        )
    if options.default:
        lore = options.fit(taglore.Folksonomy(train), "similar")
        tags = [judge.taggings.filter(item=item)["tag"] for item in task.new]
        models = {"the default model's ITM alone": lore.models["itm"]} if options.models else {}
        for name, model in ({DEFAULT: lore} | models).items():
            answer = model.similar(tags=tags, among=task.old, on_unknown="fallback")
            yield result(name, task.measures(answer))
        answer = default_model(options, 0).similar(task.new, among=task.old)
        yield result(DEFAULT, task.measures(answer), case="had it been trained on them")


def _peers(test, validation):
    tf_idf = {"log_counts": (False, True)}
    lsa = tf_idf | {"dimensions": DIMENSIONS}
    for name, choices in {
        "TF-IDF": tf_idf,
        "LSA": lsa,
        "LSA + shared taggers": lsa | {"taggers": WEIGHTS, "neighbours": (3, 5, 10, 20, 40)},
    }.items():
        setting = tune(partial(_precision, *validation), **choices)
        yield result(name, {PRECISION: _precision(*test, **setting)}, setting=described(setting))


def _precision(task, vectors, log_counts, dimensions=None, taggers=0, neighbours=1):
    """A new artist's taggers are not given, so those of its nearest by tags stand in for them."""
    new, old = (positions(artists, vectors.items) for artists in (task.new, task.old))
    tags = vectors.tags(log_counts, dimensions)
    of_tags = cosine_similarity(tags[new], tags[old])
    is_near = marks(best_columns(of_tags, neighbours), len(old))
    of_taggers = is_near @ cosine_similarity(vectors.taggers[old]) / neighbours
    return task.precision(best_columns(of_tags + taggers * of_taggers, 10))
