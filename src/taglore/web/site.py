"""A loaded model, with the lists and summaries that the explorer's pages need from it."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property, partial
from typing import Any, Literal

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.sparse import csr_array

from taglore.answers.question import unframed
from taglore.data import matrices
from taglore.data.lexicon import items_with_text
from taglore.data.matrices import Positions
from taglore.data.titles import NameIndex
from taglore.data.vocabulary import Vocabulary
from taglore.errors import UnknownNameError, UnsupportedJobError
from taglore.live.lore import LiveLore
from taglore.lore import Lore, trained_of
from taglore.models import ITM
from taglore.models.itm.posterior import Posterior
from taglore.models.model import Model, fitted
from taglore.storage.journal import Journal
from taglore.web import charts, overview, topic_map
from taglore.web.charts import Row

Kind = Literal["item", "tag", "user"]
KINDS: tuple[Kind, ...] = "item", "tag", "user"

LONGEST_NAME = 500  # that is looked for

_N_NEAREST = 5
_TOP_PER_TOPIC = 12  # tags and items
_MIN_SHARE = 0.03


@dataclass(frozen=True)
class Unavailable:
    """Replaces an answer that the model cannot give. It is falsy, like an empty answer."""

    why: str

    def __bool__(self) -> bool:
        return False


class UnknownName(UnknownNameError):  # noqa: N818
    """It keeps the nearest names as rows, so that a page can link to them."""

    def __init__(self, kind: Kind, name: str, nearest: list[Row]) -> None:
        super().__init__(f"There is no {kind} “{name}”.")
        self.kind, self.name, self.nearest = kind, name, nearest


def rows_of(question: Callable[..., Any], *given: Any, **options: Any) -> Any:
    """Ask a question, and return a list of rows or `Unavailable`."""
    try:
        found = question(*given, **options)
        return found if isinstance(found, list) else found.to_dicts()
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

    def ask(self, question: str, arguments: dict[str, Any]) -> list[Row] | pl.DataFrame:
        """For the API, whose answers take in the journal."""
        if self.live:
            return self.live.ask(question, arguments)
        return unframed(getattr(Lore, question))(self.lore, **arguments)

    def warm_up(self) -> None:
        """Ask each question once, since a task builds its indexes on first use."""
        lore = self.lore
        item, tag, user = (self.tables[kind]["name"][self.ranked[kind][:1]] for kind in KINDS)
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
        _ = self.overview

    @cached_property
    def reads_queries(self) -> bool:
        return "search" in self._trained.tasks and self._trained.tasks["search"].reads_text

    @cached_property
    def has_ratings(self) -> bool:
        """Whether to have seen an item is not always to like it."""
        return self.catalog.user_seen.nnz > self.catalog.audience.nnz

    @cached_property
    def tables(self) -> dict[Kind, pl.DataFrame]:
        """A row for each code: its `name`, `title` and `size`, and with ratings its `n_seen`.

        An item's size is its users, or its tags if there are none. The others' is their items.
        """
        data, catalog, seen = self.data, self.catalog, self.catalog.user_seen
        has_users, n_cells = len(data.users), np.diff(catalog.tag_counts.indptr)
        n_tagged = np.diff(catalog.tag_items.indptr)
        if sums := data.marginals:
            n_cells, n_tagged = sums.n_tags, sums.n_tagged

        def table(names: Vocabulary, sizes: Any, n_seen: Any, titles: Any = None) -> pl.DataFrame:
            is_rated = self.has_ratings and n_seen is not None
            columns = {"name": names.names, "title": titles, "size": sizes}
            return pl.DataFrame(columns | {"n_seen": n_seen if is_rated else None})

        n_viewers = np.bincount(seen.indices, minlength=len(data.items))
        return {
            "item": table(
                data.items, catalog.n_users if has_users else n_cells, n_viewers, data.titles
            ),
            "tag": table(data.tags, n_tagged, None),
            "user": table(data.users, catalog.n_items, np.diff(seen.indptr)),
        }

    def rows(self, kind: Kind, codes: Positions | list[int]) -> list[Row]:
        return self.tables[kind][np.asarray(codes, np.intp)].to_dicts()

    @cached_property
    def ranked(self) -> dict[Kind, Positions]:
        """All the codes, the largest first."""
        return {kind: self.by_size(kind, np.arange(len(self.tables[kind]))) for kind in KINDS}

    def by_size(self, kind: Kind, codes: Positions) -> Positions:
        sizes = self.catalog.popularity if kind == "item" else self.tables[kind]["size"].to_numpy()
        return codes[np.argsort(-sizes[codes], kind="stable")]

    def matching(self, kind: Kind, text: str, n: int | None = None) -> Positions:
        return np.array(self._index(kind).search(text, n), np.intp)

    def prominence(self, kind: Kind, text: str, best: Row) -> tuple[int, float]:
        """Of a kind's `best` match: 2 for a whole name and 0 for a typo, and its relative size."""
        index, sizes = self._index(kind), self.tables[kind]["size"].to_numpy()
        closeness = 2 if index.named(text) else len(index.search(text, 1, typos=False))
        return closeness, 0 if kind == "user" else best["size"] / sizes.max(initial=1)

    def code(self, kind: Kind, name: str) -> int:
        """Raises `UnknownName`, also for a tag that no item has."""
        catalog = self.catalog
        if kind == "tag":
            code = next(iter(catalog.used_tags([name], required=False)[0].tolist()), None)
        else:
            code = (catalog.item_code if kind == "item" else catalog.user_code)(
                name, required=False
            )
        if code is None:
            nearest = self.rows(kind, self.matching(kind, name[:LONGEST_NAME], _N_NEAREST))
            raise UnknownName(kind, name, [row for row in nearest if row["name"] != name])
        return code

    def _index(self, kind: Kind) -> NameIndex:
        return getattr(self.catalog, "title_index" if kind == "item" else f"{kind}_index")

    @cached_property
    def overview(self) -> Row:
        """The variables of the home page."""
        report = self.lore.report()
        measured = overview.measurements(report)
        return {
            "verdicts": overview.verdicts(report),
            "map": self.topics and topic_map.topic_map(self.topics, self.topic_similarity),
            "measured": measured,
            "metrics": overview.metric_meanings(measured),
            "traces": {type(m).__name__: charts.trace(m.trace_) for m in self.lore.models.values()},
        }

    @cached_property
    def with_text(self) -> NDArray[np.uint32]:
        """The items that have a text. Finding them scans every title, so they are cached."""
        return items_with_text(self.data).to_numpy()

    def tags_used(self, **by: int) -> Positions:
        """Those on an item or by a user, the most used first."""
        taggings = self.data.taggings
        if not by.keys() <= set(taggings.columns):
            return np.empty(0, np.intp)
        uses = pl.col("count").fill_null(1).sum() if "count" in taggings else pl.len()
        counts = taggings.filter(**by).group_by("tag").agg(uses=uses)
        return (
            counts.sort("uses", "tag", descending=[True, False])["tag"].to_numpy().astype(np.intp)
        )

    def details(self, item: int) -> Row:
        return next(self.data.details.filter(item=item).iter_rows(named=True), {})

    @cached_property
    def topics(self) -> Any:
        """The rows of `Lore.topics` with the `names` that label each, or `Unavailable`."""
        rows = rows_of(self.lore.topics, _TOP_PER_TOPIC)
        names = topic_map.distinct_names(rows or [])
        return rows and [row | {"names": own} for row, own in zip(rows, names, strict=True)]

    def topic(self, number: int) -> Row:
        if isinstance(self.topics, Unavailable):
            raise UnsupportedJobError(self.topics.why)
        if not 0 <= number < len(self.topics):
            raise UnknownNameError(f"The topics run from 0 to {len(self.topics) - 1}.")
        return self.topics[number]

    def items_in(self, topic: int) -> Positions:
        """The topic's own top items, then the others by its weight times its share in them."""
        top = [self.code("item", name) for name in self.topic(topic)["items"]]
        weights = self.item_topics[:, [topic]].toarray().ravel().astype(np.float64)
        shares = weights / np.maximum(self.item_topics.sum(axis=1), 1e-30)
        others = _largest_first(weights * shares * (shares >= _MIN_SHARE))
        return np.concatenate([np.array(top, np.intp), others[~np.isin(others, top)]])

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

    def interest(self, number: int) -> Row:
        if isinstance(self.topic_interests, Unavailable):
            raise UnsupportedJobError(self.topic_interests.why)
        if number not in self.interests:
            raise UnknownNameError(f"There is no interest {number}.")
        return self.interests[number]

    def users_with(self, interest: int) -> Positions:
        column = [self.interest(interest)["interest"]]
        return _largest_first(
            self._user_interests[: len(self.data.users), column].toarray().ravel()
        )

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


def _largest_first(weights: NDArray[Any]) -> Positions:
    """The positions of those above zero."""
    return np.argsort(-weights.astype(np.float64), kind="stable")[: np.count_nonzero(weights)]


def _largest_shares(
    described: dict[int, Row], labels: NDArray[np.intp], weights: NDArray[Any]
) -> list[Row]:
    shares = zip((weights / max(weights.sum(), 1e-30)).tolist(), labels.tolist(), strict=True)
    return [
        described[label] | {"share": share}
        for share, label in sorted(shares, reverse=True)[:6]
        if share >= _MIN_SHARE and label in described
    ]
