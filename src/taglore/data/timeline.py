"""The likes that have a time, in order; and whether those times can be believed."""

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from taglore.data import matrices
from taglore.data.encoded import Encoded

_FEWEST_EVENTS = 20
_BEYOND_CHANCE = 3  # standard errors
_SHUFFLED = (pl.col("item").cast(pl.UInt64) + pl.col("user")) ** 2 % 2**32 * 2_654_435_761 % 2**32


def events_of(data: Encoded) -> pl.DataFrame | None:
    """Each time that a user liked or tagged an item, by user and time; or None without real times.

    `age` is the share of all events that came later, which no stray date can distort. `later` is
    how many of the user's own did, where those of one moment, such as an order, count alike.
    """
    likes = getattr(data, matrices.table_of_likes(data))
    if not {"user", "time"} <= set(likes.columns):
        return None
    times = likes.drop_nulls("user")["time"]
    if times.null_count() > times.count() or not _are_real(times.drop_nulls()):
        return None
    if len(rows := ordered_likes(data)) < _FEWEST_EVENTS:
        return None
    time, later = pl.col("time"), pl.col("later")
    events = rows.with_columns(
        age=1 - time.rank("max") / pl.len(), later=(pl.len() - time.rank()).over("user")
    ).with_columns(later - later.min().over("user"))
    return events if _has_trends(events) or _has_sequences(events) else None


def ordered_likes(data: Encoded) -> pl.DataFrame:
    """Each distinct `user`, `item` and `time`, by user and time, less the items rated low."""
    schema = pl.Schema({"user": pl.UInt32(), "item": pl.UInt32(), "time": pl.Datetime("us")})
    tables = (t for t in (data.taggings, data.interactions) if set(schema) <= set(t.columns))
    rows = pl.concat([schema.to_frame(), *(t.select(*schema) for t in tables)]).drop_nulls()
    if len(rows := rows.unique()) and "rating" in data.interactions:
        rows = rows.filter(
            matrices.audience(data)[rows["item"].to_numpy(), rows["user"].to_numpy()] > 0
        )
    # The order of the codes within one moment would pass for a sequence.
    return rows.sort("user", "time", _SHUFFLED, "item")


def faded(ages: pl.Series, half_life: float) -> matrices.Scores:
    return np.exp2(-ages.to_numpy() / half_life).astype(np.float32)


def by_user(data: Encoded, events: pl.DataFrame, weights: matrices.Scores) -> csr_array:
    """[user, item]: the sum of the events' weights."""
    cells = events["user"].to_numpy(), events["item"].to_numpy()
    return csr_array((weights, cells), shape=(len(data.users), len(data.items)))


def _are_real(times: pl.Series) -> bool:
    """They are not if most are the day of an import, or stand for a whole month."""
    days = times.dt.date().alias("day").value_counts()
    starts_of_months = days.filter(pl.col("day").dt.day() == 1)["count"].sum()
    return 2 * max(days["count"].to_numpy().max(initial=0), starts_of_months) < len(times)


def _has_trends(events: pl.DataFrame) -> bool:
    """Whether items differ in when they are chosen, by the Kruskal-Wallis test."""
    ages = pl.col("age") - pl.col("age").mean()
    by_item = events.with_columns(ages / ages.std()).group_by("item").agg("age")
    chi_square = by_item.select((pl.col("age").list.sum() ** 2 / pl.col("age").list.len()).sum())
    return chi_square.item() - len(by_item) > _BEYOND_CHANCE * np.sqrt(2 * len(by_item))


def _has_sequences(events: pl.DataFrame) -> bool:
    """Whether the same two items follow each other more often than in shuffled histories."""

    def n_recurring(rows: pl.DataFrame) -> int:
        pairs = rows.select("item", next=pl.col("item").shift(-1).over("user")).drop_nulls()
        return len(pairs) - pairs.n_unique()

    firsts = events.unique(["user", "item"], keep="first", maintain_order=True)
    shuffled = firsts[np.random.default_rng(0).permutation(len(firsts))]
    real, by_chance = n_recurring(firsts), n_recurring(shuffled)
    return real - by_chance > _BEYOND_CHANCE * np.sqrt(real + by_chance)
