"""A query, and the interface of whatever scores answers to it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, TypeVar

import numpy as np
from scipy.sparse import csr_array

from taglore.data.lexicon import Text
from taglore.data.matrices import Positions, Scores, row_of

Candidates = Positions | slice  # sorted codes of items, tags or cells; or `ALL`
Value = TypeVar("Value")

ALL = slice(None)
NONE: Positions = np.empty(0, np.intp)


@dataclass(frozen=True, eq=False)
class Query:
    """What is asked, in codes. A scorer gives zeros if the parts that it reads are empty."""

    items: Positions = field(default_factory=NONE.copy)  # the source, or what someone likes
    tags: Positions = field(default_factory=NONE.copy)
    user: int | None = None
    text: Text | None = None
    seen: Positions = field(default_factory=NONE.copy)  # answers to leave out
    strengths: Scores | None = None  # of the items, where not all are 1
    recent: Positions = field(default_factory=NONE.copy)  # just clicked, the latest last
    repeats: bool = False  # whether what the user has had may come again
    new_only: bool = False  # whether tags are wanted that the item lacks, which should be specific

    @classmethod
    def about(cls, item: int | None, **others: Any) -> "Query":
        return cls(NONE if item is None else np.array([item]), **others)

    def cached(self, compute: Callable[..., Value], *arguments: Any) -> Value:
        """`compute(query, *arguments)`, run once for these very objects.

        Results may be as long as the catalogue, so whoever keeps many queries scores `copy`s.
        """
        results, key = vars(self).setdefault("results", {}), (compute, *map(id, arguments))
        if key not in results:
            results[key] = compute(self, *arguments), arguments  # which keeps their ids taken
        return results[key][0]

    def copy(self) -> "Query":
        """Without what is cached."""
        return replace(self)

    @property
    def item(self) -> int | None:
        return int(self.items[0]) if len(self.items) else None

    def liked(self, preferences: csr_array) -> tuple[Positions, Scores]:
        """The user's items and the query's own, with their weights in [user, item]."""
        given = np.ones(len(self.items), np.float32) if self.strengths is None else self.strengths
        if self.user is None:
            return self.items, given
        own, weights = row_of(preferences, self.user)
        return np.concatenate([own, self.items]), np.concatenate([weights, given])


class Batch(list[Query]):
    """Queries that are scored together."""

    def cached(self, compute: Callable[..., Value], *arguments: Any) -> Value:
        """`compute(*arguments, batch)`, run once however many signals need it."""
        results, key = vars(self).setdefault("results", {}), (compute, *arguments)
        if key not in results:
            results[key] = compute(*arguments, self)
        return results[key]


class Reason(NamedTuple):
    kind: str
    id: str | None
    label: str


Reasons = list[list[Reason]]  # for each answer


class Scorer(ABC):
    """A signal, a task's blend of signals, or a published model's own formula."""

    batch_size = 1  # queries that are best scored at once
    rankable: Positions | None = None  # the only possible answers, where not all are
    ignores: Collection[str] = ()  # parts of a query that it cannot use
    reads_text = False  # whether it can rank items for a text

    def candidates(self, query: Query) -> Positions | None:
        """The likely answers, at a cost that does not grow with the catalogue.

        None means that any answer may score high, and an empty array that there is no evidence.
        """
        return None

    @abstractmethod
    def score(self, batch: Batch, candidates: Candidates) -> Scores:
        """[query, candidate]. No score may depend on the other queries or candidates."""

    def score_chains(self, query: Query, candidates: Candidates) -> Scores:
        """[chain, candidate], where the score is a mean over several training runs."""
        return self.score(Batch([query]), candidates)

    def thresholds(self, batch: Batch) -> Sequence[float | Scores]:
        """For each query, the least score of an answer that fits it: one for all, or for each."""
        return [0.0] * len(batch)

    def reasons(self, query: Query, answers: Positions) -> Reasons:
        return [[] for _ in answers]


class DenseScorer(Scorer):
    """A scorer that computes every answer's score at once, as a matrix product does."""

    def score(self, batch: Batch, candidates: Candidates) -> Scores:
        return batch.cached(self.score_all)[:, candidates]

    @abstractmethod
    def score_all(self, batch: Batch) -> Scores:
        """[query, answer]."""
