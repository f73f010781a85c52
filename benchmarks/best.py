"""The best items for a tag where the truth is known, and the scoring paper's Figures 3 and 4."""

from collections import defaultdict

import numpy as np

import taglore
from benchmarks import plots
from benchmarks.common import header, row
from taglore import synthetic
from taglore.models import CPFSM, FFSM, PFSM

N_SETS, N_FIGURE_SETS = 10, 3
N_PURCHASES, N_FALSE, N_TAGS = (5, 10, 20, 50, 100), (1, 3, 10, 20, 30), (5, 15)
LINES = {"FFSM": plots.GREEN, "PFSM": plots.BLUE, "popularity": plots.ORANGE, "random": "grey"}


def run(_sets):
    found = defaultdict(list)
    for seed in range(N_SETS):
        sample = synthetic.purchases("D2", seed=seed)
        tables = _baselines(sample.data, seed)
        for model in FFSM(), PFSM(), PFSM(alpha=0.5, beta=0.5), CPFSM(n_sweeps=200):
            name = (
                "PFSM with the true priors" if getattr(model, "alpha", 0) else type(model).__name__
            )
            tables[name] = model.fit(sample.data).tag_items_
        tables["`taglore.fit`"] = _asking(taglore.fit(sample.data, "best"), sample)
        for name, table in tables.items():
            found[name].append(_measures(table, sample))
    header("method", "HR@10", "against popularity", "nDCG@10")
    for name, measures in found.items():
        (hit_rate, ndcg), spread = np.mean(measures, axis=0), np.std(measures, axis=0, ddof=1)[0]
        ratio = hit_rate / np.mean(found["popularity"], axis=0)[0]
        row(name, f"{hit_rate:.3f} ± {spread:.3f}", f"{ratio:.2f}×", f"{ndcg:.3f}")
    _figure("purchases", "purchases a user", N_PURCHASES, lambda n: (n, 0))
    _figure("contamination", "false tags an item", N_FALSE, lambda n: (100, n))


def _baselines(data, seed):
    """[tag, item]."""
    tags, items = data.taggings["tag"].rank("dense") - 1, data.taggings["item"].cast(int)
    marks = np.zeros((tags.max() + 1, items.max() + 1))
    marks[tags, items] = 1
    bought = np.bincount(data.interactions["item"].cast(int), minlength=marks.shape[1])
    noise = np.random.default_rng([seed, 1]).random(marks.shape)  # not the generator's own stream
    return {"random": marks * noise, "popularity": marks * (bought + noise)}


def _asking(lore, sample):
    answer, table = lore.best(lore.models["pfsm"].tags_), np.zeros_like(sample.tag_items)
    table[answer["query"], answer["item"].cast(int)] = 1 / answer["rank"]
    return table


def _measures(table, sample):
    return synthetic.hit_rate(table, sample.tag_items), synthetic.ndcg(table, sample.tag_items)


def _figure(name, axis_label, steps, sizes_at):
    print()
    figure, panels = plots.panels(2, 4, size=(2.5, 2.3), sharex=True)
    header("HR@10 by " + axis_label, "method", *steps)
    settings = [(kind, n_tags) for kind in ("D1", "D2") for n_tags in N_TAGS]
    for column, (kind, n_tags) in zip(panels.T, settings, strict=True):
        found = [
            [_on_one_set(kind, n_tags, *sizes_at(step), seed) for seed in range(N_FIGURE_SETS)]
            for step in steps
        ]
        for method, colour in LINES.items():
            scores = np.array([[one[method] for one in sets] for sets in found])
            means, spreads = scores.mean(axis=1).T, scores.std(axis=1, ddof=1).T
            row(f"{kind}, {n_tags} tags", method, *(f"{mean:.2f}" for mean in means[0]))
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
    tables = _baselines(data, seed)
    for model in FFSM(chains=2), PFSM(chains=2, n_sweeps=200):
        tables[type(model).__name__] = model.fit(data).tag_items_
    return {name: _measures(table, sample) for name, table in tables.items()}
