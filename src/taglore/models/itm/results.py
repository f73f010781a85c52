"""Gathering a posterior from the shards of a sampler that has finished."""

from typing import NamedTuple

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from taglore.data.corpus import Corpus
from taglore.data.encoded import Encoded
from taglore.data.lexicon import Lexicon
from taglore.kernels.state import Offsets
from taglore.models.itm.config import Config
from taglore.models.itm.gibbs import GibbsSampler
from taglore.models.itm.hdp import used_labels
from taglore.models.itm.parts import AnyCorpus
from taglore.models.itm.posterior import Mixtures, Posterior, WordTopics
from taglore.models.itm.steps import renumbered


class Outcome(NamedTuple):
    data: Encoded
    trace: pl.DataFrame
    converged: bool | None
    lexicon: Lexicon | None


def posterior_of(
    sampler: GibbsSampler, corpus: AnyCorpus, config: Config, outcome: Outcome
) -> Posterior:
    """Where only the workers have the tokens, it gets counts in place of their labels."""
    chains = sampler.chains() if isinstance(corpus, Corpus) else []
    numbers, codes = range(sampler.n_chains), (corpus.item_codes, corpus.user_codes)
    mixtures, orders = [], []
    for side in range(len(config.sides)):
        counts = sampler.summed_counts(side)
        priors = np.stack([own[side].per_label for own in sampler.label_priors])
        labels = np.array([c.labels[side] for c in chains], np.uint16).reshape(len(priors), -1)
        orders.append([np.arange(priors.shape[1])] * len(priors))
        if config.growth:  # keep the components that have tokens, the largest first
            orders[side] = [used_labels(sampler.sizes(chain, side)) for chain in numbers]
            for chain, order in enumerate(orders[side]):
                labels[chain] = renumbered(labels[chain], order)
                for table in (counts[chain], priors[chain]):
                    table[..., : len(order)] = table[..., order]
                    table[..., len(order) :] = 0
            most = max(map(len, orders[side]))
            counts, priors = counts[..., :most].copy(), priors[:, :most].copy()
        mixtures.append(Mixtures(codes[side], counts, sampler.n_kept, priors, labels))

    topics, interests, words = mixtures[0], mixtures[1] if mixtures[1:] else None, None
    etas, word_etas = np.array(sampler.etas).T.copy()
    if outcome.lexicon and chains[0].word_topics is not None:
        labels = np.array([chain.word_topics for chain in chains])
        words = WordTopics(outcome.lexicon, labels, word_etas, config.word_eta.scales)
    elif outcome.lexicon:
        words = WordTopics(outcome.lexicon, topics.labels, etas, config.word_eta.scales)
        topics = topics.without_labels()
    by_tag = None if chains else _tag_counts(sampler, corpus.n_tags, orders)
    rest = outcome.trace, outcome.converged, config.eta.scales, words, by_tag
    return Posterior(outcome.data, topics, interests, etas, *rest)


def _tag_counts(sampler: GibbsSampler, n_tags: int, orders: list[list[Offsets]]) -> list[csr_array]:
    """`Posterior.by_tag`, for labels in these orders, which are by side and by chain."""
    sizes = [max(map(len, of_side)) for of_side in orders]
    n_columns, by_chain = int(np.prod(sizes)), []
    for chain, priors in enumerate(sampler.label_priors):
        places = [np.zeros(prior.n_labels, np.int32) for prior in priors]
        for own, of_side in zip(places, orders, strict=True):
            own[of_side[chain]] = np.arange(len(of_side[chain]))
        columns = np.add.outer(places[1] * sizes[0] if places[1:] else 0, places[0]).ravel()

        parts, lengths = list(sampler.tag_counts(chain)), np.zeros(n_tags, np.int64)
        for tags, counts in parts:
            lengths[tags] = np.diff(counts.indptr)
        starts = np.concatenate([[0], lengths.cumsum()])
        values, indices = np.empty(starts[-1], np.uint32), np.empty(starts[-1], np.int32)
        while parts:  # each is freed as it is copied
            tags, counts = parts.pop()
            cells = np.repeat(starts[tags] - counts.indptr[:-1], lengths[tags])
            cells += np.arange(len(cells))
            values[cells], indices[cells] = counts.data, columns[counts.indices]
        starts = starts.astype(np.int32 if starts[-1] < 2**31 else np.int64)
        by_chain.append(csr_array((values, indices, starts), (n_tags, n_columns)))
        by_chain[-1].sort_indices()
    return by_chain
