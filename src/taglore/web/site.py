"""A loaded model, with the lists and summaries that the explorer's pages need from it."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property, partial
from itertools import groupby
from operator import itemgetter
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.sparse import csr_array

from taglore.data import matrices
from taglore.data.lexicon import items_with_text
from taglore.errors import UnsupportedJobError
from taglore.live.lore import LiveLore
from taglore.lore import Lore, trained_of
from taglore.models import ITM
from taglore.models.itm.posterior import Posterior
from taglore.models.model import Model, fitted
from taglore.ranking.rank import top_n
from taglore.storage.journal import Journal
from taglore.web import charts
from taglore.web.charts import Row

_TOP_PER_TOPIC = 12  # tags and items
_MIN_SHARE = 0.03


@dataclass(frozen=True)
class Unavailable:
    """Replaces an answer that the model cannot give. It is falsy, like an empty answer."""

    why: str

    def __bool__(self) -> bool:
        return False


def rows_of(question: Callable[..., pl.DataFrame], *given: Any, **options: Any) -> Any:
    """Ask a question, and return a list of rows or `Unavailable`."""
    try:
        return question(*given, **options).to_dicts()
    except UnsupportedJobError as error:
        return Unavailable(str(error))


class Site:
    def __init__(
        self, lore: Lore, name: str, written: datetime, journal: Journal | None = None
    ) -> None:
        self.live = LiveLore(lore, journal) if journal else None
        self.lore, self.name, self.written = lore, name, written
        self._trained = trained_of(lore)
        self.catalog, self.data = self._trained.catalog, self._trained.catalog.data

    def ask(self, question: str, arguments: dict[str, Any]) -> pl.DataFrame:
        """For the API, whose answers take in the journal."""
        if self.live:
            return self.live.ask(question, arguments)
        return getattr(self.lore, question)(**arguments)

    def warm_up(self) -> None:
        """Ask each question once, since a task builds its indexes on first use."""
        lore, (item, tag, user) = self.lore, (self.ranked[kind]["name"][:1] for kind in self.ranked)
        for question in (
            *(partial(ask, item) for ask in (lore.similar, lore.audit, lore.suggest, lore.find)),
            *(partial(ask, tag) for ask in (lore.best, lore.senses, lore.related_tags)),
            partial(lore.recommend, user),
            partial(lore.search, tag.to_list(), user=user),
        ):
            if len(question.args[0]):
                rows_of(question)
        for ask in lore.similar, lore.search, lore.suggest:  # which loads the encoder
            rows_of(ask, text="warm up")
        self.ask("find", {"text": []})  # which reads the journal

    @cached_property
    def reads_queries(self) -> bool:
        return "search" in self._trained.tasks and self._trained.tasks["search"].reads_text

    @cached_property
    def ranked(self) -> dict[str, pl.DataFrame]:
        """Items, tags and users by `name`, each with its `size`, the largest first."""
        data, catalog = self.data, self.catalog
        sizes = catalog.n_users if len(data.users) else np.diff(catalog.tag_counts.indptr)
        items = pl.DataFrame({"name": data.items.names, "title": data.titles, "size": sizes})

        def by_n_items(names: pl.Series, matrix: csr_array) -> pl.DataFrame:
            sizes = np.bincount(matrix.indices, minlength=len(names))
            return pl.DataFrame({"name": names, "size": sizes})[np.argsort(-sizes, kind="stable")]

        return {
            "item": items[np.argsort(-catalog.popularity, kind="stable")],
            "tag": by_n_items(data.tags.names, catalog.tag_counts),
            "user": by_n_items(data.users.names, catalog.audience),
        }

    @cached_property
    def overview(self) -> Row:
        """The variables of the home page, which are cached because the topic map is slow."""
        jobs = groupby(self.lore.report().to_dicts(), itemgetter("job"))
        return {
            "bubbles": self.topics and charts.topic_map(self.topics, self.topic_similarity),
            "jobs": {job: {row["part"]: row for row in parts} for job, parts in jobs},
            "traces": {type(m).__name__: charts.trace(m.trace_) for m in self.lore.models.values()},
        }

    def matching(self, text: str, n: int) -> dict[str, list[Row]]:
        """Find names for autocompletion: exact matches first, then prefixes, then substrings."""
        wanted, name = text.strip().lower(), pl.col("name").str.to_lowercase()
        match_rank = (name == wanted).cast(pl.Int8) + name.str.starts_with(wanted)

        def by_name(kind: str) -> list[Row]:
            found = self.ranked[kind].filter(name.str.contains(wanted, literal=True))
            return found.sort(match_rank, descending=True, maintain_order=True).head(n).to_dicts()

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
        """The items that have a text. Finding them scans every title, so they are cached."""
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
        """The rows of `Lore.topics`, or `Unavailable`."""
        return rows_of(self.lore.topics, _TOP_PER_TOPIC)

    @cached_property
    def item_topics(self) -> csr_array:
        """[item, topic], sparse: how much of each item is in each of `topics`."""
        model: Model[Any] = self._trained.topic_model()
        return fitted(model).item_topics()

    def topic_mix(self, item: int) -> Any:
        if not self.topics:
            return self.topics
        return _largest_shares(
            dict(enumerate(self.topics)), *matrices.row_of(self.item_topics, item)
        )

    @cached_property
    def topic_similarity(self) -> NDArray[np.float64]:
        """[topic, topic]: the cosine similarity of their item vectors."""
        columns = matrices.unit_rows(self.item_topics.sqrt().T.tocsr())
        return (columns @ columns.T).toarray().astype(np.float64)

    @cached_property
    def topic_interests(self) -> Any:
        """The rows of `Lore.interests`, or `Unavailable`."""
        return rows_of(self.lore.interests, 8)

    @cached_property
    def interests(self) -> dict[int, Row]:
        if not self.topic_interests:
            return {}
        table = self._posterior.top_tags(["interest"], 8)
        return {row["interest"]: row for row in table.iter_rows(named=True)}

    def interest_mix(self, user: int) -> Any:
        if not self.topic_interests:
            return self.topic_interests
        return _largest_shares(self.interests, *matrices.row_of(self._user_interests, user))

    def users_with(self, interest: int, n: int) -> list[str]:
        weights = self._user_interests[: len(self.data.users), [interest]].toarray().ravel()
        return self.data.users.names.gather(top_n(weights, n, weights > 0, weights)).to_list()

    @property
    def _posterior(self) -> Posterior:
        model = self._trained.topic_model()
        assert isinstance(model, ITM)  # only ITM has interests
        return fitted(model).posterior

    @cached_property
    def _user_interests(self) -> Any:
        interests = self._posterior.interests
        if interests is None:
            return csr_array(np.ones((len(self.data.users) + 1, 1)))
        return interests.sparse_counts(0, len(self.data.users) + 1)


def _largest_shares(
    described: dict[int, Row], labels: NDArray[np.intp], weights: NDArray[Any]
) -> list[Row]:
    shares = zip((weights / max(weights.sum(), 1e-30)).tolist(), labels.tolist(), strict=True)
    return [
        described[label] | {"share": share}
        for share, label in sorted(shares, reverse=True)[:6]
        if share >= _MIN_SHARE and label in described
    ]
