"""Tags for a text, on the standard splits."""

import numpy as np

import taglore
from benchmarks import texts
from benchmarks.common import SEEDS, header, row
from taglore.models import LabeledLDA

COSTS = (0.1, 0.3, 1, 3)


def run(sets):
    header("data", "method", "R-precision", "P@1", "P@3", "P@5", "micro-F1", "macro-F1", "seeds")
    for name, collection, seeds in (
        ("Bibtex", texts.mulan(sets, "bibtex"), SEEDS),
        ("Reuters", texts.reuters(sets), SEEDS),
        ("Delicious", texts.mulan(sets, "delicious"), SEEDS[:1]),
    ):
        costs = COSTS[:2] if name == "Delicious" else COSTS  # higher ones are slow, and worse
        row(name, "SVM", *(f"{score:.3f}" for score in _best_svm(collection, costs)), "")
        data = collection.data()
        for method, train in {
            "`LabeledLDA()`": lambda data, seed: LabeledLDA(seed=seed).fit(data),
            "`taglore.fit`": lambda data, seed: taglore.fit(data, "suggest", seed=seed),
        }.items():
            found = [collection.measures(*collection.asking(train(data, seed))) for seed in seeds]
            means = np.mean([list(measures.values()) for measures in found], axis=0)
            each = ", ".join(f"{measures['R-precision']:.4f}" for measures in found)
            row(name, method, *(f"{mean:.3f}" for mean in means), each)


def _best_svm(collection, costs):
    """For each measure, under the cost and the threshold that are best on the test texts."""
    found = []
    for cost in costs:
        margins = texts.SVM(collection, cost).margins(collection.test["text"].to_list())
        for least in (-0.8, -0.6, -0.4, -0.2, 0):
            found.append(list(collection.measures(margins, margins > least).values()))
    return np.max(found, axis=0)
