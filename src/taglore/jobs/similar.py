"""The `similar` job: ITM's topics, blended with shared tags, people and words."""

from collections.abc import Iterator
from functools import cached_property, partial
from typing import Any

import numpy as np

from taglore.answers.catalog import Catalog
from taglore.answers.ranking import Positions, Reason, Scores, top_n
from taglore.answers.similar import NewItem, Source, batches_of
from taglore.data.encoded import Encoded
from taglore.data.report import counted
from taglore.jobs.blending import Blend, Question
from taglore.jobs.effort import Effort
from taglore.jobs.job import Job, Stored
from taglore.jobs.needs import telling_people
from taglore.jobs.signals.likeness import (
    Axes,
    LatentCosine,
    Renown,
    SharedPeople,
    Signal,
    SparseProduct,
    TopicOverlap,
    latent_axes,
)
from taglore.jobs.signals.shared_words import SharedWords
from taglore.jobs.workshop import Workshop
from taglore.models import ITM
from taglore.validation.neighbours import Neighbours

_METRIC = "precision@10"

_USUAL_WEIGHTS = {
    "topics": 0.3,
    "tags": 0.15,
    "latent tags": 0.15,
    "taggers": 0.2,
    "interactions": 0.4,
    "words": 0.3,
    "renown": 0.05,
}
_MOST_QUESTIONS = 1000
_STAND_INS = 10


class Similar(Job):
    """Scores items for `answer_similar`."""

    def __init__(self, evidence: "_Evidence", blend: Blend) -> None:
        self._evidence, self.blend, self.blends = evidence, blend, {"similar": blend}
        self.known = evidence.known
        self.rankable = np.ones_like(self.known)

    @classmethod
    def fit(cls, workshop: Workshop) -> "Similar":
        catalog, effort = workshop.catalog, workshop.effort
        words = SharedWords.of(catalog.data)
        evidence = _Evidence.gather(catalog, workshop.topic_model(), words, effort.seed)
        weights = {name: _USUAL_WEIGHTS[name] for name in evidence.signals}
        questions = partial(_held_out_questions, catalog.data, words, list(weights), effort)
        return cls(evidence, workshop.blend("similar", weights, questions, _METRIC))

    def scores(self, items: Positions) -> Scores:
        total = np.zeros((len(items), len(self.known)), np.float32)
        for name, weight in self.blend.weights.items():
            total += np.float32(weight) * self._evidence.signals[name].scores(items)
        total *= self.known
        return np.minimum(total, 1, out=total)

    def new_item_scores(self, item: NewItem) -> Scores:
        """Nobody has chosen it yet, so the items nearest in tags stand in for it with people."""
        evidence, weights = self._evidence, self.blend.weights
        of_tags = evidence.tag_scores(item)
        total = np.sum([np.float32(weights[name]) * s[0] for name, s in of_tags.items()], axis=0)
        nearest = top_n(total, _STAND_INS, self.known, evidence.catalog.popularity)
        for name, weight in weights.items():
            if name not in of_tags:
                total += np.float32(weight) * evidence.signals[name].scores(nearest).mean(axis=0)
        return np.minimum(total * self.known, 1)

    def reasons(self, source: Source, items: Positions) -> list[list[Reason]]:
        catalog, itm = self._evidence.catalog, self._evidence.itm
        if itm is None:
            reasons: list[list[Reason]] = [[] for _ in items]
        else:
            reasons = itm._fitted.likeness.reasons(source, items)
        if isinstance(source, NewItem):
            return reasons
        if (words := self._evidence.words) is not None:
            for found, item in zip(reasons, items.tolist(), strict=True):
                if not any(reason.kind == "tag" for reason in found):
                    found += words.reasons(source, item)
        if not self.blend.weights.keys() & {"taggers", "interactions"}:
            return reasons
        people = catalog.audience
        n_shared = (people[items] @ people[[source]].T).toarray().ravel().astype(int)
        for found, count in zip(reasons, n_shared.tolist(), strict=True):
            if count:
                found.append(Reason("users", None, f"{counted(count, 'user')} in common"))
        return reasons

    def _own_state(self) -> dict[str, Any]:
        words = self._evidence.words
        return {"latent_axes": self._evidence.axes, "words": words and words.state()}

    @classmethod
    def _restored(cls, stored: Stored) -> "Similar":
        catalog, models, blends, own = stored
        words = own["words"] and SharedWords.from_state(own["words"])
        return cls(
            _Evidence(catalog, models.get("itm"), own["latent_axes"], words), blends["similar"]
        )


class _Evidence:
    """The signals that some data supports. Only what is slow to work out is stored."""

    def __init__(
        self, catalog: Catalog, itm: ITM | None, axes: Axes | None, words: SharedWords | None
    ) -> None:
        self.catalog, self.itm, self.axes, self.words = catalog, itm, axes, words
        self._people = telling_people(catalog.data)
        n_people = sum(np.diff(marks.indptr) for marks in self._people.values())
        n_tokens = catalog.item_sizes
        self.known = n_tokens + n_people + (0 if words is None else words.known) > 0
        self._sizes = np.diff(catalog.audience.indptr) if self._people else n_tokens

    @classmethod
    def gather(
        cls, catalog: Catalog, itm: ITM | None, words: SharedWords | None, seed: int
    ) -> "_Evidence":
        latent = None if itm is None else latent_axes(catalog.tag_weights, seed)
        return cls(catalog, itm, latent, words)

    def tag_scores(self, item: NewItem) -> dict[str, Scores]:
        """The signals that need only an item's tags."""
        assert self.itm is not None  # or there would be no tags to give
        topics, tags, latent = self._of_tags
        return {
            "topics": topics.against_counts(self.itm._fitted.theta.fold_in(item)),
            "tags": tags.against(item.weights),
            "latent tags": latent.against(item.weights),
        }

    @cached_property
    def _of_tags(self) -> tuple[TopicOverlap, SparseProduct, LatentCosine]:
        assert self.itm is not None
        assert self.axes is not None
        return (
            TopicOverlap(self.itm._posterior.topics, len(self.known)),
            SparseProduct(self.catalog.tag_weights),
            LatentCosine(self.catalog.tag_weights, self.axes),
        )

    @cached_property
    def signals(self) -> dict[str, Signal]:
        found: dict[str, Signal] = {}
        if self.itm is not None:
            found["topics"], found["tags"], found["latent tags"] = self._of_tags
        for name, marks in self._people.items():
            found[name] = SharedPeople(marks)
        if self.words is not None:
            found["words"] = self.words
        found["renown"] = Renown(self._sizes)
        return found


def _held_out_questions(
    data: Encoded, words: SharedWords | None, names: list[str], effort: Effort
) -> Iterator[Question]:
    """Train on part of the data, and ask which items the rest of it puts together."""
    random = np.random.default_rng(effort.seed)
    if (neighbours := Neighbours.hold_out(data, random)) is None:
        return
    catalog = Catalog(train := neighbours.train)
    itm = None if train.taggings.is_empty() else effort.topic_model(catalog, trial_for="similar")
    evidence = _Evidence.gather(catalog, itm, words, effort.seed)
    judged = neighbours.judged[evidence.known[neighbours.judged]]
    popularity = catalog.popularity[judged]

    for asked in batches_of(random.permutation(judged)[:_MOST_QUESTIONS], len(data.items)):
        scores = np.zeros((len(asked), len(names), len(judged)), np.float32)
        for column, name in enumerate(names):
            if name in evidence.signals:
                scores[:, column] = evidence.signals[name].scores(asked)[:, judged]
        nearest = neighbours.nearest(asked, judged, popularity)
        for item, by_signal, relevant in zip(asked, scores, nearest, strict=True):
            others = judged != item
            yield Question(by_signal[:, others], popularity[others], relevant[others])
