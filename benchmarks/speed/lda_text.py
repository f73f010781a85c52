"""LDA on real text: seconds to the peers' held-out perplexity, and the topics' coherence."""

from itertools import product

import numpy as np
import polars as pl
from scipy.sparse import csr_array
from sklearn.feature_extraction.text import CountVectorizer

from benchmarks import peers
from benchmarks.common import ALPHA, ETA, FIXED_PRIORS, timed
from benchmarks.quality import sites, texts
from benchmarks.store import result
from taglore.data.vocabulary import Vocabulary
from taglore.models import LDA, inference
from taglore.models.priors import Prior
from taglore.models.terms import TopicTerms, coherence_table

N_TOPICS, PEER_SWEEPS, TOLERANCE = 100, 200, 1.005
SWEEPS = (50, 60, 75, 100, 125, 150, 200, 250, 300)


def run(options):
    LDA(n_sweeps=10).fit(np.ones((200, 200), int))  # compiles the kernels
    rivals = {"tomotopy": peers.run_tomotopy}
    if peers.has_mallet():
        rivals["MALLET"] = peers.run_mallet
    for (data, (train, test)), threads in product(corpora(options.folder).items(), (1, 2)):
        found = {}
        for name, go in rivals.items():
            seconds, tokens = go(_as_words(train), N_TOPICS, PEER_SWEEPS, threads)
            found[name] = {"seconds": seconds, "sweeps": PEER_SWEEPS} | judged(tokens, train, test)
        wanted = TOLERANCE * min(one["perplexity"] for one in found.values())
        for n_sweeps in SWEEPS:
            model = LDA(n_topics=N_TOPICS, n_sweeps=n_sweeps, threads=threads, **FIXED_PRIORS)
            found["LDA"] = {"seconds": timed(model.fit, train)[0], "sweeps": n_sweeps}
            found["LDA"] |= judged(model.assignments(), train, test)
            if found["LDA"]["perplexity"] <= wanted:
                break
        for name, measures in found.items():
            yield result(name, measures | {"tokens": train.sum()}, data=data, case=threads)


def corpora(sets):
    """Counts of the words that five training texts have, for training and for testing."""
    reuters, (old, new) = texts.reuters(sets), sites.arxiv(sets).by_time(3000)
    parts = {
        "Reuters": (reuters.train["text"], reuters.test["text"]),
        "arXiv": (old.texts(), new.texts()),
    }
    found = {}
    for name, (train, test) in parts.items():
        words = CountVectorizer(stop_words="english", min_df=5, token_pattern="[a-z]{2,}")
        counts = csr_array(words.fit_transform(train))
        found[name] = counts[counts.sum(axis=1) > 0], csr_array(words.transform(test))
    return found


def judged(tokens, train, test):
    """Every method's last state gets the same document completion and coherence."""
    cells = tokens["word"].cast(pl.Int64).to_numpy(), tokens["topic"].to_numpy()
    counts = csr_array((np.ones(len(tokens)), cells), (train.shape[1], N_TOPICS))
    names = Vocabulary(pl.Series(range(train.shape[1])).cast(str))
    terms, (seen, held) = TopicTerms("word", names, counts, Prior(ETA)), inference.halves(test)
    mixes = inference.mixes_of(seen, terms.probs, np.full(N_TOPICS, ALPHA))
    logs = np.log(inference.cell_probs(held, terms.probs, mixes))
    coherence = coherence_table(terms, train, 10)
    return {
        "perplexity": np.exp(-np.average(logs, weights=held.data)),
        "NPMI": coherence["npmi"].mean(),
        "UMass": coherence["umass"].mean(),
    }


def _as_words(counts):
    """Each word is its column's number."""
    cells = counts.tocoo()
    item, word = (codes.repeat(cells.data) for codes in cells.coords)
    tokens = pl.DataFrame({"item": item, "words": word}).cast({"words": str})
    return tokens.group_by("item", maintain_order=True).agg("words")
