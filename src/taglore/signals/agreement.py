"""How far the people and the words around a tag bear it out. Planted errors cannot teach these.

Each is a log odds ratio [cell], which is 0 where nothing is known.
"""

import numpy as np
import polars as pl

from taglore.data import matrices
from taglore.data.catalog import Catalog
from taglore.signals.fitting import FitContext
from taglore.signals.signal import State
from taglore.signals.tag_lifts import Lift
from taglore.signals.tag_meaning import TagMeaning

_DOUBT, _MOST_AGREEMENT, _FAINT = 2, 2, 0.3
_A_CATALOGUE, _OF_A_CATALOGUE = 0.9, 4  # the share of items that it covers; its log odds
_LEADING_TAGS, _ODDS_A_COSINE = 10, 3


class Agreement(Lift):
    """How many gave the tag, and whether as one of a few or of a long list."""

    id, label = "agreement", "agreement"
    phrases = "several gave it, or as one of few tags", "one of many tags, and nobody agreed"

    @classmethod
    def fit(cls, context: FitContext) -> State | None:
        if not {"user", "count"} & set(context.catalog.data.taggings.columns):
            return None
        rows, count = _posts(context.catalog), pl.col("count")
        length = (count.sum() / count.max()).over("item", "user")
        votes = rows.select("cell", vote=pl.col("count") / length.sqrt())
        logs = np.log(np.bincount(votes["cell"].to_numpy(), votes["vote"].to_numpy()))
        usual = np.log(votes["vote"].to_numpy()).clip(max=0).mean()
        lifts = np.minimum(logs - usual, _MOST_AGREEMENT) * (np.ptp(logs) > 1e-6)
        return _state(_faint_against(lifts))


class TaggerRecord(Lift):
    """How often others agree with the best of its taggers, where they tagged the same item."""

    id, label = "tagger_record", "its taggers"
    phrases = "from a tagger whom others agree with", "from a tagger whom others seldom agree with"

    @classmethod
    def fit(cls, context: FitContext) -> State | None:
        rows, user = _posts(context.catalog), pl.col("user")
        if not rows["user"].count():
            return None
        others = (user.n_unique().over("item") - 1).alias("others")
        rows = rows.with_columns(others, agreed=pl.len().over("cell") > 1)
        rows = rows.with_columns(
            usual=pl.col("agreed").mean().over(pl.col("others").log1p().round(1))
        )
        seen, expected = (
            (pl.col(n).sum().over(user) - pl.col(n) + _DOUBT) for n in ("agreed", "usual")
        )
        # Taggings without a user, on nearly every item, are a catalogue's own.
        covered = rows.filter(user.is_null())["item"].n_unique() / rows["item"].n_unique()
        of_nobody = _OF_A_CATALOGUE * (covered >= _A_CATALOGUE)
        record = pl.when(user.is_null()).then(of_nobody).otherwise((seen / expected).log().clip(-1))
        best = rows.select("cell", record=record).group_by("cell").max().sort("cell")
        return _state(best["record"].to_numpy())


class NamesLift(Lift):
    """How near the tag's name is in meaning to the nearest of the item's leading tags."""

    id, label = "names_lift", "its tags' meaning"
    phrases = "near its other tags in meaning", "far from its other tags in meaning"

    @classmethod
    def fit(cls, context: FitContext) -> State | None:
        if not context.has_signal(TagMeaning):
            return None
        catalog, meaning = context.catalog, context.signal(TagMeaning)
        tags, starts = catalog.tag_counts.indices.astype(np.intp), catalog.tag_counts.indptr
        is_leading, nearest = np.zeros(len(tags), np.bool_), np.zeros(len(tags))
        is_leading[catalog.leading_cells(_LEADING_TAGS)] = True
        is_leading &= ~catalog.is_personal[tags]
        for item in np.flatnonzero(np.diff(starts) > 1).tolist():
            cells = slice(starts[item], starts[item + 1])
            vectors, leading = meaning.vectors(tags[cells]), np.flatnonzero(is_leading[cells])
            cosines = matrices.cosines(vectors, vectors[leading])
            cosines[leading, np.arange(len(leading))] = 0
            nearest[cells] = cosines.max(axis=1, initial=0)
        is_known = nearest > 0
        usual = np.median(nearest[is_known]) if is_known.any() else 0
        return _state(_faint_against(np.where(is_known, _ODDS_A_COSINE * (nearest - usual), 0)))


def _posts(catalog: Catalog) -> pl.DataFrame:
    """Each user's `count` for each `cell`. All rows without a user are one user's."""
    rows, counts = catalog.data.taggings, catalog.tag_counts
    user = pl.col("user") if "user" in rows else pl.lit(None, pl.UInt32)
    count = pl.col("count").fill_null(1) if "count" in rows else pl.lit(1)
    cells = pl.DataFrame({"item": catalog.cell_items, "tag": counts.indices}).cast(pl.UInt32)
    rows = rows.select("item", "tag", user=user, count=count.cast(pl.Float64))
    sums = (
        rows.group_by("item", "tag", "user")
        .sum()
        .join(cells.with_row_index("cell"), ["item", "tag"])
    )
    return sums.sort("cell", "user")


def _faint_against(lifts: np.ndarray) -> np.ndarray:
    """The lack of support only orders the tags that nothing speaks against."""
    return np.where(lifts < 0, _FAINT * lifts, lifts)


def _state(lifts: np.ndarray) -> State:
    return {"lifts": lifts.astype(np.float32)}
