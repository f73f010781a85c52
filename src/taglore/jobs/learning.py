"""All that is learned from a collection: from the start, or from its last version."""

import warnings
from collections.abc import Iterable
from dataclasses import asdict, dataclass, replace
from typing import Any

import polars as pl

from taglore.answers.catalog import Catalog
from taglore.data.encoded import Encoded
from taglore.data.lineage import Lineage
from taglore.data.report import counted
from taglore.errors import DataWarning
from taglore.jobs.effort import Effort
from taglore.jobs.job import Job
from taglore.jobs.needs import lacking
from taglore.jobs.registry import JOBS, MODELS, wanted_jobs
from taglore.jobs.workshop import Inheritance, Workshop
from taglore.models.model import Model
from taglore.models.training import WarmStart
from taglore.runtime.progress import log
from taglore.runtime.runtime import Runtime

_ENOUGH_ITEMS = 40
_MOST_CHANGED, _MOST_GROWTH = 0.5, 1.5  # that a warm start is trusted with


@dataclass(frozen=True)
class History:
    """What an update needs to know of the last training from the start."""

    seed: int
    jobs: list[str] | None  # that were named
    n_rows: int
    n_updates: int = 0


@dataclass(frozen=True)
class Learned:
    catalog: Catalog
    models: dict[str, Model[Any]]
    jobs: dict[str, Job]  # none where a published model stands alone
    history: History

    @classmethod
    def fit(cls, catalog: Catalog, jobs: str | Iterable[str] | None, effort: Effort) -> "Learned":
        names = wanted_jobs(catalog.data, jobs)
        history = History(effort.seed, None if jobs is None else names, catalog.data.n_rows)
        return cls._of_jobs(Workshop(catalog, effort.reserving(catalog, names)), names, history)

    def updated(self, lineage: Lineage, runtime: Runtime, *, refit: bool) -> "Learned":
        catalog, history = Catalog(lineage.new), self.history
        if not refit and (reason := self._why_start_over(lineage)):
            log.info("Training from the start, since %s.", reason)
            refit = True
        elif not refit and lineage.new.digest == lineage.old.digest:
            same_rows = replace(lineage.new, report=lineage.old.report)
            return self.from_state(self.state() | {"data": same_rows.state()})
        if refit:
            history = replace(history, n_rows=catalog.data.n_rows, n_updates=0)
        else:
            history = replace(history, n_updates=history.n_updates + 1)
        starts = {
            name: WarmStart(model, lineage, history.n_updates)
            for name, model in self.models.items()
        }
        if not self.jobs:
            models = {
                name: model._successor(catalog, runtime, None if refit else starts[name])
                for name, model in self.models.items()
            }
            return Learned(catalog, models, {}, history)
        names = wanted_jobs(catalog.data, _still_possible(history.jobs, catalog.data))
        effort = Effort(history.seed, runtime).reserving(catalog, names)
        inheritance = Inheritance() if refit else Inheritance(starts, self.jobs)
        return self._of_jobs(Workshop(catalog, effort, inheritance), names, history)

    def state(self) -> dict[str, Any]:
        return {
            "data": self.catalog.data.state(),
            "models": {name: model._state() for name, model in self.models.items()},
            "jobs": {name: job.state() for name, job in self.jobs.items()},
            "history": asdict(self.history),
        }

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> "Learned":
        catalog = Catalog(Encoded.from_state(state["data"]))
        models = {
            name: MODELS[name]._from_state(catalog, stored)
            for name, stored in state["models"].items()
        }
        jobs = {
            name: JOBS[name].from_state(catalog, models, stored)
            for name, stored in state["jobs"].items()
        }
        if "history" in state:
            return cls(catalog, models, jobs, History(**state["history"]))
        (model,) = models.values()  # which saved itself
        return cls(catalog, models, jobs, History(int(model.seed), None, catalog.data.n_rows))

    @classmethod
    def _of_jobs(cls, workshop: Workshop, names: list[str], history: History) -> "Learned":
        _warn_if_tiny(workshop.catalog.data)
        if "explain" in names and workshop.word_model() is None:  # the texts have no usable word
            names = [name for name in names if name != "explain"]
        jobs = {name: _job(name, workshop) for name in names}
        return cls(workshop.catalog, workshop.models, jobs, history)

    def _why_start_over(self, lineage: Lineage) -> str | None:
        growth = max(lineage.new.n_rows, 1) / max(self.history.n_rows, 1)
        before, now = lacking(lineage.old), lacking(lineage.new)
        for question in (*before, *now):
            if (question in before) != (question in now):
                return f"the data {'no longer' if question in now else 'now'} supports {question}"
        if lineage.share_changed > _MOST_CHANGED:
            return "most of the data has changed"
        if not 1 / _MOST_GROWTH <= growth <= _MOST_GROWTH:
            return f"the data is {growth:.1f} times the size that it was last trained at"
        return None


def _still_possible(jobs: list[str] | None, data: Encoded) -> list[str] | None:
    """A job that has lost its data must not stand in the way of a deletion."""
    lacks = lacking(data)
    for job in (job for job in jobs or () if job in lacks):
        message = f"The {job} job is left out, since it needs {lacks[job]}."
        warnings.warn(message, DataWarning, stacklevel=5)
    return [job for job in jobs or () if job not in lacks] or None


def _job(name: str, workshop: Workshop) -> Job:
    """Fitted, or from the checkpoint."""
    checkpoint = workshop.effort.runtime.checkpoint.within("job", name)
    if (saved := checkpoint.get()) is not None:
        models = {model: workshop.model(model) for model in saved["models"]}
        return JOBS[name].from_state(workshop.catalog, models, saved["job"])
    job = JOBS[name].fit(workshop)
    checkpoint.put(lambda: {"models": list(workshop.models), "job": job.state()})
    return job


def _warn_if_tiny(data: Encoded) -> None:
    used = (data.taggings["item"], data.interactions["item"])
    if (n_items := pl.concat(used).n_unique()) < _ENOUGH_ITEMS:
        message = (
            f"With only {counted(n_items, 'item')} tagged or chosen, the answers are rough. "
            "They get useful at a few hundred."
        )
        warnings.warn(message, DataWarning, stacklevel=5)
