"""Seeded splits of a collection into a part to train on and a part held out."""

import numpy as np
import polars as pl

from taglore.data.encoded import Encoded
from taglore.data.lexicon import items_with_text

_LATEST_SHARE, _LATEST_EVENTS, _ENOUGH_USERS = 0.1, 5, 300


def by_user(data: Encoded, share: float, random: np.random.Generator) -> tuple[Encoded, Encoded]:
    """Hold out all that some users did. Taggings without a user are trained on."""
    is_held = pl.Series(random.random(len(data.users)) < share)

    def held(table: pl.DataFrame) -> pl.Series:
        if "user" not in table.columns:
            return pl.Series(np.zeros(len(table), np.bool_))
        return is_held.gather(table["user"]).fill_null(False)

    return _split(data, held(data.taggings), held(data.interactions))


def by_post(data: Encoded, share: float, random: np.random.Generator) -> tuple[Encoded, Encoded]:
    """Hold out some posts: all that one user did to one item that they tagged."""
    return _by_pairs_of(data, [data.taggings], share, random)


def by_pair(data: Encoded, share: float, random: np.random.Generator) -> tuple[Encoded, Encoded]:
    """Hold out all that a user did to an item, for some of the pairs in either table."""
    return _by_pairs_of(data, [data.taggings, data.interactions], share, random)


def by_latest_post(data: Encoded, random: np.random.Generator) -> tuple[Encoded, Encoded]:
    """Hold out the latest post of each user who has two or more. Ties are broken at random."""
    if "user" not in data.taggings:
        return _by_pairs(data, pl.Series(dtype=pl.Int64))
    time = pl.col("time").min() if "time" in data.taggings else pl.lit(0)
    posts = data.taggings.drop_nulls("user").group_by("user", pair=_pair(data, data.taggings))
    shuffled = (rows := posts.agg(time=time).sort("pair"))[random.permutation(len(rows))]
    in_order = shuffled.filter(pl.len().over("user") > 1).sort("time", maintain_order=True)
    return _by_pairs(data, in_order.unique("user", keep="last")["pair"])


def by_text(
    data: Encoded, share: float, most: int, random: np.random.Generator
) -> tuple[Encoded, Encoded]:
    """Hold out all the tags of some items that have a text."""
    items = np.intersect1d(data.taggings["item"].unique(), items_with_text(data))
    held = pl.Series(random.permutation(items)[: min(int(share * len(items)), most)])
    return _of_taggings(data, data.taggings["item"].is_in(held.implode()))


def by_hidden_tag(
    data: Encoded, share: float, most: int, random: np.random.Generator
) -> tuple[Encoded, Encoded]:
    """Hold out one tag each of some items that have others, whoever gave it."""
    pair = pl.col("item").cast(pl.Int64) * len(data.tags) + pl.col("tag")
    pairs = data.taggings.select("item", pair=pair).unique().sort("pair")
    shuffled = pairs[random.permutation(len(pairs))].filter(pl.len().over("item") > 1)
    one_each = shuffled.unique("item", keep="first").sort("item")["pair"].to_numpy()
    held = pl.Series(random.permutation(one_each)[: min(int(share * len(one_each)), most)])
    return _of_taggings(data, data.taggings.select(pair.is_in(held.implode())).to_series())


def by_time(data: Encoded, share: float, times: pl.Series) -> tuple[Encoded, Encoded]:
    """Train on the past, and hold out the future: the latest `share` of `times`, less any ties.

    Neither part has a user's row without a time, which may be from either, nor a later row about
    an item that the user already had. Taggings with neither user nor time count as past.
    """
    moment = times.drop_nulls().sort()[int((1 - share) * (times.count() - 1))]
    pair, is_late = pl.col("pair"), pl.col("is_late")
    tables = [
        table.select(
            pair=_pair(data, table),
            is_late=(pl.col("time") > moment) if "time" in table else pl.lit(None, pl.Boolean),
        )
        for table in (data.taggings, data.interactions)
    ]
    known = pl.concat(tables).filter(~is_late)["pair"].drop_nulls().implode()

    def keeping(rows: pl.Expr) -> Encoded:
        taggings, interactions = (table.select(rows).to_series() for table in tables)
        return data.keeping(taggings=taggings, interactions=interactions)

    past = (~is_late).fill_null(pair.is_null())
    return keeping(past), keeping(is_late.fill_null(False) & ~pair.is_in(known).fill_null(False))


def by_latest_events(data: Encoded, events: pl.DataFrame) -> tuple[Encoded, Encoded]:
    """Hold out what users did next, repeats included.

    That is the last tenth of all `events` if enough users came back in it, as a shop's do.
    Otherwise it is each user's last five or so. What happened at one moment is never split.
    """
    time, n_events = pl.col("time"), pl.len().over("user")
    n_later = n_events - time.rank("max").over("user")
    is_cut = (n_later >= pl.min_horizontal(_LATEST_EVENTS, n_events // 5).clip(1)).alias("is_cut")
    ends = events.filter(is_cut).group_by("user").agg(time.max())
    moment = events["time"].sort()[int((1 - _LATEST_SHARE) * (len(events) - 1))]
    users = events.group_by("user").agg(returned=(time.min() <= moment) & (time.max() > moment))
    if users["returned"].sum() >= max(min(_ENOUGH_USERS, len(ends) / 2), 1):
        ends = users.select("user", time=moment)

    def is_held(table: pl.DataFrame) -> pl.Series:
        if not {"user", "time"} <= set(table.columns):
            return pl.Series(np.zeros(len(table), np.bool_))
        last = table.select("user").join(ends, "user", "left", maintain_order="left")["time"]
        return (table["time"] > last).fill_null(False)

    return _split(data, is_held(data.taggings), is_held(data.interactions))


def by_item_tag(
    data: Encoded, share: float, random: np.random.Generator
) -> tuple[Encoded, Encoded]:
    """Hold out some of each item's tags, whoever gave them."""
    items, tags = (data.taggings[column].to_numpy().astype(np.int64) for column in ("item", "tag"))
    pairs, pair_of_row = np.unique(items * len(data.tags) + tags, return_inverse=True)
    held = (random.random(len(pairs)) < share)[pair_of_row]
    return _of_taggings(data, pl.Series(held))


def _pair(data: Encoded, table: pl.DataFrame) -> pl.Expr:
    """A number for each user and item, or null for a row without a user."""
    user = pl.col("user") if "user" in table.columns else pl.lit(None)
    return user.cast(pl.Int64) * len(data.items) + pl.col("item")


def _by_pairs_of(
    data: Encoded, sources: list[pl.DataFrame], share: float, random: np.random.Generator
) -> tuple[Encoded, Encoded]:
    pairs = pl.concat(table.select(pair=_pair(data, table)) for table in sources)["pair"]
    every = pairs.drop_nulls().unique().sort()
    return _by_pairs(data, every.filter(random.random(len(every)) < share))


def _by_pairs(data: Encoded, held: pl.Series) -> tuple[Encoded, Encoded]:
    def is_held(table: pl.DataFrame) -> pl.Series:
        return table.select(_pair(data, table).is_in(held.implode()).fill_null(False)).to_series()

    return _split(data, is_held(data.taggings), is_held(data.interactions))


def _of_taggings(data: Encoded, held: pl.Series) -> tuple[Encoded, Encoded]:
    return _split(data, held, pl.Series(np.zeros(len(data.interactions), np.bool_)))


def _split(data: Encoded, taggings: pl.Series, interactions: pl.Series) -> tuple[Encoded, Encoded]:
    return (
        data.keeping(taggings=~taggings, interactions=~interactions),
        data.keeping(taggings=taggings, interactions=interactions),
    )
