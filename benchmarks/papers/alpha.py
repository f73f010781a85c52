"""Hybrid PLSA's quality against α, the weight of the users against the tags."""

from benchmarks.common import CITEULIKE, LASTFM
from benchmarks.papers import plots
from benchmarks.quality import liking, recommenders
from benchmarks.store import result
from taglore.models import HybridPLSA

ALPHAS = (0, 0.1, 0.3, 0.5, 0.7, 0.9, 1)
CHAINS = {1: plots.SKY, 8: plots.BLUE}


def run(options):
    figure, panels = plots.panels(1, 2)
    named = ("Last.fm", LASTFM), ("CiteULike-a", CITEULIKE)
    for panel, (name, folder) in zip(panels, named, strict=True):
        task = liking.random_fifth(options.read(folder), seed=0)
        for chains, colour in CHAINS.items():
            settings = {"n_topics": 80, "n_sweeps": 80, "chains": chains}
            scores = [task.asking(HybridPLSA(alpha=a, **settings).fit(task.data())) for a in ALPHAS]
            label = "one chain" if chains == 1 else f"{chains} chains"
            for alpha, score in zip(ALPHAS, scores, strict=True):
                yield result(label, {liking.NDCG: score}, data=name, case=f"α = {alpha}")
            panel.plot(ALPHAS, scores, "o-", color=colour, label=label)
        popular = task.of_scores(recommenders.popularity(task)(task))
        panel.axhline(popular, color=plots.ORANGE, linestyle="--", label="popularity")
        panel.set(title=name, xlabel="α (0 is tags alone, 1 is users alone)", ylim=(0, None))
    panels[0].set_ylabel("nDCG@10")
    panels[0].legend(frameon=False, loc="lower center")
    plots.save(figure, "alpha")
