"""Precision@10 of similar artists, learned from taggings and judged by listeners."""

from functools import cache, partial

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.metrics.pairwise import cosine_similarity

import taglore
from benchmarks import peers
from benchmarks.quality.listeners import (
    DIMENSIONS,
    PRECISION,
    ItemVectors,
    Judge,
    default_model,
    nearest,
    positions,
)
from benchmarks.quality.tuning import WEIGHTS, described, tune
from benchmarks.store import DEFAULT, result
from taglore.models import ITM, LDA

MODELS = {
    "`LDA()`": (LDA, {}),
    "`ITM()`": (ITM, {}),
    "`ITM(chains=8, n_sweeps=200)`": (ITM, {"chains": 8, "n_sweeps": 200}),
}


def run(options):
    judge = Judge(options)
    if options.peers:
        yield from _peers(judge, Judge(options, validation=True))
    data = taglore.Folksonomy(judge.taggings)
    for seed in options.seeds():
        for name, (kind, settings) in MODELS.items() if options.models else ():
            model = options.fit_model(kind, data, seed, **settings)
            yield result(name, {PRECISION: judge.asking(model)}, run=seed)
        if options.default:
            yield result(DEFAULT, {PRECISION: judge.asking(default_model(options, seed))}, run=seed)


def _peers(test, validation):
    vectors, docs = ItemVectors(test.taggings), peers.documents(test.taggings)

    @cache
    def mixes(topics, learn_priors):
        model = peers.tomotopy_model(docs, topics, 1, learn_priors=learn_priors)
        peers.tomotopy_train(model, 500, 1)
        return np.array([doc.get_topic_dist() for doc in model.docs], np.float64)

    def lda(rows, **setting):
        return -cdist(mixes(**setting)[rows], mixes(**setting)[rows], "jensenshannon")

    def tags(rows, log_counts, dimensions=None, taggers=0):
        of_tags = cosine_similarity(vectors.tags(log_counts, dimensions)[rows])
        return of_tags + taggers * cosine_similarity(vectors.taggers[rows])

    def precision(judge, likeness, **setting):
        rows = positions(judge.artists, vectors.items)
        return judge.precision(nearest(likeness(rows, **setting), 10))

    tf_idf = {"log_counts": (False, True)}
    lsa = tf_idf | {"dimensions": DIMENSIONS}
    for name, likeness, choices in (
        ("tomotopy LDA", lda, {"topics": (40, 80, 160), "learn_priors": (True, False)}),
        ("TF-IDF", tags, tf_idf),
        ("LSA", tags, lsa),
        ("LSA + shared taggers", tags, lsa | {"taggers": WEIGHTS}),
    ):
        setting = tune(partial(precision, validation, likeness), **choices)
        score = precision(test, likeness, **setting)
        yield result(name, {PRECISION: score}, setting=described(setting))
