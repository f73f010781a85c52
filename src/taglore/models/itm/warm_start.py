"""Starting a topic model's chains from those of the model that is being updated."""

from dataclasses import replace

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from taglore.data.corpus import Codes, Corpus
from taglore.data.encoded import Encoded
from taglore.data.lexicon import Lexicon
from taglore.data.lineage import Lineage, Places, match_tokens, recoded
from taglore.models.itm.config import Config
from taglore.models.itm.dirichlet import Dirichlet, Hierarchical, LabelPrior
from taglore.models.itm.fitted import FittedTopics
from taglore.models.itm.gibbs import Chain
from taglore.models.itm.posterior import Mixtures, Posterior, WordTopics
from taglore.models.training import WarmStart
from taglore.runtime.executor import Purpose, stream

_TRACED = (("alpha", "gamma"), ("beta", "interest_gamma"))
_MOST_CHANGED_WORDS = 0.5


def usable_start(
    warm_start: WarmStart[FittedTopics] | None, data: Encoded, lexicon: Lexicon | None
) -> WarmStart[FittedTopics] | None:
    """None if the model has gained or lost a kind of token, or if most words have changed."""
    if warm_start is None:
        return None
    old = warm_start.fitted.posterior
    if (old.has_tags, bool(old.words)) != (len(data.taggings) > 0, bool(lexicon)):
        return None
    if not (old.words and lexicon):
        return warm_start
    cells, new = old.words.lexicon.counts.tocoo(), lexicon.counts.astype(np.float64)
    items = warm_start.lineage.items[cells.row]
    words = recoded(old.words.lexicon.words, lexicon.words)[cells.col]
    stays = (items >= 0) & (words >= 0)
    kept = csr_array((cells.data[stays], (items[stays], words[stays])), new.shape).minimum(new)
    sizes = float(cells.sum(dtype=np.float64)), float(new.sum())
    share = (sum(sizes) - 2 * float(kept.sum())) / max(sizes)
    return None if share > _MOST_CHANGED_WORDS else replace(warm_start, share_of_words=share)


def warm_config(config: Config, warm_start: WarmStart[FittedTopics]) -> Config:
    """Keep the number of components, and shorten the run. HDP may grow during the burn-in."""
    n_sweeps, n_averaged = warm_start.schedule(config.average_last, fraction=2)
    sides = (
        replace(side, n_labels=mixtures.priors.shape[1])
        for mixtures, side in zip(_sides(warm_start.fitted.posterior), config.sides, strict=True)
    )
    return replace(
        config,
        sides=tuple(sides),
        n_sweeps=n_sweeps,
        smoothed_sweeps=0,
        warm_sweeps=0,
        grow_sweeps=warm_start.burn_in if config.growth else 0,
        average_last=n_averaged,
        seed=warm_start.seed(config.seed),
    )


def warm_chains(
    warm_start: WarmStart[FittedTopics],
    corpus: Corpus,
    words: Corpus | None,
    lexicon: Lexicon | None,
    config: Config,
) -> list[Chain]:
    """Old tokens keep their labels. A new token copies those of a similar old one."""
    posterior, lineage = warm_start.fitted.posterior, warm_start.lineage
    random = stream(config.seed, Purpose.INITIAL_TOPICS)
    labels = _tag_labels(posterior, lineage, corpus, random) if posterior.has_tags else []
    chains = [Chain([], [], float(eta)) for eta in posterior.tag_priors]
    if (old := posterior.words) and lexicon:
        topics = _word_topics(old, lineage, words or corpus, lexicon, random)
        labels = labels or [topics]
        for chain, own, eta in zip(chains if words else (), topics, old.priors, strict=False):
            chain.word_topics, chain.word_prior = own, float(eta)
    for side, mixtures in enumerate(_sides(posterior)):
        for number, chain in enumerate(chains):
            chain.labels.append(labels[side][number])
            last = posterior.trace.filter(pl.col("chain") == number).row(-1, named=True)
            value, gamma = (last.get(name, 0.0) for name in _TRACED[side])
            scales = config.sides[side].prior.scales
            prior: LabelPrior = Dirichlet(value, mixtures.priors.shape[1], scales)
            if config.growth:
                prior = Hierarchical(value, gamma, mixtures.priors[number] / value)
            chain.label_priors.append(prior)
    return chains


def _tag_labels(
    posterior: Posterior, lineage: Lineage, corpus: Corpus, random: np.random.Generator
) -> list[Codes]:
    """[chain, token], for topics and for any interests."""
    old = posterior.corpus
    places = match_tokens(
        (
            lineage.tags[old.tag],
            lineage.items[old.item_codes][old.item],
            lineage.users[old.user_codes][old.user],
        ),
        (corpus.tag, corpus.item_codes[corpus.item], corpus.user_codes[corpus.user]),
    )
    keys = (corpus.tag, corpus.item), (corpus.user,)  # for topics, and for interests
    return [
        mixtures.labels[:, _filled(places, keys[side], len(old), random)]
        for side, mixtures in enumerate(_sides(posterior))
    ]


def _word_topics(
    old: WordTopics, lineage: Lineage, corpus: Corpus, lexicon: Lexicon, random: np.random.Generator
) -> Codes:
    before, words = old.corpus, recoded(old.lexicon.words, lexicon.words)
    places = match_tokens(
        (words[before.tag], lineage.items[before.item_codes][before.item]),
        (corpus.tag, corpus.item_codes[corpus.item]),
    )
    return old.labels[:, _filled(places, (corpus.tag, corpus.item), len(before), random)]


def _sides(posterior: Posterior) -> list[Mixtures]:
    return [side for side in (posterior.topics, posterior.interests) if side is not None]


def _filled(
    places: Places, keys: tuple[Codes, ...], n_old: int, random: np.random.Generator
) -> Places:
    """Map each new token to a random old one with the same code in a column, or else to any."""
    filled, is_old = places.copy(), places >= 0
    for codes in keys:
        gaps, known = np.flatnonzero(filled < 0), codes[is_old]
        sizes = np.bincount(known, minlength=int(codes.max()) + 1)
        gaps = gaps[sizes[codes[gaps]] > 0]
        picks = (np.cumsum(sizes) - sizes)[codes[gaps]] + random.integers(sizes[codes[gaps]])
        filled[gaps] = places[is_old][np.argsort(known, kind="stable")[picks]]
    filled[filled < 0] = random.integers(n_old, size=np.count_nonzero(filled < 0))
    return filled
