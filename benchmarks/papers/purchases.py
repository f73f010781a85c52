"""The scoring paper's Figures 3 and 4, on its generated data."""

import numpy as np

from benchmarks.papers import plots
from benchmarks.quality.best import baselines, measures
from benchmarks.store import result
from taglore import synthetic
from taglore.models import FFSM, PFSM

N_FIGURE_SETS = 10
N_PURCHASES, N_FALSE, N_TAGS = (5, 10, 20, 50, 100), (1, 3, 10, 20, 30), (5, 15)
LINES = {"FFSM": plots.GREEN, "PFSM": plots.BLUE, "popularity": plots.ORANGE, "random": "grey"}


def run(_options):
    yield from _figure("purchases", "purchases a user", N_PURCHASES, lambda n: (n, 0))
    yield from _figure("contamination", "false tags an item", N_FALSE, lambda n: (100, n))


def _figure(name, axis_label, steps, sizes_at):
    figure, panels = plots.panels(2, 4, size=(2.5, 2.3), sharex=True)
    settings = [(kind, n_tags) for kind in ("D1", "D2") for n_tags in N_TAGS]
    for column, (kind, n_tags) in zip(panels.T, settings, strict=True):
        found = [
            [_on_one_set(kind, n_tags, *sizes_at(step), seed) for seed in range(N_FIGURE_SETS)]
            for step in steps
        ]
        for method, colour in LINES.items():
            scores = np.array([[list(one[method].values()) for one in sets] for sets in found])
            means, spreads = scores.mean(axis=1).T, scores.std(axis=1, ddof=1).T
            for step, (hit_rate, ndcg) in zip(steps, means.T, strict=True):
                labels = {"data": f"{kind}, {n_tags} tags", "case": f"{step} {axis_label}"}
                scored = {"HR@10": hit_rate, "nDCG@10": ndcg}
                yield result(method, scored, **labels, run=f"mean of {N_FIGURE_SETS}")
            for panel, mean, spread in zip(column, means, spreads, strict=True):
                panel.errorbar(steps, mean, spread, marker=".", color=colour, label=method)
        column[0].set_title(f"{kind}, {n_tags} tags an item")
        column[1].set_xlabel(axis_label)
    panels[0, 0].set_ylabel("HR@10")
    panels[1, 0].set_ylabel("nDCG@10")
    handles = panels[0, 0].get_legend_handles_labels()
    figure.legend(*handles, frameon=False, loc="outside lower center", ncols=len(LINES))
    plots.save(figure, name)


def _on_one_set(kind, n_tags, n_purchases, n_false, seed):
    sample = synthetic.purchases(kind, tags_an_item=n_tags, purchases_a_user=n_purchases, seed=seed)
    data = synthetic.contaminated(sample.data, n_false, seed=seed)
    tables = baselines(data, seed)
    for model in FFSM(chains=2), PFSM(chains=2, n_sweeps=200):
        tables[type(model).__name__] = model.fit(data).tag_items_
    return {name: measures(table, sample) for name, table in tables.items()}
