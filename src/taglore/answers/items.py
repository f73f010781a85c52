"""The questions `similar`, `search` and `recommend`."""

import warnings
from collections.abc import Mapping
from typing import Any

from taglore import _checks
from taglore.answers.question import (
    Answerer,
    Lookup,
    Names,
    OnUnknown,
    Options,
    Texts,
    list_or_lists,
    one_or_many,
    question_of_rows,
    texts_of,
)
from taglore.answers.results import Rows, item_rows
from taglore.data import needs
from taglore.data.catalog import Catalog
from taglore.data.sparse_rows import are_in, union
from taglore.data.terms import as_string
from taglore.data.vocabulary import as_name
from taglore.errors import DataWarning, SettingError, UnsupportedJobError
from taglore.ranking.rank import rank
from taglore.ranking.scorer import NONE, Query, Scorer


@question_of_rows("query rank source item title score because basis")
def similar(
    self: Answerer,
    item: Names | None = None,
    *,
    tags: Names | None = None,
    text: Texts | None = None,
    n: int = 10,
    among: Names | None = None,
    exclude: Names | None = None,
    tagged: Names | None = None,
    where: str | None = None,
    min_score: float | None = None,
    max_per: Mapping[str, int] | None = None,
    diversity: float = 0,
    offset: int = 0,
    reasons: bool = True,
    on_unknown: OnUnknown = "raise",
) -> Rows:
    """The items most like an item or a draft, and why.

    Args:
        item: an id, or a batch of ids. `find` looks titles up.
        tags: in place of `item`, the tags of one that was not trained on.
        text: in place of `item`, a draft, with any title on its first line. It may have `tags`.
        n: how many to return, if that many are eligible.
        among: only the items with these ids. Unknown ones are ignored.
        exclude: none of the items with these ids, likewise.
        tagged: only items with all of these tags.
        where: only items whose columns meet a condition, such as "price < 20 and in_stock".
        min_score: only items that score at least this, so there may be none.
        max_per: the most items that may share a column's value, as in `{"brand": 2}`.
        diversity: from 0 to 1, how far to prefer items that are unlike those above them.
        offset: how many to pass over, for a later page.
        reasons: with False, `because` is left empty, which is quicker.
        on_unknown: with "fallback", an unknown item gets the popular items, and unknown `tags`
            are passed over, in place of an error.

    Returns:
        `query`, `rank`, `source`, `item`, `title`, a `score` from 0 to 1, `because`, and
        `basis`, which is "model", "partial" where a tag was passed over, or "popular" where
        nothing links the item to the source.
    """
    catalog, requests = self._catalog, []
    if tags is not None:
        needs.TAGGINGS.check(catalog, "Items given by their tags need")
    scorer = self._scorer("similar")
    if (item is None) == (tags is None and text is None):
        raise SettingError("similar takes an item, or else the tags or the text of a new item.")
    _check_query(catalog, scorer, tags, text, needs.TITLES_OR_TEXTS, "Drafts need")
    rules = min_score, where, max_per, diversity, offset, reasons
    options = Options(catalog, n, among, exclude, tagged, on_unknown, *rules)
    queries = options.zipped(item=one_or_many(item), tags=list_or_lists(tags), text=texts_of(text))
    for given in queries:
        find = options.lookup()
        source = find.items([given["item"]] if item is not None else [])
        query = Query(
            source, find.tags(given["tags"]), text=_text_of(given, text is not None), seen=source
        )
        basis = find.basis if len(source) + len(query.tags) or query.text else "popular"
        requests.append(options.request(given, query, basis))
    sources = [None if item is None else as_name(given["item"]) for given in queries]
    return item_rows(catalog, rank(scorer, requests, catalog.popularity), source=sources)


@question_of_rows("query rank item title score because basis")
def search(
    self: Answerer,
    tags: Names | None = None,
    *,
    text: Texts | None = None,
    user: Names | None = None,
    n: int = 10,
    among: Names | None = None,
    exclude: Names | None = None,
    tagged: Names | None = None,
    where: str | None = None,
    min_score: float | None = None,
    max_per: Mapping[str, int] | None = None,
    diversity: float = 0,
    offset: int = 0,
    reasons: bool = True,
    on_unknown: OnUnknown = "raise",
) -> Rows:
    """The items that best fit some tags or a typed query, as a user means them.

    An item need not have every tag; `tagged` insists on that. The rules are `similar`'s.

    Args:
        tags: a tag or a list of tags. A list of lists is a batch.
        text: words to find in the titles, texts and tags. A typo is forgiven, and the last word may
            be unfinished.
        user: whose taste and wording to go by. Their own items stay eligible.
        on_unknown: with "fallback", an unknown tag or user is passed over.

    Returns:
        `query`, `rank`, `item`, `title`, a `score` from 0 to 1, `because`, and `basis`, which
        is "model", "partial" where a tag or the user was passed over, or "popular" where
        nothing links the item to the query.
    """
    catalog, scorer, requests = self._catalog, self._scorer("search"), []
    if tags is not None or text is None:
        needs.TAGGINGS.check(catalog, "Searches by tags need")
    _check_query(catalog, scorer, tags, text, needs.SEARCHABLE, "Typed queries need")
    rules = min_score, where, max_per, diversity, offset, reasons
    options = Options(catalog, n, among, exclude, tagged, on_unknown, *rules)
    subjects = {"tags": list_or_lists(tags), "text": texts_of(text), "user": one_or_many(user)}
    for given in options.zipped(**subjects):
        known = union([(find := options.lookup()).tags(given["tags"])])
        query = Query(
            tags=known, user=find.active_user(given["user"]), text=_text_of(given, text is not None)
        )
        basis = find.basis if len(known) or query.text else "popular"
        if basis == "model" and query.user is not None and catalog.data.lacks_item_tags:
            basis = "partial"  # since the user's taste is not known either, but only their wording
        requests.append(options.request(given, query, basis))
    return item_rows(catalog, rank(scorer, requests, catalog.popularity))


@question_of_rows("query rank user item title score because basis")
def recommend(
    self: Answerer,
    user: Names | None = None,
    *,
    items: Names | None = None,
    tags: Names | None = None,
    recent: Names | None = None,
    repeats: bool = False,
    n: int = 10,
    among: Names | None = None,
    exclude: Names | None = None,
    tagged: Names | None = None,
    where: str | None = None,
    min_score: float | None = None,
    max_per: Mapping[str, int] | None = None,
    diversity: float = 0,
    offset: int = 0,
    reasons: bool = True,
    on_unknown: OnUnknown = "raise",
) -> Rows:
    """The items that someone has not seen and is likeliest to like, and why.

    With nothing to go by, these are the popular items. The rules are `similar`'s.

    Args:
        user: an id, or a batch of ids.
        items: what a newcomer likes, or what the user has liked since training. A list of
            lists is a batch.
        tags: the same, for subjects that they care for.
        recent: what they have just clicked, the latest last. It outweighs their history.
        repeats: whether what they have had before may come again, as in a shop.
        on_unknown: with "fallback", an unknown user, item or tag is passed over.

    Returns:
        `query`, `rank`, `user`, `item`, `title`, a `score` from 0 to 1, `because`, and `basis`,
        which is "model", "partial" where a name was passed over, or "popular" where nothing
        links the item to what they like.
    """
    catalog, scorer, requests = self._catalog, self._scorer("recommend"), []
    rules = min_score, where, max_per, diversity, offset, reasons
    options = Options(catalog, n, among, exclude, tagged, on_unknown, *rules)
    queries = options.zipped(
        user=one_or_many(user),
        items=list_or_lists(items),
        tags=list_or_lists(tags),
        recent=list_or_lists(recent),
        repeats=one_or_many(repeats),
    )
    for given in queries:
        query = _user_profile(catalog, find := options.lookup(), given)
        requests.append(options.request(given, query, find.basis))
    may_repeat = (
        one["user"] is not None and not (one["exclude"] or one["repeats"]) for one in queries
    )
    if catalog.data.marginals and any(may_repeat):
        message = "Without its rows, the model cannot leave out what a user has had. Give exclude."
        warnings.warn(message, DataWarning, stacklevel=3)
    users = [None if given["user"] is None else as_name(given["user"]) for given in queries]
    return item_rows(catalog, rank(scorer, requests, catalog.popularity), user=users)


def _check_query(
    catalog: Catalog, scorer: Scorer, tags: Any, text: Any, need: needs.Need, who: str
) -> None:
    if tags is not None and "tags" in scorer.ignores:
        raise UnsupportedJobError("This model has only words, so give it a text and no tags.")
    if text is not None and not scorer.reads_text:
        need.check(catalog, who)
        raise UnsupportedJobError(
            f"{who} the default model, from this release of taglore, or a topic model of words. "
            "Fit one, or update an older default with --refit (in Python, refit=True)."
        )


def _text_of(given: dict[str, Any], takes_texts: bool) -> str | None:
    """An empty or missing text leaves the query to its tags."""
    return as_string(given["text"] or "") or ("" if takes_texts and not given["tags"] else None)


def _user_profile(catalog: Catalog, find: Lookup, given: dict[str, Any]) -> Query:
    """Its `items` are those given or clicked that the user does not already have."""
    _checks.one_of("repeats", repeats := given["repeats"], (True, False))
    tags, recent = union([find.tags(given["tags"])]), find.in_order(given["recent"])
    items, own, seen = union([find.in_order(given["items"]), recent]), NONE, NONE
    if (user := find.user(given["user"])) is not None:
        own, seen = catalog.items_of(user), catalog.seen_by(user)
    return Query(
        items[~are_in(items, own)],
        tags,
        user if user is not None and catalog.is_active(user) else None,
        seen=seen[~are_in(seen, own)] if repeats else union([items, seen]),
        recent=recent,
        repeats=bool(repeats),
    )
