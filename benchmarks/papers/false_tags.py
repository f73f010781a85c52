"""The scoring paper's Figure 5, on Last.fm: true tags found, against false tags planted."""

import numpy as np
import polars as pl

import taglore
from benchmarks.common import LASTFM
from benchmarks.papers import plots
from benchmarks.quality.audit import Task, leading_tags
from benchmarks.quality.listeners import positions
from benchmarks.store import result
from taglore.models import FFSM, PFSM

N_FALSE = (1, 3, 5, 10, 20, 30)


def run(options):
    clean, found = leading_tags(options.read(LASTFM), 10), {}
    for n_false in N_FALSE:
        task = Task(clean, n_true=10, n_false=n_false, seed=0)
        for line, table in methods(task).items():
            found.setdefault(line, []).append(task.measures(table))
    figure, panels = plots.panels(1, 2, size=(4.2, 3))
    for (name, colour, style), measures in found.items():
        for n_false, (hit_rate, ndcg) in zip(N_FALSE, measures, strict=True):
            yield result(name, {"HR@10": hit_rate, "nDCG@10": ndcg}, case=f"{n_false} false tags")
        for panel, values in zip(panels, np.transpose(measures), strict=True):
            panel.plot(N_FALSE, values, style, color=colour, label=name)
    for panel, measure in zip(panels, ("HR@10", "nDCG@10"), strict=True):
        panel.set(xlabel="false tags beside 10 true ones", ylabel=measure)
    figure.legend(*panels[0].get_legend_handles_labels(), frameon=False, loc="outside right")
    plots.save(figure, "false-tags")


def methods(task):
    """Each one's name, colour and style, with its scores [item, tag]."""
    scores = {("tag frequency", plots.ORANGE, "--"): task.frequency}
    for kind, colour in (FFSM, plots.GREEN), (PFSM, plots.BLUE):
        phi = _phi(task, kind(chains=2).fit(task.data))
        scores[kind.__name__, colour, ":"] = phi
        scores[f"{kind.__name__} × frequency", colour, "-"] = phi * task.frequency
    return scores | {("taglore.fit", plots.RED, "-"): task.asking(taglore.fit(task.data, "audit"))}


def _phi(task, model):
    rows, columns = (
        positions(names, pl.Series(own))
        for names, own in ((task.items, model.items_), (task.tags, model.tags_))
    )
    return model.tag_items_.toarray().T[np.ix_(rows, columns)]
