"""Labeled LDA against one-vs-rest SVMs on the Yahoo directory, as in its paper's section 7.1."""

import gzip

import numpy as np
import polars as pl
from sklearn.metrics import f1_score

import taglore
from benchmarks import texts
from benchmarks.common import header, row
from taglore.models import LabeledLDA

N_TRAIN, N_TEST, N_SPLITS = 1000, 2000, 3
F1S = ("micro-F1", "macro-F1")


def run(sets):
    methods = "SVM", "`LabeledLDA()`", "`taglore.fit`"
    header("set", "texts", *(f"{f1}: {method}" for f1 in F1S for method in methods))
    for name in ("arts", "business", "health"):
        content = gzip.decompress(
            (sets / "yahoo-multilabel" / f"yahoo_{name}.arff.gz").read_bytes()
        )
        rows = texts.sparse_arff(content.decode(), "Label")
        for which, least in ("all", 1), ("with several tags", 2):
            usable = rows.filter(pl.col("tags").list.len() >= least)
            scores = np.array([_on_split(usable, seed) for seed in range(N_SPLITS)])
            cells = zip(scores.mean(axis=0).T.flat, scores.std(axis=0, ddof=1).T.flat, strict=True)
            row(name.title(), which, *(f"{mean:.3f} ± {spread:.3f}" for mean, spread in cells))


def _on_split(rows, seed):
    """[method, kind of F1]."""
    rows = rows.sample(fraction=1, shuffle=True, seed=seed)
    split = texts.Texts(rows[:N_TRAIN], rows[N_TRAIN : N_TRAIN + N_TEST])
    data = split.data()
    ours = LabeledLDA(seed=seed).fit(data), taglore.fit(data, "suggest", seed=seed)
    found = [split.measures(*answer) for answer in (_svm(split), *map(split.asking, ours))]
    return [[measures[f1] for f1 in F1S] for measures in found]


def _svm(split):
    """As in the paper, one threshold for all tags is chosen on the training texts."""
    inner = texts.Texts(split.train[: 4 * N_TRAIN // 5], split.train[4 * N_TRAIN // 5 :])
    truth, tried = inner.marks(inner.test), []
    for cost in (0.3, 1, 3):
        margins = texts.SVM(inner, cost).margins(inner.test["text"].to_list())
        for least in np.linspace(-0.8, 0.2, 11):
            tried.append((f1_score(truth, margins > least, average="micro"), cost, least))
    _, cost, least = max(tried)
    margins = texts.SVM(split, cost).margins(split.test["text"].to_list())
    return margins, margins > least
