"""Labeled LDA's training and inference, on the same words as tomotopy's and MALLET's."""

import tempfile
import warnings
from pathlib import Path

import numpy as np
import polars as pl
import tomotopy
from scipy.special import gammaln

import taglore
from benchmarks import peers
from benchmarks.common import ALPHA, ETA, N_RUNS, run_process, timed
from benchmarks.quality import texts
from benchmarks.store import result
from taglore.models import LabeledLDA

N_SWEEPS, N_PEER_SWEEPS = 1000, 200
_JAVA_WARM_UP = 20  # sweeps


def run(options):
    LabeledLDA(n_sweeps=10).fit(taglore.demo_data())  # compiles the kernels
    reuters, bibtex = texts.reuters(options.folder), texts.mulan(options.folder, "bibtex")
    for name, collection in ("Reuters", _in_words(reuters)), ("Bibtex", bibtex):
        docs = collection.train
        n_tokens, data = docs["text"].list.len().sum(), collection.data()
        model = LabeledLDA(alpha=ALPHA, eta=ETA, min_df=1, n_sweeps=N_SWEEPS, threads=1)
        for number in range(N_RUNS):
            others = {"tomotopy": _tomotopy(docs, 1), "tomotopy, 2 threads": _tomotopy(docs, 2)}
            others |= {"MALLET": _mallet(docs)} if peers.has_mallet() else {}
            sweep = timed(model.fit, data)[0] / N_SWEEPS
            runs = {"taglore": (sweep, model.trace_.filter(sweep=N_PEER_SWEEPS)["log_joint"][0])}
            runs |= {peer: (s, _log_joint(docs, tokens)) for peer, (s, tokens) in others.items()}
            for method, (sweep, joint) in runs.items():
                measures = {"ns": 1e9 * sweep / n_tokens, "log joint": joint / n_tokens}
                yield result(method, measures, data=name, case="training", run=number)
    yield from _new_texts(reuters)


def _in_words(collection):
    """Those that taglore keeps, so that no peer has more to do."""
    model = LabeledLDA(n_sweeps=1).fit(collection.data())

    def known_words(part):
        found = model._fitted.words.lexicon.found_in(part["text"].to_list()).drop_nulls()
        lists = found.group_by("text", maintain_order=True).agg("word")
        return pl.DataFrame({"text": lists["word"], "tags": part["tags"].gather(lists["text"])})

    return texts.Texts(known_words(collection.train), known_words(collection.test))


def _tomotopy_model(docs):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DeprecationWarning)
        model = tomotopy.LLDAModel(alpha=ALPHA, eta=ETA, seed=1)
    model.optim_interval = 0
    for words, tags in docs["text", "tags"].rows():
        model.add_doc(words, labels=tags)
    peers.tomotopy_train(model, 0, 1)
    return model


def _tomotopy(docs, threads):
    """Seconds a sweep, and the last state."""
    model = _tomotopy_model(docs)
    seconds, _ = timed(peers.tomotopy_train, model, N_PEER_SWEEPS, threads)
    return seconds / N_PEER_SWEEPS, peers.tomotopy_tokens(model)


def _mallet(docs):
    """Timed as a long run less a short one. Its Labeled LDA has one thread."""
    with tempfile.TemporaryDirectory() as folder:
        text, corpus, state = (Path(folder, name) for name in ("text", "corpus", "state.gz"))
        rows = enumerate(docs["tags", "text"].rows())
        text.write_text("".join(f"{i}\t{' '.join(t)}\t{' '.join(w)}\n" for i, (t, w) in rows))
        run_process(
            *("mallet", "import-file", "--input", text, "--output", corpus, "--keep-sequence"),
            *("--label-as-features", "--token-regex", r"\S+", "--preserve-case"),
            *("--line-regex", r"([^\t]+)\t([^\t]+)\t(.*)"),
        )
        short, long = (
            run_process(
                *("mallet", "run", "cc.mallet.topics.LabeledLDA", "--input", corpus),
                *("--alpha", ALPHA, "--beta", ETA, "--num-iterations", n, "--random-seed", 1),
                *("--output-state", state, "--show-topics-interval", 0),
            )[0]
            for n in (_JAVA_WARM_UP, N_PEER_SWEEPS)
        )
        return (long - short) / (N_PEER_SWEEPS - _JAVA_WARM_UP), peers.mallet_tokens(state)


def _log_joint(docs, tokens):
    """In `tokens`, `tag` is a word and `topic` a label."""

    def rising(base, *columns):
        counts = tokens.group_by(columns).len().sort(columns)["len"].to_numpy()
        return np.sum(gammaln(base + counts) - gammaln(base))

    n_labels = docs.filter(pl.col("text").list.len() > 0)["tags"].list.len().to_numpy()
    of_words = rising(ETA, "topic", "tag") - rising(ETA * tokens["tag"].n_unique(), "topic")
    return of_words + rising(ALPHA, "item", "topic") - rising(ALPHA * n_labels, "item")


def _new_texts(reuters):
    split = _in_words(reuters)
    peer = _tomotopy_model(split.train)
    peers.tomotopy_train(peer, N_PEER_SWEEPS, 2)
    order = [list(peer.topic_label_dict).index(tag) for tag in split.tags]
    labels = {"data": "Reuters", "case": "new texts"}
    for number in range(N_RUNS):
        docs = [peer.make_doc(words) for words in split.test["text"].to_list()]
        seconds, (mixes, _) = timed(peer.infer, docs, workers=2)
        mixes = np.array(mixes)[:, order]
        quality = split.measures(mixes, mixes > 0.1)["R-precision"]
        measures = {"texts a second": len(docs) / seconds, "R-precision": quality}
        yield result("tomotopy, given their words", measures, **labels, run=number)
    for name, collection, model in (
        ("`LabeledLDA()`, given the same words", split, LabeledLDA().fit(split.data())),
        ("`LabeledLDA()`, given the texts", reuters, LabeledLDA().fit(reuters.data())),
        ("`taglore.fit`, given the texts", reuters, taglore.fit(reuters.data(), "suggest")),
    ):
        asked = collection.test["text"].to_list()
        quality = collection.measures(*collection.asking(model))["R-precision"]
        for number in range(N_RUNS):
            seconds, _ = timed(model.suggest, text=asked)
            measures = {"texts a second": len(asked) / seconds, "R-precision": quality}
            yield result(name, measures, **labels, run=number)
