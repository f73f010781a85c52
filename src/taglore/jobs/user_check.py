"""Whether modelling users pays on some data: small runs of ITM and LDA, on what they have not seen.

Plangprasopchok and Lerman wish for a rule of thumb. Training is quick enough to try it instead.
"""

from dataclasses import dataclass
from itertools import islice

import numpy as np
from numpy.typing import ArrayLike

from taglore.answers.catalog import Catalog
from taglore.answers.similar import batches_of
from taglore.data.encoded import Encoded
from taglore.jobs.effort import Effort
from taglore.jobs.signals.likeness import TopicOverlap
from taglore.models import ITM, LDA
from taglore.models.itm.fitted import FittedTopics
from taglore.validation import splits
from taglore.validation.metrics import measure
from taglore.validation.neighbours import Neighbours
from taglore.validation.posts import Post, answerable_posts

_METRIC = "precision@10"
_SWEEPS, _CHAINS = 200, 2
_MOST_TAGGINGS = 500_000
_HELD_OUT_SHARE = 0.2
_FEWEST_CASES, _MOST_CASES = 50, 1500
_STANDARD_ERRORS = 2
_LEAST_LOG_GAIN, _LEAST_PRECISION_GAIN = 0.03, 0.01  # about what another seed changes


@dataclass(frozen=True)
class Comparison:
    itm: float
    lda: float
    sign: int  # 1 if ITM is clearly ahead, -1 if LDA is, or else 0

    @classmethod
    def of(cls, itm: ArrayLike, lda: ArrayLike, least_gain: float) -> "Comparison | None":
        """From the two models' scores on the same cases."""
        gains = np.subtract(itm, lda)
        if len(gains) < _FEWEST_CASES:
            return None
        margin = max(_STANDARD_ERRORS * gains.std(ddof=1) / np.sqrt(len(gains)), least_gain)
        sign = int(np.sign(gains.mean())) if abs(gains.mean()) > margin else 0
        return cls(float(np.asarray(itm).mean()), float(np.asarray(lda).mean()), sign)


@dataclass(frozen=True)
class UserCheck:
    tags: Comparison | None  # log probability of a held-out post's tags, for each tag
    similar: Comparison | None  # precision of similar items

    @classmethod
    def run(cls, data: Encoded, effort: Effort) -> "UserCheck":
        random = np.random.default_rng(effort.seed)
        data = _thinned(data, random)
        return cls(_compare_tags(data, effort, random), _compare_similar(data, effort, random))

    @property
    def pays(self) -> bool | None:
        """Whether ITM is clearly better at either. None if the data is too small for both."""
        signs = [comparison.sign for comparison in (self.tags, self.similar) if comparison]
        return max(signs) > 0 if signs else None


def _thinned(data: Encoded, random: np.random.Generator) -> Encoded:
    """Large data loses some of its users, and the others keep all that they did."""
    if len(data.taggings) <= _MOST_TAGGINGS:
        return data
    return splits.by_user(data, 1 - _MOST_TAGGINGS / len(data.taggings), random)[0]


def _trained(train: Encoded, effort: Effort, label: str) -> list[FittedTopics]:
    """ITM, and LDA."""
    catalog = Catalog(train)
    return [
        kind(n_sweeps=_SWEEPS, chains=_CHAINS, seed=effort.seed)
        ._fit(catalog, effort.runtime, f"{kind.__name__}, {label}")
        ._fitted
        for kind in (ITM, LDA)
    ]


def _compare_tags(data: Encoded, effort: Effort, random: np.random.Generator) -> Comparison | None:
    train, held_out = splits.by_post(data, _HELD_OUT_SHARE, random)
    posts = list(islice(answerable_posts(train, held_out, random), _MOST_CASES))
    if len(posts) < _FEWEST_CASES:
        return None
    models = _trained(train, effort, "for tags ")
    itm, lda = ([_log_chance(model, post) for post in posts] for model in models)
    return Comparison.of(itm, lda, _LEAST_LOG_GAIN)


def _log_chance(model: FittedTopics, post: Post) -> float:
    mixes = model.posterior.topics.of_code(post.item)
    assert mixes is not None  # or the post would not be answerable
    chances = np.einsum("cz,czt->t", mixes, model.theta.chances(post.tags, post.user))
    return float(np.log(chances / len(mixes)).mean())


def _compare_similar(
    data: Encoded, effort: Effort, random: np.random.Generator
) -> Comparison | None:
    neighbours = Neighbours.hold_out(data, random)
    if neighbours is None or neighbours.train.n_taggers < 2:
        return None
    judged = np.intersect1d(neighbours.judged, neighbours.train.taggings["item"])
    if len(judged) < _FEWEST_CASES:
        return None
    models = _trained(neighbours.train, effort, "for items")
    overlaps = [TopicOverlap(model.posterior.topics, len(data.items)) for model in models]
    popularity, precisions = models[0].catalog.popularity[judged], []
    for asked in batches_of(random.permutation(judged)[:_MOST_CASES], len(data.items)):
        scores = np.stack([overlap.scores(asked)[:, judged] for overlap in overlaps], axis=1)
        nearest = neighbours.nearest(asked, judged, popularity)
        for item, of_models, relevant in zip(asked, scores, nearest, strict=True):
            others = judged != item
            precisions.append([measure(_METRIC, s[others], relevant[others]) for s in of_models])
    itm, lda = np.transpose(precisions)
    return Comparison.of(itm, lda, _LEAST_PRECISION_GAIN)
