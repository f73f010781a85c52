"""Choosing which of a table's other columns describe its items."""

import re
from collections.abc import Mapping

import polars as pl

from taglore.data import attributes
from taglore.data.cleaning import is_given
from taglore.data.frames import key
from taglore.readers.columns import ColumnChoice

_SAMPLE_ROWS, _FEWEST_PAIRS = 100_000, 5
# Cohen's kappa. Less will do for a column whose name says price or stock, since those change.
_LEAST_AGREEMENT, _LEAST_IF_NAMED = 0.6, 0.25
_LONGEST_MEAN_TEXT = 200
_PERSONAL = re.compile(r"mail|phone|address|passw|token|^ip$")
_ALSO_ATTRIBUTES = ("tag", "time", "rating")  # the roles, in a table with a row for each item


def attribute_names(
    frame: pl.DataFrame, roles: Mapping[str, str], choice: ColumnChoice
) -> list[str]:
    """A column of orders may be about the customer or the order, and those are left out."""
    rows = frame.head(_SAMPLE_ROWS)
    keys = {role: rows[roles[role]] for role in ("item", "user") if role in roles}
    if not all(attributes.can_hold(column.dtype) for column in keys.values()):
        return []  # which is an error later on
    is_catalogue = "user" not in roles and not keys["item"].drop_nulls().is_duplicated().any()
    shared = {roles.get(role) for role in _ALSO_ATTRIBUTES if is_catalogue} - {"tag", "time"}
    taken = {*roles.values()} - (shared - {roles["item"]})

    def is_the_items(column: pl.Series) -> bool:
        item, user, is_named = keys["item"], keys.get("user"), choice.is_attribute(column.name)
        if is_catalogue or (user is not None and _PERSONAL.search(key(column.name))):
            return is_catalogue
        if (by_item := _agreement(column, item, user)) is not None:
            return by_item >= (_LEAST_IF_NAMED if is_named else _LEAST_AGREEMENT)
        if user is None or is_named:
            return True
        are_posts = bool(roles.keys() & {"tag", "tags"}) and len(rows) > 1
        return are_posts and (_agreement(column, user, item) or 0) < _LEAST_AGREEMENT

    return [
        column.name
        for column in rows.iter_columns()
        if attributes.can_hold(column.dtype) and key(column.name) not in attributes.RESERVED
        if (wish := choice.wish_for(column.name)) is not False
        if wish or (column.name not in taken and _is_short(column) and is_the_items(column))
    ]


def _is_short(column: pl.Series) -> bool:
    if column.dtype != pl.String:
        return True
    return column.str.len_chars().sum() <= _LONGEST_MEAN_TEXT * column.count()


def _agreement(column: pl.Series, owner: pl.Series, other: pl.Series | None) -> float | None:
    """How far rows of one `owner` and two `other`s agree beyond chance; None if too few show."""
    rows = pl.DataFrame({"value": column, "owner": owner}).with_columns(
        other=pl.int_range(pl.len()) if other is None else other
    )
    rows = rows.filter(is_given(column) & is_given(owner)).drop_nulls()
    same = rows.sort("owner", maintain_order=True).select(pl.all() == pl.all().shift())
    agreements = same.filter("owner", ~pl.col("other"))["value"]
    if len(agreements) < (1 if other is None else _FEWEST_PAIRS):
        return None
    chance = ((rows["value"].unique_counts().to_numpy() / len(rows)) ** 2).sum()
    return 1 if agreements.all() else float((agreements.to_numpy().mean() - chance) / (1 - chance))
