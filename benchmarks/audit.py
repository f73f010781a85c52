"""Telling true tags from planted ones on Last.fm, and the scoring paper's Figure 5."""

import numpy as np
import polars as pl
from sklearn.metrics.pairwise import cosine_similarity

import taglore
from benchmarks import plots
from benchmarks.common import LASTFM, SEEDS, header, row
from benchmarks.listeners import positions
from taglore import synthetic
from taglore.models import FFSM, PFSM

N_FALSE = (1, 3, 5, 10, 20, 30)


class Task:
    """Each artist with ten listeners keeps its `n_true` most used tags, and gets false ones."""

    def __init__(self, whole, n_true, n_false, seed):
        heard = whole.interactions.filter(pl.len().over("item") >= 10)
        uses = whole.taggings.join(heard, on="item", how="semi").group_by("item", "tag").len()
        uses = uses.sort("item", "len", pl.col("len").sum().over("tag"), "tag", descending=True)
        uses = uses.filter(pl.len().over("item") >= n_true)
        true = uses.group_by("item", maintain_order=True).head(n_true)["item", "tag"]
        clean = taglore.Folksonomy(true, heard.join(true, on="item", how="semi")["user", "item"])
        self.data, self.n_true = synthetic.contaminated(clean, n_false, seed=seed), n_true
        self.items, self.tags = (self.data.taggings[name].unique().sort() for name in true.columns)
        self.truth, self.marks = self.matrix(clean.taggings), self.matrix(self.data.taggings)
        self.frequency = self.marks.sum(axis=0)
        self.shuffle = np.random.default_rng(seed).permutation(len(self.tags))  # breaks ties

    def matrix(self, table, values=1):
        """[item, tag]."""
        matrix = np.zeros((len(self.items), len(self.tags)))
        matrix[positions(table["item"], self.items), positions(table["tag"], self.tags)] = values
        return matrix

    def measures(self, scores):
        """HR and nDCG, at the number of true tags."""
        tables = np.where(self.marks, scores, -1)[:, self.shuffle], self.truth[:, self.shuffle]
        return synthetic.hit_rate(*tables, n=self.n_true), synthetic.ndcg(*tables, n=self.n_true)

    def asking(self, model):
        answer = model.audit(self.items)
        return self.matrix(answer, 1 / answer["rank"])

    def phi(self, model):
        rows, columns = (
            positions(names, pl.Series(own))
            for names, own in ((self.items, model.items_), (self.tags, model.tags_))
        )
        return model.tag_items_.toarray().T[np.ix_(rows, columns)]

    def neighbour_votes(self):
        """Of the 30 most co-listened artists, under several weightings of voters and of tags."""
        rows = self.data.interactions
        listens = np.zeros((len(self.items), rows["user"].n_unique()))
        listens[positions(rows["item"], self.items), rows["user"].rank("dense") - 1] = 1
        cosines = cosine_similarity(listens) - 2 * np.eye(len(listens))
        is_near = cosines >= np.sort(cosines, axis=1)[:, [-30]]
        votes = [(is_near * cosines**power) @ self.marks for power in (0, 1, 2)]
        return [vote / self.frequency**power for vote in votes for power in (0, 0.5, 0.75, 1)]


def run(sets):
    whole, found = taglore.read(sets / LASTFM), {}
    for seed in SEEDS:
        task = Task(whole, n_true=5, n_false=5, seed=seed)
        for name, tried in {
            "tag frequency": [task.frequency],
            "neighbour vote": task.neighbour_votes(),
            "`FFSM()`": [task.asking(FFSM(seed=seed).fit(task.data))],
            "`PFSM()`": [task.asking(PFSM(seed=seed).fit(task.data))],
            "`taglore.fit`": [task.asking(taglore.fit(task.data, "audit", seed=seed))],
        }.items():
            found.setdefault(name, []).append(max(task.measures(one)[0] for one in tried))
    header("method", "true tags in the top five", "against the vote", "on each seed")
    for name, scores in found.items():
        ratios = np.divide(scores, found["neighbour vote"])
        each = ", ".join(f"{ratio:.2f}" for ratio in ratios)
        row(name, f"{np.mean(scores):.3f}", f"{ratios.mean():.2f}×", each)
    print()
    _figure_5(whole)


def _figure_5(whole):
    found = {}
    for n_false in N_FALSE:
        task = Task(whole, n_true=10, n_false=n_false, seed=0)
        scores = {("tag frequency", plots.ORANGE, "--"): task.frequency}
        for kind, colour in (FFSM, plots.GREEN), (PFSM, plots.BLUE):
            phi = task.phi(kind(chains=2).fit(task.data))
            scores[kind.__name__, colour, ":"] = phi
            scores[f"{kind.__name__} × frequency", colour, "-"] = phi * task.frequency
        scores["taglore.fit", plots.RED, "-"] = task.asking(taglore.fit(task.data, "audit"))
        for line, table in scores.items():
            found.setdefault(line, []).append(task.measures(table))
    figure, panels = plots.panels(1, 2, size=(4.2, 3))
    header("HR@10 with this many false tags", *N_FALSE)
    for (name, colour, style), measures in found.items():
        row(name, *(f"{hit_rate:.3f}" for hit_rate, _ in measures))
        for panel, values in zip(panels, np.transpose(measures), strict=True):
            panel.plot(N_FALSE, values, style, color=colour, label=name)
    for panel, measure in zip(panels, ("HR@10", "nDCG@10"), strict=True):
        panel.set(xlabel="false tags beside 10 true ones", ylabel=measure)
    figure.legend(*panels[0].get_legend_handles_labels(), frameon=False, loc="outside right")
    plots.save(figure, "false-tags")
