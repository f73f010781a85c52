"""The exams whose answers are items."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache
from itertools import islice
from typing import Any

import numpy as np

from taglore.answers.best import Judge
from taglore.answers.catalog import Catalog
from taglore.answers.ranking import Scores
from taglore.answers.recommend import Recommender, Taste
from taglore.answers.search import Searcher, TagQuery
from taglore.answers.similar import Likeness, batches_of
from taglore.data import matrices
from taglore.evaluation.exams import FEWEST_CASES, MOST_CASES, Case, Exam, Splits, has_times
from taglore.validation.fans import answerable_fans
from taglore.validation.likes import answerable_likes
from taglore.validation.neighbours import Neighbours
from taglore.validation.posts import answerable_posts


def recommend(given: Splits) -> Iterator[Exam]:
    train, held_out = given.pairs(given.likes, "recommend")
    cases = []
    for user, items in answerable_likes(train.data, held_out, MOST_CASES, given.random()):
        taste = Taste.of_user(train, user)
        cases.append(Case(taste, user, items, taste.seen))
    everything = np.ones(len(train.data.items), np.bool_)
    yield Exam("recommend", "recommend", train, cases, everything, _liking, _popular(train))


def search(given: Splits) -> Iterator[Exam]:
    if not given.has_posts:
        yield from _search_for_hidden_tags(given)
        return
    train, held_out = given.pairs("taggings", "search")
    posts = list(islice(answerable_posts(train.data, held_out, given.random()), MOST_CASES))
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


def _search_for_hidden_tags(given: Splits) -> Iterator[Exam]:
    """Without posts, a tag is asked for the items that it was taken from."""
    train, held_out = given.hidden_tags("search")
    is_tagged, cases = train.item_sizes > 0, []
    hidden, shown = matrices.tag_counts(held_out).T.tocsr(), train.tag_counts.T.tocsr()
    for tag in given.random().permutation(np.flatnonzero(train.tag_sizes)).tolist():
        items, barred = matrices.row_of(hidden, tag)[0], matrices.row_of(shown, tag)[0]
        if len(items := np.setdiff1d(items[is_tagged[items]], barred)):
            cases.append(Case(TagQuery(np.array([tag]), None), tag, items, barred))
        if len(cases) == MOST_CASES:
            break
    yield Exam("search", "search", train, cases, is_tagged, _fit, _popular(train))


def similar(given: Splits) -> Iterator[Exam]:
    if given.by_time:
        is_timed = has_times(getattr(given.data, given.likes))
        train, future = given.pairs(given.likes if is_timed else "taggings", "similar")
        neighbours = Neighbours.of(train.data, matrices.audience(future), FEWEST_CASES)
    else:
        neighbours = Neighbours.hold_out(given.data, given.random(), FEWEST_CASES)
    if neighbours is None:
        return
    if not given.by_time:
        train = Catalog(neighbours.train)
    judged, cases = neighbours.judged[train.popularity[neighbours.judged] > 0], []
    for asked in batches_of(given.random().permutation(judged)[:MOST_CASES], len(judged) + 1):
        nearest = neighbours.nearest(asked, judged, train.popularity[judged])
        for item, marks in zip(asked.tolist(), nearest, strict=True):
            if marks.any():
                cases.append(Case(item, item, judged[marks], np.array([item])))
    candidates = np.isin(np.arange(len(train.data.items)), judged)
    yield Exam("similar", "similar", train, cases, candidates, _likeness, _popular(train))


def best(given: Splits) -> Iterator[Exam]:
    train, held_out = given.pairs(given.likes, "best")
    items_of_tag = cache(lambda tag: train.cells_of_tag(tag)[0])
    cases = [
        Case(tag, user, items, train.seen_by(user), among=items_of_tag(tag))
        for user, tag, items in answerable_fans(train.data, held_out, MOST_CASES, given.random())
    ]

    def qualities(judge: Judge, tags: Sequence[int]) -> Scores:
        scores = np.zeros((len(tags), len(train.data.items)), np.float32)
        for row, (items, cells) in zip(scores, map(train.cells_of_tag, tags), strict=True):
            row[items] = judge.qualities(cells).mean(axis=0)
        return scores

    yield Exam("best", "best", train, cases, train.item_sizes > 0, qualities, _popular(train))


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
