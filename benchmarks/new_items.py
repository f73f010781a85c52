"""Precision@10 for artists that were left out of training, and are given by their tags."""

import numpy as np
import polars as pl
from sklearn.decomposition import TruncatedSVD
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.metrics.pairwise import cosine_similarity

import taglore
from benchmarks.common import header, row
from benchmarks.listeners import N_RELEVANT, Judge, best_columns, counts, marks, positions

N_NEW = 300


def run(sets):
    judge = Judge(sets)
    is_new = np.random.default_rng(0).permutation(len(judge.artists)) < N_NEW
    new, old = judge.artists.filter(is_new), judge.artists.filter(~is_new)
    relevant = marks(best_columns(judge.likeness[is_new][:, ~is_new], N_RELEVANT), len(old))

    def report(name, ranked):
        row(name, f"{np.take_along_axis(relevant, ranked, axis=1).mean():.3f}")

    def ranked(answer):
        return positions(answer["item"], old).reshape(-1, 10)

    header("method", "precision@10")
    items = judge.taggings["item"].unique().sort()
    uses, is_trained = counts(judge.taggings, items, "tag"), ~items.is_in(new.implode()).to_numpy()
    weights = TfidfTransformer(sublinear_tf=True).fit(uses[is_trained]).transform(uses)
    latent = TruncatedSVD(400, random_state=0).fit(weights[is_trained]).transform(weights)
    for name, vectors in ("TF-IDF", weights), ("LSA, 400 dimensions", latent):
        likeness = cosine_similarity(vectors[positions(new, items)], vectors[positions(old, items)])
        report(name, best_columns(likeness, 10))

    trained_on = judge.taggings.filter(~pl.col("item").is_in(new.implode()))
    lore = taglore.fit(taglore.Folksonomy(trained_on), "similar")
    tags = [judge.taggings.filter(item=item)["tag"] for item in new]
    for name, model in ("its ITM alone", lore.models["itm"]), ("`taglore.fit`", lore):
        report(name, ranked(model.similar(tags=tags, among=old, on_unknown="fallback")))
    lore = taglore.fit(taglore.Folksonomy(judge.taggings), "similar")
    report("`taglore.fit`, had it been trained on them", ranked(lore.similar(new, among=old)))
