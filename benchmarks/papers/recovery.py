"""Figures 3, 4 and 8 of the ITM paper: Δ between learned and true topics, on its generator."""

import itertools
import multiprocessing
from concurrent.futures import ProcessPoolExecutor

import numpy as np

from benchmarks.papers import plots
from benchmarks.store import result
from taglore.models import HDP, HDPITM, ITM, LDA
from taglore.synthetic import bookmarks, deviation

LEVELS = (0.01, 0.05, 0.1, 0.5, 1)
RUNS = 5

_AS_PUBLISHED = {"n_topics": 10, "n_sweeps": 1000}
_GROWING = {**_AS_PUBLISHED, "grow_sweeps": 500, "split_merge": False}
_RANDOM_INTERESTS = {"n_interests": 3, "warm_sweeps": 0}
MODELS = {
    "LDA 10": (LDA, _AS_PUBLISHED),
    "LDA 30": (LDA, {**_AS_PUBLISHED, "n_topics": 30}),
    "ITM 10 × 3": (ITM, {**_AS_PUBLISHED, "n_interests": 3}),
    "ITM 10 × 3, random start": (ITM, _AS_PUBLISHED | _RANDOM_INTERESTS),
    "HDP": (HDP, {**_GROWING, "freeze": False}),
    "HDPITM": (HDPITM, {**_GROWING, **_RANDOM_INTERESTS, "freeze": False}),
    "HDP+LDA": (HDP, _GROWING),
    "HDPITM+ITM": (HDPITM, _GROWING | _RANDOM_INTERESTS),
    "`HDP()`": (HDP, {}),
    "`HDPITM()`": (HDPITM, {}),
    "LDA 10, fixed priors": (LDA, {**_AS_PUBLISHED, "learn_priors": False}),
    "ITM 10 × 3, fixed priors": (
        ITM,
        {**_AS_PUBLISHED, **_RANDOM_INTERESTS, "learn_priors": False},
    ),
}
_LINES = {"LDA 10": plots.BLUE, "LDA 30": plots.SKY, "ITM 10 × 3": plots.RED}
_LINES["ITM 10 × 3, random start"] = plots.ORANGE


def run(_options):
    settings = list(itertools.product(LEVELS, LEVELS, range(RUNS)))
    with ProcessPoolExecutor(mp_context=multiprocessing.get_context("spawn")) as pool:
        found = np.array(list(pool.map(_deviations, *zip(*settings, strict=True))))
    # By model: [ambiguity, interest spread, run].
    by_model = dict(zip(MODELS, found.T.reshape(-1, len(LEVELS), len(LEVELS), RUNS), strict=True))

    for name, deltas in by_model.items():
        for seed, row in enumerate(deltas.reshape(len(LEVELS), -1).T):
            measures = {f"Δ at {level}": delta for level, delta in zip(LEVELS, row, strict=True)}
            yield result(name, measures, run=seed)
    lead = (by_model["LDA 10"] - by_model["ITM 10 × 3"])[-1].ravel()
    print(f"\nAt ambiguity 1, LDA 10's Δ less ITM's is {lead.mean():.1f} ± {_error(lead):.1f}.")
    print(f"ITM's is the lower on {(lead > 0).sum()} of the {lead.size} sets.")
    _draw_regimes(by_model)
    _draw_grids(by_model, ["LDA 10", "ITM 10 × 3"], "recovery-finite")
    _draw_grids(by_model, ["HDP", "HDPITM", "HDP+LDA", "HDPITM+ITM"], "recovery-infinite")


def _deviations(ambiguity, spread, number):
    seed = LEVELS.index(spread) * RUNS + number
    sample = bookmarks(ambiguity=ambiguity, interest_spread=spread, seed=seed)
    how = {"seed": seed, "threads": 1, "progress": False}
    models = (kind(**settings, **how).fit(sample.data) for kind, settings in MODELS.values())
    return [deviation(model.item_topics_, sample.item_topics) for model in models]


def _error(values):
    return values.std(axis=-1, ddof=1) / np.sqrt(values.shape[-1])


def _draw_regimes(by_model):
    figure, axes = plots.panels(2, 2, sharey=True)
    regimes = {
        "High ambiguity (1)": ("interest spread", np.s_[-1]),
        "Low ambiguity (0.01)": ("interest spread", np.s_[0]),
        "High interest spread (1)": ("ambiguity", np.s_[:, -1]),
        "Low interest spread (0.01)": ("ambiguity", np.s_[:, 0]),
    }
    for panel, (title, (varied, cut)) in zip(axes.flat, regimes.items(), strict=True):
        for (name, colour), marker in zip(_LINES.items(), "os^v", strict=True):
            deltas = by_model[name][cut]
            style = {"color": colour, "marker": marker, "markersize": 4, "label": name}
            panel.errorbar(LEVELS, deltas.mean(axis=1), _error(deltas), elinewidth=0.7, **style)
        panel.set(title=title, xlabel=varied, ylabel="Δ", xscale="log")
        panel.set_xticks(LEVELS, LEVELS)
    axes[0, 0].set_ylim(bottom=0)
    figure.legend(*axes[0, 0].get_legend_handles_labels(), loc="outside lower center", ncols=4)
    plots.save(figure, "recovery-regimes")


def _draw_grids(by_model, names, file_name):
    figure, axes = plots.panels(len(names) // 2, 2)
    largest = max(by_model[name].mean(axis=2).max() for name in names)
    for panel, name in zip(axes.flat, names, strict=True):
        means = by_model[name].mean(axis=2)
        panel.imshow(means, origin="lower", cmap="Blues", vmin=0, vmax=largest, aspect="auto")
        for (y, x), mean in np.ndenumerate(means):
            colour = "white" if mean > 0.6 * largest else "black"
            panel.text(x, y, f"{mean:.0f}", ha="center", va="center", color=colour)
        panel.set(title=f"Δ of {name}", xlabel="interest spread", ylabel="ambiguity")
        panel.set_xticks(range(len(LEVELS)), LEVELS)
        panel.set_yticks(range(len(LEVELS)), LEVELS)
    plots.save(figure, file_name)
