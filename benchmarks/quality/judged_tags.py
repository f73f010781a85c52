"""Wrong and missing tags, as people judged them: in the genome's survey, and by editing posts."""

import numpy as np
import polars as pl
from sklearn.metrics import roc_auc_score

import taglore
from benchmarks.quality import sites
from benchmarks.quality.text_peers import WITHOUT_EMBEDDINGS, minilm
from benchmarks.store import DEFAULT, result

AUC, RECALL = "AUC", "recall@3"
EDITED = "stackexchange-bicycles-meta", "stackexchange-french-meta"
CELL, TAG = ["item", "tag"], pl.col("tag").str.to_lowercase()
FITS = {DEFAULT: "auto", WITHOUT_EMBEDDINGS: None}
BY_NAME = "MiniLM to the tag's name"


def survey(options):
    """Each `item` and `tag`, and whether it `is_right`: a mean of 4 or more, or 2 or less."""
    answers = pl.read_csv(options.folder / "tag-genome-survey/survey.csv").filter(
        pl.col("score") > 0
    )
    means = answers.group_by(item=pl.col("movieId").cast(pl.String), tag=TAG).agg(pl.mean("score"))
    means = means.filter(~pl.col("score").is_between(2, 4, closed="none")).sort(CELL)
    return means.with_columns(is_right=pl.col("score") >= 4).rename({"score": "mean"})


def run(options):
    yield from _surveyed(options)
    yield from _edited(options)


def _surveyed(options):
    data = options.read("ml-latest-small/tags.csv")
    uses = data.taggings.group_by("item", TAG).len()
    uses = uses.with_columns(share=pl.col("len") / pl.col("len").sum().over("item"))
    sizes = uses.group_by("tag").len("size")
    judged = survey(options).join(uses, "item", how="semi").join(sizes, "tag").sort(CELL)
    applied, absent = judged.join(uses, CELL).sort(CELL), judged.join(uses, CELL, "anti")
    if options.peers:
        for name, column in (
            ("the tag's uses on the item", "len"),
            ("the tag's share of the item's uses", "share"),
        ):
            yield result(name, _auc(applied, applied[column]), case="wrong tags")
        yield result("the tag's popularity", _auc(absent, absent["size"]), case="tags not applied")
    for name, embeddings in FITS.items() if options.default else ():
        lore = options.fit(data, ["audit", "suggest"], embeddings=embeddings)
        trusts = lore.audit(applied["item"].unique())
        yield result(name, _auc(applied, _scores_of(applied, trusts)), case="wrong tags")
        scores = _scores_of(absent, _suggested(lore, absent["item"].unique(), len(sizes)))
        yield result(name, _auc(absent, scores), case="tags not applied")


def _edited(options):
    """A site is trained without the tags that editors added, and with those that they removed."""
    found = {}
    for folder in (options.folder / name for name in EDITED):
        site = sites.stack_exchange(folder)
        edits = pl.read_csv(folder / "tag_edits.csv", schema_overrides={"post": pl.String})
        edits = edits.rename({"post": "item"}).join(site.items, "item", how="semi")
        added = edits.filter(action="added").join(site.taggings, CELL, "semi")[CELL].unique()
        removed = edits.filter(action="removed").join(site.taggings, CELL, "anti")[CELL].unique()
        before = site.taggings.join(added, CELL, "anti")[CELL]
        # A removed tag that no post has any more was renamed or retired.
        added, removed = (
            added.join(before, "tag", how="semi"),
            removed.join(before, "tag", how="semi"),
        )
        kept = site.taggings.join(removed, "item", how="semi")[CELL]
        judged = pl.concat([kept.with_columns(is_right=True), removed.with_columns(is_right=False)])
        wanted = added.group_by("item").agg("tag").sort("item")
        with_removed = pl.concat([site.taggings[CELL], removed.sort(CELL)])
        for name, lists, trusts in _methods(options, site, before, wanted["item"], with_removed):
            hits = [np.isin(w, row).mean() for w, row in zip(wanted["tag"], lists, strict=True)]
            rows = judged.with_columns(score=_scores_of(judged, trusts))
            found.setdefault(name, []).append((hits, rows))
    for name, by_site in found.items():
        hits, rows = np.concatenate([h for h, _ in by_site]), pl.concat(r for _, r in by_site)
        yield result(name, {RECALL: hits.mean(), "posts": len(hits)}, case="added by editors")
        yield result(name, _auc(rows, rows["score"]), case="removed by editors")


def _methods(options, site, before, items, with_removed):
    """Each one's top three new tags for the items, and its scores for the cells `with_removed`."""
    if options.peers:
        tags, places = (
            before["tag"].unique().sort(),
            {i: p for p, i in enumerate(site.items["item"])},
        )
        cosines = minilm(site.plain_texts()) @ minilm(tags.str.replace_all("-", " ").to_list()).T
        sizes = np.tile(before["tag"].value_counts().sort("tag")["count"], (len(places), 1))
        for name, scores in ("the tag's popularity", sizes), (BY_NAME, cosines):
            table = site.items.select("item").join(
                tags.to_frame(), how="cross", maintain_order="left_right"
            )
            table = table.with_columns(score=scores.ravel().astype(float))
            best = table.join(before, CELL, "anti").sort(
                "score", descending=True, maintain_order=True
            )
            lists = dict(best.group_by("item").agg(pl.col("tag").head(3)).iter_rows())
            yield name, [lists[item] for item in items], table
    texts = site.items["item", "title", "text"]
    for name, embeddings in FITS.items() if options.default else ():
        suggesting, auditing = (
            options.fit(
                taglore.Folksonomy(rows, site.interactions, texts), job, embeddings=embeddings
            )
            for rows, job in ((before, "suggest"), (with_removed, "audit"))
        )
        lists = _suggested(suggesting, items, 3).group_by("query", maintain_order=True).agg("tag")
        yield name, lists["tag"].to_list(), auditing.audit(with_removed["item"].unique())


def _suggested(lore, items, n):
    answer = lore.suggest(items, n=n, new_only=True)
    return answer.with_columns(item=items.gather(answer["query"]))


def _scores_of(cells, answer):
    scores = answer.select("item", TAG, "score")
    return cells.join(scores, CELL, "left", maintain_order="left")["score"].fill_null(0)


def _auc(cells, scores):
    """With a 95% interval, from 1,000 bootstrap samples."""
    right, scores = cells["is_right"].to_numpy(), scores.to_numpy()
    samples = np.random.default_rng(0).integers(len(right), size=(1000, len(right)))
    low, high = np.quantile([roc_auc_score(right[s], scores[s]) for s in samples], [0.025, 0.975])
    figures = {"low": low, "high": high, "right": right.sum(), "wrong": (~right).sum()}
    return {AUC: roc_auc_score(right, scores)} | figures
