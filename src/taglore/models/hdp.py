"""The hierarchical Dirichlet process (Teh, Jordan, Beal and Blei) over items' tags."""

from dataclasses import dataclass

from taglore.models.topics.base import TopicModel


@dataclass(kw_only=True, eq=False)
class HDP(TopicModel):
    """LDA in which the data chooses the number of topics, which `n_topics_` then gives.

        weights  ~ GEM(γ)
        φ[item]  ~ DP(μ, weights)      topic ~ φ[item]
        θ[topic] ~ Dirichlet(η)        tag   ~ θ[topic]

    Training lets the topics grow, freezes their number, and averages: Plangprasopchok and Lerman's
    HDP+LDA. The settings are those of `LDA`, and:

    Args:
        n_topics: how many to start from.
        max_topics: none is born beyond this number.
        alpha: μ, a total over all topics. Small values give an item few topics.
        gamma: γ. Large values give the collection many topics.
        grow_sweeps: how long topics may be born; by default 500 sweeps, or two fifths of
            `n_sweeps` if that is less.
        freeze: with False, topics are born to the very end, as in plain HDP. The averaged sweeps
            have room for at least eight more than they begin with.
        split_merge: whether growing also splits and merges whole topics. Without it the number
            found stays near the start for thousands of sweeps.
    """

    _name = "hdp"

    alpha: float = 1.0
    gamma: float = 1.0
    max_topics: int = 400
    grow_sweeps: int | None = None
    freeze: bool = True
    split_merge: bool = True
