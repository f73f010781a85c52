"""For each job: what is held out, what is asked, and which answers are right."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from taglore.answers.catalog import Catalog, Mask
from taglore.answers.ranking import Positions, Scores
from taglore.answers.recommend import Recommender, Taste
from taglore.answers.search import Searcher, TagQuery
from taglore.answers.similar import Likeness, batches_of
from taglore.answers.suggest import Drafts, Suggester
from taglore.data import matrices
from taglore.data.encoded import Encoded
from taglore.data.lexicon import has_texts
from taglore.errors import DataWarning, UnsupportedJobError
from taglore.jobs.needs import lacking
from taglore.models import LabeledLDA
from taglore.models.model import Model
from taglore.models.topic_model import TopicModel
from taglore.validation import splits
from taglore.validation.likes import answerable_likes, table_of_likes
from taglore.validation.neighbours import Neighbours
from taglore.validation.posts import Post, answerable_posts, posts_of

_HELD_OUT_SHARE = 0.2
_FEWEST_CASES, _MOST_CASES = 10, 2000


class Case(NamedTuple):
    """One question."""

    asked: Any
    asker: int  # one user's questions are not independent
    relevant: Positions
    barred: Positions  # which cannot be answers to it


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
        return self.train.tag_popularity if self.job == "suggest" else self.train.popularity


class Examiner:
    """Sets exams. Those that can share a split do, so that a model is trained once for them."""

    def __init__(self, data: Encoded, *, by_time: bool, seed: int) -> None:
        self._data, self._by_time, self._seed = data, by_time, seed
        self._split = cache(self._split_for)
        self._likes = table_of_likes(data)
        self._has_posts = _HELD_OUT_SHARE * matrices.taggers(data).nnz >= _FEWEST_CASES

    def exams(self, job: str) -> list[Exam]:
        """Raises `UnsupportedJobError` if the data does not stretch to any."""
        if job == "explain":
            raise UnsupportedJobError(
                "explain cannot be evaluated: no data says which word is right."
            )
        found = [
            exam
            for exam in getattr(self, f"_{job}")()
            if len(exam.cases) >= _FEWEST_CASES and job not in lacking(exam.train.data)
        ]
        if not found:
            raise UnsupportedJobError(
                f"Evaluating {job} needs more data: what is held out gives fewer than "
                f"{_FEWEST_CASES} questions."
            )
        return found

    def _recommend(self) -> Iterator[Exam]:
        train, held_out = self._pairs(self._likes, "recommend")
        cases = []
        for user, items in answerable_likes(train.data, held_out, _MOST_CASES, self._random()):
            taste = Taste.of_user(train, user)
            cases.append(Case(taste, user, items, taste.seen))
        everything = np.ones(len(train.data.items), np.bool_)
        yield Exam("recommend", "recommend", train, cases, everything, _liking, _popular(train))

    def _search(self) -> Iterator[Exam]:
        if not self._has_posts:
            yield from self._search_for_hidden_tags()
            return
        train, held_out = self._pairs("taggings", "search")
        posts = list(islice(answerable_posts(train.data, held_out, self._random()), _MOST_CASES))
        for name, is_personal in (("search", False), ("search for a user", True)):
            cases = [
                Case(
                    TagQuery(tags, user if is_personal and len(train.items_of(user)) else None),
                    user,
                    np.array([item]),
                    train.seen_by(user),
                )
                for user, item, tags in posts
                if user is not None
            ]
            yield Exam(name, "search", train, cases, train.item_sizes > 0, _fit, _matching(train))

    def _search_for_hidden_tags(self) -> Iterator[Exam]:
        """Without posts, a tag is asked for the items that it was taken from."""
        train, held_out = self._hidden_tags("search")
        is_tagged, cases = train.item_sizes > 0, []
        hidden, shown = matrices.tag_counts(held_out).T.tocsr(), train.tag_counts.T.tocsr()
        for tag in self._random().permutation(np.flatnonzero(train.tag_sizes)).tolist():
            items, barred = matrices.row_of(hidden, tag)[0], matrices.row_of(shown, tag)[0]
            if len(items := np.setdiff1d(items[is_tagged[items]], barred)):
                cases.append(Case(TagQuery(np.array([tag]), None), tag, items, barred))
            if len(cases) == _MOST_CASES:
                break
        yield Exam("search", "search", train, cases, is_tagged, _fit, _popular(train))

    def _suggest(self) -> Iterator[Exam]:
        if self._has_posts:
            train, held_out = self._pairs("taggings", "suggest")
            posts = posts_of(held_out, _MOST_CASES, self._random())
            yield _tag_exam("suggest for a user and item", train, posts, TopicModel)
        else:
            train, held_out = self._hidden_tags("suggest")
            posts = posts_of(held_out, _MOST_CASES, self._random(), by_user=False)
            posts = [post for post in posts if train.item_sizes[post.item]]
            yield _tag_exam("suggest for an item", train, posts, TopicModel, new_only=True)
        if has_texts(self._data):
            if not self._by_time:
                share = _HELD_OUT_SHARE
                rest, held_out = splits.by_text(self._data, share, _MOST_CASES, self._random(1))
                train = Catalog(rest)
            with_text = set(self._data.details.drop_nulls("text")["item"])
            posts = posts_of(held_out, len(self._data.items), self._random(), by_user=False)
            posts = [p for p in posts if p.item in with_text and not train.item_sizes[p.item]]
            if has_texts(train.data):
                yield _tag_exam("suggest from text", train, posts[:_MOST_CASES], LabeledLDA)

    def _similar(self) -> Iterator[Exam]:
        if self._by_time:
            has_times = _has_times(getattr(self._data, self._likes))
            train, future = self._pairs(self._likes if has_times else "taggings", "similar")
            neighbours = Neighbours.of(train.data, matrices.audience(future), _FEWEST_CASES)
        else:
            neighbours = Neighbours.hold_out(self._data, self._random(), _FEWEST_CASES)
        if neighbours is None:
            return
        if not self._by_time:
            train = Catalog(neighbours.train)
        judged, cases = neighbours.judged[train.popularity[neighbours.judged] > 0], []
        for asked in batches_of(self._random().permutation(judged)[:_MOST_CASES], len(judged) + 1):
            nearest = neighbours.nearest(asked, judged, train.popularity[judged])
            for item, marks in zip(asked.tolist(), nearest, strict=True):
                if marks.any():
                    cases.append(Case(item, item, judged[marks], np.array([item])))
        candidates = np.isin(np.arange(len(train.data.items)), judged)
        yield Exam("similar", "similar", train, cases, candidates, _likeness, _popular(train))

    def _pairs(self, table: str, job: str) -> tuple[Catalog, Encoded]:
        if self._by_time and not _has_times(getattr(self._data, table)):
            raise UnsupportedJobError(
                f"Evaluating {job} by time needs a time column in the {table}; none was found. "
                "Name it with --columns time=NAME (in Python, columns=)."
            )
        return self._split(table if self._by_time else None)

    def _hidden_tags(self, job: str) -> tuple[Catalog, Encoded]:
        return self._pairs("taggings", job) if self._by_time else self._split_of_tags

    @cached_property
    def _split_of_tags(self) -> tuple[Catalog, Encoded]:
        train, held_out = splits.by_item_tag(self._data, _HELD_OUT_SHARE, self._random(1))
        return Catalog(train), held_out

    def _split_for(self, timed_table: str | None) -> tuple[Catalog, Encoded]:
        if timed_table is None:
            train, held_out = splits.by_pair(self._data, _HELD_OUT_SHARE, self._random(1))
        else:
            times = getattr(self._data, timed_table)["time"]
            train, held_out = splits.by_time(self._data, _HELD_OUT_SHARE, times)
            if getattr(held_out, timed_table).is_empty():
                raise UnsupportedJobError(
                    f"The {timed_table} cannot be split by time: nothing new follows the cut."
                )
            _warn_of_undated_rows(self._data)
        return Catalog(train), held_out

    def _random(self, purpose: int = 2) -> np.random.Generator:
        """A new one each time, so that a job's figures do not depend on the other jobs."""
        return np.random.default_rng([self._seed, purpose])


def _tag_exam(
    name: str,
    train: Catalog,
    posts: list[Post],
    models: type,
    *,
    new_only: bool = False,
) -> Exam:
    cases = []
    for user, item, tags in posts:
        barred = matrices.row_of(train.tag_counts, item)[0] if new_only else np.empty(0, np.intp)
        if len(wanted := np.setdiff1d(tags, barred)):
            cases.append(Case((item, user), item if user is None else user, wanted, barred))
    everything, baseline = np.ones(len(train.data.tags), np.bool_), train.tag_popularity
    popular = "popularity", lambda _: baseline
    return Exam(name, "suggest", train, cases, everything, _suggesting, popular, models)


def _suggesting(suggester: Suggester, asked: Sequence[tuple[int, int | None]]) -> Scores:
    items, users = zip(*asked, strict=True)
    return suggester.scores(Drafts.of(suggester.lexicon, items, users))[0]


def _has_times(table: Any) -> bool:
    return "time" in table.columns and table["time"].count() > 0


def _warn_of_undated_rows(data: Encoded) -> None:
    for name, table in (("taggings", data.taggings), ("interactions", data.interactions)):
        by_users = table.drop_nulls("user") if "user" in table else table.clear()
        if undated := by_users["time"].null_count() if "time" in table else len(by_users):
            message = f"The split leaves out {undated:,} of the {name}, which have no time."
            warnings.warn(message, DataWarning, stacklevel=2)


def _liking(recommender: Recommender, tastes: Sequence[Taste]) -> Scores:
    return recommender.scores(tastes)


def _fit(searcher: Searcher, queries: Sequence[TagQuery]) -> list[Scores]:
    return [searcher.scores(query) for query in queries]


def _likeness(likeness: Likeness, items: Sequence[int]) -> Scores:
    asked = np.array(items)
    scores, is_known = (
        np.zeros((len(asked), len(likeness.known)), np.float32),
        likeness.known[asked],
    )
    if is_known.any():
        scores[is_known] = likeness.scores(asked[is_known])
    return scores


def _popular(train: Catalog) -> tuple[str, Callable[[Any], Scores]]:
    return "popularity", lambda _: train.popularity


def _matching(train: Catalog) -> tuple[str, Callable[[Any], Scores]]:
    def scores(query: TagQuery) -> Scores:
        """By how many of the tags an item has, and then by their uses."""
        uses = train.uses(query.tags)
        n_uses = uses.sum(axis=1)
        return (uses > 0).sum(axis=1, dtype=np.float32) + n_uses / (n_uses.max() + 1)

    return "tag match", scores
