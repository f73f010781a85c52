"""A topic model's chains, carried over to the next version of its data."""

from dataclasses import replace

import numpy as np
import polars as pl

from taglore.data.corpus import Codes, Corpus
from taglore.data.lineage import Places, match_tokens
from taglore.kernels.state import Labels
from taglore.models.itm.config import Config, Side
from taglore.models.itm.fitted import FittedTopics
from taglore.models.itm.gibbs import Chain
from taglore.models.itm.posterior import Mixtures, Posterior
from taglore.models.itm.priors import Hierarchical, LabelPrior, Symmetric
from taglore.models.training import WarmStart
from taglore.runtime.streams import Purpose, stream

_TRACED = (("alpha", "gamma"), ("beta", "interest_gamma"))


def warm_config(config: Config, warm_start: WarmStart[FittedTopics]) -> Config:
    """As many components as there were, and a short run. HDP's may grow while it settles."""
    n_sweeps, n_averaged = warm_start.schedule(config.average_last, fraction=2)
    sides = (
        Side(mixtures.priors.shape[1], side.cap, side.prior)
        for mixtures, side in zip(_sides(warm_start.fitted.posterior), config.sides, strict=True)
    )
    return replace(
        config,
        sides=tuple(sides),
        n_sweeps=n_sweeps,
        warm_sweeps=0,
        grow_sweeps=warm_start.settling_sweeps if config.growth else 0,
        average_last=n_averaged,
        seed=warm_start.seed(config.seed),
    )


def warm_chains(warm_start: WarmStart[FittedTopics], corpus: Corpus, config: Config) -> list[Chain]:
    """A token keeps its labels. A new one takes those of another token like it."""
    posterior, lineage = warm_start.fitted.posterior, warm_start.lineage
    old = posterior.corpus
    places = match_tokens(
        (
            lineage.tags[old.tag],
            lineage.items[old.item_codes][old.item],
            lineage.users[old.user_codes][old.user],
        ),
        (corpus.tag, corpus.item_codes[corpus.item], corpus.user_codes[corpus.user]),
    )
    random = stream(config.seed, Purpose.FIRST_TOPICS)
    likenesses = (corpus.tag, corpus.item), (corpus.user,)  # for topics, and for interests
    chains = [Chain([], [], float(eta)) for eta in posterior.tag_priors]
    for side, mixtures in enumerate(_sides(posterior)):
        sources = _filled(places, likenesses[side], len(old), random)
        for number, chain in enumerate(chains):
            labels: Labels = mixtures.labels[number, sources]
            chain.labels.append(labels)
            last = posterior.trace.filter(pl.col("chain") == number).row(-1, named=True)
            value, gamma = (last.get(name, 0.0) for name in _TRACED[side])
            prior: LabelPrior = Symmetric(value, mixtures.priors.shape[1])
            if config.growth:
                prior = Hierarchical(value, gamma, mixtures.priors[number] / value)
            chain.label_priors.append(prior)
    return chains


def _sides(posterior: Posterior) -> list[Mixtures]:
    return [side for side in (posterior.topics, posterior.interests) if side is not None]


def _filled(
    places: Places, likenesses: tuple[Codes, ...], n_old: int, random: np.random.Generator
) -> Places:
    """With each gap taken from an old token that has the same code in a column, or else any."""
    filled, is_old = places.copy(), places >= 0
    for codes in likenesses:
        gaps, known = np.flatnonzero(filled < 0), codes[is_old]
        sizes = np.bincount(known, minlength=int(codes.max()) + 1)
        gaps = gaps[sizes[codes[gaps]] > 0]
        picks = (np.cumsum(sizes) - sizes)[codes[gaps]] + random.integers(sizes[codes[gaps]])
        filled[gaps] = places[is_old][np.argsort(known, kind="stable")[picks]]
    filled[filled < 0] = random.integers(n_old, size=np.count_nonzero(filled < 0))
    return filled
