"""Labeled LDA against one-vs-rest SVMs on the Yahoo directory, as in its paper's section 7.1."""

import gzip

import numpy as np
import polars as pl
from sklearn.metrics import f1_score

from benchmarks.quality import texts
from benchmarks.store import DEFAULT, result
from taglore.models import LabeledLDA

N_TRAIN, N_TEST, N_SPLITS = 1000, 2000, 3
F1S = ("micro-F1", "macro-F1")


def run(options):
    for name in ("arts", "business", "health"):
        path = options.folder / "yahoo-multilabel" / f"yahoo_{name}.arff.gz"
        rows = texts.sparse_arff(gzip.decompress(path.read_bytes()).decode(), "Label")
        for case, least in ("all", 1), ("with several tags", 2):
            usable = rows.filter(pl.col("tags").list.len() >= least)
            for seed in options.seeds(N_SPLITS):
                shuffled = usable.sample(fraction=1, shuffle=True, seed=seed)
                split = texts.Texts(shuffled[:N_TRAIN], shuffled[N_TRAIN : N_TRAIN + N_TEST])
                for method, answer in _answers(options, split, seed):
                    f1s = {f1: split.measures(*answer)[f1] for f1 in F1S}
                    yield result(method, f1s, data=name.title(), case=case, run=seed)


def _answers(options, split, seed):
    if options.peers:
        yield "SVM", _svm(split)
    if options.models:
        yield "`LabeledLDA()`", split.asking(options.fit_model(LabeledLDA, split.data(), seed))
    if options.default:
        yield DEFAULT, split.asking(options.fit(split.data(), "suggest", seed))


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
