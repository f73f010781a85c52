"""Last.fm's listens as the judge of which artists are alike. No method is trained on them."""

from functools import cache

import numpy as np
import polars as pl
from scipy.sparse import csr_array
from scipy.spatial.distance import cdist
from sklearn.decomposition import TruncatedSVD
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.metrics.pairwise import cosine_similarity

import taglore
from benchmarks.common import LASTFM

N_RELEVANT = 30
PRECISION = "precision@10"
DIMENSIONS = (50, 100, 200, 300, 400)


class Judge:
    """Of the artists with 5 or more taggings and 10 or more listeners.

    The `validation` judge has those with 3 to 9 listeners, so the two share no artist or listen.
    """

    def __init__(self, options, *, validation=False):
        whole = options.read(LASTFM)
        self.taggings, self.titles = whole.taggings, dict(whole.items["item", "title"].rows())
        tagged, heard = _with_rows(self.taggings, 5), _with_rows(whole.interactions, 10)
        if validation:
            some = _with_rows(whole.interactions, 3)
            heard = some.filter(~some.is_in(heard.implode()))
        self.artists = tagged.filter(tagged.is_in(heard.implode()))
        self.likeness = cosine_similarity(counts(whole.interactions, self.artists, "user"))
        self.relevant = relevant(np.where(np.eye(len(self.artists)), 0, self.likeness))

    def precision(self, ranked):
        return np.take_along_axis(self.relevant, ranked, axis=1).mean()

    def asking(self, answerer):
        answer = answerer.similar(self.artists, among=self.artists, n=10)
        return self.precision(positions(answer["item"], self.artists).reshape(-1, 10))

    def by_first_chain(self, model):
        """Each pair's likeness, as the model's `similar` ranks it if there is one chain."""
        mixes = model.item_topics_[positions(self.artists, model.items_)]
        return -cdist(mixes, mixes, "jensenshannon")


class ItemVectors:
    """The peers' view of the taggings. Nothing is fitted to the items in `new`."""

    def __init__(self, taggings, new=()):
        self.items = taggings["item"].unique().sort()
        self.taggers = counts(taggings, self.items, "user").sign()
        self._uses = counts(taggings, self.items, "tag")
        self._is_trained = ~self.items.is_in(list(new)).to_numpy()
        self.tags = cache(self._tags)

    def _tags(self, log_counts, dimensions):
        """TF-IDF, or with `dimensions` LSA."""
        tf_idf = TfidfTransformer(sublinear_tf=log_counts).fit(self._uses[self._is_trained])
        weights = tf_idf.transform(self._uses)
        if dimensions is None:
            return weights
        svd = TruncatedSVD(dimensions, random_state=0).fit(weights[self._is_trained])
        return svd.transform(weights)


@cache
def default_model(options, seed):
    """Three benchmarks ask this one."""
    return options.fit(taglore.Folksonomy(options.read(LASTFM).taggings), "similar", seed)


def relevant(likeness):
    """Marks each row's nearest columns, of those that share a listener with it."""
    return marks(best_columns(likeness, N_RELEVANT), likeness.shape[1]) & (likeness > 0)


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
