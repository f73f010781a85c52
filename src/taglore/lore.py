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
from taglore.answers.similar import Likeness, answer_similar
from taglore.data.encoded import Encoded
from taglore.data.folksonomy import Folksonomy, unwrap, wrap
from taglore.errors import SettingError, UnsupportedJobError
from taglore.jobs.blending import METRIC
from taglore.jobs.effort import Effort
from taglore.jobs.similar import Similar
from taglore.models import HDP, HDPITM, ITM, LDA
from taglore.models.topic_model import TopicModel
from taglore.storage import archive

JOBS = ("similar",)
MODELS: dict[str, type[TopicModel]] = {model._name: model for model in (LDA, ITM, HDP, HDPITM)}


class Lore:
    """What was learned from a collection. `fit` and `load` make one."""

    def __init__(
        self, catalog: Catalog, models: Mapping[str, TopicModel], similar: Similar | None
    ) -> None:
        self._catalog, self._models, self._similar = catalog, dict(models), similar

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
        item: Names,
        *,
        n: int = 10,
        among: Names | None = None,
        exclude: Names | None = None,
        tagged: Names | None = None,
        on_unknown: Literal["raise", "fallback"] = "raise",
    ) -> pl.DataFrame:
        """The items most like an item, and why.

        Args:
            item: an id, or a batch of ids. `find` looks titles up.
            n: how many to return, if that many are eligible.
            among: only these items.
            exclude: none of these items.
            tagged: only items with all of these tags.
            on_unknown: with "fallback", an unknown item gets the popular items and no error.

        Returns:
            `query`, `rank`, `source`, `item`, `title`, a `score` from 0 to 1, `because`, and
            `basis`, which is "model", or "popular" where nothing is known about the source.
        """
        likeness: Likeness = self._similar or self._topic_model()._fitted.likeness
        return answer_similar(
            self._catalog,
            likeness,
            item,
            n=n,
            among=among,
            exclude=exclude,
            tagged=tagged,
            on_unknown=on_unknown,
        )

    def find(self, text: Names, *, n: int = 10) -> pl.DataFrame:
        """Items by title, the best match first: `query`, `rank`, `item` and `title`."""
        return answer_find(self._catalog, text, n)

    def topics(self, n: int = 10) -> pl.DataFrame:
        """A row a topic: its `share` of the tokens, and its top `tags`, `items` and `titles`."""
        return self._topic_model().topics(n)

    def interests(self, n: int = 10) -> pl.DataFrame:
        """How each interest words each topic: its `share` of the topic, and its top `tags`."""
        model = self._topic_model()
        if self._catalog.data.n_taggers < 2:
            raise UnsupportedJobError(
                "Interests need taggings with a user column, from two or more users."
            )
        if not isinstance(model, ITM):
            raise UnsupportedJobError("LDA has no interests; fit the default model, or ITM.")
        return model.interests(n)

    def report(self) -> pl.DataFrame:
        """For each job: the held-out `score` of the blend, its parts and a baseline, and `weight`s.

        Scores are null where the data was too small to learn from, and the weights are fixed.
        """
        rows = []
        if self._similar is not None:
            blend = self._similar.blend
            for part in ("blend", *blend.weights, "baseline"):
                rows.append(
                    ("similar", part, blend.weights.get(part), METRIC, blend.held_out.get(part))
                )
        schema = {"job": str, "part": str, "weight": float, "metric": str, "score": float}
        return pl.DataFrame(rows, schema=schema, orient="row")

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write one model file, training rows included. A failure leaves an old file as it was."""
        state = {
            "data": self._catalog.data.state(),
            "models": {name: model._state() for name, model in self._models.items()},
            "jobs": {"similar": self._similar.state()} if self._similar else {},
        }
        archive.write(path, state)

    def __repr__(self) -> str:
        return f"<Lore of {repr(self.data).removeprefix('<Folksonomy: ')}"

    def _topic_model(self) -> TopicModel:
        for model in self._models.values():
            return model
        raise UnsupportedJobError(
            "Topics need taggings, with item and tag columns; this data has none."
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
    wanted = JOBS if jobs is None else [jobs] if isinstance(jobs, str) else list(jobs)
    if not wanted:
        raise SettingError("jobs is empty; leave it out to get every job.")
    for job in wanted:
        _checks.one_of("A job", job, JOBS)
    if threads is not None:
        _checks.whole_number("threads", threads, least=1)
    effort = Effort(_checks.whole_number("seed", seed, least=0), threads, progress)
    itm = effort.topic_model(catalog.data)
    return Lore(catalog, {"itm": itm} if itm else {}, Similar.fit(catalog, itm, effort))


def load(path: str | os.PathLike[str]) -> Lore:
    """Open a model file, whether a `Lore` or a single model wrote it."""
    return archive.read(path, _from_state)


def _from_state(state: dict[str, Any]) -> Lore:
    data = Encoded.from_state(state["data"])
    catalog = Catalog(data)
    models: dict[str, Any] = {
        name: MODELS[name]._from_state(data, stored) for name, stored in state["models"].items()
    }
    similar = None
    if "similar" in state["jobs"]:
        similar = Similar.from_state(catalog, models.get("itm"), state["jobs"]["similar"])
    return Lore(catalog, models, similar)
