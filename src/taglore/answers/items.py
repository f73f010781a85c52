"""The questions `similar`, `search` and `recommend`."""

from typing import Any

import numpy as np
import polars as pl

from taglore.answers.question import (
    Answerer,
    Lookup,
    Names,
    OnUnknown,
    Options,
    list_or_lists,
    one_or_many,
    question,
)
from taglore.answers.results import item_frame
from taglore.data import needs
from taglore.data.catalog import Catalog
from taglore.data.vocabulary import as_name
from taglore.errors import SettingError
from taglore.ranking.rank import rank
from taglore.ranking.scorer import Query, Reason


@question("query rank source item title score because basis")
def similar(
    self: Answerer,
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
    catalog, requests = self._catalog, []
    if tags is not None:
        needs.TAGGINGS.check(catalog, "Items given by their tags need")
    scorer = self._scorer("similar")
    if (item is None) == (tags is None):
        raise SettingError("similar takes an item, or else the tags of a new item.")
    options = Options(catalog, n, among, exclude, tagged, on_unknown)
    queries = options.zipped(item=one_or_many(item), tags=list_or_lists(tags))
    for given in queries:
        find = options.lookup()
        source = find.items([given["item"]] if tags is None else [])
        known = find.tags(given["tags"])
        basis = find.basis if len(source) + len(known) else "popular"
        requests.append(options.request(given, Query(source, known, seen=source), basis))
    sources = [as_name(given["item"]) if tags is None else None for given in queries]
    return item_frame(catalog, rank(scorer, requests, catalog.popularity), source=sources)


@question("query rank item title score because basis")
def search(
    self: Answerer,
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
    catalog, scorer, requests = self._catalog, self._scorer("search"), []
    needs.TAGGINGS.check(catalog, "Searches need")
    options = Options(catalog, n, among, exclude, tagged, on_unknown)
    for given in options.zipped(tags=list_or_lists(tags), user=one_or_many(user)):
        find = options.lookup()
        query = Query(
            tags=np.unique(find.tags(given["tags"])), user=find.active_user(given["user"])
        )
        requests.append(options.request(given, query, find.basis if len(query.tags) else "popular"))
    return item_frame(catalog, rank(scorer, requests, catalog.popularity))


@question("query rank user item title score because basis")
def recommend(
    self: Answerer,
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
    catalog, scorer, requests = self._catalog, self._scorer("recommend"), []
    options = Options(catalog, n, among, exclude, tagged, on_unknown)
    queries = options.zipped(
        user=one_or_many(user), items=list_or_lists(items), tags=list_or_lists(tags)
    )
    for given in queries:
        query = _user_profile(catalog, find := options.lookup(), given)
        requests.append(options.request(given, query, find.basis))
    ranked = rank(scorer, requests, catalog.popularity)
    for one in (one for one in ranked if one.basis != "popular"):
        one.reasons[:] = [found or [Reason("popular", None, "popular")] for found in one.reasons]
    users = [None if given["user"] is None else as_name(given["user"]) for given in queries]
    return item_frame(catalog, ranked, user=users)


def _user_profile(catalog: Catalog, find: Lookup, given: dict[str, Any]) -> Query:
    """Its `items` are those that the user does not already have."""
    tags, items = np.unique(find.tags(given["tags"])), find.items(given["items"])
    if (user := find.user(given["user"])) is None:
        return Query(items, tags, seen=items)
    own, seen = catalog.items_of(user), np.union1d(items, catalog.seen_by(user))
    return Query(np.setdiff1d(items, own), tags, user if len(own) else None, seen=seen)
