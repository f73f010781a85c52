"""Tags for a user and an item: each user's latest post on Last.fm is held out."""

import numpy as np
import polars as pl

import taglore
from benchmarks.common import LASTFM, SEEDS, header, row

POST = ["user", "item"]
USER_SHARES = (0.3, 0.4, 0.5, 0.6, 0.7)


def run(sets):
    whole, found = taglore.read(sets / LASTFM), {}
    for seed in SEEDS:
        train, posts = _split(whole.taggings, seed)
        heard = whole.interactions.join(posts, on=POST, how="anti")
        lore = taglore.fit(taglore.Folksonomy(train, heard), "suggest", seed=seed)
        scores = {
            "the item's tags (MP)": _f1(_bll_mp(train, posts, 0), posts),
            "the user's recent tags (BLL)": _f1(_bll_mp(train, posts, 1), posts),
            "BLL+MP": max(_f1(_bll_mp(train, posts, share), posts) for share in USER_SHARES),
        }
        for name, model in ("ITM alone", lore.models["itm"]), ("`taglore.fit`", lore):
            answer = model.suggest(posts["item"], user=posts["user"], on_unknown="fallback")
            scores[name] = _f1(answer, posts)
        for name, score in scores.items():
            found.setdefault(name, []).append(score)
    header("method", "F1@5", "against BLL+MP", "on each split")
    for name, scores in found.items():
        ratios = ", ".join(f"{ratio:.2f}" for ratio in np.divide(scores, found["BLL+MP"]))
        ratio = np.mean(scores) / np.mean(found["BLL+MP"])
        row(name, f"{np.mean(scores):.3f}", f"{ratio:.2f}×", ratios)


def _split(taggings, seed):
    """Dates are mostly months, so ties are broken by a shuffle."""
    posts = taggings.group_by(POST).agg(pl.col("time").max(), "tag").sort(POST)
    posts = posts.sample(fraction=1, shuffle=True, seed=seed).filter(pl.len().over("user") > 1)
    latest = posts.sort("time", maintain_order=True).unique("user", keep="last").sort("user")
    return taggings.join(latest, on=POST, how="anti"), latest.with_row_index("query")


def _bll_mp(train, posts, user_share):
    """Kowald et al.'s mix. It is told the time of the post, which taglore is not."""

    def shares(column, weight, share):
        uses = posts.select("query", column, now="time").join(train, on=column)
        sums = uses.group_by("query", "tag").agg(score=weight.sum())
        return sums.with_columns(
            score=share * pl.col("score") / pl.col("score").sum().over("query")
        )

    days = (pl.col("now") - pl.col("time")).dt.total_days().clip(0)
    of_user = shares("user", (days + 1) ** -0.5, user_share)
    of_item = shares("item", pl.col("tag").is_not_null(), 1 - user_share)
    mixed = pl.concat([of_user, of_item], how="vertical_relaxed").filter(pl.col("score") > 0)
    totals = mixed.group_by("query", "tag").agg(pl.col("score").sum())
    return totals.sort("score", "tag", descending=True).group_by("query").head(5)


def _f1(answer, posts):
    """The mean of each post's F1, with five tags suggested."""
    truth = (
        posts.select("query", "tag").explode("tag").with_columns(pl.col("tag").str.to_lowercase())
    )
    guesses = answer.select(pl.col("query").cast(pl.UInt32), pl.col("tag").str.to_lowercase())
    n_right = np.bincount(guesses.join(truth, on=["query", "tag"])["query"], minlength=len(posts))
    return float(np.mean(2 * n_right / (5 + posts["tag"].list.len().to_numpy())))
