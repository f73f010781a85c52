"""Figures 5 and 9 of the ITM paper, on Last.fm: how many right artists the first x hold."""

import numpy as np
import polars as pl

import taglore
from benchmarks.papers import plots
from benchmarks.quality.listeners import Judge, nearest
from benchmarks.store import result
from taglore.models import HDP, HDPITM, ITM, LDA

DEPTH = 100
SEED_RANKS = (1, 10, 50, 200, 500)  # by taggings

_GROWING = {"n_topics": 100, "n_sweeps": 500, "grow_sweeps": 100, "split_merge": False}
MODELS = {
    "LDA 80": (LDA(n_topics=80, n_sweeps=500), plots.SKY),
    "ITM 80 × 40": (ITM(n_topics=80, n_interests=40, n_sweeps=500, warm_sweeps=0), plots.ORANGE),
    "HDP": (HDP(**_GROWING), plots.BLUE),
    "HDPITM": (HDPITM(**_GROWING, n_interests=20, warm_sweeps=0), plots.RED),
}


def run(options):
    judge = Judge(options)
    data = taglore.Folksonomy(judge.taggings)
    defaults = {f"`{kind.__name__}()`": kind() for kind in (HDP, HDPITM)}
    curves = {}
    for name, model in ({name: model for name, (model, _) in MODELS.items()} | defaults).items():
        ranked = nearest(judge.by_first_chain(model.fit(data)), DEPTH)
        curves[name] = np.take_along_axis(judge.relevant, ranked, axis=1).cumsum(axis=1)
        found = {"topics": model.n_topics_}
        found |= {"interests": model.n_interests_} if hasattr(model, "n_interests_") else {}
        found |= {f"in the first {n}": curves[name][:, n - 1].mean() for n in (10, DEPTH)}
        yield result(name, found)
    _draw(judge, curves)


def _draw(judge, curves):
    sizes = judge.artists.to_frame().join(judge.taggings.group_by("item").len(), on="item")
    by_size = sizes.sort("len", "item", descending=True)["item"]
    chosen = {f"Mean of {len(judge.artists):,} artists": slice(None)}
    for artist in (by_size[rank - 1] for rank in SEED_RANKS):
        chosen[judge.titles[artist]] = [judge.artists.index_of(artist)]

    figure, axes = plots.panels(2, 4, size=(2.6, 2.5))
    *of_curves, of_likelihood, of_topics = axes.flat
    for name, (model, colour) in MODELS.items():
        style = {"color": colour, "label": name, "linestyle": "-" if "ITM" in name else "--"}
        for panel, (title, rows) in zip(of_curves, chosen.items(), strict=True):
            panel.plot(np.arange(1, DEPTH + 1), curves[name][rows].mean(axis=0), **style)
            panel.set(title=title, xlabel="retrieved", ylabel="relevant", ylim=(0, 30))
        trace = model.trace_.with_columns(pl.col("log_likelihood") / len(judge.taggings))
        of_likelihood.plot(trace["sweep"], trace["log_likelihood"], **style)
        if "n_topics" in trace:
            of_topics.plot(trace["sweep"], trace["n_topics"], **style)
    of_likelihood.set(title="Log likelihood a tag", xlabel="sweep")
    of_topics.set(title="Topics", xlabel="sweep")
    figure.legend(*of_likelihood.get_legend_handles_labels(), loc="outside lower center", ncols=4)
    plots.save(figure, "retrieval")
