"""Tag audits: a tag is trusted if the item's users, text and other tags bear it out."""

from collections.abc import Iterator

import numpy as np
from scipy.special import expit

from taglore.answers.audit import audit, doubtful
from taglore.data.catalog import Catalog
from taglore.data.matrices import Positions, Scores
from taglore.data.needs import TAGGINGS
from taglore.evaluation.examples import planted_cells
from taglore.evaluation.holdouts import Example, Holdout, Splits
from taglore.models import PFSM, LabeledLDA
from taglore.ranking.scorer import Batch, Candidates, Query, Reasons
from taglore.signals import tag_lifts
from taglore.tasks.task import Priors, Task, Variant

_PRIORS: Priors = {
    tag_lifts.UserLift: 0.3,
    tag_lifts.TextLift: 0.3,
    tag_lifts.EmbeddingLift: 0.3,
    tag_lifts.NameLift: 0.3,
    tag_lifts.TagLift: 0.5,
    tag_lifts.UseCount: 0.2,
    tag_lifts.PFSMCredit: 0.07,
    tag_lifts.WordCredit: 0.1,
}
_TELLING, _MOST_REASONS = 0.05, 3


class Audit(Task):
    """Its answers are cells, and a score is the chance that the cell's tag is right."""

    title, metric, is_logarithmic, splits_by_time = "Audits", "recall@1", True, False
    needs, questions, models = (TAGGINGS,), (audit, doubtful), (PFSM, LabeledLDA)
    transform = None
    variants = (Variant("default", "audit", _PRIORS),)

    @classmethod
    def holdouts(cls, splits: Splits) -> Iterator[Holdout]:
        """Some items get a false tag, which should be their least trusted."""
        random = splits.random(for_split=True)
        data, planted = planted_cells(splits.data, splits.planted_share, splits.most, random)
        tags, examples = (train := Catalog(data)).tag_counts.indices.astype(np.intp), []
        for item, tag in planted.iter_rows():
            cells = train.cells_of_item(item)
            if len(false := cells[tags[cells] == tag]):
                examples.append(Example(Query.about(item), false, item, cells))
        popularity, baseline = train.tag_popularity[tags], ("rarest tag", None)
        yield Holdout(train, examples, popularity, sign=-1, baseline=baseline, counted_as=tags)

    def score(self, batch: Batch, candidates: Candidates) -> Scores:
        return expit(tag_lifts.GAIN * super().score(batch, candidates))

    def reasons(self, query: Query, answers: Positions) -> Reasons:
        """Those of the signals that moved each score most, in the direction that it went."""
        weights = [self.blends["default"].weights[name] for name in self.signals]
        parts = self.features(list(self.signals), Batch([query]), answers)[0].T * weights
        parts *= np.sign(parts.sum(axis=1, keepdims=True))
        by_signal = [signal.reasons(query, answers) for signal in self.signals.values()]
        return [
            [
                reason
                for signal in np.argsort(-own, kind="stable")[:_MOST_REASONS]
                if own[signal] >= _TELLING
                for reason in by_signal[signal][place]
            ]
            for place, own in enumerate(parts)
        ]
