"""Sorting a source's rows into taggings, interactions and items."""

import polars as pl

from taglore.data.cleaning import ATTRIBUTES, LINE, OPTIONAL, Part, is_given
from taglore.data.report import counted
from taglore.readers.context import ReadContext
from taglore.readers.mapping import MappedTable
from taglore.readers.tag_lists import check_tags, split_tags, warn_of_lists


def parts_of(mapped: MappedTable, context: ReadContext) -> list[Part]:
    """Splits the rows among the tables. A row that one uses is not skipped by the others."""
    frame, source = mapped.table.frame, mapped.table.source
    roles, tables, has_untagged = set(frame.columns), {}, False
    has_ratings, sold = {"user", "rating"} <= roles, frame
    if {"user", "count"} <= roles and not roles & {"tag", "tags"}:
        sold = _without_returns(frame, source, context)
    if "tags" in roles:
        tagged = split_tags(frame, mapped.names["tags"], source, context)
        tables["taggings"] = tagged
        has_untagged = tagged[LINE].n_unique() < frame[LINE].n_unique()
    elif "tag" in roles:
        warn_of_lists(frame["tag"], mapped.names["tag"], source, context.report)
        check_tags(frame["tag"], mapped.names["tag"], source, context)
        may_be_untagged = has_ratings or ("text" in roles and "user" not in roles)
        tables["taggings"] = frame.filter(is_given(frame["tag"])) if may_be_untagged else frame

    # If some rows have no tags, the source records saves, which are interactions.
    if has_ratings or ("user" in roles and (has_untagged or not tables)):
        tables["interactions"] = frame
    if roles & set(OPTIONAL["items"]):
        is_counted = bool(tables) and not has_untagged
        tables["items"] = sold.filter(is_given(sold["item"])) if is_counted else sold
    elif "user" not in roles and has_untagged:
        tables["items"] = frame.join(tagged, on=LINE, how="anti", maintain_order="left")
    elif not tables:
        tables["items"] = frame
    if ATTRIBUTES in roles:
        tables[ATTRIBUTES] = sold.filter(is_given(sold["user"])) if "user" in roles else sold
    return [
        Part(name, rows, source, mapped.table.dialect, has_authors=True)
        for name, rows in tables.items()
    ]


def _without_returns(orders: pl.DataFrame, source: str, context: ReadContext) -> pl.DataFrame:
    """A return's line may say "damaged" where others have the product's name."""
    if (kind := orders.schema["count"]) != pl.String and not kind.is_numeric():
        return orders
    is_return = orders["count"].cast(pl.String).str.contains(r"^\s*[-−]").fill_null(False)
    if not is_return.any():
        return orders
    returns = counted(int(is_return.sum()), "return")
    context.report.note(
        f"{source}: {returns}, with a negative count, left out; no purchase is undone"
    )
    return orders.filter(~is_return)
