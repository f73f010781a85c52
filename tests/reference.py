"""ITM's joint probability written out plainly, and a sampler that tests can steer."""

import itertools
import pickle
from collections import Counter
from math import lgamma

import numpy as np

from taglore.data.corpus import Corpus
from taglore.data.folksonomy import Folksonomy, unwrap
from taglore.models.itm.dirichlet import Dirichlet
from taglore.models.itm.gibbs import Chain, GibbsSampler
from taglore.runtime.executor import Threads


def corpus_of(taggings):
    return Corpus.of(unwrap(Folksonomy(taggings)))


def log_dirichlet_multinomial(rows, columns, prior, n_columns):
    rows, priors = list(rows), np.broadcast_to(prior, n_columns).tolist()
    cells = sum(
        lgamma(priors[column] + n) - lgamma(priors[column])
        for (_, column), n in Counter(zip(rows, columns, strict=True)).items()
    )
    total = sum(priors)
    return cells - sum(lgamma(total + n) - lgamma(total) for n in Counter(rows).values())


def log_joint(corpus, chain):
    """Equation 15. `chain.labels` has topics, and for ITM interests."""
    groups = (corpus.item, corpus.user)
    mixtures = sum(
        log_dirichlet_multinomial(group.tolist(), list(labels), prior.value, prior.n_labels)
        for group, labels, prior in zip(groups, chain.labels, chain.label_priors, strict=False)
    )
    contexts = zip(*chain.labels, strict=True)
    return mixtures + log_dirichlet_multinomial(
        contexts, corpus.tag.tolist(), chain.tag_prior, corpus.n_tags
    )


def every_state(corpus, n_labels):
    return itertools.product(*(itertools.product(range(n), repeat=len(corpus)) for n in n_labels))


def assert_same_distribution(seen, exact, n_draws):
    # Independent draws would leave this much total variation by chance; a chain leaves a bit more.
    chance = np.sqrt(exact * (1 - exact) / (2 * np.pi * n_draws)).sum()
    assert np.abs(seen - exact).sum() / 2 < 2 * chance + 0.002


class Elsewhere(Threads):
    """Shares no memory with its caller, as a cluster would not."""

    def hold(self, shards):
        super().hold([pickle.loads(pickle.dumps(one)) for one in shards])

    def map(self, step, messages):
        step, *messages = (pickle.loads(pickle.dumps(sent)) for sent in (step, *messages))
        return [pickle.loads(pickle.dumps(reply)) for reply in super().map(step, messages)]


def sampler(corpus, n_labels, priors, *, plan=None, chains=1, learn_priors=False, executor=None):
    """`priors` is α, then β for ITM, then η."""
    random = np.random.default_rng(0)
    starts = [
        Chain(
            [random.integers(n, size=len(corpus), dtype=np.uint16) for n in n_labels],
            list(map(Dirichlet, priors, n_labels)),
            priors[-1],
        )
        for _ in range(chains)
    ]
    return GibbsSampler(
        corpus,
        starts,
        executor or Threads(1),
        seed=0,
        learn_priors=learn_priors,
        plan=plan,
    )
