"""A topic model's chains, carried over to the next version of its data."""

from dataclasses import replace

import numpy as np
import polars as pl

from taglore.data.corpus import Codes, Corpus
from taglore.data.lineage import Places, forerunners
from taglore.kernels.state import Labels
from taglore.models.earlier import Earlier
from taglore.models.topics.fitted import FittedTopics
from taglore.models.topics.posterior import Mixtures, Posterior
from taglore.models.topics.recipe import Recipe, Side
from taglore.training.gibbs import Chain
from taglore.training.priors import Hierarchical, LabelPrior, Symmetric
from taglore.training.streams import Purpose, stream

_TRACED = (("alpha", "gamma"), ("beta", "interest_gamma"))


def warm_recipe(recipe: Recipe, earlier: Earlier[FittedTopics]) -> Recipe:
    """As many components as there were, and a short run. HDP's may grow while it settles."""
    n_sweeps, n_averaged = earlier.schedule(recipe.average_last, fraction=2)
    sides = (
        Side(mixtures.priors.shape[1], side.cap, side.prior)
        for mixtures, side in zip(_sides(earlier.fitted.posterior), recipe.sides, strict=True)
    )
    return replace(
        recipe,
        sides=tuple(sides),
        n_sweeps=n_sweeps,
        warm_sweeps=0,
        grow_sweeps=earlier.settling_sweeps if recipe.growth else 0,
        average_last=n_averaged,
        seed=earlier.seed(recipe.seed),
    )


def warm_chains(earlier: Earlier[FittedTopics], corpus: Corpus, recipe: Recipe) -> list[Chain]:
    """A token keeps its labels. A new one takes those of another token like it."""
    posterior, lineage = earlier.fitted.posterior, earlier.lineage
    old = posterior.corpus
    places = forerunners(
        (
            lineage.tags[old.tag],
            lineage.items[old.item_codes][old.item],
            lineage.users[old.user_codes][old.user],
        ),
        (corpus.tag, corpus.item_codes[corpus.item], corpus.user_codes[corpus.user]),
    )
    random = stream(recipe.seed, Purpose.FIRST_TOPICS)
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
            if recipe.growth:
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
