"""Last.fm's listens as the judge of which artists are alike. No method is trained on them."""

import numpy as np
import polars as pl
from scipy.sparse import csr_array
from scipy.spatial.distance import cdist
from sklearn.metrics.pairwise import cosine_similarity

import taglore
from benchmarks.common import LASTFM

N_RELEVANT = 30


class Judge:
    """Of the artists with 5 or more taggings and 10 or more listeners."""

    def __init__(self, sets):
        whole = taglore.read(sets / LASTFM)
        self.taggings, self.titles = whole.taggings, dict(whole.items["item", "title"].rows())
        tagged, heard = _with_rows(self.taggings, 5), _with_rows(whole.interactions, 10)
        self.artists = tagged.filter(tagged.is_in(heard.implode()))
        self.likeness = cosine_similarity(counts(whole.interactions, self.artists, "user"))
        self.relevant = marks(nearest(self.likeness, N_RELEVANT), len(self.artists))

    def precision(self, ranked):
        return np.take_along_axis(self.relevant, ranked, axis=1).mean()

    def asking(self, answerer):
        answer = answerer.similar(self.artists, among=self.artists, n=10)
        return self.precision(positions(answer["item"], self.artists).reshape(-1, 10))

    def by_first_chain(self, model):
        """Each pair's likeness, as the model's `similar` ranks it if there is one chain."""
        mixes = model.item_topics_[positions(self.artists, model.items_)]
        return -cdist(mixes, mixes, "jensenshannon")


def positions(items, among):
    return items.cast(pl.Enum(among)).to_physical().to_numpy().astype(np.int32)


def counts(table, items, column):
    table = table.filter(pl.col("item").is_in(items.implode()))
    columns = table[column].rank("dense").to_numpy().astype(np.int32) - 1
    return csr_array((np.ones(len(table)), (positions(table["item"], items), columns)))


def best_columns(scores, n):
    return np.argsort(-scores, axis=1, kind="stable")[:, :n]


def nearest(likeness, n):
    """Each item's `n` best others."""
    return best_columns(np.where(np.eye(len(likeness)), -np.inf, likeness), n)


def marks(columns, n_columns):
    marked = np.zeros((len(columns), n_columns), bool)
    np.put_along_axis(marked, columns, True, axis=1)
    return marked


def _with_rows(table, least):
    return table["item"].value_counts().filter(pl.col("count") >= least)["item"].sort()
