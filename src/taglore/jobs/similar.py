"""The `similar` job: ITM's topics, blended with shared tags and shared people."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from taglore.answers.catalog import Catalog
from taglore.answers.ranking import Positions, Reason, Scores, top_n
from taglore.answers.similar import batches_of, shared_tags
from taglore.data import matrices
from taglore.data.encoded import Encoded
from taglore.data.report import counted
from taglore.errors import UnsupportedJobError
from taglore.jobs import signals
from taglore.jobs.blending import FEWEST_QUESTIONS, Blend, Question
from taglore.jobs.effort import Effort
from taglore.jobs.signals import Embedding, Signal
from taglore.models import ITM
from taglore.validation import splits

_USUAL_WEIGHTS = {
    "topics": 0.3,
    "tags": 0.15,
    "latent tags": 0.15,
    "taggers": 0.2,
    "interactions": 0.4,
    "renown": 0.05,
}
_HELD_OUT_SHARE = 1 / 3
_MOST_QUESTIONS = 1000
_MOST_RELEVANT = 30
_FEWEST_PEOPLE = 3  # fewer, and every item shares them


class Similar:
    """Scores items for `answer_similar`."""

    def __init__(self, evidence: "_Evidence", blend: Blend) -> None:
        self._evidence, self.blend = evidence, blend
        self.known = evidence.known
        self.rankable = np.ones_like(self.known)

    @classmethod
    def fit(cls, catalog: Catalog, itm: ITM | None, effort: Effort) -> "Similar":
        evidence = _Evidence.gather(catalog, itm, effort.seed)
        if not evidence.known.any():
            raise UnsupportedJobError(
                "Finding similar items needs taggings (item and tag columns) or liked interactions "
                f"(user and item columns, from {_FEWEST_PEOPLE} or more users); "
                "this data has neither."
            )
        weights = {name: _USUAL_WEIGHTS[name] for name in evidence.signals}
        questions = _held_out_questions(catalog.data, list(weights), effort)
        return cls(evidence, Blend.learned(weights, questions))

    def scores(self, items: Positions) -> Scores:
        total = np.zeros((len(items), len(self.known)), np.float32)
        for name, weight in self.blend.weights.items():
            total += np.float32(weight) * self._evidence.signals[name].scores(items)
        total *= self.known
        return np.minimum(total, 1, out=total)

    def reasons(self, source: int, items: Positions) -> list[list[Reason]]:
        catalog, itm = self._evidence.catalog, self._evidence.itm
        reasons = shared_tags(catalog, source, items)
        people = catalog.audience
        n_shared = (people[items] @ people[[source]].T).toarray().ravel().astype(int)
        for found, item, count in zip(reasons, items, n_shared.tolist(), strict=True):
            if not found and itm is not None:
                found += itm._fitted.likeness.shared_topic(source, item)
            if count and self.blend.weights.keys() & {"taggers", "interactions"}:
                found.append(Reason("users", None, f"{counted(count, 'user')} in common"))
        return reasons

    def state(self) -> dict[str, Any]:
        return {"blend": self.blend.state(), "latent_tags": self._evidence.latent_tags}

    @classmethod
    def from_state(cls, catalog: Catalog, itm: ITM | None, state: dict[str, Any]) -> "Similar":
        return cls(_Evidence(catalog, itm, state["latent_tags"]), Blend(**state["blend"]))


class _Evidence:
    """The signals that some data supports. Only what is slow to work out is stored."""

    def __init__(self, catalog: Catalog, itm: ITM | None, latent_tags: Embedding | None) -> None:
        self.catalog, self.itm, self.latent_tags = catalog, itm, latent_tags
        data = catalog.data
        people = {"taggers": matrices.taggers(data), "interactions": matrices.likes(data)}
        self._people = {
            name: marks
            for name, marks in people.items()
            if np.count_nonzero(np.bincount(marks.indices)) >= _FEWEST_PEOPLE
        }
        n_people = sum(np.diff(marks.indptr) for marks in self._people.values())
        n_tokens = catalog.tag_counts.sum(axis=1)
        self.known = n_tokens + n_people > 0
        self._sizes = np.diff(catalog.audience.indptr) if self._people else n_tokens

    @classmethod
    def gather(cls, catalog: Catalog, itm: ITM | None, seed: int) -> "_Evidence":
        latent = None if itm is None else signals.latent_embedding(catalog.tag_weights, seed)
        return cls(catalog, itm, latent)

    @cached_property
    def signals(self) -> dict[str, Signal]:
        found: dict[str, Signal] = {}
        if self.itm is not None and self.latent_tags is not None:
            found["topics"] = signals.topic_overlap(self.itm._posterior.topics, len(self.known))
            found["tags"] = signals.SparseProduct(self.catalog.tag_weights)
            found["latent tags"] = signals.LatentCosine(self.latent_tags)
        for name, marks in self._people.items():
            found[name] = signals.SharedPeople(marks)
        found["renown"] = signals.Renown(self._sizes)
        return found


def _held_out_questions(data: Encoded, names: list[str], effort: Effort) -> Iterator[Question]:
    """Train on part of the data, and ask which items the rest of it puts together."""
    random = np.random.default_rng(effort.seed)
    for split, to_matrix in (
        (splits.by_user, matrices.audience),
        (splits.by_item_tag, matrices.tag_counts),
    ):
        train, held_out = split(data, _HELD_OUT_SHARE, random)
        truth = to_matrix(held_out)
        judged = _well_attested(truth)
        if len(judged):
            break
    else:
        return
    catalog = Catalog(train)
    evidence = _Evidence.gather(catalog, effort.topic_model(train, is_trial=True), effort.seed)
    judged = judged[evidence.known[judged]]
    nearness = signals.SparseProduct(matrices.unit_rows(truth[judged]))
    n_relevant = min(_MOST_RELEVANT, max(len(judged) // 20, 1))
    popularity = catalog.popularity[judged]

    for asked in batches_of(random.permutation(len(judged))[:_MOST_QUESTIONS], len(data.items)):
        scores = np.zeros((len(asked), len(names), len(judged)), np.float32)
        for column, name in enumerate(names):
            if name in evidence.signals:
                scores[:, column] = evidence.signals[name].scores(judged[asked])[:, judged]
        for itself, by_signal, near in zip(asked, scores, nearness.scores(asked), strict=True):
            others = np.arange(len(judged)) != itself
            relevant = np.zeros_like(others)
            relevant[top_n(near, n_relevant, others & (near > 0), popularity)] = True
            yield Question(by_signal[:, others], popularity[others], relevant[others])


def _well_attested(truth: csr_array) -> Positions:
    """The items with enough held out to say what they are near; none if they are too few."""
    if np.count_nonzero(np.bincount(truth.indices)) < 10 * _FEWEST_PEOPLE:
        return np.empty(0, np.intp)
    sizes = np.diff(truth.indptr)
    for least, enough in (
        (5, 5 * FEWEST_QUESTIONS),
        (3, 5 * FEWEST_QUESTIONS),
        (2, FEWEST_QUESTIONS),
    ):
        if len(items := np.flatnonzero(sizes >= least)) >= enough:
            return items
    return np.empty(0, np.intp)
