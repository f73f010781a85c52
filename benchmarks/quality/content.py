"""ContentITM beside ITM and LDA on the linked questions, and whether it would help the default."""

import numpy as np

from benchmarks.quality import sites
from benchmarks.quality.linked import NDCG, Questions
from benchmarks.quality.listeners import positions
from benchmarks.quality.text_peers import WITHOUT_EMBEDDINGS
from benchmarks.store import DEFAULT, result
from taglore.models import ITM, LDA, ContentITM

MODELS = {
    "LDA of tags": (LDA, {}),
    "ITM": (ITM, {}),
    "LDA of words": (LDA, {"tokens": "words"}),
    "ContentITM": (ContentITM, {}),
}
CHAINS, WEIGHTS = 4, (0.03, 0.1, 0.3)


def run(options):
    tested = [sites.stack_exchange(options.folder / name) for name in sites.TESTED.values()]
    french = [sites.stack_exchange(options.folder / "stackexchange-french-meta")]
    for seed in options.seeds():
        (parts, scores), tuning = (_scored(options, own, seed) for own in (tested, french))
        for name in MODELS:
            yield result(name, {NDCG: _ndcg(parts, scores, {name: 1})}, run=seed)
        for name in DEFAULT, WITHOUT_EMBEDDINGS:
            mixes = [{name: 1, "ContentITM": weight} for weight in WEIGHTS]
            mix = max(mixes, key=lambda weights: _ndcg(*tuning, weights))
            yield result(name, {NDCG: _ndcg(parts, scores, {name: 1})}, run=seed)
            both, setting = {NDCG: _ndcg(parts, scores, mix)}, f"weight={mix['ContentITM']}"
            yield result(f"{name} + ContentITM", both, run=seed, setting=setting)


def _scored(options, pooled, seed):
    """Each site's questions, and each method's scores [question, item] for them."""
    parts, scores = [Questions(site, site) for site in pooled], []
    for part in parts:
        data = part.train.data()
        models = {
            name: options.fit_model(kind, data, seed, chains=CHAINS, **settings)
            for name, (kind, settings) in MODELS.items()
        }
        for name, embeddings in {DEFAULT: "auto", WITHOUT_EMBEDDINGS: None}.items():
            models[name] = options.fit(data, "similar", seed, embeddings=embeddings)
        scores.append({name: _table(part, model) for name, model in models.items()})
    return parts, scores


def _table(part, model):
    items, asked = part.train.items["item"], part.asked.items["item"]
    answer, table = model.similar(asked, n=len(items)), np.zeros((len(asked), len(items)))
    table[answer["query"], positions(answer["item"], items)] = answer["score"]
    return table


def _ndcg(parts, scores, weights):
    mixed = (sum(weight * own[name] for name, weight in weights.items()) for own in scores)
    gains = [part.gains(part.lists(own)) for part, own in zip(parts, mixed, strict=True)]
    return np.concatenate(gains).mean()
