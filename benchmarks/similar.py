"""Precision@10 of similar artists, learned from taggings and judged by listeners.

Queries and candidates are the artists with 5 or more taggings and 10 or more listeners. Right
answers are an artist's 30 nearest by cosine of listeners. Each peer gets its best setting on these
very questions; taglore gets its defaults.
"""

from statistics import mean

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.decomposition import TruncatedSVD
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.metrics.pairwise import cosine_similarity

import taglore
from benchmarks import peers
from benchmarks.common import SEEDS, header, row
from benchmarks.listeners import Judge, counts, nearest, positions
from taglore.models import ITM, LDA


def run(sets):
    judge = Judge(sets)
    taggings, artists = judge.taggings, judge.artists
    best = {}
    for peer, setting, similarity in _peers(taggings, artists):
        best[peer] = max(
            best.get(peer, (0, "")), (judge.precision(nearest(similarity, 10)), setting)
        )
    to_beat = max(best.values())[0]

    print(f"{len(artists):,} artists.\n")
    header("method", "setting", "precision@10", "against the best peer")
    for peer, (score, setting) in best.items():
        row(peer, setting, f"{score:.3f}", f"{score / to_beat:.3f}×")
    data = taglore.Folksonomy(taggings=taggings)
    for name, train in {
        "`LDA()`": lambda seed: LDA(seed=seed).fit(data),
        "`ITM()`": lambda seed: ITM(seed=seed).fit(data),
        "`ITM(chains=8, n_sweeps=200)`": lambda seed: ITM(chains=8, n_sweeps=200, seed=seed).fit(
            data
        ),
        "`taglore.fit`": lambda seed: taglore.fit(data, "similar", seed=seed),
    }.items():
        scores = [judge.asking(train(seed)) for seed in SEEDS]
        spread = f"mean of {len(SEEDS)} seeds, {min(scores):.3f} to {max(scores):.3f}"
        row(name, spread, f"{mean(scores):.3f}", f"{mean(scores) / to_beat:.3f}×")


def _peers(taggings, artists):
    docs = peers.documents(taggings)
    uses = counts(taggings, docs["item"], "tag")
    rows = positions(artists, docs["item"])
    for sublinear in (False, True):
        weighting = "log counts" if sublinear else "raw counts"
        weights = TfidfTransformer(sublinear_tf=sublinear).fit_transform(uses)
        yield "TF-IDF", weighting, cosine_similarity(weights[rows])
        for n in (50, 100, 200, 300, 400):
            latent = TruncatedSVD(n, random_state=0).fit_transform(weights)
            yield "LSA", f"{n} dimensions, {weighting}", cosine_similarity(latent[rows])
    for n_topics in (40, 80, 160):
        for learn_priors in (False, True):
            model = peers.tomotopy_model(docs, n_topics, 1, learn_priors=learn_priors)
            peers.tomotopy_train(model, 500, 1)
            mixes = np.array([doc.get_topic_dist() for doc in model.docs], np.float64)[rows]
            setting = f"{n_topics} topics, {'learned' if learn_priors else 'fixed'} α"
            yield "tomotopy LDA", setting, -cdist(mixes, mixes, "jensenshannon")
