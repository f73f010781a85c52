"""The best items for a tag, on generated data where the truth is known."""

import numpy as np

from benchmarks.quality.tuning import described, tune
from benchmarks.store import DEFAULT, result
from taglore import synthetic
from taglore.models import CPFSM, FFSM, PFSM

N_SETS, N_VALIDATION_SETS = 10, 3
MODELS = {
    "`FFSM()`": (FFSM, {}),
    "`PFSM()`": (PFSM, {}),
    "PFSM with the true priors": (PFSM, {"alpha": 0.5, "beta": 0.5}),
    "`CPFSM(n_sweeps=200)`": (CPFSM, {"n_sweeps": 200}),
}


def run(options):
    setting = _tuned_fans() if options.peers else None
    for seed in options.seeds(N_SETS):
        sample = synthetic.purchases("D2", seed=seed)
        if options.peers:
            for name, table in baselines(sample.data, seed).items():
                yield result(name, measures(table, sample), run=seed)
            found = measures(_among_fans(sample.data, **setting), sample)
            yield result(
                "popularity among the tag's fans", found, run=seed, setting=described(setting)
            )
        for name, (kind, settings) in MODELS.items() if options.models else ():
            table = options.fit_model(kind, sample.data, **settings).tag_items_
            yield result(name, measures(table, sample), run=seed)
        if options.default:
            table = _asking(options.fit(sample.data, "best"), sample)
            yield result(DEFAULT, measures(table, sample), run=seed)


def measures(table, sample):
    truth = sample.tag_items
    return {"HR@10": synthetic.hit_rate(table, truth), "nDCG@10": synthetic.ndcg(table, truth)}


def baselines(data, seed):
    """[tag, item]."""
    marks, bought = _matrices(data)
    noise = np.random.default_rng([seed, 1]).random(marks.shape)  # not the generator's own stream
    return {"random": marks * noise, "popularity": marks * (bought.sum(axis=0) + noise)}


def _matrices(data):
    """[tag, item] and [user, item]."""
    tags, items = data.taggings["tag"].rank("dense") - 1, data.taggings["item"].cast(int)
    marks = np.zeros((tags.max() + 1, items.max() + 1))
    marks[tags, items] = 1
    users, items = (data.interactions[name].cast(int).to_numpy() for name in ("user", "item"))
    bought = np.zeros((users.max() + 1, marks.shape[1]))
    np.add.at(bought, (users, items), 1)
    return marks, bought


def _among_fans(data, power, centring):
    """A purchase counts by how much of the tag its buyer buys, less a share of the usual amount."""
    marks, bought = _matrices(data)
    interest = (marks @ bought.T / bought.sum(axis=1)) ** power
    scores = (interest - centring * interest.mean(axis=1, keepdims=True)) @ bought
    return np.where(marks, scores, -np.inf)


def _tuned_fans():
    """On other generated sets than those that are tested."""
    samples = [synthetic.purchases("D2", seed=N_SETS + n) for n in range(N_VALIDATION_SETS)]

    def hit_rate(**setting):
        return np.mean([measures(_among_fans(s.data, **setting), s)["HR@10"] for s in samples])

    return tune(hit_rate, power=(0.5, 1, 2, 3, 4), centring=(0, 0.5, 0.75, 0.9, 1))


def _asking(lore, sample):
    answer, table = (
        lore.best(sample.data.taggings["tag"].unique().sort()),
        np.zeros_like(sample.tag_items),
    )
    table[answer["query"], answer["item"].cast(int)] = 1 / answer["rank"]
    return table
