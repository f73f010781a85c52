"""Items' titles, texts and URLs, and the users who wrote them.

The items table keeps an item's first description. If rows have a user, every version is also kept
with its authors, so that forgetting a user can remove the versions that only they wrote.
"""

import polars as pl

from taglore.data.cleaning import NAMES
from taglore.data.report import ReadLog, Skipped, counted


def one_row_per_item(rows: pl.DataFrame, report: ReadLog) -> pl.DataFrame:
    """Merges each item's rows, keeping the first value in each column."""
    details = rows.drop("user", strict=False)
    if not details["item"].is_duplicated().any():
        return details
    columns = details.columns[1:]
    first = [pl.col(name).drop_nulls().first() for name in columns]
    differs = [
        pl.col(name) != value.over("item") for name, value in zip(columns, first, strict=True)
    ]
    if differs and (n_rows := len(details.filter(pl.any_horizontal(differs)))):
        of_nobody = rows.filter(pl.col("user").is_null()) if "user" in rows else rows
        if of_nobody.filter(pl.any_horizontal(differs)).is_empty():  # each has their own note
            report.note(
                f"Users' rows describe an item differently {counted(n_rows, 'time')}, and the "
                "first description stands"
            )
        else:
            reason = "skipped for describing an item differently from an earlier row"
            report.skipped.append(Skipped("items", reason, n_rows))
    return details.group_by("item", maintain_order=True).agg(first)


def versions(rows: pl.DataFrame, details: pl.DataFrame) -> pl.DataFrame | None:
    """Returns each distinct description with its authors.

    The version that `is_shown` has null values here, because they are in the items table.
    """
    if "user" not in rows or rows["user"].null_count() == len(rows):
        return None
    columns, shown = details.columns, details.with_columns(is_shown=True)
    return (
        rows.group_by(columns, maintain_order=True)
        .agg(pl.col("user").unique(maintain_order=True).cast(pl.String))
        .join(shown, columns, how="left", nulls_equal=True, maintain_order="left")
        .with_columns(
            *(pl.when(pl.col("is_shown").is_null()).then(name) for name in columns[1:]),
            pl.col("item").cast(pl.String),
            pl.col("is_shown").fill_null(False),
        )
    )


def rows_of(stored: pl.DataFrame, details: pl.DataFrame) -> pl.DataFrame:
    """Inverts `versions`, returning the original rows without duplicates."""
    stored, columns = stored.cast({"item": NAMES}), details.columns[1:]
    return (
        stored.join(details, "item", how="left", maintain_order="left")
        .select(
            "item",
            "user",
            *(pl.when("is_shown").then(f"{c}_right").otherwise(c).alias(c) for c in columns),
        )
        .explode("user", empty_as_null=True)
        .cast({"user": NAMES})
    )
