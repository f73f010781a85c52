"""Synonyms on Delicious and broader genres on Last.fm, against lists that people keep."""

import re

import numpy as np
import polars as pl
from rapidfuzz import process
from rapidfuzz.distance import Levenshtein

import taglore
from benchmarks.common import DELICIOUS, LASTFM
from benchmarks.quality.text_peers import WITHOUT_EMBEDDINGS, minilm
from benchmarks.store import DEFAULT, result

MRR, MERGED = "MRR@10", "pairs proposed as merges"
FITS = {DEFAULT: "auto", WITHOUT_EMBEDDINGS: None}


class Vocabulary:
    def __init__(self, options, name):
        self.options, self.data = options, taglore.Folksonomy(options.read(name).taggings)
        self.cells = self.data.taggings.select("item", pl.col("tag").str.to_lowercase()).unique()
        self.sizes = dict(self.cells["tag"].value_counts().sort("tag").iter_rows())
        self.tags = np.array(list(self.sizes))

    def pairs(self, path, first, second, *filters, fewest=1):
        """Those of a published list that are in this vocabulary."""
        rows = pl.read_csv(self.options.folder / path, infer_schema=False).filter(True, *filters)
        listed = (
            rows.select(pl.col(first, second).str.to_lowercase()).unique().sort(pl.all()).rows()
        )
        return [
            p for p in listed if p[0] != p[1] and min(self.sizes.get(t, 0) for t in p) >= fewest
        ]

    def fits(self):
        for name, embeddings in FITS.items() if self.options.default else ():
            yield name, self.options.fit(self.data, "tidy", embeddings=embeddings)

    def ranked(self, queries, scores):
        scores = np.where(self.tags == np.array(queries)[:, None], -np.inf, scores)
        return self.tags[np.argsort(-scores, axis=1, kind="stable")[:, :10]].tolist()


def run(options):
    yield from _synonyms(Vocabulary(options, DELICIOUS))
    yield from _broader(Vocabulary(options, LASTFM))


def _synonyms(words):
    is_approved = pl.col("ApprovalDate").is_not_null()
    columns = "SourceTagName", "TargetTagName"
    pairs = words.pairs("stackoverflow-synonyms/TagSynonyms.csv", *columns, is_approved)
    pairs += words.pairs("github-topic-aliases/aliases.csv", "alias", "topic")
    right, labels = _by_first([*pairs, *(pair[::-1] for pair in pairs)]), {"case": "synonyms"}
    if words.options.peers:
        vectors = minilm([re.sub(r"[-_]", " ", tag) for tag in words.tags])
        for name, scores in {
            "edit distance": process.cdist(
                right, words.tags, scorer=Levenshtein.normalized_similarity
            ),
            "MiniLM": vectors[words.tags.searchsorted(list(right))] @ vectors.T,
        }.items():
            yield result(name, {MRR: _mrr(words.ranked(list(right), scores), right)}, **labels)
    related = set(words.pairs("github-topic-aliases/related.csv", "topic", "related"))
    related = {pair for pair in related if pair[1] not in right.get(pair[0], ())}
    for name, lore in words.fits():
        lists = _lists(lore.synonyms(list(right)), "synonym", len(right))
        merged = _merged(lore)
        yield result(name, {MRR: _mrr(lists, right)}, **labels)
        for case, listed in ("listed synonyms", pairs), ("related topics", related):
            yield result(name, _share_merged(listed, merged), case=case)


def _broader(genres):
    edges = genres.pairs("genre-tree/edges.csv", "child", "parent", fewest=3)
    right, labels = _by_first(edges), {"case": "broader"}
    if genres.options.peers:
        sizes = np.array(list(genres.sizes.values()))
        rows = []
        for child in right:
            met = genres.cells.join(genres.cells.filter(tag=child), "item", how="semi")["tag"]
            counts = np.bincount(genres.tags.searchsorted(met.to_list()), minlength=len(sizes))
            rows.append(counts * (sizes > genres.sizes[child]))
        yield result("subsumption", {MRR: _mrr(genres.ranked(list(right), rows), right)}, **labels)
    for name, lore in genres.fits():
        lists = _lists(lore.broader(list(right)), "broader", len(right))
        yield result(name, {MRR: _mrr(lists, right)}, **labels)
        yield result(name, _share_merged(edges, _merged(lore)), case="genres and their parents")


def _by_first(pairs):
    found = {}
    for first, second in sorted(pairs):
        found.setdefault(first, set()).add(second)
    return found


def _lists(answer, column, n_queries):
    lists = dict(answer.group_by("query").agg(pl.col(column).str.to_lowercase()).iter_rows())
    return [lists.get(query, []) for query in range(n_queries)]


def _mrr(lists, right):
    pairs = zip(lists, right.values(), strict=True)
    ranks = ([rank for rank, tag in enumerate(row, 1) if tag in wanted] for row, wanted in pairs)
    return np.mean([1 / found[0] if found else 0 for found in ranks])


def _merged(lore):
    """What each tag would become if every proposed merge were accepted."""
    merges = lore.proposals(10**6, kinds="merge")
    return dict(merges.select(pl.col("tag", "other").str.to_lowercase()).iter_rows())


def _share_merged(pairs, merged):
    are_one = [merged.get(a, a) == merged.get(b, b) for a, b in set(map(frozenset, pairs))]
    return {"pairs": len(are_one), MERGED: sum(are_one)}
