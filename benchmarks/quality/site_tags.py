"""R-precision of the tags suggested for a site's latest texts, after training on the earlier."""

import numpy as np
from sklearn.linear_model import Ridge
from sklearn.preprocessing import MultiLabelBinarizer

from benchmarks.quality import sites
from benchmarks.quality.text_peers import WITHOUT_EMBEDDINGS, minilm, tf_idf
from benchmarks.store import DEFAULT, result

R_PRECISION = "R-precision"
PENALTIES = (0.1, 0.3, 1, 3, 10)
N_LATEST = 4000  # of the larger collections
FEATURES = {
    "ridge on words": tf_idf,
    "ridge on letter 2–5-grams": lambda *texts: tf_idf(
        *texts, analyzer="char_wb", ngram_range=(2, 5), min_df=2
    ),
    "ridge on MiniLM": lambda *texts: map(minilm, texts),
}


def splits(folder):
    for name in "Quantum Computing", "Bicycles Meta":
        site = sites.stack_exchange(folder / sites.TESTED[name])
        yield name, *site.by_time(round(0.3 * len(site.items)))
    for name, read, n_tested in ("Japanese", sites.japanese, 525), ("arXiv", sites.arxiv, 1200):
        yield name, *read(folder).by_time(N_LATEST)[1].by_time(n_tested)


def r_precision(lists, test):
    """A tag that was not trained on counts as missed."""
    pairs = zip(lists, map(set, test.items["tags"].to_list()), strict=True)
    return np.mean(
        [len(right.intersection(row[: len(right)])) / len(right) for row, right in pairs]
    )


def run(options):
    for data, train, test in splits(options.folder):
        if options.peers:
            yield from _peers(data, train, test)
        for name, embeddings in {DEFAULT: "auto", WITHOUT_EMBEDDINGS: None}.items():
            for seed in options.seeds(options.default * (3 if len(train.items) < 1000 else 1)):
                lore = options.fit(train.data(), "suggest", seed, embeddings=embeddings)
                answer = lore.suggest(text=test.texts(), n=30)
                lists = answer.group_by("query", maintain_order=True).agg("tag")["tag"].to_list()
                yield result(name, {R_PRECISION: r_precision(lists, test)}, data=data, run=seed)


def _peers(data, train, test):
    """Each has its best penalty on the test texts."""
    tags = MultiLabelBinarizer()
    marks = tags.fit_transform(train.items["tags"].to_list())
    for name, features_of in FEATURES.items():
        known, new = features_of(train.plain_texts(), test.plain_texts())
        tried = []
        for penalty in PENALTIES:
            scores = Ridge(penalty, solver="cholesky", fit_intercept=isinstance(known, np.ndarray))
            order = np.argsort(-scores.fit(known, marks).predict(new), axis=1)
            tried.append((r_precision(tags.classes_[order[:, :30]], test), penalty))
        score, penalty = max(tried)
        yield result(name, {R_PRECISION: score}, data=data, setting=f"penalty={penalty}")
