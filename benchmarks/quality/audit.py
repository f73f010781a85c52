"""Telling true tags from planted ones on Last.fm."""

from functools import cached_property

import numpy as np
import polars as pl
from sklearn.metrics.pairwise import cosine_similarity

import taglore
from benchmarks.common import LASTFM
from benchmarks.quality.listeners import positions
from benchmarks.quality.tuning import described, tune
from benchmarks.store import DEFAULT, result
from taglore import synthetic
from taglore.models import FFSM, PFSM

HIT_RATE = "true tags in the top five"
VOTES = {"cosine_power": (0, 1, 2), "frequency_power": (0, 0.5, 0.75, 1)}


def leading_tags(whole, n_true):
    """Each artist with ten listeners keeps its most used tags."""
    heard = whole.interactions.filter(pl.len().over("item") >= 10)
    uses = whole.taggings.join(heard, on="item", how="semi").group_by("item", "tag").len()
    uses = uses.sort("item", "len", pl.col("len").sum().over("tag"), "tag", descending=True)
    uses = uses.filter(pl.len().over("item") >= n_true)
    true = uses.group_by("item", maintain_order=True).head(n_true)["item", "tag"]
    return taglore.Folksonomy(true, heard.join(true, on="item", how="semi")["user", "item"])


class Task:
    """Each item of `clean` has `n_true` tags, and gets `n_false` false ones, or those of `data`."""

    def __init__(self, clean, n_true, n_false, seed, data=None):
        self.data = synthetic.contaminated(clean, n_false, seed=seed) if data is None else data
        self.n_true = n_true
        self.items, self.tags = (
            self.data.taggings[name].unique().sort() for name in ("item", "tag")
        )
        self.truth, self.marks = self.matrix(clean.taggings), self.matrix(self.data.taggings)
        self.frequency = self.marks.sum(axis=0)
        self.shuffle = np.random.default_rng(seed).permutation(len(self.tags))  # breaks ties

    def matrix(self, table, values=1):
        """[item, tag]."""
        matrix = np.zeros((len(self.items), len(self.tags)))
        matrix[positions(table["item"], self.items), positions(table["tag"], self.tags)] = values
        return matrix

    def measures(self, scores):
        """HR and nDCG, at the number of true tags."""
        tables = np.where(self.marks, scores, -1)[:, self.shuffle], self.truth[:, self.shuffle]
        return synthetic.hit_rate(*tables, n=self.n_true), synthetic.ndcg(*tables, n=self.n_true)

    def asking(self, model):
        answer = model.audit(self.items)
        return self.matrix(answer, 1 / answer["rank"])

    def neighbour_vote(self, cosine_power, frequency_power):
        """Of the 30 most co-listened artists."""
        is_near = self._cosines >= np.sort(self._cosines, axis=1)[:, [-30]]
        votes = (is_near * self._cosines**cosine_power) @ self.marks
        return votes / self.frequency**frequency_power

    @cached_property
    def _cosines(self):
        rows = self.data.interactions
        listens = np.zeros((len(self.items), rows["user"].n_unique()))
        listens[positions(rows["item"], self.items), rows["user"].rank("dense") - 1] = 1
        return cosine_similarity(listens) - 2 * np.eye(len(listens))


def run(options):
    clean = leading_tags(options.read(LASTFM), 5)
    for seed in options.seeds():
        task = Task(clean, n_true=5, n_false=5, seed=seed)
        for name, scores, setting in _methods(options, task, seed):
            yield result(name, {HIT_RATE: task.measures(scores)[0]}, run=seed, setting=setting)


def _methods(options, task, seed):
    if options.peers:
        yield "tag frequency", task.frequency, ""
        # It is not told which tags are true: more are planted, and it must find those.
        validation = Task(task.data, n_true=10, n_false=5, seed=seed + 100)
        setting = tune(lambda **s: validation.measures(validation.neighbour_vote(**s))[0], **VOTES)
        yield "neighbour vote", task.neighbour_vote(**setting), described(setting)
    for kind in (FFSM, PFSM) if options.models else ():
        yield f"`{kind.__name__}()`", task.asking(options.fit_model(kind, task.data, seed)), ""
    if options.default:
        yield DEFAULT, task.asking(options.fit(task.data, "audit", seed)), ""
