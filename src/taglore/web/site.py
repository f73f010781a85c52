"""One loaded model, with what its pages show beyond the answers of `Lore`."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property, partial
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.sparse import csr_array

from taglore.data import matrices
from taglore.data.lexicon import items_with_text
from taglore.errors import UnsupportedJobError
from taglore.lore import Lore, trained_of
from taglore.models import ITM
from taglore.models.itm.posterior import Posterior
from taglore.models.model import Model, fitted
from taglore.ranking.rank import top_n

Row = dict[str, Any]

_SHOWN = 12  # of a topic's tags and items
_SLIGHT_SHARE = 0.03


@dataclass(frozen=True)
class Lacking:
    """In place of an answer that the model cannot give."""

    why: str

    def __bool__(self) -> bool:
        return False


def rows_of(question: Callable[..., pl.DataFrame], *given: Any, **options: Any) -> Any:
    """A list of rows, or `Lacking`."""
    try:
        return question(*given, **options).to_dicts()
    except UnsupportedJobError as error:
        return Lacking(str(error))


class Site:
    def __init__(self, lore: Lore, name: str, written: datetime) -> None:
        self.lore, self.name, self.written = lore, name, written
        self._trained = trained_of(lore)
        self.catalog, self.data = self._trained.catalog, self._trained.catalog.data
        self.made: dict[str, Any] = {}  # what a page has worked out once and for all

    def warm_up(self) -> None:
        """Each job builds its indexes on its first question."""
        lore, (item, tag, user) = self.lore, (self.ranked[kind]["name"][:1] for kind in self.ranked)
        for question in (
            *(partial(ask, item) for ask in (lore.similar, lore.audit, lore.suggest, lore.find)),
            *(partial(ask, tag) for ask in (lore.best, lore.senses, lore.related_tags)),
            partial(lore.recommend, user),
            partial(lore.search, tag.to_list(), user=user),
        ):
            if len(question.args[0]):
                rows_of(question)

    @cached_property
    def ranked(self) -> dict[str, pl.DataFrame]:
        """Items, tags and users by `name`, each with its `size`, the largest first."""
        data, audience = self.data, self.catalog.audience
        n_tags = np.diff(self.catalog.tag_counts.indptr)
        items = pl.DataFrame(
            {
                "name": data.items.names,
                "title": data.titles,
                "size": self.catalog.n_users if len(data.users) else n_tags,
            }
        )[np.argsort(-self.catalog.popularity, kind="stable")]
        sizes = {
            "tag": (
                data.tags.names,
                np.bincount(self.catalog.tag_counts.indices, minlength=len(data.tags)),
            ),
            "user": (data.users.names, np.bincount(audience.indices, minlength=len(data.users))),
        }
        return {"item": items} | {
            kind: pl.DataFrame({"name": names, "size": size}).sort(
                "size", descending=True, maintain_order=True
            )
            for kind, (names, size) in sizes.items()
        }

    def matching(self, text: str, n: int) -> dict[str, list[Row]]:
        """For search as you type: whole names, then starts, then parts."""
        wanted, name = text.strip().lower(), pl.col("name").str.to_lowercase()
        closeness = (name == wanted).cast(pl.Int8) + name.str.starts_with(wanted)

        def by_name(kind: str) -> list[Row]:
            found = self.ranked[kind].filter(name.str.contains(wanted, literal=True))
            return found.sort(closeness, descending=True, maintain_order=True).head(n).to_dicts()

        by_id = by_name("item")
        by_title = self.lore.find(text, n=n).rename({"item": "name"}).to_dicts()
        exact = [row for row in by_id if row["name"].lower() == wanted]
        items = {row["name"]: row for row in (*exact, *by_title, *by_id)}
        return {"tag": by_name("tag"), "item": [*items.values()][:n], "user": by_name("user")}

    def most_popular(self, codes: NDArray[np.intp], n: int) -> list[Row]:
        best = codes[np.argsort(-self.catalog.popularity[codes], kind="stable")[:n]]
        names, titles = self.data.items.names, self.data.titles
        return [
            {"item": names[code], "title": titles[code], "people": int(self.catalog.n_users[code])}
            for code in best.tolist()
        ]

    @cached_property
    def with_text(self) -> NDArray[np.uint32]:
        """Items, which it takes a search of every title to find."""
        return items_with_text(self.data).to_numpy()

    def tags_used(self, **by: int) -> list[Row]:
        """Each `tag` with its `uses`, on an item or by a user."""
        taggings = self.data.taggings
        if not by.keys() <= set(taggings.columns):
            return []
        uses = pl.col("count").fill_null(1).sum() if "count" in taggings else pl.len()
        counts = taggings.filter(**by).group_by("tag").agg(uses=uses)
        return self.data.decode(counts.sort("uses", "tag", descending=[True, False])).to_dicts()

    def details(self, item: int) -> Row:
        return next(self.data.details.filter(item=item).iter_rows(named=True), {})

    @cached_property
    def topics(self) -> Any:
        """By number; or `Lacking`."""
        return rows_of(self.lore.topics, _SHOWN)

    @cached_property
    def item_topics(self) -> csr_array:
        """[item, topic], sparse: how much of each item is in each of `topics`."""
        model: Model[Any] = self._trained.topic_model()
        return fitted(model).item_topics()

    def topic_mix(self, item: int) -> Any:
        if not self.topics:
            return self.topics
        return _main_shares(dict(enumerate(self.topics)), *matrices.row_of(self.item_topics, item))

    @cached_property
    def topic_likeness(self) -> NDArray[np.float64]:
        """[topic, topic]: the cosine of their items."""
        columns = matrices.unit_rows(self.item_topics.sqrt().T.tocsr())
        return (columns @ columns.T).toarray().astype(np.float64)

    @cached_property
    def wordings(self) -> Any:
        """The rows of `interests`; or `Lacking`."""
        return rows_of(self.lore.interests, 8)

    @cached_property
    def interests(self) -> dict[int, Row]:
        if not self.wordings:
            return {}
        table = self._posterior.top_tags(["interest"], 8)
        return {row["interest"]: row for row in table.iter_rows(named=True)}

    def interest_mix(self, user: int) -> Any:
        if not self.wordings:
            return self.wordings
        return _main_shares(self.interests, *matrices.row_of(self._user_interests, user))

    def users_with(self, interest: int, n: int) -> list[str]:
        weights = self._user_interests[: len(self.data.users), [interest]].toarray().ravel()
        return self.data.users.names.gather(top_n(weights, n, weights > 0, weights)).to_list()

    @property
    def _posterior(self) -> Posterior:
        model = self._trained.topic_model()
        assert isinstance(model, ITM)  # or it would have no interests
        return fitted(model).posterior

    @cached_property
    def _user_interests(self) -> Any:
        interests = self._posterior.interests
        if interests is None:
            return csr_array(np.ones((len(self.data.users) + 1, 1)))
        return interests.sparse_counts(0, len(self.data.users) + 1)


def _main_shares(
    described: dict[int, Row], labels: NDArray[np.intp], weights: NDArray[Any]
) -> list[Row]:
    shares = zip((weights / max(weights.sum(), 1e-30)).tolist(), labels.tolist(), strict=True)
    return [
        described[label] | {"share": share}
        for share, label in sorted(shares, reverse=True)[:6]
        if share >= _SLIGHT_SHARE and label in described
    ]
