"""`fit`, `load`, and the questions that a trained collection answers."""

import os
from collections.abc import Iterable, Mapping
from types import MappingProxyType
from typing import Any, Literal

import polars as pl

from taglore import _checks
from taglore.answers.batches import Names
from taglore.answers.catalog import Catalog
from taglore.answers.find import answer_find
from taglore.answers.search import Searcher, answer_search
from taglore.answers.similar import Likeness, answer_similar
from taglore.data.encoded import Encoded
from taglore.data.folksonomy import Folksonomy, unwrap, wrap
from taglore.errors import SettingError, UnsupportedJobError
from taglore.jobs.effort import Effort
from taglore.jobs.needs import lacking
from taglore.jobs.search import Search
from taglore.jobs.similar import Similar
from taglore.models import HDP, HDPITM, ITM, LDA
from taglore.models.topic_model import TopicModel
from taglore.storage import archive

JOBS = ("similar", "search")
MODELS: dict[str, type[TopicModel]] = {model._name: model for model in (LDA, ITM, HDP, HDPITM)}


class Lore:
    """What was learned from a collection. `fit` and `load` make one."""

    def __init__(
        self,
        catalog: Catalog,
        models: Mapping[str, TopicModel],
        similar: Similar | None,
        search: Search | None,
    ) -> None:
        self._catalog, self._models = catalog, dict(models)
        self._similar, self._search = similar, search

    @property
    def data(self) -> Folksonomy:
        """The rows that it was trained on."""
        return wrap(self._catalog.data)

    @property
    def models(self) -> Mapping[str, Any]:
        """The published models inside, by lower-case name."""
        return MappingProxyType(self._models)

    def similar(
        self,
        item: Names | None = None,
        *,
        tags: Names | None = None,
        n: int = 10,
        among: Names | None = None,
        exclude: Names | None = None,
        tagged: Names | None = None,
        on_unknown: Literal["raise", "fallback"] = "raise",
    ) -> pl.DataFrame:
        """The items most like an item, and why.

        Args:
            item: an id, or a batch of ids. `find` looks titles up.
            tags: in place of `item`, the tags of one that was not trained on.
            n: how many to return, if that many are eligible.
            among: only these items.
            exclude: none of these items.
            tagged: only items with all of these tags.
            on_unknown: with "fallback", an unknown item gets the popular items, and unknown `tags`
                are passed over, in place of an error.

        Returns:
            `query`, `rank`, `source`, `item`, `title`, a `score` from 0 to 1, `because`, and
            `basis`, which is "model", "partial" where a tag was passed over, or "popular" where
            nothing is known about the source.
        """
        if tags is not None:
            self._topic_model("Items given by their tags")
        likeness: Likeness = self._similar or self._topic_model("Similar items")._fitted.likeness
        return answer_similar(
            self._catalog,
            likeness,
            item,
            tags,
            n=n,
            among=among,
            exclude=exclude,
            tagged=tagged,
            on_unknown=on_unknown,
        )

    def search(
        self,
        tags: Names,
        *,
        user: Names | None = None,
        n: int = 10,
        among: Names | None = None,
        exclude: Names | None = None,
        tagged: Names | None = None,
        on_unknown: Literal["raise", "fallback"] = "raise",
    ) -> pl.DataFrame:
        """The items that fit some tags best, in the sense that a user means them.

        An item need not have every tag; `tagged` insists on that. The filters are `similar`'s.

        Args:
            tags: a tag or a list of tags. A list of lists is a batch.
            user: whose taste and wording to go by. Their own items stay eligible.
            on_unknown: with "fallback", an unknown tag or user is passed over.

        Returns:
            `query`, `rank`, `item`, `title`, a `score` from 0 to 1, `because`, and `basis`, which
            is "model", "partial" where a tag or the user was passed over, or "popular" where no
            tag was left.
        """
        searcher: Searcher = self._search or self._topic_model("Searches")._fitted.search
        return answer_search(
            self._catalog,
            searcher,
            tags,
            user,
            n=n,
            among=among,
            exclude=exclude,
            tagged=tagged,
            on_unknown=on_unknown,
        )

    def senses(
        self, tag: Names, *, n: int = 10, on_unknown: Literal["raise", "fallback"] = "raise"
    ) -> pl.DataFrame:
        """The distinct meanings of a tag, the commonest first.

        Returns:
            `query`, `rank`, `tag`, the sense's `share` of the tag's uses, and up to `n` of its
            companion `tags`, and of its typical `items` with their `titles`. Under "fallback" an
            unknown tag has no rows.
        """
        return self._topic_model("Senses").senses(tag, n=n, on_unknown=on_unknown)

    def find(self, text: Names, *, n: int = 10) -> pl.DataFrame:
        """Items by title, the best match first: `query`, `rank`, `item` and `title`."""
        return answer_find(self._catalog, text, n)

    def topics(self, n: int = 10) -> pl.DataFrame:
        """A row a topic: its `share` of the tokens, and its top `tags`, `items` and `titles`."""
        return self._topic_model("Topics").topics(n)

    def interests(self, n: int = 10) -> pl.DataFrame:
        """How each interest words each topic: its `share` of the topic, and its top `tags`."""
        model = self._topic_model("Interests")
        if need := lacking(self._catalog.data).get("interests"):
            raise UnsupportedJobError(f"Interests need {need}.")
        if not isinstance(model, ITM):
            raise UnsupportedJobError(
                f"{type(model).__name__} has no interests; fit the default model, ITM or HDPITM."
            )
        return model.interests(n)

    def report(self) -> pl.DataFrame:
        """For each job: the held-out `score` of the blend, its parts and a baseline, and `weight`s.

        Scores are null where the data was too small to learn from, and the weights are fixed.
        """
        blends = {"similar": self._similar.blend} if self._similar else {}
        blends |= self._search.blends if self._search else {}
        rows = [
            (job, part, blend.weights.get(part), blend.metric, blend.held_out.get(part))
            for job, blend in blends.items()
            for part in ("blend", *blend.weights, "baseline")
        ]
        schema = {"job": str, "part": str, "weight": float, "metric": str, "score": float}
        return pl.DataFrame(rows, schema=schema, orient="row")

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write one model file, training rows included. A failure leaves an old file as it was."""
        jobs = {"similar": self._similar, "search": self._search}
        state = {
            "data": self._catalog.data.state(),
            "models": {name: model._state() for name, model in self._models.items()},
            "jobs": {name: job.state() for name, job in jobs.items() if job},
        }
        archive.write(path, state)

    def __repr__(self) -> str:
        return f"<Lore of {repr(self.data).removeprefix('<Folksonomy: ')}"

    def _topic_model(self, wanted: str) -> TopicModel:
        for model in self._models.values():
            return model
        raise UnsupportedJobError(
            f"{wanted} need taggings, with item and tag columns; this data has none."
        )


def fit(
    data: Folksonomy,
    jobs: str | Iterable[str] | None = None,
    *,
    seed: int = 0,
    threads: int | None = None,
    progress: bool | None = None,
) -> Lore:
    """Learn to answer questions about a collection.

    Args:
        data: from `read` or `Folksonomy`.
        jobs: which to prepare for; by default every job that the data supports.
        seed: the same data, jobs and seed give the same result, at any number of threads.
        threads: by default one for each core.
        progress: whether to show bars; by default only on a terminal.
    """
    catalog = Catalog(unwrap(data))
    lacks = lacking(catalog.data)
    if jobs is None:  # where nothing is supported, the first job says why
        jobs = [job for job in JOBS if job not in lacks] or JOBS[:1]
    wanted = [jobs] if isinstance(jobs, str) else list(jobs)
    if not wanted:
        raise SettingError("jobs is empty; leave it out to get every job.")
    for job in wanted:
        _checks.one_of("A job", job, JOBS)
        if job in lacks:
            raise UnsupportedJobError(f"The {job} job needs {lacks[job]}; this data has none.")
    effort = Effort.checked(seed, threads, progress)
    itm = None if catalog.data.taggings.is_empty() else effort.topic_model(catalog)
    return Lore(
        catalog,
        {"itm": itm} if itm else {},
        Similar.fit(catalog, itm, effort) if "similar" in wanted else None,
        Search.fit(catalog, itm, effort) if itm and "search" in wanted else None,
    )


def load(path: str | os.PathLike[str]) -> Lore:
    """Open a model file, whether a `Lore` or a single model wrote it."""
    return archive.read(path, _from_state)


def _from_state(state: dict[str, Any]) -> Lore:
    catalog = Catalog(Encoded.from_state(state["data"]))
    models: dict[str, Any] = {
        name: MODELS[name]._from_state(catalog, stored) for name, stored in state["models"].items()
    }
    jobs, itm = state["jobs"], models.get("itm")
    return Lore(
        catalog,
        models,
        Similar.from_state(catalog, itm, jobs["similar"]) if "similar" in jobs else None,
        Search.from_state(catalog, models["itm"], jobs["search"]) if "search" in jobs else None,
    )
