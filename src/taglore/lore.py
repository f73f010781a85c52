"""`fit`, `load`, and the questions that a trained collection answers."""

import os
from collections.abc import Iterable, Mapping
from types import MappingProxyType
from typing import Any, Literal

import polars as pl

from taglore import _checks
from taglore.answers import questions
from taglore.answers.batches import Names
from taglore.answers.catalog import Catalog
from taglore.answers.find import answer_find
from taglore.answers.forgetting import to_forget
from taglore.answers.questions import OnUnknown
from taglore.answers.related import answer_related
from taglore.answers.search import NEEDS_TAGGINGS
from taglore.data import revising
from taglore.data.encoded import Encoded
from taglore.data.folksonomy import Folksonomy, unwrap, wrap
from taglore.data.lineage import Lineage
from taglore.errors import UnsupportedJobError
from taglore.jobs.effort import Effort
from taglore.jobs.learning import Learned
from taglore.jobs.needs import lacking
from taglore.jobs.registry import wanted_jobs
from taglore.models import ITM
from taglore.models.itm.models import TopicModel
from taglore.runtime.checkpoint import NOWHERE, Checkpoint
from taglore.runtime.runtime import Runtime
from taglore.storage import archive, saving

_WANTED = {
    "similar": "Similar items",
    "search": "Searches",
    "recommend": "Recommendations",
    "best": "Best items",
    "audit": "Audits",
    "suggest": "Tag suggestions",
    "explain": "Explanations and snippets",
    "senses": "Senses",
    "topics": "Topics",
}


class Lore:
    """What was learned from a collection. `fit` and `load` make one."""

    def __init__(self, learned: Learned, checkpoint: Checkpoint = NOWHERE) -> None:
        self._learned, self._checkpoint = learned, checkpoint
        self._catalog, self._models, self._jobs = learned.catalog, learned.models, learned.jobs
        self._file: saving.Versions = {}  # that it, or the `Lore` that it revises, was loaded from
        self._is_revision = False

    @property
    def data(self) -> Folksonomy:
        """The rows that it was trained on."""
        return wrap(self._catalog.data)

    @property
    def models(self) -> Mapping[str, Any]:
        """The published models inside, by lower-case name."""
        return MappingProxyType(self._models)

    similar = questions.similar
    search = questions.search
    recommend = questions.recommend
    best = questions.best
    audit = questions.audit
    doubtful = questions.doubtful
    suggest = questions.suggest
    explain = questions.explain
    snippet = questions.snippet
    senses = questions.senses
    topics = questions.topics

    def related_tags(
        self, tag: Names, *, n: int = 10, on_unknown: OnUnknown = "raise"
    ) -> pl.DataFrame:
        """The tags that the same users care for.

        Returns:
            `query`, `rank`, `tag`, the `related` tag, the `correlation` that CPFSM learned, the
            `prior` one that it began with, and `basis`. That is "model", or "prior" for a tag that
            was not correlated, whose rows go by the cosine of the two tags' items.
        """
        if self._catalog.data.taggings.is_empty():
            raise UnsupportedJobError(f"Related tags need {NEEDS_TAGGINGS}; this data has none.")
        known = self._models["cpfsm"]._fitted.correlations if "cpfsm" in self._models else None
        return answer_related(self._catalog, known, tag, n, on_unknown)

    def find(self, text: Names, *, n: int = 10) -> pl.DataFrame:
        """Items by title, the best match first: `query`, `rank`, `item` and `title`."""
        return answer_find(self._catalog, text, n)

    def interests(self, n: int = 10) -> pl.DataFrame:
        """How each interest words each topic: its `share` of the topic, and its top `tags`."""
        if need := lacking(self._catalog.data).get("interests"):
            raise UnsupportedJobError(f"Interests need {need}.")
        model = self._model_for("topics")
        if not isinstance(model, ITM):
            raise UnsupportedJobError(
                f"{type(model).__name__} has no interests; fit the default model, ITM or HDPITM."
            )
        return model.interests(n)

    def report(self) -> pl.DataFrame:
        """For each job: the held-out `score` of the blend, its parts and a baseline, and `weight`s.

        Scores are null where the data was too small to learn from, and the weights are fixed.
        """
        rows = [
            (job, part, blend.weights.get(part), blend.metric, blend.held_out.get(part))
            for trained in self._jobs.values()
            for job, blend in trained.blends.items()
            for part in ("blend", *blend.weights, "baseline")
        ]
        schema = {"job": str, "part": str, "weight": float, "metric": str, "score": float}
        return pl.DataFrame(rows, schema=schema, orient="row")

    def update(
        self,
        data: Folksonomy,
        *,
        mode: Literal["replace", "add"] = "replace",
        refit: bool = False,
        threads: int | None = None,
        progress: bool | None = None,
        cluster: Any = None,
        checkpoint: str | os.PathLike[str] | None = None,
        resume: bool = False,
        memory_limit: int | str | None = None,
    ) -> "Lore":
        """A new `Lore` for the collection as it is now. Its models start from this one's.

        The settings that the first data was read with still hold, and what was forgotten stays so.

        Args:
            mode: "replace" takes a full export, so that deleted rows go; "add" takes new rows.
            refit: train from the start, and learn the weights again. That is done anyway once the
                data has grown by half or shrunk by a third, or if most of it has changed.
            threads, progress, cluster, checkpoint, resume, memory_limit: as for `fit`.
        """
        _checks.one_of("mode", mode, ("replace", "add"))
        _checks.one_of("refit", refit, (True, False))
        runtime, old = Runtime(threads, progress), self._catalog.data
        new = revising.revised(old, unwrap(data), adding=mode == "add")
        how: dict[str, Any] = {"checkpoint": checkpoint, "resume": resume, "cluster": cluster}
        return self._revised(new, runtime, refit=refit, **how, memory_limit=memory_limit)

    def forget(
        self,
        *,
        users: Names | None = None,
        items: Names | None = None,
        on_unknown: OnUnknown = "raise",
        threads: int | None = None,
        progress: bool | None = None,
    ) -> "Lore":
        """A new `Lore` without some users' and items' rows, which later updates leave out too.

        Args:
            on_unknown: with "fallback", an id that has no rows yet is kept out from now on.
        """
        runtime, names = (
            Runtime(threads, progress),
            to_forget(self._catalog, users, items, on_unknown),
        )
        return self._revised(revising.without(self._catalog.data, names), runtime, refit=False)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write one model file, training rows included. A failure leaves an old file as it was."""
        saving.save(path, self._learned.state(), self._file if self._is_revision else None)
        self._checkpoint.remove()

    def __repr__(self) -> str:
        sizes = repr(self.data).removeprefix("<Folksonomy: ").removesuffix(">")
        return f"<Lore of {sizes}; for {', '.join(self._jobs or self._models)}>"

    def _revised(self, data: Encoded, runtime: Runtime, *, refit: bool, **how: Any) -> "Lore":
        def settings() -> Any:
            earlier = self._learned.state() | {"data": self._catalog.data.digest}
            return {"the model that is updated": earlier, "refit": refit}

        with runtime.extended(data, settings, **how) as runtime:
            lineage = Lineage(self._catalog.data, data)
            lore = Lore(self._learned.updated(lineage, runtime, refit=refit), runtime.checkpoint)
        lore._file, lore._is_revision = self._file, True
        return lore

    def _answerer(self, question: str) -> Any:
        """The blend of its job, or else the first published model that can answer it."""
        if (job := question.partition(" ")[0]) in self._jobs:
            return self._jobs[job]
        return self._model_for(question)._answerer(question)

    def _model_for(self, question: str) -> Any:
        # A topic model comes first, since its topics are those that reasons name.
        for model in sorted(self._models.values(), key=lambda m: not isinstance(m, TopicModel)):
            if question in model._fitted.answerers:
                return model
        raise self._unsupported(question)

    def _unsupported(self, question: str) -> UnsupportedJobError:
        wanted = _WANTED[question]
        if need := lacking(self._catalog.data).get(question):
            return UnsupportedJobError(f"{wanted} need {need}; this data has none.")
        return UnsupportedJobError(
            f"{wanted} are not in this model, which was trained only for "
            f"{' and '.join(self._jobs or self._models)}. Fit again, with every job."
        )


def fit(
    data: Folksonomy,
    jobs: str | Iterable[str] | None = None,
    *,
    seed: int = 0,
    threads: int | None = None,
    progress: bool | None = None,
    cluster: Any = None,
    checkpoint: str | os.PathLike[str] | None = None,
    resume: bool = False,
    memory_limit: int | str | None = None,
) -> Lore:
    """Learn to answer questions about a collection.

    Args:
        data: from `read` or `Folksonomy`.
        jobs: which to prepare for; by default every job that the data supports.
        seed: the same data, jobs and seed give the same result, at any number of threads.
        threads: by default one for each core.
        progress: whether to show bars; by default on a terminal or in a notebook.
        cluster: a Dask `Client`, or a scheduler's address, to train on. The result is the same.
        checkpoint: a folder in which to keep the work done, until the result is saved. A fit of
            the same data and settings goes on from there, and ends as an unbroken one would.
        resume: refuse, and do not start over, if that checkpoint is of another fit.
        memory_limit: refuse at once if the estimated peak is above this, such as "8GB" or "none";
            by default what is free.
    """
    catalog, effort = Catalog(unwrap(data)), Effort.checked(seed, threads, progress)
    names = None if jobs is None else wanted_jobs(catalog.data, jobs)
    with effort.runtime.extended(
        catalog.data,
        lambda: {"model": "the default", "seed": effort.seed, "jobs": names and ",".join(names)},
        cluster=cluster,
        checkpoint=checkpoint,
        resume=resume,
        memory_limit=memory_limit,
    ) as runtime:
        return Lore(Learned.fit(catalog, names, Effort(effort.seed, runtime)), runtime.checkpoint)


def load(path: str | os.PathLike[str]) -> Lore:
    """Open a model file, whether a `Lore` or a single model wrote it."""
    file, lore = saving.version_of(path), Lore(archive.read(path, Learned.from_state))
    lore._file = file
    return lore
