"""The `audit` job: a tag is trusted if the item's users, text and other tags bear it out."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy.sparse import csr_array
from scipy.special import expit

from taglore.answers.catalog import Catalog
from taglore.answers.ranking import Positions, Reason, Scores
from taglore.data import matrices
from taglore.jobs.blending import FEWEST_QUESTIONS, Blend, Question
from taglore.jobs.job import Job, Stored
from taglore.jobs.signals import company
from taglore.jobs.workshop import Workshop
from taglore.models import PFSM, LabeledLDA
from taglore.validation.contamination import planted_cells

_METRIC = "recall@1"

# Each signal's usual weight, and what it says for a tag and against it.
_SIGNALS = {
    "its users": (0.3, "common on its users' other items", "rare on its users' other items"),
    "its text": (0.3, "common on similar texts", "rare on similar texts"),
    "its other tags": (0.5, "goes with its other tags", "at odds with its other tags"),
    "uses": (0.2, "often given to it", "seldom given to it"),
    "PFSM": (0.07, "draws users to it", "draws few users to it"),
    "labeled LDA": (0.1, "accounts for many of its words", "accounts for few of its words"),
}
_GAIN = 3  # from a mean of log lifts to log odds, as the signals add to one another
_BY_NEIGHBOURS, _LEAST_TRUST = 0.7, 0.01  # in the first round
_TELLING, _MOST_REASONS = 0.05, 3
_PLANTED_SHARE, _MOST_PLANTED = 0.3, 1000


class Audit(Job):
    """Scores cells for `answer_audit` and `answer_doubtful`."""

    def __init__(self, signals: Scores, blend: Blend) -> None:
        self._signals, self.blends = signals, {"audit": blend}
        self._weights = np.array(list(blend.weights.values()), np.float32)
        self.log_odds = _GAIN * np.einsum("s,sc->c", self._weights, signals)

    @classmethod
    def fit(cls, workshop: Workshop) -> "Audit":
        catalog, words = workshop.catalog, workshop.word_model()
        vectors = {"its users": catalog.audience} if catalog.tagged_choices.nnz else {}
        if words is not None:
            counts = words._fitted.words.lexicon.counts
            vectors["its text"] = matrices.tf_idf(counts, matrices.rarity(counts))
        nearest = {name: company.neighbours(catalog, rows) for name, rows in vectors.items()}
        signals = _signals(catalog, nearest, workshop.scoring_model(), words)
        usual = {name: _SIGNALS[name][0] for name in signals}
        blend = workshop.blend(
            "audit", usual, lambda: _questions(workshop, nearest, [*usual]), _METRIC
        )
        return cls(np.array(list(signals.values()), np.float32), blend)

    def reasons(self, cells: Positions) -> list[list[Reason]]:
        """The signals that moved each score most, in the direction that it went."""
        names, parts = list(self.blends["audit"].weights), self._signals[:, cells].T * self._weights
        return [
            [
                Reason("evidence", names[signal], _SIGNALS[names[signal]][1:][bool(sign < 0)])
                for signal in np.argsort(-sign * own, kind="stable")[:_MOST_REASONS]
                if sign * own[signal] >= _TELLING
            ]
            for own, sign in zip(parts, np.sign(self.log_odds[cells]), strict=True)
        ]

    def _own_state(self) -> dict[str, Any]:
        return {"signals": self._signals}

    @classmethod
    def _restored(cls, stored: Stored) -> "Audit":
        return cls(stored.own["signals"], stored.blends["audit"])


def _signals(
    catalog: Catalog, nearest: dict[str, csr_array], pfsm: PFSM | None, words: LabeledLDA | None
) -> dict[str, Any]:
    """Log lifts, [cell]. Votes are taken twice, and the tags doubted at first then count less."""
    items, trusts = catalog.cell_items, catalog.tag_marks.copy()
    logs = np.log(catalog.tag_counts.data, dtype=np.float64)
    uses = logs - np.bincount(items, logs)[items] / np.bincount(items)[items]
    for _ in range(2):
        found = {name: company.among_neighbours(trusts, rows) for name, rows in nearest.items()}
        mean = np.mean(list(found.values()), axis=0) if found else 0
        found["its other tags"] = beside = company.beside_other_tags(catalog, trusts)
        belief = _GAIN * (_BY_NEIGHBOURS * mean + (1 - _BY_NEIGHBOURS) * beside) + uses
        trusts.data[:] = np.maximum(expit(belief), _LEAST_TRUST)
    if np.abs(uses).max() > 1e-6:
        found["uses"] = uses
    models: dict[str, Any] = {"PFSM": pfsm, "labeled LDA": words}
    for name, model in models.items():
        if model is not None:
            found[name] = model._answerer("audit").log_odds
    return found


def _questions(
    workshop: Workshop, nearest: dict[str, csr_array], names: list[str]
) -> Iterator[Question]:
    """Some items get a false tag, which should be their least trusted."""
    effort, random = workshop.effort, np.random.default_rng(workshop.effort.seed)
    data, false = planted_cells(workshop.catalog.data, _PLANTED_SHARE, _MOST_PLANTED, random)
    if len(false) < FEWEST_QUESTIONS:
        return
    catalog, pfsm, words = Catalog(data), workshop.scoring_model(), workshop.word_model()
    pfsm = pfsm and effort.scoring_model(catalog, trial_of=pfsm)
    words = words and effort.word_model(catalog, trial_of=words)
    found = _signals(catalog, nearest, pfsm, words)
    starts, tags = catalog.tag_counts.indptr, catalog.tag_counts.indices
    absent = np.zeros(len(tags))
    doubts = -np.array([found.get(name, absent) for name in names], np.float32)
    for item, tag in false.iter_rows():
        cells = slice(starts[item], starts[item + 1])
        baseline = -catalog.tag_popularity[tags[cells]]
        yield Question(doubts[:, cells], baseline, tags[cells] == tag, is_logarithmic=True)
