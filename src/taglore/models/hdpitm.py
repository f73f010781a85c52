"""The infinite Interest Topic Model (Plangprasopchok and Lerman, section 5)."""

from dataclasses import dataclass

from taglore.models.hdp import HDP
from taglore.models.itm import ITM


@dataclass(kw_only=True, eq=False)
class HDPITM(HDP, ITM):
    """ITM in which the data chooses the numbers of topics and interests.

        φ[item]            ~ DP(μ_z, topic weights)         topic    ~ φ[item]
        ψ[user]            ~ DP(μ_x, interest weights)      interest ~ ψ[user]
        θ[interest, topic] ~ Dirichlet(η)                   tag      ~ θ[interest, topic]

    Each set of weights is GEM(γ), with a γ of its own. The default schedule is the paper's
    HDPITM+ITM. The settings are those of `HDP` and `ITM`, and:

    Args:
        n_interests: how many to start from.
        max_interests: none is born beyond this number.
        beta: μ_x, a total over all interests.
        warm_sweeps: how many of the sweeps are HDP's, before `grow_sweeps` begin; by default 100,
            or a fifth of `n_sweeps` if that is less.
    """

    _name = "hdpitm"

    beta: float = 1.0
    max_interests: int = 80
