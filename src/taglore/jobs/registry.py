"""The jobs and the published models, by name."""

from collections.abc import Iterable
from typing import Any

from taglore import _checks
from taglore.data.encoded import Encoded
from taglore.errors import SettingError, UnsupportedJobError
from taglore.jobs.audit import Audit
from taglore.jobs.best import Best
from taglore.jobs.explain import Explain
from taglore.jobs.job import Job
from taglore.jobs.needs import lacking
from taglore.jobs.recommend import Recommend
from taglore.jobs.search import Search
from taglore.jobs.similar import Similar
from taglore.jobs.suggest import Suggest
from taglore.models import CPFSM, FFSM, HDP, HDPITM, ITM, LDA, PFSM, HybridPLSA, LabeledLDA
from taglore.models.model import Model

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
