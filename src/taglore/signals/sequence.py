"""Signals of time: what follows what, what is chosen now, and what a user comes back to."""

from typing import Any

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from taglore.data import matrices
from taglore.data.catalog import Catalog
from taglore.data.matrices import Positions, Scores
from taglore.data.needs import REAL_TIMES
from taglore.data.sparse_rows import are_in, rows_of, strongest
from taglore.data.timeline import by_user, faded
from taglore.ranking.reasons import leading_causes
from taglore.ranking.scorer import ALL, Candidates, Query, Reason, Reasons
from taglore.signals.collaborative import ProfileSignal
from taglore.signals.fitting import FitContext
from taglore.signals.relative import RelativeSignal
from taglore.signals.signal import Context, State

_WINDOW, _HALF_LIFE = 40, 3  # in events of one user
_FAINTEST = 0.01  # the weight below which an event is forgotten
_DAMPING = 0.5, 0.3  # the powers of their sizes by which a rule's two items are scaled down
_BACKWARDS = 0.15  # how far a pair also counts in the other order
_MOST_EVENTS, _MOST_RULES, _RULES_AN_ITEM = 1_000_000, 10_000_000, (20, 1000)
_UNSEEN_TIMES = 4
_FEWEST_EVENTS = 200  # in a half-life, or else a trend is noise


class _TimeSignal(RelativeSignal):
    needs = (REAL_TIMES,)

    def abstains(self, query: Query) -> bool:
        """A list of what someone likes has no order, and asks for what is alike at any time."""
        return query.user is None and not len(query.recent)


class NextItems(_TimeSignal):
    """Sequential rules (Ludewig and Jannach, 2018), applied to a user's latest events."""

    id, label = "next_items", "what comes next"
    n_candidates = 100

    @classmethod
    def fit(cls, context: FitContext) -> State:
        catalog, events = context.catalog, _events(context.catalog)
        latest = events.filter(pl.col("later") < -_HALF_LIFE * np.log2(_FAINTEST))
        return {
            "rules": _rules(events.filter(pl.col("age") * pl.len() < _MOST_EVENTS), catalog),
            "latest": by_user(catalog.data, latest, faded(latest["later"], _HALF_LIFE)),
        }

    def unscaled(self, query: Query, items: Candidates) -> Scores:
        own, strengths = query.liked(self.state["latest"])
        return rows_of(self.state["rules"], own).summed(strengths).astype(np.float32)

    def reasons(self, query: Query, answers: Positions) -> Reasons:
        if self.abstains(query):
            return super().reasons(query, answers)
        own, strengths = query.liked(self.state["latest"])
        links = self.state["rules"][own][:, answers].toarray().T * strengths
        return leading_causes(self.catalog, answers, own, query.tags[:0], links)


class Trend(_TimeSignal):
    """Popularity among the latest events."""

    id, label = "trend", "popularity now"
    n_candidates = 100
    is_evidence, half_life = False, 0.01  # a share of all events

    @classmethod
    def fit(cls, context: FitContext) -> State:
        events, n_items = _events(context.catalog), len(context.catalog.data.items)
        half_life = cls.half_life * max(_FEWEST_EVENTS / (Trend.half_life * len(events)), 1)
        items = events["item"].to_numpy()
        now = np.bincount(items, faded(events["age"], half_life), n_items)
        scores = cls._scores(now, np.bincount(items, minlength=n_items) * now.sum() / len(items))
        return {"scores": (scores / scores.max()).astype(np.float32)}

    def unscaled(self, query: Query, items: Candidates) -> Scores:
        return self.state["scores"].copy()

    @staticmethod
    def _scores(now: np.ndarray, usual: np.ndarray) -> np.ndarray:
        return now


class Rising(Trend):
    """Popularity now against the item's usual share. It is highest for a new item that sells."""

    id, label, half_life = "rising", "rising or new", 0.03

    @staticmethod
    def _scores(now: np.ndarray, usual: np.ndarray) -> np.ndarray:
        return (now + 1) / (now + usual + 2)


class OwnHistory(ProfileSignal):
    """How often, and how lately, the user has had the item."""

    id, label, n_candidates = "own_history", "had before", 200

    @classmethod
    def fit(cls, context: FitContext) -> State | None:
        """It is left out where nobody has had an item twice."""
        rows = context.catalog.data.interactions
        return {} if rows.select("user", "item").n_unique() < len(rows) else None

    def unscaled(self, query: Query, items: Candidates) -> Scores:
        own, weights = query.cached(self._ease.profile)
        return np.bincount(own, weights, len(self.catalog.data.items)).astype(np.float32)

    def reasons(self, query: Query, answers: Positions) -> Reasons:
        own = answers[:0] if query.user is None else self.catalog.items_of(query.user)
        return [
            [Reason("history", None, "had before")] * one for one in are_in(answers, own).tolist()
        ]


class RepeatRate(RelativeSignal):
    """Of the items that the user has had, how often anyone who had one came back for it."""

    id, label, is_evidence = "repeat_rate", "often had again", False

    def __init__(self, context: Context, state: State) -> None:
        super().__init__(context, state)
        self._history = context.signal(OwnHistory)

    @classmethod
    def fit(cls, context: FitContext) -> State | None:
        if not context.has_signal(OwnHistory):
            return None
        catalog, n_items = context.catalog, len(context.catalog.data.items)
        rows = catalog.data.interactions if catalog.events is None else catalog.events
        n_times = np.bincount(rows["item"].to_numpy(), minlength=n_items)
        rates = (np.maximum(n_times - catalog.n_users, 0) + 1) / (n_times + _UNSEEN_TIMES)
        return {"rates": rates.astype(np.float32)}

    def unscaled(self, query: Query, items: Candidates) -> Scores:
        return self.state["rates"] * (self._history.relative(query, ALL) > 0)


def _events(catalog: Catalog) -> pl.DataFrame:
    assert catalog.events is not None  # which is what REAL_TIMES says
    return catalog.events


def _rules(events: pl.DataFrame, catalog: Catalog) -> csr_array:
    """[item, later item]. A pair counts 1/√distance, and half each way if it is of one moment."""
    users, items, times = (events[name].to_numpy() for name in ("user", "item", "time"))
    shape = len(catalog.data.items), len(catalog.data.items)
    rules: csr_array[Any, Any] = csr_array(shape, dtype=np.float32)
    for distance in range(1, _WINDOW + 1):
        first, second = slice(-distance), slice(distance, None)
        is_pair = (users[first] == users[second]) & (items[first] != items[second])
        before, after = items[first][is_pair], items[second][is_pair]
        is_tied = (times[first] == times[second])[is_pair]
        weights = np.where(np.append(is_tied, is_tied[is_tied]), 0.5, 1) / np.sqrt(distance)
        cells = np.append(before, after[is_tied]), np.append(after, before[is_tied])
        rules = csr_array(rules + csr_array((weights.astype(np.float32), cells), shape=shape))
    sizes = np.bincount(items, minlength=shape[0]) + 2.0
    both_ways = csr_array(rules + (rules * _BACKWARDS).T, shape=shape, dtype=np.float32)
    damped = matrices.scaled(both_ways, rows=sizes ** -_DAMPING[0], columns=sizes ** -_DAMPING[1])
    most = int(np.clip(_MOST_RULES // shape[0], *_RULES_AN_ITEM))
    # Roots favour what several of a user's events point to.
    return strongest(damped, most).sqrt()
