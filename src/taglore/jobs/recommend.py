"""The `recommend` job: regression on users and tags, blended with hybrid PLSA and cheap signals."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from taglore.answers.batches import slices
from taglore.answers.catalog import Catalog
from taglore.answers.ranking import Positions, Reason, Scores
from taglore.answers.recommend import TASTES_AT_ONCE, Taste
from taglore.data import matrices
from taglore.data.encoded import Encoded
from taglore.jobs.blending import FEWEST_QUESTIONS, Blend, Question
from taglore.jobs.effort import Effort
from taglore.jobs.job import Job, Stored
from taglore.jobs.signals.regression import Tuning
from taglore.jobs.signals.tastes import TasteSignals, links
from taglore.jobs.workshop import Workshop
from taglore.runtime.executor import in_threads
from taglore.validation import splits
from taglore.validation.likes import answerable_likes
from taglore.validation.metrics import measure
from taglore.validation.tuning import climb

_METRIC = "nDCG@10"
_REGULAR, _NEWCOMER = "recommend", "recommend for a newcomer"

_USUAL_WEIGHTS = {
    "regression": 0.7,
    "topics": 0.04,
    "tags": 0.04,
    "like minds": 0.04,
    "popularity": 0.18,
}
# From one or two items the regression mostly finds their obscure twins.
_USUAL_NEWCOMER_WEIGHTS = {
    "regression": 0.05,
    "topics": 0.2,
    "tags": 0.25,
    "like minds": 0.3,
    "popularity": 0.2,
}
_NEWCOMERS_ITEMS = 2
_HELD_OUT_SHARE = 0.2
_MOST_QUESTIONS, _MOST_SIDE_QUESTIONS = 600, 400  # for the main blend; for tuning or newcomers
_TUNING_METRIC = "nDCG@30"  # which is less noisy
_TUNING_FACTORS = {"tags": 1.6, "ridge": 2.0, "tagging": 2.5}


class Recommend(Job):
    """Scores items for `answer_recommend`."""

    def __init__(self, signals: TasteSignals, blends: dict[str, Blend]) -> None:
        self._signals, self.blends = signals, blends
        self._regular, self._newcomer = blends[_REGULAR], blends[_NEWCOMER]
        self.rankable = np.ones(len(signals.catalog.data.items), np.bool_)

    @classmethod
    def fit(cls, workshop: Workshop) -> "Recommend":
        catalog, plsa = workshop.catalog, workshop.aspect_model()
        if earlier := workshop.earlier_jobs.get("recommend"):
            signals = TasteSignals(catalog, earlier._signals.tuning, plsa)
            return cls(signals, earlier.blends)
        trial = _Trial(catalog.data, workshop.effort)
        blends = {
            _REGULAR: trial.blend(_USUAL_WEIGHTS, for_newcomers=False),
            _NEWCOMER: trial.blend(_USUAL_NEWCOMER_WEIGHTS, for_newcomers=True),
        }
        return cls(TasteSignals(catalog, trial.tuning, plsa), blends)

    def scores(self, tastes: Sequence[Taste]) -> Scores:
        signals = self._signals.scores(tastes, self._regular.weights)
        settled = np.array([[self._how_settled(taste)] for taste in tastes], np.float32)
        total = np.zeros((len(tastes), len(self.rankable)), np.float32)
        for name, weight in self._regular.weights.items():
            at_first = self._newcomer.weights[name]
            total += (at_first + settled * (weight - at_first)) * signals[name]
        for row, taste in zip(total, tastes, strict=True):
            if len(taste.tags):
                row *= self._signals.on_subject(taste, self._n_items(taste))
        return np.minimum(total, 1) * links(signals).any(axis=1, keepdims=True)

    def reasons(self, taste: Taste, items: Positions) -> list[list[Reason]]:
        return self._signals.reasons(taste, items)

    def _own_state(self) -> dict[str, Any]:
        return {"tuning": self._signals.tuning._asdict()}

    @classmethod
    def _restored(cls, stored: Stored) -> "Recommend":
        tuning, plsa = Tuning(**stored.own["tuning"]), stored.models["hybridplsa"]
        return cls(TasteSignals(stored.catalog, tuning, plsa), stored.blends)

    def _how_settled(self, taste: Taste) -> float:
        """From 0 for a newcomer, to 1 for someone with as many items as the usual user."""
        beyond = self._n_items(taste) + len(taste.tags) - _NEWCOMERS_ITEMS
        return float(np.clip(beyond / max(self._usual_size - _NEWCOMERS_ITEMS, 1), 0, 1))

    def _n_items(self, taste: Taste) -> int:
        n_own = 0 if taste.user is None else len(self._signals.catalog.items_of(taste.user))
        return n_own + len(taste.items)

    @cached_property
    def _usual_size(self) -> float:
        sizes = np.bincount(self._signals.catalog.audience.indices)
        return float(np.median(sizes[sizes > 0]))


class _Trial:
    """Train without some of each user's items, and ask for them."""

    def __init__(self, data: Encoded, effort: Effort) -> None:
        self._effort, self._random = effort, np.random.default_rng(effort.seed)
        train, held_out = splits.by_pair(data, _HELD_OUT_SHARE, self._random)
        self._catalog, self._has_tags = Catalog(train), not data.taggings.is_empty()
        most = _MOST_QUESTIONS + _MOST_SIDE_QUESTIONS
        self._cases = [
            (Taste.of_user(self._catalog, user), items)
            for user, items in answerable_likes(train, held_out, most, self._random)
        ]

    @cached_property
    def tuning(self) -> Tuning:
        if len(self._cases) < FEWEST_QUESTIONS:
            return Tuning()
        data, factors = self._catalog.data, dict(_TUNING_FACTORS)
        if not self._has_tags:
            del factors["tags"]
        if data.interactions.is_empty() or not matrices.taggers(data).nnz:
            del factors["tagging"]
        names = ["regression", "popularity"]
        weights = np.array([_USUAL_WEIGHTS[name] for name in names])

        def outcomes(tuning: Tuning) -> list[float]:
            signals = TasteSignals(self._catalog, tuning, None)
            questions = self._questions(signals, names, self._cases[-_MOST_SIDE_QUESTIONS:])
            return [measure(_TUNING_METRIC, q.blended(weights), q.relevant) for q in questions]

        return climb(Tuning(), factors, outcomes)

    def blend(self, usual: Mapping[str, float], *, for_newcomers: bool) -> Blend:
        usual = {name: w for name, w in usual.items() if name != "tags" or self._has_tags}
        if len(self._cases) < FEWEST_QUESTIONS:
            return Blend.fixed(usual, _METRIC)
        cases = self._cases[:_MOST_QUESTIONS]
        if for_newcomers:
            cases = [(self._as_new(taste), items) for taste, items in cases[:_MOST_SIDE_QUESTIONS]]
        return Blend.learned(usual, self._questions(self._signals, list(usual), cases), _METRIC)

    def _as_new(self, taste: Taste) -> Taste:
        assert taste.user is not None
        own = self._random.permutation(self._catalog.items_of(taste.user))
        return Taste(None, taste.seen, np.sort(own[:_NEWCOMERS_ITEMS]))

    @cached_property
    def _signals(self) -> TasteSignals:
        plsa = self._effort.aspect_model(self._catalog, trial_for="recommend")
        return TasteSignals(self._catalog, self.tuning, plsa)

    def _questions(
        self, signals: TasteSignals, names: list[str], cases: list[tuple[Taste, Positions]]
    ) -> Iterator[Question]:
        def ask(batch: list[tuple[Taste, Positions]]) -> list[Question]:
            tastes, answers = zip(*batch, strict=True)
            scores = np.stack(list(signals.scores(tastes, names).values()), axis=1)
            questions = []
            for taste, items, by_signal in zip(tastes, answers, scores, strict=True):
                baseline = self._catalog.popularity.copy()
                relevant = np.zeros(len(baseline), np.bool_)
                relevant[items] = True
                by_signal[:, taste.seen] = baseline[taste.seen] = -1  # quicker than cutting out
                questions.append(Question(by_signal, baseline, relevant))
            return questions

        for questions in in_threads(ask, slices(cases, TASTES_AT_ONCE), self._effort.threads):
            yield from questions
