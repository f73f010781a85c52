"""A trained topic model's state, and what answers questions from it."""

from functools import partial
from typing import Any

from taglore.answers.catalog import Catalog
from taglore.models.itm.posterior import Posterior
from taglore.models.itm.search import TopicSearch
from taglore.models.itm.senses import Senses
from taglore.models.itm.similarity import TopicLikeness
from taglore.models.itm.suggest import TagChances
from taglore.models.itm.summaries import TopicNames, topic_table
from taglore.models.itm.theta import Theta


class FittedTopics:
    def __init__(self, posterior: Posterior, catalog: Catalog) -> None:
        self.posterior, self.catalog = posterior, catalog
        self.trace, self.converged = posterior.trace, posterior.converged
        self.theta, names = Theta(posterior), TopicNames(posterior)
        self.likeness = TopicLikeness(posterior, catalog, self.theta, names)
        self.search = TopicSearch(posterior, catalog, self.theta, names)
        self.tag_chances = TagChances(posterior)
        self.answerers = {
            "similar": self.likeness,
            "search": self.search,
            "suggest": self.tag_chances,
            "senses": Senses(posterior, catalog, self.theta),
            "topics": partial(topic_table, posterior),
        }

    def state(self) -> dict[str, Any]:
        return {"posterior": self.posterior.state()}
