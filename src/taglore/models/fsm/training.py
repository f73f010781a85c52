"""What training FFSM, PFSM and CPFSM share: the data, and tuning on held-out interactions."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from taglore.data import needs
from taglore.errors import UnsupportedJobError
from taglore.evaluation import metrics
from taglore.models.fsm.fitted import FeatureScores
from taglore.models.training import TrainingInput
from taglore.runtime.checkpoint import Checkpoint
from taglore.runtime.executor import Purpose, stream
from taglore.runtime.loop import Run

_HELD_OUT_SHARE, _FEWEST_HELD_OUT, _MOST_HELD_OUT = 0.1, 100, 5000
_MOST_TUNING_USERS, _STEP = 1000, 3.0
_BY_POPULARITY = 0.1  # mixed into held-out probabilities, so that one zero does not dominate


class Config:
    """The training data and the checked settings that all three models share."""

    def __init__(self, inputs: TrainingInput[FeatureScores], *, in_tokens: bool = True) -> None:
        catalog, settings = inputs.catalog, inputs.settings
        if not catalog.tagged_choices.nnz:
            raise UnsupportedJobError(
                f"Scoring tags needs {needs.CHOICES.description}; this data has none."
            )
        max_item_tags = settings.whole("max_item_tags", len(catalog.data.tags), least=1)
        self.n_sweeps, self.tolerance = settings.n_sweeps, settings.tolerance
        self.chains, self.seed = settings.chains, inputs.seed
        self.catalog, self.warm_start = catalog, inputs.warm_start
        self.choices = catalog.choice_tokens if in_tokens else catalog.tagged_choices  # Y
        self.cells = cells = catalog.leading_cells(max_item_tags)  # those that are modelled
        counts, starts = catalog.tag_counts, cells.searchsorted(catalog.tag_counts.indptr)
        self.uses = csr_array((counts.data[cells], counts.indices[cells], starts), counts.shape)
        self.marks = self.uses.sign()  # T, [item, tag]

    def tuned(
        self,
        default: metrics.Settings,
        highest: dict[str, float],
        trials: Callable[[csr_array], Callable[[metrics.Settings], FeatureScores]],
        checkpoint: Checkpoint,
    ) -> metrics.Settings:
        """Tune the settings that `highest` bounds, by the likelihood of held-out interactions.

        An update reuses the values that were chosen before.
        """
        if self.warm_start:
            return default._replace(**self.warm_start.fitted.chosen)

        def limited(settings: metrics.Settings) -> metrics.Settings:
            return settings._replace(**{n: min(getattr(settings, n), highest[n]) for n in highest})

        pairs, random = self.choices.tocoo(), stream(self.seed, Purpose.HOLDOUT)
        is_sampled = np.isin(
            pairs.col, random.permutation(np.unique(pairs.col))[:_MOST_TUNING_USERS]
        )
        # An item's only user may have given it all its tags, which would leak the held-out pair.
        shared = np.flatnonzero(is_sampled & (np.diff(self.choices.indptr)[pairs.row] > 1))
        held = random.permutation(shared)[: min(int(_HELD_OUT_SHARE * len(shared)), _MOST_HELD_OUT)]
        if len(held) < _FEWEST_HELD_OUT or not highest:
            return limited(default)
        rest = self.choices.copy()
        rest.data[held] = 0
        is_held = (rest.data == 0)[is_sampled]
        items, users = pairs.row[is_sampled], pairs.col[is_sampled]
        rest.eliminate_zeros()
        trial, sizes = trials(rest), rest.sum(axis=1) + 1
        popular = _BY_POPULARITY * sizes[items[is_held]] / sizes.sum()

        def outcomes(settings: metrics.Settings) -> list[float]:
            """Normalise over unseen items, or the least personalised model would win."""
            probs = trial(limited(settings)).probs(users, items)
            unseen = np.maximum(1 - np.bincount(users, probs * ~is_held), 1e-3)
            return np.log(probs[is_held] / unseen[users[is_held]] + popular).tolist()

        def kept_outcomes(settings: metrics.Settings) -> list[float]:
            return checkpoint.within("trial", settings).once(lambda: outcomes(settings))

        return limited(
            metrics.climb(limited(default), dict.fromkeys(highest, _STEP), kept_outcomes)
        )

    def scores(
        self, credits: Any, cell_priors: Any, user_weights: csr_array, tag_priors: Any
    ) -> FeatureScores:
        """Build the result. `credits` and `cell_priors` cover only the modelled cells."""
        spread = np.zeros((len(credits) + 1, self.catalog.tag_counts.nnz), np.float32)
        spread[:-1, self.cells], spread[-1, self.cells] = credits, cell_priors
        of_users = user_weights, np.asarray(tag_priors, np.float32)
        return FeatureScores(
            self.catalog, spread[:-1], spread[-1], *of_users, {}, pl.DataFrame(), None
        )


def finished(
    scores: FeatureScores, run: Run, converged: bool | None, used: Any, given: dict[str, float]
) -> FeatureScores:
    chosen = {name: value for name, value in used._asdict().items() if name not in given}
    return replace(scores, chosen=chosen, trace=run.trace_frame(), converged=converged)
