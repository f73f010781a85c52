"""What the jobs of one `fit` share: the published models, and a rehearsal to learn weights on."""

from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from functools import cached_property
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from taglore.answers.catalog import Catalog
from taglore.data.encoded import Encoded
from taglore.errors import UnsupportedJobError
from taglore.jobs.blending import Blend, Question
from taglore.jobs.effort import Effort, label
from taglore.models import CPFSM, ITM, PFSM, HybridPLSA, LabeledLDA
from taglore.models.training import WarmStart
from taglore.validation import splits
from taglore.validation.posts import answerable_posts, posts_of

_POSTS_SHARE, _ITEMS_SHARE, _HIDING_SHARE = 0.1, 0.2, 0.35
_MOST_HELD_OUT = 1000  # items, hidden tags, or posts that are kept as questions
_ENOUGH_LATEST = 300


class Inheritance(NamedTuple):
    """What an update starts from, by name."""

    models: Mapping[str, WarmStart[Any]] = {}
    jobs: Mapping[str, Any] = {}


class Workshop:
    """Each model is trained when a job first asks for it."""

    def __init__(
        self, catalog: Catalog, effort: Effort, inheritance: Inheritance | None = None
    ) -> None:
        self.catalog, self.effort = catalog, effort
        self._starts, self.earlier_jobs = inheritance or Inheritance()
        self._trained: dict[str, Any] = {}

    @property
    def models(self) -> dict[str, Any]:
        return {name: model for name, model in self._trained.items() if model is not None}

    def model(self, name: str) -> Any:
        """None if the data does not support it."""
        if name not in self._trained:
            self._trained[name] = self._updated(name) if name in self._starts else self._new(name)
        return self._trained[name]

    def topic_model(self) -> ITM | None:
        return self.model(ITM._name)

    def aspect_model(self) -> HybridPLSA:
        return self.model(HybridPLSA._name)

    def scoring_model(self) -> PFSM | None:
        return self.model(PFSM._name)

    def word_model(self) -> LabeledLDA | None:
        return self.model(LabeledLDA._name)

    def blend(
        self,
        name: str,
        usual: Mapping[str, float],
        questions: Callable[[], Iterable[Question]],
        metric: str,
        cutoff: float | None = None,
    ) -> Blend:
        """An update keeps the weights that it has, as long as they are for the same signals."""
        for job in self.earlier_jobs.values():
            if name in job.blends and list(job.blends[name].weights) == list(usual):
                return job.blends[name]
        return Blend.learned(usual, questions(), metric, cutoff)

    @cached_property
    def rehearsal(self) -> "Rehearsal":
        return Rehearsal(self.catalog.data, self.effort)

    def _new(self, name: str) -> Any:
        catalog, effort = self.catalog, self.effort
        match name:
            case ITM._name:
                return None if catalog.data.taggings.is_empty() else effort.topic_model(catalog)
            case HybridPLSA._name:
                return effort.aspect_model(catalog)
            case PFSM._name:
                return effort.scoring_model(catalog) if catalog.tagged_choices.nnz else None
            case CPFSM._name:
                return effort.correlated_model(catalog, like=self.model(PFSM._name))
            case _:
                return effort.word_model(catalog)

    def _updated(self, name: str) -> Any:
        start = self._starts[name]
        with suppress(UnsupportedJobError):
            return start.fitted._successor(self.catalog, self.effort.runtime, start, label(name))
        return None


class Rehearsal:
    """The data less several kinds of taggings, so that one trial ITM serves search and suggest."""

    def __init__(self, data: Encoded, effort: Effort) -> None:
        self._effort, random = effort, np.random.default_rng(effort.seed)
        rest, of_new_items = splits.by_text(data, _ITEMS_SHARE, _MOST_HELD_OUT, random)
        rest, latest = splits.by_latest_post(rest, random)
        rest, at_random = splits.by_post(rest, _POSTS_SHARE, random)
        train, hidden = splits.by_hidden_tag(rest, _HIDING_SHARE, _MOST_HELD_OUT, random)
        self.catalog = Catalog(train)
        self.posts = list(islice(answerable_posts(train, at_random, random), _MOST_HELD_OUT))
        self.latest_posts = posts_of(latest, _MOST_HELD_OUT, random)
        if len(self.latest_posts) < _ENOUGH_LATEST:
            self.latest_posts += posts_of(at_random, _MOST_HELD_OUT, random)
        self.posts_of_new_items = posts_of(of_new_items, _MOST_HELD_OUT, random)
        self.new_items = posts_of(of_new_items, _MOST_HELD_OUT, random, by_user=False)
        self.hidden_tags = posts_of(hidden, _MOST_HELD_OUT, random, by_user=False)

    @cached_property
    def topic_model(self) -> ITM:
        return self._effort.topic_model(self.catalog, trial_for="tags")
