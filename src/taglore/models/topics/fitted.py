"""A trained topic model's state, and what answers questions from it."""

from functools import partial
from typing import Any

from taglore.answers.catalog import Catalog
from taglore.models.topics.describing import TopicNames, topic_table
from taglore.models.topics.likeness import TopicLikeness
from taglore.models.topics.posterior import Posterior
from taglore.models.topics.retrieval import TopicSearch
from taglore.models.topics.senses import Senses
from taglore.models.topics.tag_chances import TagChances
from taglore.models.topics.wording import Wording


class FittedTopics:
    def __init__(self, posterior: Posterior, catalog: Catalog) -> None:
        self.posterior, self.catalog = posterior, catalog
        self.trace, self.converged = posterior.trace, posterior.converged
        self.wording, names = Wording(posterior), TopicNames(posterior)
        self.likeness = TopicLikeness(posterior, catalog, self.wording, names)
        self.search = TopicSearch(posterior, catalog, self.wording, names)
        self.tag_chances = TagChances(posterior)
        self.answerers = {
            "similar": self.likeness,
            "search": self.search,
            "suggest": self.tag_chances,
            "senses": Senses(posterior, catalog, self.wording),
            "topics": partial(topic_table, posterior),
        }

    def state(self) -> dict[str, Any]:
        return {"posterior": self.posterior.state()}
