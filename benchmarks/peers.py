"""Others' LDA and HDP, on the same taggings. Each gives seconds of sweeping, and its tokens."""

import shutil
import tempfile
import warnings
from pathlib import Path

import numpy as np
import polars as pl
import tomotopy

from benchmarks.common import ALPHA, ETA, run_process, timed

_JAVA_WARM_UP = 50  # sweeps


def documents(taggings):
    """A row an item, with its tags as words that any tokenizer leaves alone."""
    word = pl.format("t{}", pl.col("tag").rank("dense"))
    return taggings.select("item", words=word).group_by("item").agg("words").sort("item")


def tomotopy_model(docs, n_topics, threads, *, learn_priors=False):
    model = tomotopy.LDAModel(k=n_topics, alpha=ALPHA, eta=ETA, seed=1)
    model.optim_interval = 10 if learn_priors else 0
    for words in docs["words"]:
        model.add_doc(words.to_list())
    tomotopy_train(model, 0, threads)
    return model


def tomotopy_train(model, sweeps, threads):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)  # that threads change its result
        model.train(sweeps, workers=threads)


def run_tomotopy(docs, n_topics, sweeps, threads):
    model = tomotopy_model(docs, n_topics, threads)
    seconds, _ = timed(tomotopy_train, model, sweeps, threads)
    return seconds, tomotopy_tokens(model)


def run_tomotopy_hdp(taggings, n_topics, sweeps, threads, seed):
    """For taggings whose items and tags are numbers, which the tokens keep."""
    docs = taggings.group_by("item").agg(pl.col("tag").cast(str)).sort("item")
    model = tomotopy.HDPModel(initial_k=n_topics, eta=ETA, seed=seed + 1)
    for words in docs["tag"]:
        model.add_doc(words.to_list())
    tomotopy_train(model, 0, threads)
    seconds, _ = timed(tomotopy_train, model, sweeps, threads)
    tokens = tomotopy_tokens(model)
    tags = tokens["word"].cast(int)
    return seconds, tokens.with_columns(item=docs["item"].gather(tokens["item"]), tag=tags)


def tomotopy_tokens(model):
    tokens = {
        "item": np.repeat(np.arange(len(model.docs)), [len(doc) for doc in model.docs]),
        "tag": np.concatenate([doc.words for doc in model.docs]),
        "topic": np.concatenate([doc.topics for doc in model.docs]),
    }
    return pl.DataFrame(tokens).with_columns(
        word=pl.Series(list(model.vocabs)).gather(tokens["tag"])
    )


def has_mallet():
    return shutil.which("mallet") is not None


def run_mallet(docs, n_topics, sweeps, threads):
    """Timed as a long run less a short one, which cancels Java's start-up and compilation."""
    with tempfile.TemporaryDirectory() as folder:
        text, corpus, state = (Path(folder, name) for name in ("text", "corpus", "state.gz"))
        text.write_text("".join(f"{i} - {' '.join(w)}\n" for i, w in enumerate(docs["words"])))
        run_process(
            *("mallet", "import-file", "--input", text, "--output", corpus),
            *("--keep-sequence", "--token-regex", r"\S+"),
        )

        def train(iterations):
            seconds, _ = run_process(
                *("mallet", "train-topics", "--input", corpus, "--output-state", state),
                *("--num-topics", n_topics, "--alpha", ALPHA * n_topics, "--beta", ETA),
                *("--num-iterations", iterations, "--num-threads", threads, "--random-seed", 1),
                *("--optimize-interval", 0, "--show-topics-interval", 0),
            )
            return seconds

        short, long = train(_JAVA_WARM_UP), train(sweeps)
        tokens = mallet_tokens(state)
    return (long - short) * sweeps / (sweeps - _JAVA_WARM_UP), tokens


def mallet_tokens(state):
    names = ["item", "source", "position", "tag", "word", "topic"]
    options = {"separator": " ", "comment_prefix": "#", "quote_char": None, "infer_schema": False}
    tokens = pl.read_csv(state, has_header=False, new_columns=names, **options)
    return tokens.select(pl.col("item", "tag", "topic").cast(pl.Int64), "word")
