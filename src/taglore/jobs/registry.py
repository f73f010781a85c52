"""The jobs and the published models, by name."""

import warnings
from collections.abc import Iterable, Mapping
from typing import Any, Protocol, Self

import polars as pl

from taglore import _checks
from taglore.answers.catalog import Catalog
from taglore.data.encoded import Encoded
from taglore.data.report import counted
from taglore.errors import DataWarning, SettingError, UnsupportedJobError
from taglore.jobs.audit import Audit
from taglore.jobs.best import Best
from taglore.jobs.blending import Blend
from taglore.jobs.effort import Effort
from taglore.jobs.explain import Explain
from taglore.jobs.needs import lacking
from taglore.jobs.recommend import Recommend
from taglore.jobs.search import Search
from taglore.jobs.similar import Similar
from taglore.jobs.suggest import Suggest
from taglore.jobs.workshop import Workshop
from taglore.models import CPFSM, FFSM, HDP, HDPITM, ITM, LDA, PFSM, HybridPLSA, LabeledLDA
from taglore.models.model import Model

_ENOUGH_ITEMS = 40


class Job(Protocol):
    """What answers one question by default."""

    @property
    def blends(self) -> dict[str, Blend]: ...

    @classmethod
    def fit(cls, workshop: Workshop, /) -> Self: ...

    def state(self) -> dict[str, Any]: ...

    @classmethod
    def from_state(
        cls, catalog: Catalog, models: Mapping[str, Any], state: dict[str, Any], /
    ) -> Self: ...


JOBS: dict[str, type[Job]] = {
    "similar": Similar,
    "search": Search,
    "recommend": Recommend,
    "best": Best,
    "audit": Audit,
    "suggest": Suggest,
    "explain": Explain,
}
MODELS: dict[str, type[Model[Any]]] = {
    model._name: model
    for model in (LDA, ITM, HDP, HDPITM, HybridPLSA, LabeledLDA, FFSM, PFSM, CPFSM)
}


def wanted_jobs(data: Encoded, jobs: str | Iterable[str] | None) -> list[str]:
    """Those named, once checked, or else all that the data supports."""
    lacks = lacking(data)
    if jobs is None:  # where nothing is supported, the first job says why
        jobs = [job for job in JOBS if job not in lacks] or [*JOBS][:1]
    named = [jobs] if isinstance(jobs, str) else list(jobs)
    if not named:
        raise SettingError("jobs is empty; leave it out to get every job.")
    for job in named:
        _checks.one_of("A job", job, JOBS)
        if job in lacks:
            raise UnsupportedJobError(f"The {job} job needs {lacks[job]}; this data has none.")
    return [job for job in JOBS if job in named]


def fit_jobs(
    catalog: Catalog, names: list[str], effort: Effort
) -> tuple[dict[str, Model[Any]], dict[str, Job]]:
    """The models that the jobs share, and the jobs."""
    _warn_if_tiny(catalog)
    workshop = Workshop(catalog, effort)
    if "explain" in names and workshop.word_model() is None:  # the texts have no usable word
        names = [name for name in names if name != "explain"]
    jobs = {name: JOBS[name].fit(workshop) for name in names}
    return workshop.models, jobs


def _warn_if_tiny(catalog: Catalog) -> None:
    used = (catalog.data.taggings["item"], catalog.data.interactions["item"])
    if (n_items := pl.concat(used).n_unique()) < _ENOUGH_ITEMS:
        message = (
            f"With only {counted(n_items, 'item')} tagged or chosen, the answers are rough. "
            "They get useful at a few hundred."
        )
        warnings.warn(message, DataWarning, stacklevel=4)
