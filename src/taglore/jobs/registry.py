"""The jobs and the published models, by name."""

from collections.abc import Iterable
from typing import Any, ClassVar, Protocol, Self

from taglore import _checks
from taglore.answers.catalog import Catalog
from taglore.data.encoded import Encoded
from taglore.errors import SettingError, UnsupportedJobError
from taglore.jobs.blending import Blend
from taglore.jobs.effort import Effort
from taglore.jobs.needs import lacking
from taglore.jobs.recommend import Recommend
from taglore.jobs.search import Search
from taglore.jobs.similar import Similar
from taglore.models import HDP, HDPITM, ITM, LDA, HybridPLSA
from taglore.models.model import Model


class Job(Protocol):
    """A blend that answers one question. It is given its published model, if the data has one."""

    model: ClassVar[str]
    blends: dict[str, Blend]

    @classmethod
    def fit(cls, catalog: Catalog, model: Any, effort: Effort, /) -> Self: ...

    def state(self) -> dict[str, Any]: ...

    @classmethod
    def from_state(cls, catalog: Catalog, model: Any, state: dict[str, Any], /) -> Self: ...


JOBS: dict[str, type[Job]] = {"similar": Similar, "search": Search, "recommend": Recommend}
MODELS: dict[str, type[Model[Any]]] = {
    model._name: model for model in (LDA, ITM, HDP, HDPITM, HybridPLSA)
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
    needed, models = {JOBS[name].model for name in names}, dict[str, Model[Any]]()
    if ITM._name in needed and not catalog.data.taggings.is_empty():
        models[ITM._name] = effort.topic_model(catalog)
    if HybridPLSA._name in needed:
        models[HybridPLSA._name] = effort.aspect_model(catalog)
    jobs = {name: JOBS[name].fit(catalog, models.get(JOBS[name].model), effort) for name in names}
    return models, jobs
