"""Which ratings count as likes."""

import math

import numpy as np
import polars as pl

from taglore.data.report import ReadLog

LIKED_SHARE_OF_SCALE = 0.8

_SCALES, _STRAY_SHARE = (1, 5, 10, 20, 100), 0.01


def count_ratings(interactions: pl.DataFrame) -> pl.DataFrame:
    """Each distinct `rating`, with its `rows`."""
    ratings = interactions.get_column("rating", default=pl.Series("rating", [], pl.Float64))
    return ratings.drop_nulls().value_counts(name="rows").cast({"rows": pl.Int64})


def least_liked(ratings: pl.DataFrame, given: float | None, report: ReadLog) -> float | None:
    """The `given` rating, or else the default for these, if there are any. The report says so."""
    if given is None and len(ratings):
        given = _default(ratings.sort("rating"), report)
    report.notes += rating_notes(ratings, given)
    return given


def rating_notes(ratings: pl.DataFrame, min_rating: float | None) -> list[str]:
    if min_rating is None or ratings.is_empty():
        return []
    liked = np.average(ratings["rating"].to_numpy() >= min_rating, weights=ratings["rows"])
    return [f"Ratings of {min_rating:g} or more count as likes: {liked:.0%}"]


def _default(ratings: pl.DataFrame, report: ReadLog) -> float:
    """Returns four fifths of the smallest standard scale that holds the ratings, typos apart."""
    values, rows = (column.to_numpy() for column in ratings)
    for scale in _SCALES:
        above, n_above = values[values > scale], int(rows[values > scale].sum())
        is_one_typo = n_above == 1 and above[0] > 2 * scale and scale in (5, 10)
        if n_above <= _STRAY_SHARE * rows.sum() or (is_one_typo and rows.sum() > 2):
            if n_above:
                report.warn(
                    f"The ratings seem to go up to {scale}, apart from {n_above:,} such as "
                    f"{above[0]:g}. If they do not, give --min-rating (in Python, min_rating=)"
                )
            return LIKED_SHARE_OF_SCALE * scale
    rank = math.ceil((1 - _STRAY_SHARE) * (rows.sum() - 1))
    return LIKED_SHARE_OF_SCALE * float(values[rows.cumsum().searchsorted(rank, "right")])
