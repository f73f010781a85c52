"""A bounded sample of a large collection, which stands in for it wherever a fit tunes."""

from dataclasses import replace
from typing import Literal, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from taglore.data.encoded import Encoded
from taglore.data.matrices import Mask, Positions
from taglore.data.vocabulary import TagVocabulary, Vocabulary

Unit = Literal["item", "user"]

MOST_ROWS = 500_000
_FEWEST_UNITS = 2000  # or there would be too few examples, however whole each one is


class Sample(NamedTuple):
    data: Encoded  # with codes of its own, so that no array is as long as the collection's
    items: Positions  # their codes in the collection
    tags: Positions


def sample_of(data: Encoded, unit: Unit, seed: int) -> Sample | None:
    """Random items or users, each with all of its rows; or None if the data is small enough.

    Random rows would leave every item obscure and every user new. Where the units are too large
    for enough of them to fit, they are thinned by the other kind.
    """
    if data.n_rows <= MOST_ROWS:
        return None
    random = np.random.default_rng([seed, 3])
    items, users = _codes(data, "item"), _codes(data, "user")
    order, n_users, is_anonymous = random.permutation(len(data.items)), len(data.users), users < 0
    if unit == "item":
        has_item = _leading(order, items, _FEWEST_UNITS)
        # Taggings without a user are thinned by their tags instead.
        users[is_anonymous] = n_users + _codes(data, "tag")[is_anonymous]
        others = random.permutation(n_users + len(data.tags))
        is_kept = has_item[items] & _leading(others, users[has_item[items]])[users]
    else:
        has_user = _leading(random.permutation(n_users), users[~is_anonymous], _FEWEST_UNITS)
        is_kept = np.append(has_user, True)[users]
        has_item = np.bincount(items[is_kept], minlength=len(order)) > 0
        # The items that those users had come first, and a catalogue's others fill any room.
        is_other = np.bincount(items[is_kept & ~is_anonymous], minlength=len(order)) == 0
        order = order[np.argsort(is_other[order], kind="stable")]
    has_item &= _leading(order, items[is_kept])
    is_kept &= has_item[items]
    n_taggings = len(data.taggings)
    rows = data.keeping(taggings=is_kept[:n_taggings], interactions=is_kept[n_taggings:])
    return _recoded(rows, np.flatnonzero(has_item))


def _codes(data: Encoded, column: str) -> NDArray[np.int64]:
    """Of the taggings and then the interactions, or -1."""
    return np.concatenate(
        [
            table[column].cast(pl.Int64).fill_null(-1).to_numpy()
            if column in table
            else np.full(len(table), -1)
            for table in (data.taggings, data.interactions)
        ]
    )


def _leading(order: Positions, codes: NDArray[np.int64], fewest: int = 0) -> Mask:
    """By code: the first in `order` whose rows fit, or more if those fill under half the room."""
    totals = np.bincount(codes, minlength=len(order))[order].cumsum()
    n_fitting, n_short = totals.searchsorted([MOST_ROWS, MOST_ROWS // 2], "right")
    is_taken = np.zeros(len(order), np.bool_)
    is_taken[order[: max(n_fitting, n_short + 1, fewest)]] = True
    return is_taken


def _recoded(data: Encoded, items: Positions) -> Sample:
    users, tags = (np.setdiff1d(_codes(data, column), [-1]) for column in ("user", "tag"))

    def recoded(table: pl.DataFrame) -> pl.DataFrame:
        return table.with_columns(
            pl.col(name)
            .replace_strict(pl.Series(old, dtype=pl.UInt32), np.arange(len(old)))
            .cast(pl.UInt32)
            for name, old in (("item", items), ("user", users), ("tag", tags))
            if name in table and table[name].count()
        )

    sample = replace(
        data,
        taggings=recoded(data.taggings),
        interactions=recoded(data.interactions),
        details=recoded(data.details.filter(np.isin(data.details["item"], items))),
        items=Vocabulary(data.items.names.gather(items)),
        users=Vocabulary(data.users.names.gather(users)),
        tags=TagVocabulary(data.tags.names.gather(tags), data.tags.fold_case),
    )
    return Sample(sample, items, tags)
