"""Tags for a user and an item: each user's latest post is held out."""

from functools import partial

import numpy as np
import polars as pl
from sklearn.metrics.pairwise import cosine_similarity

import taglore
from benchmarks.common import DELICIOUS, LASTFM
from benchmarks.quality.listeners import best_columns, counts, positions
from benchmarks.quality.tuning import WEIGHTS, described, tune
from benchmarks.store import DEFAULT, result

DATA = {"Last.fm": LASTFM, "MovieLens": "ml-latest-small", "Delicious": DELICIOUS}
ITM_ALONE = "the default model's ITM alone"
POST = ["user", "item"]
F1 = "F1@5"
N_NEIGHBOURS = 30
# The weights to try for each source of tags.
PEERS = {
    "the item's tags (MP)": {"item": (1,)},
    "the user's recent tags (BLL)": {"user": (1,)},
    "BLL+MP": {"item": (1,), "user": WEIGHTS},
    "BLL+MP with users' items": {
        "item": (1,),
        "user": WEIGHTS,
        "neighbours": WEIGHTS,
        "heard": WEIGHTS,
    },
}


def run(options):
    for data, name in DATA.items():
        whole = options.read(name)
        for seed in options.seeds(5 if data == "MovieLens" else 3):  # which has few taggers
            train, posts = _split(whole.taggings, seed)
            heard = whole.interactions.join(posts, on=POST, how="anti")
            if options.peers:
                yield from _peers(data, train, heard, posts, seed)
            if options.default:
                given = taglore.Folksonomy(train, heard if len(heard) else None)
                lore = options.fit(given, "suggest", seed)
                models = {ITM_ALONE: lore.models["itm"]} if options.models else {}
                for method, model in ({DEFAULT: lore} | models).items():
                    answer = model.suggest(posts["item"], user=posts["user"], on_unknown="fallback")
                    yield result(method, {F1: _f1(answer, posts)}, data=data, run=seed)


def _split(taggings, seed):
    """Last.fm's dates are mostly months, and Delicious has none, so ties are shuffled."""
    posts = (
        _dated(taggings)
        .drop_nulls("user")
        .group_by(POST)
        .agg(pl.col("time").max(), "tag")
        .sort(POST)
    )
    posts = posts.sample(fraction=1, shuffle=True, seed=seed).filter(pl.len().over("user") > 1)
    latest = posts.sort("time", maintain_order=True).unique("user", keep="last").sort("user")
    return taggings.join(latest, on=POST, how="anti"), latest.with_row_index("query")


def _dated(taggings):
    return taggings if "time" in taggings else taggings.with_columns(time=pl.datetime(2010, 1, 1))


def _peers(data, train, heard, posts, seed):
    """Tuned on each user's latest post among those that are trained on."""
    earlier, tuning_posts = _split(train, seed)
    still_heard = heard.join(tuning_posts, on=POST, how="anti")
    validation = partial(_mix_f1, _tag_shares(earlier, still_heard, tuning_posts), tuning_posts)
    test = partial(_mix_f1, _tag_shares(train, heard, posts), posts)
    for name, choices in PEERS.items():
        setting = tune(validation, **choices)
        yield result(name, {F1: test(**setting)}, data=data, run=seed, setting=described(setting))


def _tag_shares(train, heard, posts):
    """For each query and tag, its share in each source.

    `item` and `user` are Kowald et al.'s MP and BLL. BLL is told the time of the post, which
    taglore is not. `neighbours` are the item's most co-listened artists, and `heard` the user's.
    """
    asked, train = posts.select("query", *POST, now="time"), _dated(train)
    heard = heard if len(heard) else train.select(POST).drop_nulls().unique()
    days = (pl.col("now") - pl.col("time")).dt.total_days().clip(0)
    of_items = train.group_by("item", "tag").len()
    of_items = of_items.select(
        "item", "tag", share=pl.col("len") / pl.col("len").sum().over("item")
    )
    listened = asked["query", "user"].join(heard[POST], on="user")
    sources = {
        "item": (asked.join(of_items, on="item"), pl.col("share")),
        "user": (asked.join(train, on="user"), (days + 1) ** -0.5),
        "neighbours": (
            _neighbours(heard, asked).join(of_items, on="item"),
            pl.col("share") * pl.col("cosine"),
        ),
        "heard": (listened.join(of_items, on="item"), pl.col("share")),
    }
    shares = pl.concat(
        rows.group_by("query", "tag")
        .agg(score=weight.sum().cast(float))
        .with_columns(source=pl.lit(name))
        for name, (rows, weight) in sources.items()
    ).with_columns(pl.col("score") / pl.col("score").sum().over("query", "source"))
    wide = shares.pivot("source", index=["query", "tag"]).fill_null(0)
    return wide.filter(pl.max_horizontal(list(sources)) > 0.002)  # for speed


def _neighbours(heard, asked):
    items = heard["item"].unique().sort()
    asked, listens = (
        asked.filter(pl.col("item").is_in(items.implode())),
        counts(heard, items, "user"),
    )
    own = positions(asked["item"], items)
    cosines = cosine_similarity(listens[own], listens)
    cosines[np.arange(len(own)), own] = 0
    near = best_columns(cosines, N_NEIGHBOURS)
    found = {
        "query": np.repeat(asked["query"].to_numpy(), N_NEIGHBOURS),
        "item": items.gather(near.ravel()),
        "cosine": np.take_along_axis(cosines, near, axis=1).ravel(),
    }
    return pl.DataFrame(found).filter(pl.col("cosine") > 0)


def _mix_f1(shares, posts, **weights):
    score = pl.sum_horizontal(weight * pl.col(source) for source, weight in weights.items())
    scored = shares.select("query", "tag", score=score).filter(pl.col("score") > 0)
    return _f1(scored.sort("score", "tag", descending=True).group_by("query").head(5), posts)


def _f1(answer, posts):
    """The mean of each post's F1, with five tags suggested."""
    truth = (
        posts.select("query", "tag").explode("tag").with_columns(pl.col("tag").str.to_lowercase())
    )
    guesses = answer.select(pl.col("query").cast(pl.UInt32), pl.col("tag").str.to_lowercase())
    n_right = np.bincount(guesses.join(truth, on=["query", "tag"])["query"], minlength=len(posts))
    return float(np.mean(2 * n_right / (5 + posts["tag"].list.len().to_numpy())))
