"""Tags for a text, on the standard splits."""

from functools import cache, partial

from benchmarks.quality import texts
from benchmarks.quality.tuning import described, tune
from benchmarks.store import DEFAULT, result
from taglore.models import LabeledLDA

COSTS = (0.03, 0.1, 0.3, 1, 3)
THRESHOLDS = (-0.9, -0.8, -0.7, -0.6, -0.5, -0.4, -0.3, -0.2, -0.1, 0)
# Each one's reader, and its number of seeds.
COLLECTIONS = {
    "Bibtex": (partial(texts.mulan, name="bibtex"), 3),
    "Reuters": (texts.reuters, 3),
    "Delicious": (partial(texts.mulan, name="delicious"), 1),
}


def run(options):
    for data, (read, n_seeds) in COLLECTIONS.items():
        collection = read(options.folder)
        if options.peers:
            yield _tuned_svm(collection, data)
        train = collection.data()
        for seed in options.seeds(n_seeds):
            ours = (
                {"`LabeledLDA()`": options.fit_model(LabeledLDA, train, seed)}
                if options.models
                else {}
            )
            ours |= {DEFAULT: options.fit(train, "suggest", seed)} if options.default else {}
            for name, model in ours.items():
                yield result(
                    name, collection.measures(*collection.asking(model)), data=data, run=seed
                )


def _tuned_svm(collection, data):
    """On a fifth of the training texts: the cost for R-precision, and a threshold for each F1."""
    rows = collection.train.sample(fraction=1, shuffle=True, seed=0)
    validation = _scorer(texts.Texts(rows[len(rows) // 5 :], rows[: len(rows) // 5]))
    setting = tune(lambda cost: validation(cost, 0)["R-precision"], cost=COSTS)
    test, cost = _scorer(collection), setting["cost"]
    measures = test(cost, 0)
    for f1 in "micro-F1", "macro-F1":
        setting[f1] = max(THRESHOLDS, key=lambda least, f1=f1: validation(cost, least)[f1])
        measures[f1] = test(cost, setting[f1])[f1]
    return result("SVM", measures, data=data, setting=described(setting))


def _scorer(split):
    margins = cache(lambda cost: texts.SVM(split, cost).margins(split.test["text"].to_list()))
    return cache(lambda cost, least: split.measures(margins(cost), margins(cost) > least))
