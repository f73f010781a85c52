"""Tags for an item that has only a short title, such as a product's name."""

import numpy as np

from taglore.data.matrices import Scores, row_of
from taglore.data.needs import TAGGED_TEXTS, TAGGINGS, TITLES
from taglore.evaluation.metrics import is_clear_gain
from taglore.ranking.scorer import ALL, Batch, DenseScorer
from taglore.signals.fitting import FitContext
from taglore.signals.signal import Context, Signal, State
from taglore.signals.text import nearest_vote
from taglore.signals.words import TitleCosine

_TRIED_ITEMS, _LEAST_GAIN = 300, 0.2


class TitleKNN(Signal, DenseScorer):
    """The vote of the tagged items with the most similar titles."""

    id, label, needs = "title_knn", "similar titles", (TAGGINGS, TITLES)

    def __init__(self, context: Context, state: State) -> None:
        super().__init__(context, state)
        self._titles = context.signal(TitleCosine)

    @classmethod
    def fit(cls, context: FitContext) -> State | None:
        """Only where titles foretell tags. The names of bands or films do not."""
        catalog = context.catalog
        if context.parent or TAGGED_TEXTS.is_met(catalog) or not context.has_signal(TitleCosine):
            return None
        tagged, signal = np.flatnonzero(catalog.item_sizes), cls(context, {})
        hits, of_popular = [], []
        for item in tagged[:: len(tagged) // _TRIED_ITEMS + 1].tolist():
            own, votes = row_of(catalog.tag_counts, item)[0], signal.votes(item)
            hits.append(float(votes.any() and votes.argmax() in own))
            of_popular.append(float(catalog.tag_popularity.argmax() in own))
        is_better = is_clear_gain(hits, of_popular, standard_errors=2)
        return {} if is_better and np.mean(hits) >= np.mean(of_popular) + _LEAST_GAIN else None

    def score_all(self, batch: Batch) -> Scores:
        return np.stack([self.votes(query.item) for query in batch])

    def votes(self, item: int | None) -> Scores:
        """[tag], from items other than this one."""
        if item is None:
            return np.zeros(len(self.catalog.data.tags), np.float32)
        cosines = self._titles.products(row_of(self._titles.rows, item), ALL)
        cosines *= self.catalog.item_sizes > 0
        cosines[item] = 0
        return nearest_vote(cosines, self.catalog.tag_marks)
