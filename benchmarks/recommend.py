"""Recommendations, with a random fifth of the interactions held out."""

from collections import defaultdict

import numpy as np

import taglore
from benchmarks import liking
from benchmarks.common import CITEULIKE, LASTFM, SEEDS, header, row
from taglore.models import HybridPLSA

# Factors, regularisation and confidence, around the best that a wider search found.
ALS_SETTINGS = {
    LASTFM: [(512, 30, 5), (256, 50, 10), (512, 50, 10), (512, 70, 15)],
    CITEULIKE: [(512, 20, 40), (512, 50, 100), (512, 100, 250)],
}
EASE_RIDGES = (20, 40, 80, 160, 320)


def run(sets):
    header("data", "method", "nDCG@10", "against the best peer", "on each split")
    for name, folder in ("Last.fm", LASTFM), ("CiteULike-a", CITEULIKE):
        whole, scores, best_peer = taglore.read(sets / folder), defaultdict(list), []
        for seed in SEEDS:
            task = liking.random_fifth(whole, seed)
            peers = dict(_peers(task, ALS_SETTINGS[folder]))
            best_peer.append(max(peers.values()))
            for method, score in (*peers.items(), *_ours(whole, task, seed)):
                scores[method].append(score)
        for method, found in scores.items():
            ratios = ", ".join(f"{ratio:.2f}" for ratio in np.divide(found, best_peer))
            ratio = np.mean(found) / np.mean(best_peer)
            row(name, method, f"{np.mean(found):.3f}", f"{ratio:.2f}×", ratios)


def _peers(task, als_settings):
    """Each with its best setting on these very questions."""

    def best(peer, settings, **options):
        return max(task.of_scores(peer(task, s, **options)) for s in settings)

    yield "popularity", task.of_scores(liking.popularity(task))
    yield "tag kNN", max(map(task.of_scores, liking.tag_neighbours(task)))
    for counted in (False, True)[: 1 + ("count" in task.train.columns)]:
        suffix = ", with play counts" * counted
        yield f"EASE{suffix}", best(liking.ease, EASE_RIDGES, counted=counted)
        yield f"implicit ALS{suffix}", best(liking.als, als_settings, counted=counted)


def _ours(whole, task, seed):
    data = task.data()
    yield "`HybridPLSA()`", task.asking(HybridPLSA(seed=seed).fit(data))
    yield "`HybridPLSA(chains=8)`", task.asking(HybridPLSA(chains=8, seed=seed).fit(data))
    yield "`taglore.fit`", task.asking(taglore.fit(data, "recommend", seed=seed))
    if "count" in task.train.columns:
        bare = taglore.Folksonomy(task.taggings, task.train.drop("count"))
        yield "the same without play counts", task.asking(taglore.fit(bare, "recommend", seed=seed))
    if "user" in whole.taggings.columns:
        held = whole.interactions.join(task.train, on=liking.PAIR, how="anti")
        read = taglore.Folksonomy(whole.taggings.join(held, on=liking.PAIR, how="anti"), task.train)
        yield "the same as read", task.asking(taglore.fit(read, "recommend", seed=seed))
