"""Search on held-out posts: given a post's tags, how high does its item come?"""

import numpy as np
import polars as pl

import taglore
from benchmarks.common import DELICIOUS, LASTFM
from benchmarks.quality.query_likelihood import FLOORS, POST, SMOOTHING, QueryLikelihood, pairs
from benchmarks.quality.tuning import WEIGHTS, described, tune
from benchmarks.store import DEFAULT, result

HELD_OUT_SHARE = 0.1
N_QUESTIONS = 3000
CASES = {"own items left out": True, "own items left in": False}


def run(options):
    for data, folder in ("Last.fm", LASTFM), ("Delicious", DELICIOUS):
        train, posts = _split(options.read(folder))
        own = dict(pairs(train).group_by("user").agg("item").rows())
        ours = {DEFAULT: options.fit(train, "search")} if options.default else {}
        if ours and options.models and not options.quick:  # it is as slow to ask as the default
            ours["the default model's ITM alone"] = ours[DEFAULT].models["itm"]
        for case, leave_out in CASES.items():
            exclude = [own[user] for user in posts["user"]] if leave_out else None
            if options.peers:
                counted = _gains(_by_tag_counts(train.taggings, posts, exclude), posts)
                yield result(
                    "tag counts", {"without the user": counted.mean()}, data=data, case=case
                )
                measures, setting = _tuned_peer(train, posts, leave_out)
                name = "query likelihood + user kNN"
                yield result(name, measures, data=data, case=case, setting=setting)
            for name, model in ours.items():
                plain, personal = (
                    _gains(model.search(posts["tag"].to_list(), user=user, exclude=exclude), posts)
                    for user in (None, posts["user"])
                )
                yield result(name, _measures(plain, personal), data=data, case=case)


def _measures(plain, personal):
    error = (personal - plain).std(ddof=1) / np.sqrt(len(plain))
    return {
        "without the user": plain.mean(),
        "with the user": personal.mean(),
        "standard error": error,
    }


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
    questions = questions.sample(min(N_QUESTIONS, len(questions)), seed=1)
    return taglore.Folksonomy(taggings, interactions), questions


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


def _tuned_peer(train, posts, leave_out):
    validation = QueryLikelihood(*_split(train), leave_out)
    plain = tune(validation.ndcg, smoothing=SMOOTHING, popularity=WEIGHTS)
    personal = tune(
        validation.ndcg, smoothing=SMOOTHING, popularity=WEIGHTS, users=WEIGHTS, floor=FLOORS
    )
    test = QueryLikelihood(train, posts, leave_out)
    measures = _measures(test.gains(**plain), test.gains(**personal))
    return measures, f"{described(plain)}; with the user {described(personal)}"
