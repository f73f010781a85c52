"""The `best` job: PFSM's scores, blended with a plain count of what each tag's fans choose."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np

from taglore.answers.catalog import Catalog
from taglore.answers.ranking import Positions, Scores
from taglore.data.matrices import shares_or_even
from taglore.jobs.blending import FEWEST_QUESTIONS, Blend, Question
from taglore.jobs.job import Job, Stored
from taglore.jobs.workshop import Workshop
from taglore.models import CPFSM, PFSM
from taglore.validation import splits
from taglore.validation.fans import answerable_fans

_METRIC = "nDCG@10"

_USUAL_WEIGHTS = {"PFSM": 0.6, "fans": 0.4}
_HELD_OUT_SHARE, _MOST_QUESTIONS = 0.2, 1000


class Best(Job):
    """Scores cells for `answer_best`."""

    def __init__(self, evidence: "_Evidence", blend: Blend) -> None:
        self._evidence, self.blends = evidence, {"best": blend}

    @classmethod
    def fit(cls, workshop: Workshop) -> "Best":
        pfsm = workshop.scoring_model()
        assert pfsm is not None  # or the job would not be supported
        workshop.model(CPFSM._name)  # for `related_tags`
        blend = workshop.blend("best", _USUAL_WEIGHTS, lambda: _questions(workshop, pfsm), _METRIC)
        return cls(_Evidence(workshop.catalog, pfsm), blend)

    def qualities(self, cells: Positions) -> Scores:
        signals, weights = self._evidence.signals(cells), self.blends["best"].weights
        return shares_or_even(weights["PFSM"] * signals["PFSM"] + weights["fans"] * signals["fans"])

    @classmethod
    def _restored(cls, stored: Stored) -> "Best":
        return cls(_Evidence(stored.catalog, stored.models["pfsm"]), stored.blends["best"])


class _Evidence:
    def __init__(self, catalog: Catalog, pfsm: PFSM) -> None:
        self._catalog, self._scores = catalog, pfsm._fitted

    def signals(self, cells: Positions) -> dict[str, Any]:
        """[start, cell], for all the cells of one tag. A row sums to 1, or is all zeros."""
        return {"PFSM": self._scores.qualities(cells), "fans": self._fans(cells)[None]}

    def _fans(self, cells: Positions) -> Scores:
        """How much more than usual the item's users have the tag on their other items.

        In PFSM a broad tag keeps only what no narrower one explains. Here tags do not compete.
        """
        fit, choosers = self._fit[cells], self._catalog.audience[self._catalog.cell_items[cells]]
        of_users, sizes = choosers.T @ fit, self._n_chosen
        usual = of_users.sum() / sizes.sum()
        per_item = 1 / np.maximum(sizes, 1)
        excess = choosers @ ((of_users - usual * (sizes - 1)) * per_item) - fit * (
            choosers @ per_item
        )
        votes = fit * np.maximum(excess, 0)
        return (votes / max(votes.sum(), 1e-30)).astype(np.float32)

    @cached_property
    def _fit(self) -> Scores:
        """[cell]: its uses, as a share of those of the item's commonest tag."""
        counts = self._catalog.tag_counts
        return counts.data / counts.max(axis=1).toarray()[self._catalog.cell_items]

    @cached_property
    def _n_chosen(self) -> Any:
        return self._catalog.audience.sum(axis=0).astype(np.float64)


def _questions(workshop: Workshop, pfsm: PFSM) -> Iterator[Question]:
    """Experts know best: a tag's list should have what its fans went on to like."""
    random = np.random.default_rng(workshop.effort.seed)
    train, held_out = splits.by_pair(workshop.catalog.data, _HELD_OUT_SHARE, random)
    fans = list(answerable_fans(train, held_out, _MOST_QUESTIONS, random))
    if len(fans) < FEWEST_QUESTIONS:
        return
    catalog = Catalog(train)
    evidence = _Evidence(catalog, workshop.effort.scoring_model(catalog, trial_of=pfsm))
    for user, tag, liked in fans:
        items, cells = catalog.cells_of_tag(tag)
        signals = np.stack([rows.mean(axis=0) for rows in evidence.signals(cells).values()])
        is_new = ~np.isin(items, catalog.seen_by(user))
        signals = signals[:, is_new] / signals.max()
        yield Question(signals, catalog.popularity[items[is_new]], np.isin(items[is_new], liked))
