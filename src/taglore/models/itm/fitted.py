"""A trained topic model: its scorers, and tables of its first chain's topics and interests."""

from typing import Any

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from taglore.data.catalog import Catalog
from taglore.models.itm.posterior import Posterior
from taglore.models.itm.search import TopicSearch
from taglore.models.itm.senses import Senses
from taglore.models.itm.similarity import TopicSimilarity
from taglore.models.itm.suggest import TopicTags
from taglore.models.itm.theta import Theta
from taglore.ranking.rank import top_n


def topic_table(posterior: Posterior, n: int) -> pl.DataFrame:
    data, topics = posterior.data, posterior.topics
    counts = topics.counts(0)
    # An item stands for a topic if it has much of it, and is mostly about it.
    typicality = np.ascontiguousarray((counts * topics.distributions(0, np.float32)).T, np.float32)
    items = [topics.codes[top_n(row, n, row > 0, row)] for row in typicality]
    sizes = np.bincount(topics.labels[0], minlength=topics.n_labels(0))
    table = pl.DataFrame(
        {
            "topic": np.arange(topics.n_labels(0)),
            "share": sizes / sizes.sum(),
            "items": [data.items.names.gather(codes) for codes in items],
            "titles": [data.titles.gather(codes) for codes in items],
        }
    )
    tags = posterior.top_tags(["topic"], n)
    return table.join(tags, on="topic", how="left", maintain_order="left").select(
        "topic", "share", pl.col("tags").fill_null([]), "items", "titles"
    )


def interest_table(posterior: Posterior, n: int) -> pl.DataFrame:
    table = posterior.top_tags(["topic", "interest"], n)
    share = pl.col("tokens") / pl.col("tokens").sum().over("topic")
    return table.select("topic", "interest", share.alias("share"), "tags").sort(
        "topic", "share", "interest", descending=[False, True, False]
    )


class FittedTopics:
    def __init__(self, posterior: Posterior, catalog: Catalog) -> None:
        self.posterior, self.catalog, self.theta = posterior, catalog, Theta(posterior)
        self.trace, self.converged = posterior.trace, posterior.converged
        self.similarity = TopicSimilarity(posterior, catalog, self.theta)
        self.search = TopicSearch(posterior, catalog, self.theta)
        self.tags = TopicTags(posterior, catalog)
        self.senses = Senses(posterior, catalog, self.theta)
        self.scorers = {"similar": self.similarity, "search": self.search, "suggest": self.tags}

    def item_topics(self) -> csr_array:
        """[item, topic]: the first chain's counts."""
        topics = self.posterior.topics
        return topics.sparse_counts(0, len(self.catalog.data.items))[:, : topics.n_labels(0)]

    def state(self) -> dict[str, Any]:
        return {"posterior": self.posterior.state()}
