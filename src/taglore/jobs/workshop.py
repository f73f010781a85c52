"""What the jobs of one `fit` share: the published models, and a rehearsal to learn weights on."""

from functools import cached_property
from itertools import islice
from typing import Any

import numpy as np

from taglore.answers.catalog import Catalog
from taglore.data.encoded import Encoded
from taglore.jobs.effort import Effort
from taglore.models import CPFSM, ITM, PFSM, HybridPLSA, LabeledLDA
from taglore.validation import splits
from taglore.validation.posts import answerable_posts, posts_of

_POSTS_SHARE, _ITEMS_SHARE, _HIDING_SHARE = 0.1, 0.2, 0.35
_MOST_HELD_OUT = 1000  # items, hidden tags, or posts that are kept as questions
_ENOUGH_LATEST = 300


class Workshop:
    """Each model is trained when a job first asks for it."""

    def __init__(self, catalog: Catalog, effort: Effort) -> None:
        self.catalog, self.effort = catalog, effort
        self._trained: dict[str, Any] = {}

    @property
    def models(self) -> dict[str, Any]:
        return {name: model for name, model in self._trained.items() if model is not None}

    def topic_model(self) -> ITM | None:
        if ITM._name not in self._trained and not self.catalog.data.taggings.is_empty():
            self._trained[ITM._name] = self.effort.topic_model(self.catalog)
        return self._trained.get(ITM._name)

    def aspect_model(self) -> HybridPLSA:
        if HybridPLSA._name not in self._trained:
            self._trained[HybridPLSA._name] = self.effort.aspect_model(self.catalog)
        return self._trained[HybridPLSA._name]

    def scoring_model(self) -> PFSM | None:
        if PFSM._name not in self._trained and self.catalog.tagged_choices.nnz:
            self._trained[PFSM._name] = self.effort.scoring_model(self.catalog)
        return self._trained.get(PFSM._name)

    def correlated_model(self, like: PFSM) -> CPFSM:
        if CPFSM._name not in self._trained:
            self._trained[CPFSM._name] = self.effort.correlated_model(self.catalog, like)
        return self._trained[CPFSM._name]

    def word_model(self) -> LabeledLDA | None:
        if LabeledLDA._name not in self._trained:
            self._trained[LabeledLDA._name] = self.effort.word_model(self.catalog)
        return self._trained[LabeledLDA._name]

    @cached_property
    def rehearsal(self) -> "Rehearsal":
        return Rehearsal(self.catalog.data, self.effort)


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
