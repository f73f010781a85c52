"""Latent Dirichlet allocation (Blei, Ng and Jordan), with an item's tags as a document."""

from dataclasses import dataclass

from taglore.models.topics.base import TopicModel


@dataclass(kw_only=True, eq=False)
class LDA(TopicModel):
    """LDA by collapsed Gibbs sampling. Who gave a tag is ignored.

        φ[item]  ~ Dirichlet(α)        topic ~ φ[item]
        θ[topic] ~ Dirichlet(η)        tag   ~ θ[topic]

    The score of `similar` is one minus the Jensen-Shannon divergence in bits. That of `search` is
    the tags' likelihood times the item's tokens, as a share of the best item's. That of `suggest`
    is a probability, and a tag fits from 0.05.

    Args:
        n_topics: by default a fifth of the square root of the tokens, from 2 to 128.
        alpha: α, for each topic.
        eta: η, for each tag.
        learn_priors: resample the priors every tenth sweep, starting from the values given.
        n_sweeps: the exact number to run. Left out, training stops when it has converged.
        average_last: how many final sweeps to average φ over; by default 100, or a fifth of
            `n_sweeps` if that is less.
        tolerance: converged means that 50 sweeps change the log joint by less than this share.
        chains: independent runs, whose similarities are averaged.
        seed: the same data, settings and seed give the same model, at any number of threads.
        threads: by default one for each core.
        progress: whether to show a bar; by default on a terminal or in a notebook.
    """

    _name = "lda"
