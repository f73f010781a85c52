"""The probabilistic feature scoring model."""

from dataclasses import dataclass

import polars as pl

from taglore import _checks
from taglore.models.earlier import tokens_of
from taglore.models.request import Request
from taglore.models.scores.base import ScoringModel
from taglore.models.scores.fitted import FeatureScores


@dataclass(kw_only=True, eq=False)
class PFSM(ScoringModel):
    """LDA in which each interaction is made for one of its item's tags.

        Θ[user] ~ Dirichlet(α)                            tag  ~ Θ[user]
        Φ[tag]  ~ Dirichlet(β), over the tag's items      item ~ Φ[tag]

    Args:
        alpha: α, for each tag. Left out, it is in proportion to the tag's items, or else a tag that
            one item has would take all of that item's interactions.
        beta: β, for each item of a tag. Left out, it is in proportion to the tag's uses on the
            item. The size of either is then chosen on held-out interactions.
        max_item_tags: let only this many of each item's tags, the most used on it, score above 0.
        n_sweeps, average_last, tolerance, seed, threads, progress: as for `LDA`.
        chains: independent runs, whose answers are averaged and compared. Each uses one thread.
    """

    _name = "pfsm"

    alpha: float | None = None
    beta: float | None = None
    average_last: int | None = None

    def assignments(self, chain: int = 0) -> pl.DataFrame:
        """A row a token: its `user` and `item`, and the `tag` that the last sweep gave it."""
        catalog, tags = self._catalog, self._fitted.token_tags
        assert tags is not None
        chain = _checks.whole_number("chain", chain, least=0, most=len(tags) - 1)
        items, users = tokens_of(catalog.tagged_choices)
        tokens = pl.DataFrame({"user": users, "item": items, "tag": tags[chain]})
        return catalog.data.decode(tokens).with_columns(topic=tokens["tag"])

    def _train(self, request: Request[FeatureScores]) -> FeatureScores:
        from taglore.models.scores.pfsm_fitting import fit_pfsm

        return fit_pfsm(request)
