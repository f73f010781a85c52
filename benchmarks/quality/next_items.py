"""Recommendations, judged by what people chose next."""

from datetime import timedelta
from functools import cache, partial

import numpy as np
import polars as pl
from scipy import linalg, sparse
from sklearn.preprocessing import normalize

import taglore
from benchmarks.common import MOVIELENS
from benchmarks.quality import liking, recommenders
from benchmarks.quality.liking import NDCG
from benchmarks.quality.listeners import positions
from benchmarks.quality.tuning import tune
from benchmarks.store import DEFAULT, result

RETAIL = "online-retail"
N_LAST, LAST_DAYS, WINDOW = 5, timedelta(21), 20
EVENTS = (1, 2, 3, 5, 10, 20, 40, 80, 160, 320, 10**6)  # half-lives
DAYS = (2, 4, 7, 14, 30, 60, 120, 240, 10**6)
RIDGES = (50, 100, 200, 400, 800, 1600, 3200)


class Future(liking.Task):
    """The past is given with its times, and the rest is wanted."""

    def __init__(self, whole, is_past, *, repeats=False):
        rows, self.repeats = whole.interactions.drop("rating", strict=False), repeats
        past, wanted = rows.filter(is_past), rows.filter(~is_past)[liking.PAIR].unique()
        wanted = wanted if repeats else wanted.join(past, liking.PAIR, "anti")
        super().__init__(whole, past, wanted)
        self.described = whole.items.select(pl.col("^(item|title|text)$"))
        self.future, self.trained_users = wanted, past["user"].unique().sort()

    def data(self):
        return taglore.Folksonomy(self.taggings, self.train, self.described)

    def seen(self):
        return ([], []) if self.repeats else super().seen()

    def answer(self, lore, **rules):
        return lore.recommend(self.users, repeats=self.repeats, **rules)

    def faded(self, users, *, events=10**6, days=10**6):
        """[user, item]: an event's weight halves with so many later events of theirs, and days."""
        rows = self.train.unique([*liking.PAIR, "time"]).filter(
            pl.col("user").is_in(users.implode())
        )
        later = (pl.len() - pl.col("time").rank("max")).over("user")
        age = (self.train["time"].max() - pl.col("time")).dt.total_seconds() / 86_400
        weights = rows.select(0.5 ** (later / events + age / days)).to_series().to_numpy()
        cells = positions(rows["user"], users), positions(rows["item"], self.items)
        return sparse.csr_matrix((weights, cells), shape=(len(users), len(self.items)))


def futures(options):
    """Each data set's name, and its cases."""
    movies = options.read(MOVIELENS)
    rows = movies.interactions.with_row_index().sample(fraction=1, shuffle=True, seed=0)
    from_end = pl.col("time").rank("ordinal", descending=True).over("user")
    is_past = rows.with_columns(is_past=from_end > N_LAST).sort("index")["is_past"]
    yield "MovieLens", {"": Future(movies, is_past)}
    shop = options.read(RETAIL)
    times = shop.interactions["time"]
    future = partial(Future, shop, times <= times.max() - LAST_DAYS)
    yield "Online Retail", {"new items": future(), "with repeats": future(repeats=True)}


def run(options):
    for data, tasks in futures(options):
        for case, task in tasks.items() if options.peers else ():
            for name, score in _peers(task):
                yield result(
                    name, {NDCG: score}, data=data, case=case, setting="tuned on the test questions"
                )
        for seed in options.seeds() if options.default else ():
            lore = options.fit(next(iter(tasks.values())).data(), "recommend", seed)
            for case, task in tasks.items():
                score = task.of_answer(task.answer(lore))
                yield result(DEFAULT, {NDCG: score}, data=data, case=case, run=seed)


def _peers(task):
    rules, own = _rules(task), partial(task.faded, task.users)
    ease = cache(partial(_ease, task))

    def trend(days):
        return np.asarray(task.faded(task.trained_users, days=days).sum(axis=0))

    def recent_ease(ridge, events):
        return ease(ridge)(own(events=events))

    def own_purchases(days):
        """What sells now breaks ties, and fills a short list."""
        return own(days=days).toarray() + 1e-5 * trend(7)

    peers = {
        "recent popularity": (trend, {"days": DAYS}),
        "sequential rules": (
            lambda events: (own(events=events) @ rules).toarray(),
            {"events": EVENTS},
        ),
        "EASE": (lambda ridge: ease(ridge)(own().sign()), {"ridge": RIDGES}),
        "EASE on recent events": (recent_ease, {"ridge": RIDGES, "events": EVENTS}),
    }
    if task.repeats:
        peers["own purchases, faded"] = own_purchases, {"days": DAYS}
    for name, (scores, choices) in peers.items():
        ndcg = cache(lambda scores=scores, **setting: task.of_scores(scores(**setting)))
        yield name, ndcg(**tune(ndcg, **choices))


def _rules(task):
    """[item, later item]: the pairs up to `WINDOW` events apart, by 1/√distance, in unit rows."""
    rows = task.train.sample(fraction=1, shuffle=True, seed=1).sort("user", "time")
    users, items = rows["user"].rank("dense").to_numpy(), positions(rows["item"], task.items)
    rules = sparse.csr_matrix((len(task.items),) * 2)
    for distance in range(1, WINDOW + 1):
        is_pair = users[distance:] == users[:-distance]
        cells = items[:-distance][is_pair], items[distance:][is_pair]
        rules += sparse.csr_matrix((np.full(is_pair.sum(), distance**-0.5), cells), rules.shape)
    return normalize(rules)


def _ease(task, ridge):
    """Steck's closed form, with the inverse over the users and tags, as in `recommenders.ease`."""
    rows = task.faded(task.trained_users).sign().astype(np.float32)
    if len(task.taggings):
        rows = sparse.vstack([rows, recommenders.tag_rows(task, True, 2000) / 2], "csr", np.float32)
    gram = (rows @ rows.T).toarray() + ridge * np.eye(rows.shape[0], dtype=np.float32)
    half = rows.T @ linalg.inv(gram, overwrite_a=True, assume_a="pos")
    diagonal = 1 - np.asarray(rows.T.multiply(half).sum(axis=1)).ravel()
    dense = rows.toarray()
    return lambda profiles: profiles.astype(np.float32) @ half @ dense / diagonal
