"""The factorized feature scoring model."""

from dataclasses import dataclass

from taglore.models.request import Request
from taglore.models.scores.base import ScoringModel
from taglore.models.scores.fitted import FeatureScores


@dataclass(kw_only=True, eq=False)
class FFSM(ScoringModel):
    """Non-negative Θ [user, tag] and Φ [tag, item], with Φ zero off an item's tags, that minimise

        Σ w (Y − ΘΦ)²  +  λ (‖Θ‖² + ‖Φ‖²)

    where w is 1 for an interaction and w₀ elsewhere.

    Args:
        missing_weight: w₀, above 0 and up to 1.
        regularization: λ. Either is chosen on held-out interactions if it is left out.
        max_item_tags: let only this many of each item's tags, the most used on it, score above 0.
        n_sweeps: the exact number of passes over both factors; by default until the fit is level.
        tolerance: level is when ten sweeps lower the objective by less than this share.
        chains: random starts, whose answers are averaged and compared. Each uses one thread.
        seed, threads, progress: as for `LDA`.
    """

    _name = "ffsm"

    missing_weight: float | None = None
    regularization: float | None = None

    def _train(self, request: Request[FeatureScores]) -> FeatureScores:
        from taglore.models.scores.ffsm_fitting import fit_ffsm

        return fit_ffsm(request)
