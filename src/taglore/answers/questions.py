"""The questions, as methods. `Lore` takes them all, and each published model those of its jobs."""

from typing import Any, Literal, Protocol

import polars as pl

from taglore import _checks
from taglore.answers.audit import answer_audit, answer_doubtful
from taglore.answers.batches import Names, Texts
from taglore.answers.best import answer_best
from taglore.answers.catalog import Catalog
from taglore.answers.explain import Crediter, answer_explain, answer_snippet
from taglore.answers.recommend import answer_recommend
from taglore.answers.search import NEEDS_TAGGINGS, answer_search
from taglore.answers.similar import answer_similar
from taglore.answers.suggest import Suggester, answer_suggest
from taglore.errors import UnsupportedJobError

OnUnknown = Literal["raise", "fallback"]


class Asked(Protocol):
    @property
    def _catalog(self) -> Catalog: ...

    def _answerer(self, question: str) -> Any:
        """What gives the scores for it."""


def similar(
    self: Asked,
    item: Names | None = None,
    *,
    tags: Names | None = None,
    n: int = 10,
    among: Names | None = None,
    exclude: Names | None = None,
    tagged: Names | None = None,
    on_unknown: OnUnknown = "raise",
) -> pl.DataFrame:
    """The items most like an item, and why.

    Args:
        item: an id, or a batch of ids. `find` looks titles up.
        tags: in place of `item`, the tags of one that was not trained on.
        n: how many to return, if that many are eligible.
        among: only the items with these ids. Unknown ones are ignored.
        exclude: none of the items with these ids, likewise.
        tagged: only items with all of these tags.
        on_unknown: with "fallback", an unknown item gets the popular items, and unknown `tags`
            are passed over, in place of an error.

    Returns:
        `query`, `rank`, `source`, `item`, `title`, a `score` from 0 to 1, `because`, and
        `basis`, which is "model", "partial" where a tag was passed over, or "popular" where
        nothing is known about the source.
    """
    if tags is not None and self._catalog.data.taggings.is_empty():
        raise UnsupportedJobError(
            f"Items given by their tags need {NEEDS_TAGGINGS}; this data has none."
        )
    filters = {"among": among, "exclude": exclude, "tagged": tagged, "on_unknown": on_unknown}
    return answer_similar(self._catalog, self._answerer("similar"), item, tags, n=n, **filters)


def search(
    self: Asked,
    tags: Names,
    *,
    user: Names | None = None,
    n: int = 10,
    among: Names | None = None,
    exclude: Names | None = None,
    tagged: Names | None = None,
    on_unknown: OnUnknown = "raise",
) -> pl.DataFrame:
    """The items that fit some tags best, in the sense that a user means them.

    An item need not have every tag; `tagged` insists on that. The filters are `similar`'s.

    Args:
        tags: a tag or a list of tags. A list of lists is a batch.
        user: whose taste and wording to go by. Their own items stay eligible.
        on_unknown: with "fallback", an unknown tag or user is passed over.

    Returns:
        `query`, `rank`, `item`, `title`, a `score` from 0 to 1, `because`, and `basis`, which
        is "model", "partial" where a tag or the user was passed over, or "popular" where no
        tag was left.
    """
    filters = {"among": among, "exclude": exclude, "tagged": tagged, "on_unknown": on_unknown}
    return answer_search(self._catalog, self._answerer("search"), tags, user, n=n, **filters)


def recommend(
    self: Asked,
    user: Names | None = None,
    *,
    items: Names | None = None,
    tags: Names | None = None,
    n: int = 10,
    among: Names | None = None,
    exclude: Names | None = None,
    tagged: Names | None = None,
    on_unknown: OnUnknown = "raise",
) -> pl.DataFrame:
    """The items that someone has not seen and is likeliest to like, and why.

    With no `user`, `items` or `tags` these are the popular items. The filters are `similar`'s.

    Args:
        user: an id, or a batch of ids.
        items: what a newcomer likes, or what the user has liked since training. A list of
            lists is a batch.
        tags: the same, for subjects that they care for.
        on_unknown: with "fallback", an unknown user, item or tag is passed over.

    Returns:
        `query`, `rank`, `user`, `item`, `title`, a `score` from 0 to 1, `because`, and `basis`,
        which is "model", "partial" where a name was passed over, or "popular" where nothing
        was left to go by.
    """
    recommender = self._answerer("recommend")
    filters = {"among": among, "exclude": exclude, "tagged": tagged, "on_unknown": on_unknown}
    return answer_recommend(self._catalog, recommender, user, items, tags, n=n, **filters)


def best(
    self: Asked,
    tag: Names,
    *,
    n: int = 10,
    among: Names | None = None,
    exclude: Names | None = None,
    tagged: Names | None = None,
    on_unknown: OnUnknown = "raise",
) -> pl.DataFrame:
    """Of the items with a tag, those that its fans choose for it. The filters are `similar`'s.

    Returns:
        `query`, `rank`, `tag`, `item`, `title`, a `score` that sums to 1 over the tag's items,
        `because`, `basis`, the item's `popularity_rank` among those, the tag's `stability` from
        0 to 1, and a `caution` of "thin", "unstable" or null. Under "fallback" an unknown tag
        gets the popular items, with the basis "popular".
    """
    filters = {"among": among, "exclude": exclude, "tagged": tagged, "on_unknown": on_unknown}
    return answer_best(self._catalog, self._answerer("best"), tag, n=n, **filters)


def audit(self: Asked, item: Names, *, on_unknown: OnUnknown = "raise") -> pl.DataFrame:
    """An item's tags, the most trusted first.

    Returns:
        `query`, `rank`, `item`, `title`, `tag`, a `score` from 0 to 1, `because`, and `basis`,
        which is "model", or "none" where nothing bears on the tag and it scores 0.5. An item
        without tags has no rows, and nor has an unknown one under "fallback".
    """
    return answer_audit(self._catalog, self._answerer("audit"), item, on_unknown)


def doubtful(
    self: Asked,
    n: int = 100,
    *,
    tags: Names | None = None,
    among: Names | None = None,
    exclude: Names | None = None,
    tagged: Names | None = None,
    on_unknown: OnUnknown = "raise",
) -> pl.DataFrame:
    """The least trusted tags in the whole collection, the worst first, as rows of `audit`.

    Args:
        tags: look only at uses of these tags. The other filters choose items, as in `similar`.
    """
    filters = {"among": among, "exclude": exclude, "tagged": tagged, "on_unknown": on_unknown}
    auditor = self._answerer("audit")
    return answer_doubtful(self._catalog, auditor, tags, n=n, **filters)


def suggest(
    self: Asked,
    item: Names | None = None,
    *,
    user: Names | None = None,
    text: Texts | None = None,
    n: int | None = 5,
    new_only: bool = False,
    on_unknown: OnUnknown = "raise",
) -> pl.DataFrame:
    """The tags that fit an item or a text, in a user's own words. Any of the three will do.

    Args:
        text: a string, or a mapping from words to counts. A list of texts is a batch, in which
            a text may also be a list of words. With an `item`, it replaces the item's own.
        n: how many; or None for as many as fit, which may be none.
        new_only: leave out the tags that the item has.
        on_unknown: with "fallback", an unknown item or user is passed over.

    Returns:
        `query`, `rank`, `tag`, a `score` from 0 to 1, and `basis`, which is "model", "partial"
        where a name was passed over, or "popular" where there was no evidence. With `n=None`,
        no evidence gives one row of nulls with the basis "none".
    """
    suggester, options = self._answerer("suggest"), {"n": n, "new_only": new_only}
    return answer_suggest(
        self._catalog, suggester, item, user, text, **options, on_unknown=on_unknown
    )


def explain(
    self: Asked,
    item: Names | None = None,
    *,
    text: Texts | None = None,
    tags: Names | None = None,
    on_unknown: OnUnknown = "raise",
) -> pl.DataFrame:
    """Credit each known word of an item's text, or of a new one, to one of its tags.

    Args:
        tags: by default the item's own, or else those that `suggest` finds fitting.

    Returns:
        A row a word, in the text's order: `query`, `rank`, its `start` and `end` as a Python
        slice, the `word` as written, its `tag`, the chance that it came from that tag as its
        `score`, and `basis`. A text with no known word gets one row of nulls, marked "none".
    """
    return answer_explain(self._catalog, *_readers(self), item, text, tags, on_unknown)


def snippet(
    self: Asked,
    tag: Names,
    *,
    item: Names | None = None,
    text: Texts | None = None,
    words: int = 15,
    on_unknown: OnUnknown = "raise",
) -> pl.DataFrame:
    """The run of `words` words in an item's text, or a new one, that shows a tag best.

    Returns:
        A row a query: `query`, `rank`, `tag`, `start`, `end`, the `snippet` as written, the
        mean of its words' credit as its `score`, and `basis`, as for `explain`.
    """
    return answer_snippet(self._catalog, *_readers(self), tag, item, text, words, on_unknown)


def senses(
    self: Asked, tag: Names, *, n: int = 10, on_unknown: OnUnknown = "raise"
) -> pl.DataFrame:
    """The distinct meanings of a tag, the commonest first.

    Returns:
        `query`, `rank`, `tag`, the sense's `share` of the tag's uses, and up to `n` of its
        companion `tags`, and of its typical `items` with their `titles`. Under "fallback" an
        unknown tag has no rows.
    """
    return self._answerer("senses").answer(tag, n, on_unknown)


def topics(self: Asked, n: int = 10) -> pl.DataFrame:
    """A row a topic: its `share` of the whole, and its top `tags`, `items` and `titles`."""
    return self._answerer("topics")(_checks.whole_number("n", n, least=1))


def _readers(asked: Asked) -> tuple[Crediter, Suggester]:
    """What credits words, and what suggests the tags to credit them to."""
    return asked._answerer("explain"), asked._answerer("suggest from text")
