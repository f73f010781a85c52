"""An exam is what is held out, what is asked, and which answers are right."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any, NamedTuple

import numpy as np

from taglore.answers.catalog import Catalog, Mask
from taglore.answers.ranking import Positions, Scores
from taglore.data import matrices
from taglore.data.encoded import Encoded
from taglore.errors import DataWarning, UnsupportedJobError
from taglore.models.model import Model
from taglore.validation import splits
from taglore.validation.likes import table_of_likes

HELD_OUT_SHARE = 0.2
FEWEST_CASES, MOST_CASES = 10, 2000


class Case(NamedTuple):
    """One question."""

    asked: Any
    asker: int  # one user's questions are not independent
    relevant: Positions
    barred: Positions  # which cannot be answers to it
    among: Positions | None = None  # the only ones that can


@dataclass(frozen=True, eq=False)
class Exam:
    name: str
    job: str
    train: Catalog
    cases: list[Case]
    candidates: Mask
    scores: Callable[[Any, Sequence[Any]], Sequence[Scores] | Scores]  # of an answerer, if asked
    baseline: tuple[str, Callable[[Any], Scores]]
    models: type = Model  # those of the job's that can sit it

    @property
    def popularity(self) -> Scores:
        """Of the candidates, which breaks ties."""
        of_tags = self.job in ("suggest", "audit")
        return self.train.tag_popularity if of_tags else self.train.popularity


class Splits:
    """Exams that can share a split do, so that a model is trained once for them."""

    def __init__(self, data: Encoded, *, by_time: bool, seed: int) -> None:
        self.data, self.by_time, self._seed = data, by_time, seed
        self._split = cache(self._split_for)
        self.likes = table_of_likes(data)
        self.has_posts = HELD_OUT_SHARE * matrices.taggers(data).nnz >= FEWEST_CASES

    def pairs(self, table: str, job: str) -> tuple[Catalog, Encoded]:
        if self.by_time and not has_times(getattr(self.data, table)):
            raise UnsupportedJobError(
                f"Evaluating {job} by time needs a time column in the {table}; none was found. "
                "Name it with --columns time=NAME (in Python, columns=)."
            )
        return self._split(table if self.by_time else None)

    def hidden_tags(self, job: str) -> tuple[Catalog, Encoded]:
        return self.pairs("taggings", job) if self.by_time else self._split_of_tags

    @cached_property
    def _split_of_tags(self) -> tuple[Catalog, Encoded]:
        train, held_out = splits.by_item_tag(self.data, HELD_OUT_SHARE, self.random(1))
        return Catalog(train), held_out

    def _split_for(self, timed_table: str | None) -> tuple[Catalog, Encoded]:
        if timed_table is None:
            train, held_out = splits.by_pair(self.data, HELD_OUT_SHARE, self.random(1))
        else:
            times = getattr(self.data, timed_table)["time"]
            train, held_out = splits.by_time(self.data, HELD_OUT_SHARE, times)
            if getattr(held_out, timed_table).is_empty():
                raise UnsupportedJobError(
                    f"The {timed_table} cannot be split by time: nothing new follows the cut."
                )
            _warn_of_undated_rows(self.data)
        return Catalog(train), held_out

    def random(self, purpose: int = 2) -> np.random.Generator:
        """A new one each time, so that a job's figures do not depend on the other jobs."""
        return np.random.default_rng([self._seed, purpose])


def has_times(table: Any) -> bool:
    return "time" in table.columns and table["time"].count() > 0


def _warn_of_undated_rows(data: Encoded) -> None:
    for name, table in (("taggings", data.taggings), ("interactions", data.interactions)):
        by_users = table.drop_nulls("user") if "user" in table else table.clear()
        if undated := by_users["time"].null_count() if "time" in table else len(by_users):
            message = f"The split leaves out {undated:,} of the {name}, which have no time."
            warnings.warn(message, DataWarning, stacklevel=2)
