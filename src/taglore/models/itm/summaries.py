"""Topics and interests in words. These describe the first chain: the others number theirs anew."""

from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from taglore.answers.ranking import Reason, top_n
from taglore.models.itm.posterior import Posterior


class TopicNames:
    """Topics as reasons for an answer."""

    def __init__(self, posterior: Posterior) -> None:
        self._posterior = posterior

    def of_largest(self, weights: NDArray[Any]) -> list[Reason]:
        """The topic with the most weight, if any has some."""
        topic = int(weights.argmax())
        if weights[topic] == 0:
            return []
        return [Reason("topic", str(topic), f"topic {topic} ({self._names.get(topic, '')})")]

    @cached_property
    def _names(self) -> dict[int, str]:
        table = top_tags(self._posterior, ["topic"], 2)
        return dict(zip(table["topic"], table["tags"].list.join(", "), strict=True))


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
    tags = top_tags(posterior, ["topic"], n)
    return table.join(tags, on="topic", how="left", maintain_order="left").select(
        "topic", "share", pl.col("tags").fill_null([]), "items", "titles"
    )


def interest_table(posterior: Posterior, n: int) -> pl.DataFrame:
    table = top_tags(posterior, ["topic", "interest"], n)
    share = pl.col("tokens") / pl.col("tokens").sum().over("topic")
    return table.select("topic", "interest", share.alias("share"), "tags").sort(
        "topic", "share", "interest", descending=[False, True, False]
    )


def top_tags(posterior: Posterior, by: list[str], n: int) -> pl.DataFrame:
    """For each combination of the `by` columns: its number of tokens, and its most used tags."""
    counts = posterior.tokens(0).group_by(*by, "tag").len()
    ranked = posterior.data.decode(counts.sort("len", "tag", descending=[True, False]))
    return ranked.group_by(by).agg(tokens=pl.col("len").sum(), tags=pl.col("tag").head(n))
