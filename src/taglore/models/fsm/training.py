"""What training FFSM, PFSM and CPFSM share."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from taglore.data import needs
from taglore.data.catalog import Catalog
from taglore.data.matrices import Positions
from taglore.errors import UnsupportedJobError
from taglore.evaluation import metrics
from taglore.models.fsm.fitted import FeatureScores
from taglore.models.training import TrainingInput, WarmStart
from taglore.runtime.checkpoint import Checkpoint
from taglore.runtime.loop import Run
from taglore.runtime.streams import Purpose, stream

_HELD_OUT_SHARE, _FEWEST_HELD_OUT, _MOST_HELD_OUT = 0.1, 100, 5000
_MOST_ASKED, _STEP = 1000, 3.0
_BY_POPULARITY = 0.1  # of a held-out chance, so that one impossible pair does not decide all


@dataclass(frozen=True, eq=False)
class Scoring:
    """The data and the settings that all three models have."""

    catalog: Catalog
    choices: csr_array  # Y, [item, user]
    cells: Positions  # those that are modelled
    n_sweeps: int | None
    tolerance: float
    chains: int
    seed: int
    warm_start: WarmStart[FeatureScores] | None

    @classmethod
    def checked(cls, inputs: TrainingInput[FeatureScores]) -> "Scoring":
        catalog, settings = inputs.catalog, inputs.settings
        if not catalog.tagged_choices.nnz:
            raise UnsupportedJobError(
                f"Scoring tags needs {needs.CHOICES.description}; this data has none."
            )
        return cls(
            catalog,
            catalog.tagged_choices,
            catalog.leading_cells(settings.whole("max_item_tags", len(catalog.data.tags), least=1)),
            settings.n_sweeps,
            settings.tolerance,
            settings.chains,
            inputs.seed,
            inputs.warm_start,
        )

    @cached_property
    def uses(self) -> csr_array:
        """[item, tag], for the cells that are modelled."""
        counts = self.catalog.tag_counts
        starts = self.cells.searchsorted(counts.indptr)
        return csr_array(
            (counts.data[self.cells], counts.indices[self.cells], starts), counts.shape
        )

    @cached_property
    def marks(self) -> csr_array:
        """T."""
        return self.uses.sign()

    def tuned(
        self,
        usual: metrics.Settings,
        highest: dict[str, float],
        trials: Callable[[csr_array], Callable[[metrics.Settings], FeatureScores]],
        checkpoint: Checkpoint,
    ) -> metrics.Settings:
        """The settings that `highest` names, by how well some users' held-out items are guessed.

        An update keeps those that were chosen before.
        """
        if self.warm_start:
            return usual._replace(**self.warm_start.fitted.chosen)

        def limited(settings: metrics.Settings) -> metrics.Settings:
            return settings._replace(**{n: min(getattr(settings, n), highest[n]) for n in highest})

        pairs, random = self.choices.tocoo(), stream(self.seed, Purpose.HOLDING_OUT)
        is_asked = np.isin(pairs.col, random.permutation(np.unique(pairs.col))[:_MOST_ASKED])
        # An item's only user may have given it all its tags, which would give the pair away.
        shared = np.flatnonzero(is_asked & (np.diff(self.choices.indptr)[pairs.row] > 1))
        held = random.permutation(shared)[: min(int(_HELD_OUT_SHARE * len(shared)), _MOST_HELD_OUT)]
        if len(held) < _FEWEST_HELD_OUT or not highest:
            return limited(usual)
        rest = self.choices.copy()
        rest.data[held] = 0
        is_held, items, users = (rest.data == 0)[is_asked], pairs.row[is_asked], pairs.col[is_asked]
        rest.eliminate_zeros()
        trial, sizes = trials(rest), rest.sum(axis=1) + 1
        popular = _BY_POPULARITY * sizes[items[is_held]] / sizes.sum()

        def outcomes(settings: metrics.Settings) -> list[float]:
            """Among unseen items, or the model that says least about a user would win."""
            chances = trial(limited(settings)).chances(users, items)
            unseen = np.maximum(1 - np.bincount(users, chances * ~is_held), 1e-3)
            return np.log(chances[is_held] / unseen[users[is_held]] + popular).tolist()

        def kept_outcomes(settings: metrics.Settings) -> list[float]:
            return checkpoint.within("trial", settings).once(lambda: outcomes(settings))

        return limited(metrics.climb(limited(usual), dict.fromkeys(highest, _STEP), kept_outcomes))

    def scores(
        self, credits: Any, cell_priors: Any, user_weights: csr_array, tag_priors: Any
    ) -> FeatureScores:
        """From the first two for the modelled cells alone."""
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
    trace = pl.DataFrame(run.trace).sort("chain", "sweep")
    return replace(scores, chosen=chosen, trace=trace, converged=converged)
