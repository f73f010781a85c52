"""Held-out rows as ground truth: likes, posts, neighbours and planted false tags."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.sparse import csr_array

from taglore.data import matrices
from taglore.data.encoded import Encoded
from taglore.data.matrices import Positions, Scores, slices
from taglore.evaluation import splits
from taglore.ranking.rank import top_n

_FEWEST_ITEMS = 20  # that a tag needs, for its top ten to be a choice; or a tenth of all
_HELD_OUT_SHARE = 1 / 3
_MOST_RELEVANT = 30
_FEWEST_COLUMNS = 30
# How much an item needs held out, and how many such items make that bar worth keeping.
_BARS = ((5, 500), (3, 500))
_LOWEST_BAR = 2
_COSINES_AT_ONCE = 2**22


def answerable_likes(
    train: Encoded, held_out: Encoded, most: int, random: np.random.Generator
) -> list[tuple[int, Positions]]:
    """In random order, users who are also in the training data, with their held-out likes."""
    liked = matrices.taggers if matrices.table_of_likes(train) == "taggings" else matrices.likes
    by_user = liked(held_out).T.tocsr()
    users = np.flatnonzero(np.diff(by_user.indptr) * matrices.audience(train).sum(axis=0))
    asked = random.permutation(users)[:most].tolist()
    return [(user, matrices.row_of(by_user, user)[0]) for user in asked]


def answerable_fans(
    train: Encoded, held_out: Encoded, most: int, random: np.random.Generator
) -> Iterator[tuple[int, int, Positions]]:
    """A user, the tag that they like most beyond chance, and their held-out likes that have it."""
    marks, by_user = matrices.tag_counts(train).sign(), matrices.audience(train).T.tocsr()
    usual = marks.T @ by_user.sum(axis=0).astype(np.float64) / max(by_user.nnz, 1)
    is_common = marks.sum(axis=0) >= min(_FEWEST_ITEMS, marks.shape[0] / 10)
    for user, liked in answerable_likes(train, held_out, most, random):
        own = matrices.row_of(by_user, user)[0]
        tags, counts = np.unique(marks[own].indices, return_counts=True)
        expected = len(own) * usual[tags]
        surprise = (counts - expected) / np.sqrt(expected + 1) * is_common[tags] * (counts > 1)
        if surprise.max(initial=0) > 0:
            tag = int(tags[surprise.argmax()])
            if len(items := liked[marks[liked][:, [tag]].toarray()[:, 0] > 0]):
                yield user, tag, items


class Post(NamedTuple):
    """The tags that one user gave one item."""

    user: int | None
    item: int
    tags: Positions


def posts_of(
    held_out: Encoded, most: int, random: np.random.Generator, *, by_user: bool = True
) -> list[Post]:
    """In random order. If not `by_user`, all of an item's tags are one post, of nobody's."""
    taggings = held_out.taggings
    if by_user and "user" not in taggings:
        return []
    rows = taggings.drop_nulls("user") if by_user else taggings.with_columns(user=None)
    return list(islice(_shuffled(rows.cast({"user": pl.UInt32}), random), most))


def answerable_posts(
    train: Encoded, held_out: Encoded, random: np.random.Generator
) -> Iterator[Post]:
    """In random order, those whose user, item and tags are in the taggings trained on."""
    if "user" not in held_out.taggings.columns:
        return
    seen = train.taggings.filter(train.tokens_by_tagging() > 0)
    known = (pl.col(name).is_in(seen[name].unique().implode()) for name in ("user", "item", "tag"))
    yield from _shuffled(held_out.taggings.filter(*known), random)


def _shuffled(taggings: pl.DataFrame, random: np.random.Generator) -> Iterator[Post]:
    posts = taggings.group_by("user", "item").agg("tag").sort("user", "item")
    for user, item, tags in posts[random.permutation(len(posts))].iter_rows():
        yield Post(user, item, np.unique(tags))


@dataclass(frozen=True)
class Neighbours:
    train: Encoded
    truth: csr_array  # [item, held-out user or tag], in rows of unit length
    judged: Positions  # those with enough held out to say what they are near

    @classmethod
    def hold_out(
        cls, data: Encoded, random: np.random.Generator, fewest: int = 100
    ) -> "Neighbours | None":
        """A third of the users, or failing that of each item's tags. None if both are too few."""
        for split, to_matrix in (
            (splits.by_user, matrices.audience),
            (splits.by_item_tag, matrices.tag_counts),
        ):
            train, held_out = split(data, _HELD_OUT_SHARE, random)
            if found := cls.of(train, to_matrix(held_out), fewest):
                return found
        return None

    @classmethod
    def of(cls, train: Encoded, truth: csr_array, fewest: int) -> "Neighbours | None":
        """None if `truth` says enough about fewer items than `fewest`."""
        if np.count_nonzero(np.bincount(truth.indices)) >= min(_FEWEST_COLUMNS, fewest):
            sizes = np.diff(truth.indptr)
            for least, enough in (*_BARS, (_LOWEST_BAR, fewest)):
                if len(judged := np.flatnonzero(sizes >= least)) >= enough:
                    return cls(train, matrices.unit_rows(truth), judged)
        return None

    def nearest(
        self, asked: Positions, among: Positions, popularity: Scores
    ) -> Iterator[tuple[int, Positions]]:
        """Each item asked about that has any neighbours in `among`, with the nearest of them."""
        n_relevant = min(_MOST_RELEVANT, max(len(among) // 20, 1))
        columns, tiebreak = self.truth[among].T.tocsr(), popularity[among]
        for some in slices(asked, max(_COSINES_AT_ONCE // (len(among) + 1), 1)):
            for item, near in zip(
                some.tolist(), (self.truth[some] @ columns).toarray(), strict=True
            ):
                if len(best := top_n(near, n_relevant, (near > 0) & (among != item), tiebreak)):
                    yield item, np.sort(among[best])


def planted_cells(
    data: Encoded, share: float, most: int, random: np.random.Generator
) -> tuple[Encoded, pl.DataFrame]:
    """One false tag each for some of the tagged items, in random order."""
    items = random.permutation(data.taggings["item"].unique().sort().to_numpy())
    return with_false_tags(data, items[: min(int(share * len(items)), most)], 1, random)


def with_false_tags(
    data: Encoded, items: NDArray[np.integer], n: int, random: np.random.Generator
) -> tuple[Encoded, pl.DataFrame]:
    """And the `item` and `tag` of each. An item gets n that it lacks, by their numbers of items.

    They are given once, by nobody.
    """
    counts, pairs = matrices.tag_counts(data), []
    sizes = np.bincount(counts.indices, minlength=counts.shape[1])
    n_used, running = int(np.count_nonzero(sizes)), np.cumsum(sizes)
    for item in items.tolist():
        taken = dict.fromkeys(matrices.row_of(counts, item)[0].tolist())
        n_own, wanted = len(taken), min(len(taken) + n, n_used)
        while len(taken) < wanted:
            drawn = running.searchsorted(random.integers(running[-1], size=n + 16), "right")
            taken |= dict.fromkeys(drawn.tolist())
        pairs += [(item, tag) for tag in [*taken][n_own:wanted]]
    false = pl.DataFrame(pairs, data.taggings.select("item", "tag").schema, orient="row")
    return replace(data, taggings=pl.concat([data.taggings, false], how="diagonal")), false
