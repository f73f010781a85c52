"""What more shards cost in work: ITM on 10 million triples, on one thread."""

from itertools import product

import taglore
from benchmarks.common import timed, zipf_triples
from benchmarks.store import result
from taglore.data.corpus import Corpus
from taglore.data.folksonomy import unwrap
from taglore.models.itm.dirichlet import Dirichlet
from taglore.models.itm.gibbs import Chain, GibbsSampler
from taglore.models.itm.layout import Plan
from taglore.runtime.executor import Threads

N_SWEEPS = 9


def run(_options):
    corpus = Corpus.of(unwrap(taglore.Folksonomy(zipf_triples(10**7, 100_000, 50_000, 50_000))))
    chain = Chain([], [Dirichlet(0.1, 80), Dirichlet(0.1, 8)], 0.01)
    samplers = {}
    for shards in 4, 16, 32, 64:
        options = {"seed": 0, "learn_priors": False, "plan": Plan.for_shards(shards)}
        samplers[f"{shards} shards"] = GibbsSampler(corpus, [chain], Threads(1), **options)
    for number, (name, sampler) in product(range(N_SWEEPS), samplers.items()):
        yield result(name, {"sweep seconds": timed(sampler.sweep, number)[0]}, run=number)
