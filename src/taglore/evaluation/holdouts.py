"""Held-out examples, on which a fit learns its weights and `evaluate` measures."""

import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import islice
from typing import Any, Literal, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from taglore.data import matrices, timeline
from taglore.data.catalog import Catalog
from taglore.data.encoded import Encoded
from taglore.data.matrices import Mask, Positions, Scores, slices
from taglore.data.sparse_rows import are_in
from taglore.errors import DataWarning, UnsupportedJobError
from taglore.evaluation import splits
from taglore.evaluation.examples import answerable_likes, answerable_posts, posts_of
from taglore.ranking.rank import Filter
from taglore.ranking.scorer import ALL, Batch, Candidates, Query
from taglore.runtime.executor import in_threads

Split = Literal["auto", "random", "time"]

HELD_OUT_SHARE = 0.2
FEWEST_TO_LEARN_FROM = 100  # examples. From fewer, learned weights are mostly noise.

_MOST_AT_ONCE = 32  # each thread holds several arrays [example, answer]
_ENOUGH_LATEST_POSTS = 300
_FEWEST_REPEATING = 0.1  # a share of the users


class Example(NamedTuple):
    query: Query
    relevant: Positions
    group: int  # such as the user, whose examples are not independent
    among: Positions | None = None  # the only possible answers, where the query has its own


class Scored(NamedTuple):
    example: Example
    candidates: Positions
    scores: NDArray[Any]  # with the candidates along its last axis
    relevant: Mask


@dataclass(frozen=True, eq=False)
class Holdout:
    """The data to train on, and examples from the rest."""

    train: Catalog
    examples: list[Example]
    popularity: Scores  # of every answer. It breaks ties, and is the usual baseline.
    answers: Positions | None = None  # the possible ones, where not all are
    variant: str = "default"  # the task's weights that the examples are for
    sign: int = 1  # -1 where the relevant answers should score lowest
    baseline: tuple[str, Callable[[Query], Scores] | None] = "popularity", None
    models: type | tuple[type, ...] = object  # the published models that can be measured on it
    has_thresholds: bool = False  # whether scorers also decide which answers fit
    counted_as: Positions | None = None  # what coverage counts for each answer, if not itself

    def scored(
        self,
        score: Callable[[Batch, Candidates], Any],
        batch_size: int,
        threads: int | None,
        pool_of: Callable[[Query], Positions | None] = lambda query: None,
    ) -> Iterator[Scored]:
        """Each example's scores, times `sign`, for its possible answers or those in its pool."""

        def run(examples: list[Example]) -> list[Scored]:
            batch, found = Batch(example.query.copy() for example in examples), []
            rows = score(batch, ALL) if len(batch) > 1 else None
            for place, (one, query) in enumerate(zip(examples, batch, strict=True)):
                possible = Filter(self.answers if one.among is None else one.among, query.seen)
                if (pool := pool_of(query)) is None:
                    chosen = possible.members(len(self.popularity))
                else:
                    chosen = possible.apply(pool)
                scores = score(batch, chosen)[0] if rows is None else rows[place].take(chosen, -1)
                found.append(Scored(one, chosen, self.sign * scores, are_in(chosen, one.relevant)))
            return found

        # Single queries spend their time in Python, where threads gain nothing.
        batches = slices(self.examples, min(batch_size, _MOST_AT_ONCE))
        for found in in_threads(run, batches, threads if batch_size > 1 else 1):
            yield from found


class Splits:
    """The splits of `evaluate`. Tasks that can share one do, so that a model is trained once."""

    fewest, most = 10, 2000  # examples
    planted_share = HELD_OUT_SHARE  # of the items, which get a false tag

    def __init__(self, data: Encoded, seed: int, split: Split = "auto") -> None:
        self.data, self.split, self.by_time, self._seed = data, split, split == "time", seed
        self._split, self.likes = cache(self._split_for), matrices.table_of_likes(data)

    @cached_property
    def has_posts(self) -> bool:
        return HELD_OUT_SHARE * matrices.taggers(self.data).nnz >= self.fewest

    @cached_property
    def events(self) -> pl.DataFrame | None:
        return timeline.events_of(self.data)

    @cached_property
    def next_events(self) -> tuple[Catalog, Encoded] | None:
        """The past and the future, where the times are real and the split need not be random."""
        if self.split == "random" or self.events is None:
            return None
        train, held_out = splits.by_latest_events(self.data, self.events)
        return (Catalog(train), held_out) if held_out.n_rows else None

    def pairs(self, table: str, task: str) -> tuple[Catalog, Encoded]:
        """Hold out all that some users did to some items: at random, or the latest in a table."""
        if self.by_time and not has_times(getattr(self.data, table)):
            raise UnsupportedJobError(
                f"Evaluating {task} by time needs a time column in the {table}; none was found. "
                "Name it with --columns time=NAME (in Python, columns=)."
            )
        return self._split(table if self.by_time else None)

    def hidden_tags(self, task: str) -> tuple[Catalog, Encoded]:
        return self.pairs("taggings", task) if self.by_time else self._split_of_tags

    def random(self, *, for_split: bool = False) -> np.random.Generator:
        """A new one each time, so that a task's figures do not depend on the other tasks."""
        return np.random.default_rng([self._seed, 1 if for_split else 2])

    @cached_property
    def _split_of_tags(self) -> tuple[Catalog, Encoded]:
        train, held_out = splits.by_item_tag(self.data, HELD_OUT_SHARE, self.random(for_split=True))
        return Catalog(train), held_out

    def _split_for(self, timed_table: str | None) -> tuple[Catalog, Encoded]:
        if timed_table is None:
            train, held_out = splits.by_pair(self.data, HELD_OUT_SHARE, self.random(for_split=True))
        else:
            times = getattr(self.data, timed_table)["time"]
            train, held_out = splits.by_time(self.data, HELD_OUT_SHARE, times)
            if getattr(held_out, timed_table).is_empty():
                raise UnsupportedJobError(
                    f"The {timed_table} cannot be split by time: nothing new follows the cut."
                )
            _warn_of_undated_rows(self.data)
        return Catalog(train), held_out


class ValidationSplits(Splits):
    """The splits on which one task learns its weights."""

    fewest, most, planted_share = FEWEST_TO_LEARN_FROM, 1000, 0.3

    def __init__(self, data: Encoded, seed: int) -> None:
        super().__init__(data, seed)
        self._random = np.random.default_rng(seed)

    def random(self, *, for_split: bool = False) -> np.random.Generator:
        return self._random


class TagValidationSplit:
    """The data less several kinds of taggings, so that one ITM validates search and suggest."""

    def __init__(self, data: Encoded, seed: int) -> None:
        random, most = np.random.default_rng(seed), ValidationSplits.most
        rest, of_new_items = splits.by_text(data, HELD_OUT_SHARE, most, random)
        rest, latest = splits.by_latest_post(rest, random)
        rest, at_random = splits.by_post(rest, 0.1, random)
        train, hidden = splits.by_hidden_tag(rest, 0.35, most, random)
        self.train = Catalog(train)
        self.posts = list(islice(answerable_posts(train, at_random, random), most))
        self.latest_posts = posts_of(latest, most, random)
        if len(self.latest_posts) < _ENOUGH_LATEST_POSTS:
            self.latest_posts += posts_of(at_random, most, random)
        self.posts_of_new_items = posts_of(of_new_items, most, random)
        self.new_items = posts_of(of_new_items, most, random, by_user=False)
        self.hidden_tags = posts_of(hidden, most, random, by_user=False)


def held_out_likes(given: Splits) -> Holdout:
    """Each user should be recommended the items of theirs that were held out."""
    train, held_out = given.pairs(given.likes, "recommend")
    examples = [
        Example(Query(user=user, seen=train.seen_by(user)), items, user)
        for user, items in answerable_likes(train.data, held_out, given.most, given.random())
    ]
    return Holdout(train, examples, train.popularity)


def next_likes(given: Splits, *, repeats: bool = False) -> Holdout | None:
    """The same for what each user chose next, or None if the split is not by real times."""
    if given.next_events is None:
        return None
    (train, held_out), examples, n_repeating = given.next_events, [], 0
    for user, items in answerable_likes(train.data, held_out, given.most, given.random()):
        seen = train.disliked_by(user) if repeats else train.seen_by(user)
        n_repeating += bool(np.isin(items, train.items_of(user)).any())
        if len(items := np.setdiff1d(items, seen)):
            examples.append(Example(Query(user=user, seen=seen, repeats=repeats), items, user))
    if repeats and n_repeating < _FEWEST_REPEATING * len(examples):
        return None
    return Holdout(train, examples, train.popularity, variant="repeats" if repeats else "default")


def has_times(table: Any) -> bool:
    return "time" in table.columns and table["time"].count() > 0


def _warn_of_undated_rows(data: Encoded) -> None:
    for name, table in (("taggings", data.taggings), ("interactions", data.interactions)):
        by_users = table.drop_nulls("user") if "user" in table else table.clear()
        if undated := by_users["time"].null_count() if "time" in table else len(by_users):
            message = f"The split leaves out {undated:,} of the {name}, which have no time."
            warnings.warn(message, DataWarning, stacklevel=2)
