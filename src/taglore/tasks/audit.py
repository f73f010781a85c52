"""Tag audits: a tag is trusted if the item's users, text and other tags bear it out."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
import scipy

from taglore.answers.audit import audit, doubtful
from taglore.data.catalog import Catalog
from taglore.data.matrices import Positions, Scores
from taglore.data.needs import TAGGINGS
from taglore.evaluation.examples import planted_cells
from taglore.evaluation.holdouts import Example, Holdout, Splits
from taglore.models import PFSM, LabeledLDA
from taglore.ranking.scorer import Batch, Candidates, Query, Reasons
from taglore.signals import agreement, tag_lifts
from taglore.signals.fitting import FitContext
from taglore.tasks.task import Priors, Task, Variant

_PRIORS: Priors = {
    tag_lifts.UserLift: 0.3,
    tag_lifts.TextLift: 0.3,
    tag_lifts.TitleLift: 0.15,
    tag_lifts.EmbeddingLift: 0.3,
    tag_lifts.NameLift: 0.3,
    tag_lifts.TagLift: 0.5,
    tag_lifts.UseCount: 0.2,
    tag_lifts.PFSMCredit: 0.07,
    tag_lifts.WordCredit: 0.1,
}
# A planted tag has no tagger and comes once, so it would teach only that.
_FIXED: Priors = {agreement.Agreement: 0.6, agreement.TaggerRecord: 0.6, agreement.NamesLift: 0.4}
_CLEARING = tag_lifts.TitleLift, tag_lifts.NameLift, tag_lifts.TextLift, tag_lifts.UserLift
_CLEARS_FROM, _CLEARS_BY, _BREADTH, _FEWEST_ITEMS = 0.3, 2, 2, 100
_TELLING, _MOST_REASONS, _UNSEEN_ITEMS = 0.05, 3, 3


class Audit(Task):
    """Its answers are cells, and a score is the chance that the cell's tag is right."""

    title, metric, is_logarithmic, splits_by_time = "Audits", "recall@1", True, False
    needs, questions, models = (TAGGINGS,), (audit, doubtful), (PFSM, LabeledLDA)
    transform, bytes_a_cell = None, 150
    variants = (
        Variant("default", "audit", _PRIORS),
        Variant("people", "audit by agreement", _FIXED, is_validated=False, is_reported=False),
    )

    @classmethod
    def priors(cls, variant: Variant, context: FitContext) -> dict[str, float]:
        given = context.config.weights.get(cls.name())
        is_overruled = variant.id == "people" and given and not any(k.id in given for k in _FIXED)
        return {} if is_overruled else super().priors(variant, context)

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
        odds = tag_lifts.GAIN * super().score(batch, candidates)
        if people := self.blends.get("people"):
            softened = odds * self._narrowness[candidates] + self._cleared(batch, candidates)
            odds = np.where(odds < 0, np.minimum(softened, 0), odds)
            signals = (self.signals[name] for name in people.weights if name in self.signals)
            scale = sum(_FIXED[type(signal)] for signal in signals)
            odds += scale * self.blended(
                [self.coefficients["people"]] * len(batch), batch, candidates
            )
            odds = np.where(odds < 0, odds * self._familiarity[candidates], odds)
        return scipy.special.expit(odds)

    def _cleared(self, batch: Batch, candidates: Candidates) -> Scores:
        """One good reason for a tag outweighs its being unusual among the item's other tags."""
        lifts = self.features(
            [tag_lifts.TagLift.id, *(kind.id for kind in _CLEARING)], batch, candidates
        )
        return _CLEARS_BY * np.maximum(lifts[:, 1:].max(axis=1) - _CLEARS_FROM, 0)

    @cached_property
    def _familiarity(self) -> Scores:
        """[cell]. Of a tag on few items it is not known where it belongs."""
        sizes = np.diff(self.catalog.tag_items.indptr)[self.catalog.tag_counts.indices]
        return (sizes / (sizes + _UNSEEN_ITEMS)).astype(np.float32)

    @cached_property
    def _narrowness(self) -> Scores:
        """[cell]. A tag that is on half of all items is seldom wrong, wherever it is unusual."""
        n_items = max(int(np.count_nonzero(self.catalog.item_sizes)), _FEWEST_ITEMS)
        shares = np.minimum(np.diff(self.catalog.tag_items.indptr) / n_items, 1 / 2)
        return ((1 - shares) ** _BREADTH).astype(np.float32)[self.catalog.tag_counts.indices]

    def reasons(self, query: Query, answers: Positions) -> Reasons:
        """Those of the signals that moved each score most, in the direction that it went."""
        by_name = {n: w for blend in self.blends.values() for n, w in blend.weights.items()}
        weights = [
            by_name[n] / (tag_lifts.GAIN if type(s) in _FIXED else 1)
            for n, s in self.signals.items()
        ]
        parts = self.features(list(self.signals), Batch([query]), answers)[0].T * weights
        parts *= np.sign(self.score(Batch([query]), answers).T - 1 / 2)
        by_signal = [signal.reasons(query, answers) for signal in self.signals.values()]
        leading = np.argsort(-parts, kind="stable")[:, :_MOST_REASONS].tolist()
        n_telling = (parts >= _TELLING).sum(axis=1).tolist()
        return [
            [reason for signal in signals[:n] for reason in by_signal[signal][place]]
            for place, (signals, n) in enumerate(zip(leading, n_telling, strict=True))
        ]
