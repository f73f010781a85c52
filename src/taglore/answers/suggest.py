"""The questions `suggest` and `missing`."""

from itertools import islice
from weakref import WeakKeyDictionary

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from taglore import _checks
from taglore.answers.question import (
    Answerer,
    Lookup,
    Names,
    OnUnknown,
    Texts,
    is_strict,
    one_or_many,
    question,
    question_of_rows,
    texts_of,
    zipped,
)
from taglore.answers.results import Rows, reasons_column
from taglore.data import needs, spelling
from taglore.data.catalog import Catalog
from taglore.data.lexicon import Lexicon
from taglore.data.matrices import row_of, slices
from taglore.data.spelling import name_of
from taglore.data.verdicts import ACCEPT, ADD, REJECT, REMOVE
from taglore.errors import SettingError, UnsupportedJobError
from taglore.ranking.rank import Filter, Request, rank, top_n
from taglore.ranking.scorer import ALL, NONE, Batch, Query, Scorer

_MOST_AT_ONCE, _SCORES_AT_ONCE = 800, 2**22
_MOST_AN_ITEM, _MOST_SCORES = 3, 10**8  # beyond which `missing` keeps to the best known items

_fitting_tags = WeakKeyDictionary[Scorer, list[tuple[float, int, int]]]()  # which take seconds


@question_of_rows("query rank tag score basis")
def suggest(
    self: Answerer,
    item: Names | None = None,
    *,
    user: Names | None = None,
    text: Texts | None = None,
    n: int | None = 5,
    new_only: bool = False,
    on_unknown: OnUnknown = "raise",
) -> Rows:
    """The tags that fit an item or a text, in a user's own words. Any of the three will do.

    Args:
        text: a string, or a mapping from words to counts. A list of texts is a batch, in which
            a text may also be a list of words. With an `item`, it replaces the item's own.
        n: how many; or None for as many as fit, which may be none.
        new_only: leave out the tags that the item has, and favour specific ones.
        on_unknown: with "fallback", an unknown item or user is passed over.

    Returns:
        `query`, `rank`, `tag`, a `score` from 0 to 1, and `basis`, which is "model", "partial"
        where a name was passed over, or "popular" where a tag has no evidence. With `n=None`,
        no evidence gives one row of nulls with the basis "none".
    """
    catalog = self._catalog
    scorer = self._scorer("suggest")
    strict = is_strict(on_unknown)
    requests = []
    _checks.one_of("new_only", new_only, (True, False))
    if new_only:
        catalog.data.check_item_tags("new_only needs")
    if item is None and user is None and text is None:
        raise SettingError("suggest takes an item, a user or a text, or several of them.")
    if user is not None and "user" in scorer.ignores:
        raise UnsupportedJobError("LabeledLDA knows no users; fit the default model or ITM.")
    if text is not None and "text" in scorer.ignores:
        raise UnsupportedJobError(
            f"Suggesting tags for a text needs {needs.TAGGED_TEXTS.description}."
        )
    for given in zipped(
        item=one_or_many(item), user=one_or_many(user), text=texts_of(text), n=one_or_many(n)
    ):
        code = (find := Lookup(catalog, strict)).item(given["item"])
        own = row_of(catalog.tag_counts, code)[0] if new_only and code is not None else NONE
        asker, is_new = find.user(given["user"]), new_only and code is not None
        query = Query.about(code, user=asker, text=given["text"], seen=own, new_only=is_new)
        count = None if given["n"] is None else _checks.whole_number("n", given["n"], least=1)
        requests.append(Request(query, Filter(), count, find.basis, has_reasons=False))
    names, rows = catalog.data.tags.listed, Rows()
    for number, one in enumerate(rank(scorer, requests, catalog.tag_popularity)):
        scores = (one.scores * (one.basis != "popular")).tolist()
        found: list[tuple[str | None, float | None, str]] = [
            (names[tag], score, one.basis if score else "popular")
            for tag, score in zip(one.answers.tolist(), scores, strict=True)
        ]
        if requests[number].n is None and one.basis == "popular":
            found = [(None, None, "none")]
        rows += (
            {"query": number, "rank": place, "tag": tag, "score": score, "basis": basis}
            for place, (tag, score, basis) in enumerate(found, 1)
        )
    return rows


@question("rank item title tag score because")
def missing(self: Answerer, n: int = 100) -> pl.DataFrame:
    """The collection's surest absent tags. There are fewer than `n` where it is unsure.

    Returns:
        `rank`, `item`, `title`, the `tag` that it lacks, a `score` from 0 to 1, and `because`.
    """
    catalog, scorer, data = self._catalog, self._scorer("suggest"), self._catalog.data
    count, rows, reasons = _checks.whole_number("n", n, least=1), list[tuple[object, ...]](), []
    data.check_item_tags("Missing tags need")
    settled = {*catalog.decided_tags(ADD, REJECT), *catalog.decided_tags(REMOVE, ACCEPT)}
    if scorer not in _fitting_tags:
        _fitting_tags[scorer] = _surest_first(catalog, scorer)
    found = (one for one in _fitting_tags[scorer] if one[1:] not in settled)
    for score, item, tag in islice((one for one in found if _is_news(catalog, *one[1:])), count):
        names = data.items.listed[item], data.titles[item], data.tags.listed[tag]
        rows.append((len(rows) + 1, *names, score))
        reasons += scorer.reasons(_for_new_tags(catalog, item), np.array([tag]))
    schema = {"rank": int, "item": str, "title": str, "tag": str, "score": float}
    return pl.DataFrame(rows, schema, orient="row").with_columns(reasons_column(reasons))


def _surest_first(catalog: Catalog, scorer: Scorer) -> list[tuple[float, int, int]]:
    """The score, item and tag of each item's few best, if they reach the threshold."""
    found: list[tuple[float, int, int]] = []
    items = np.argsort(-catalog.popularity, kind="stable")
    for some in slices(items[: _MOST_SCORES // len(catalog.data.tags)], scorer.batch_size):
        batch = Batch(_for_new_tags(catalog, item) for item in some.tolist())
        scores = scorer.score(batch, ALL) * ~catalog.is_personal
        for query, row, least in zip(batch, scores, scorer.thresholds(batch), strict=True):
            row[query.seen] = 0
            best = top_n(row, _MOST_AN_ITEM, (row >= least) & (row > 0), catalog.tag_popularity)
            found += [(float(row[tag]), query.item or 0, tag) for tag in best.tolist()]
    return sorted(found, key=lambda one: -one[0])


def _for_new_tags(catalog: Catalog, item: int) -> Query:
    return Query.about(item, seen=row_of(catalog.tag_counts, item)[0], new_only=True)


def _is_news(catalog: Catalog, item: int, tag: int) -> bool:
    """It is not if the item has another spelling of it, or a narrower tag."""
    names, own = catalog.data.tags.listed, row_of(catalog.tag_counts, item)[0].tolist()
    return set(own).isdisjoint(catalog.tag_tree.under(tag)) and not any(
        spelling.implies(name_of(names[other]), name_of(names[tag])) for other in own
    )


def words_of(lexicon: Lexicon, batch: Batch) -> csr_array:
    """[query, word]: the counts in each query's text, or else in that of its item."""
    return lexicon.count_or_own([query.text for query in batch], [query.item for query in batch])


def batch_size_for(catalog: Catalog) -> int:
    """Each query may be scored once against all of the items, and several times all of the tags."""
    width = max(len(catalog.data.items) // 2, len(catalog.data.tags), 1)
    return min(max(_SCORES_AT_ONCE // width, 1), _MOST_AT_ONCE)
