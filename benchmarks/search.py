"""Search on held-out posts: given a post's tags, how high does its item come?"""

import numpy as np
import polars as pl

import taglore
from benchmarks.common import DELICIOUS, LASTFM, header, row

HELD_OUT_SHARE = 0.1
N_QUESTIONS = 3000
POST = ["user", "item"]


def run(sets):
    header("data", "own items", "method", "without the user", "with the user", "gain")
    for name, folder in ("Last.fm", LASTFM), ("Delicious", DELICIOUS):
        train, posts = _split(taglore.read(sets / folder))
        lore = taglore.fit(train, "search")
        pairs = pl.concat([t[POST] for t in (train.taggings, train.interactions)])
        own = dict(pairs.group_by("user").agg("item").rows())
        excluded = [own[user] for user in posts["user"]]
        for label, exclude in ("left out", excluded), ("left in", None):
            counted = _by_tag_counts(train.taggings, posts, exclude)
            row(name, label, "uses of the tags", f"{_gains(counted, posts).mean():.3f}", "", "")
            for method, model in ("ITM alone", lore.models["itm"]), ("`taglore.fit`", lore):
                plain, personal = (
                    _gains(model.search(posts["tag"].to_list(), user=user, exclude=exclude), posts)
                    for user in (None, posts["user"])
                )
                gain = personal - plain
                error = gain.std(ddof=1) / np.sqrt(len(gain))
                scores = f"{plain.mean():.3f}", f"{personal.mean():.3f}"
                row(name, label, method, *scores, f"{gain.mean():+.3f} ± {error:.3f}")


def _split(data):
    """The data less some posts, and those of them whose user, item and tags it still has."""
    posts = data.taggings[POST].unique().sort(POST)
    held = posts.sample(fraction=HELD_OUT_SHARE, seed=1)
    taggings, interactions = (
        t.join(held, on=POST, how="anti") for t in (data.taggings, data.interactions)
    )
    known = (pl.col(name).is_in(taggings[name].unique().implode()) for name in (*POST, "tag"))
    asked = data.taggings.join(held, on=POST, how="semi").filter(*known)
    questions = asked.group_by(POST).agg(pl.col("tag").unique().sort()).sort(POST)
    return taglore.Folksonomy(taggings, interactions), questions.sample(N_QUESTIONS, seed=1)


def _by_tag_counts(taggings, posts, exclude):
    """What a site does without a model: the most of the tags first, and then their most uses."""
    uses, answers = taggings.group_by("item", "tag").len(), []
    for query, tags in enumerate(posts["tag"].to_list()):
        unwanted = exclude[query] if exclude else []
        found = uses.filter(pl.col("tag").is_in(tags), ~pl.col("item").is_in(unwanted))
        totals = found.group_by("item").agg(matched=pl.len(), uses=pl.col("len").sum())
        best = totals.sort("matched", "uses", "item", descending=True)["item"].head(10)
        answers += [(query, rank, item) for rank, item in enumerate(best, start=1)]
    return pl.DataFrame(answers, schema=["query", "rank", "item"], orient="row")


def _gains(answer, posts):
    """Each question's nDCG@10."""
    hits = answer.filter(answer["item"] == posts["item"].gather(answer["query"]))
    gains = np.zeros(len(posts))
    gains[hits["query"]] = 1 / np.log2(1 + hits["rank"].to_numpy())
    return gains
