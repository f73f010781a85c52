"""A whole task, made of signals that exist: what goes with the items in a basket."""

from dataclasses import replace

from taglore.answers.question import Options, list_or_lists, question_of_rows
from taglore.answers.results import item_rows
from taglore.data.needs import AUDIENCE
from taglore.evaluation.holdouts import held_out_likes
from taglore.ranking.rank import rank
from taglore.ranking.scorer import Query
from taglore.signals.content import TagCosine
from taglore.signals.ease import Ease
from taglore.tasks.task import Task, Variant


@question_of_rows("query rank item title score because basis")
def basket(self, items, *, n=10, exclude=None):
    """The items that go with some others."""
    options, requests = Options(self._catalog, n, exclude=exclude), []
    for given in options.zipped(items=list_or_lists(items)):
        codes = options.lookup().items(given["items"])
        requests.append(options.request(given, Query(codes, seen=codes)))
    ranked = rank(self._scorer("basket"), requests, self._catalog.popularity)
    return item_rows(self._catalog, ranked)


class Basket(Task):
    title, needs, questions = "Baskets", (AUDIENCE,), (basket,)
    variants = (Variant("default", "basket", {Ease: 1, TagCosine: 1}),)

    @classmethod
    def holdouts(cls, splits):
        holdout, examples = held_out_likes(splits), []
        for example in holdout.examples:
            items = holdout.train.items_of(example.query.user)[:3]
            examples.append(example._replace(query=Query(items, seen=example.query.seen)))
        yield replace(holdout, examples=examples)
