"""The base of the published models.

A model's own members are public API, so the rest of the package trains, stores and reads one
through the functions below.
"""

import math
import os
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, fields, replace
from typing import (
    TYPE_CHECKING,
    Any,
    ClassVar,
    Generic,
    NamedTuple,
    Protocol,
    Self,
    TypeVar,
    get_args,
)

import polars as pl

from taglore import _checks
from taglore.data import needs
from taglore.data.catalog import Catalog
from taglore.data.encoded import Counting, Encoded
from taglore.data.folksonomy import unwrap
from taglore.data.lexicon import Lexicon
from taglore.data.rowless import without_rows
from taglore.errors import DataError, NotFittedError, SettingError, UnsupportedJobError
from taglore.models.documents import as_rows
from taglore.models.targets import Classes
from taglore.models.training import Settings, TrainingInput, WarmStart
from taglore.ranking.scorer import Scorer
from taglore.runtime.checkpoint import NO_CHECKPOINT, ROWS
from taglore.runtime.runtime import Runtime
from taglore.scanning.scan import NEEDS_ROWS_HERE, Scan, as_scan
from taglore.storage import saving

if TYPE_CHECKING:
    from taglore.scanning.rows import ScannedRows


class Fitted(Protocol):
    """A trained model's parameters and scorers."""

    @property
    def catalog(self) -> Catalog: ...

    @property
    def scorers(self) -> Mapping[str, Scorer]:
        """The scorer for each task that the model supports."""

    @property
    def trace(self) -> pl.DataFrame: ...

    @property
    def converged(self) -> bool | None: ...

    def state(self) -> dict[str, Any]:
        """Return what the model file stores."""


class Given(NamedTuple):
    """What `fit` was given."""

    data: Encoded
    words: Lexicon | None = None  # where it was a matrix
    classes: Classes | None = None  # where it had a `y` other than lists of tags


Result = TypeVar("Result", bound=Fitted)
Kind = TypeVar("Kind", bound="Model[Any]")


@dataclass(kw_only=True, eq=False)
class Model(ABC, Generic[Result]):
    _name: ClassVar[str]
    _can_scan: ClassVar[bool] = False  # whether it can train on rows that only workers see

    counts: Counting = "damped"
    n_sweeps: int | None = None
    tolerance: float = 1e-3
    chains: int = 1
    seed: int = 0
    threads: int | None = None
    progress: bool | None = None

    def __post_init__(self) -> None:
        self._result: Result | None = None
        self._settings: dict[str, Any] = {}  # as they were in training
        self._classes: Classes | None = None
        self._checkpoint = NO_CHECKPOINT

    def fit(
        self,
        data: Any,
        y: Any = None,
        *,
        cluster: Any = None,
        checkpoint: str | os.PathLike[str] | None = None,
        resume: bool = False,
        memory_limit: int | str | None = None,
    ) -> Self:
        """Train from scratch.

        Args:
            data: a `Folksonomy`, or one table of its taggings and interactions. A model of words
                also takes documents: texts, lists of words, or a matrix of counts. With a
                `cluster`, the workers read a `taglore.scan`, a path or a Dask DataFrame.
            y: for `LabeledLDA`, the documents' tags. Other models ignore it.
            cluster, checkpoint, resume, memory_limit: as for `taglore.fit`.
        """
        runtime, rows = Runtime(self.threads, self.progress), None
        settings: dict[str, Any] = {"model": self._name}
        with ExitStack() as stack:
            if scan := as_scan(data, has_cluster=cluster is not None):
                cluster, rows = stack.enter_context(self._scanning(scan, cluster))
                given, settings[ROWS] = Given(rows.data), [rows.digest]
            else:
                given = self._given(data, y)
            options = lambda: settings | self._identity(), cluster, checkpoint, resume, memory_limit
            runtime = stack.enter_context(runtime.with_options(given.data, *options))
            label = type(self).__name__
            train(self, Catalog(given.data), runtime, label, words=given.words, rows=rows)
        self._checkpoint, self._classes = runtime.checkpoint, given.classes
        return self

    def save(self, path: str | os.PathLike[str], *, rows: bool = True) -> None:
        """Write a model file, which `taglore.load` opens as a `Lore` with just this model.

        Args:
            rows: whether to include the training rows, if it has them; see `Lore.save`.
        """
        _checks.one_of("rows", rows, (True, False))
        data = self._catalog.data if rows else without_rows(self._catalog)
        state = {"data": data.state(), "models": {self._name: state_of(self, rows=rows)}}
        saving.save(path, state | {"history": None, "signals": {}, "tasks": {}}, {})
        self._checkpoint.remove()

    @abstractmethod
    def log_likelihood(self, data: Any) -> pl.DataFrame:
        """Some held-out rows, each with its `log_likelihood`, or null for an unknown name."""

    def perplexity(self, data: Any) -> float:
        """exp(−mean `log_likelihood`), for held-out rows. Lower is better."""
        return math.exp(-mean_log_likelihood(self.log_likelihood(data)))

    def score(self, data: Any, y: Any = None) -> float:
        """The mean `log_likelihood`, which scikit-learn's searches maximise."""
        return mean_log_likelihood(self.log_likelihood(data))

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The settings, by name."""
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def set_params(self, **settings: Any) -> Self:
        """Change settings, for the next `fit`."""
        for name in settings:
            _checks.one_of(f"A setting of {type(self).__name__}", name, self.get_params())
        vars(self).update(settings)
        return self

    def __sklearn_is_fitted__(self) -> bool:
        return self._result is not None

    def __sklearn_tags__(self) -> Any:
        # Inheriting from scikit-learn would add a second to every import.
        from sklearn.utils import Tags, TargetTags

        return Tags(estimator_type=None, target_tags=TargetTags(required=False))

    @property
    def items_(self) -> list[str]:
        return self._catalog.data.items.names.to_list()

    @property
    def tags_(self) -> list[str]:
        return self._catalog.data.tags.names.to_list()

    @property
    def trace_(self) -> pl.DataFrame:
        """How well each `chain` fitted, at some of its `sweep`s and at the last."""
        return self._fitted.trace.clone()

    @property
    def n_sweeps_(self) -> int:
        return int(self._fitted.trace["sweep"][-1])

    @property
    def converged_(self) -> bool | None:
        """Whether the stopping rule was met; None if `n_sweeps` was given."""
        return self._fitted.converged

    @property
    def _catalog(self) -> Catalog:
        return self._fitted.catalog

    def _scorer(self, task: str) -> Scorer:
        if task not in (scorers := self._fitted.scorers):
            raise UnsupportedJobError(f"{task} needs tags, and this model has only words.")
        return scorers[task]

    def _given(self, data: Any, y: Any) -> Given:
        return Given(unwrap(as_rows(data)))

    @contextmanager
    def _scanning(self, scan: Scan, cluster: Any) -> Iterator[tuple[Any, "ScannedRows"]]:
        """Connect, and have the workers read the rows' names and sums."""
        if not self._can_scan:
            raise UnsupportedJobError(f"{type(self).__name__} {NEEDS_ROWS_HERE}")
        if cluster is None:
            raise SettingError("Workers read a scan or a Dask DataFrame, so give a cluster too.")
        _checks.one_of("counts", self.counts, get_args(Counting))
        from taglore.runtime.cluster import connected
        from taglore.scanning.rows import ScannedRows

        with connected(cluster) as connection:
            yield connection, ScannedRows.of(scan, connection, self.counts)

    def _state_without_rows(self) -> dict[str, Any]:
        return self._fitted.state()

    @property
    def _fitted(self) -> Result:
        if self._result is None:
            raise NotFittedError(f"This {type(self).__name__} is not trained yet: call fit(data).")
        return self._result

    def _given_settings(self) -> dict[str, Any]:
        return {n: v for n, v in self.get_params().items() if n not in ("threads", "progress")}

    def _identity(self) -> dict[str, Any]:
        """The settings that identify this run in a checkpoint."""
        return self._given_settings()

    def _update_settings(self) -> dict[str, Any]:
        return self._settings

    @abstractmethod
    def _train(self, inputs: TrainingInput[Result]) -> Result: ...

    @abstractmethod
    def _restore(self, catalog: Catalog, state: dict[str, Any]) -> Result: ...


def name_of(kind: type[Model[Any]]) -> str:
    """The model's key in `Lore.models` and in the model file."""
    return kind._name


def fitted(model: Model[Result]) -> Result:
    return model._fitted


def settings_of(model: Model[Any]) -> Settings:
    return Settings(model._given_settings())


def train(
    model: Kind,
    catalog: Catalog,
    runtime: Runtime,
    label: str,
    *,
    warm_start: WarmStart[Any] | None = None,
    like: Fitted | None = None,
    words: Lexicon | None = None,
    rows: "ScannedRows | None" = None,
) -> Kind:
    """Train the model in place, or restore its finished result from the checkpoint."""
    settings, checkpoint = settings_of(model), runtime.checkpoint
    _checks.one_of("counts", model.counts, get_args(Counting))
    if model.counts == "ratings":
        needs.RATINGS.check(catalog, 'counts="ratings" needs')
    catalog = _as_counted(model, catalog)
    if checkpoint.store:
        checkpoint = checkpoint.within(model._name, model._identity(), catalog.data.digest)
    if (state := checkpoint.get()) is not None:
        model._result, model._settings = model._restore(catalog, state), state["settings"]
        return model
    runtime = replace(runtime, checkpoint=checkpoint)
    inputs = TrainingInput(catalog, settings, runtime, label, warm_start, like, words, rows)
    model._result, model._settings = model._train(inputs), settings.values
    checkpoint.put(lambda: state_of(model))
    return model


def untrained_copy(model: Kind) -> Kind:
    """Copy the settings that the model was trained with, for training on updated data."""
    copy = type(model)(**model._update_settings())
    copy._classes = model._classes
    return copy


def state_of(model: Model[Any], *, rows: bool = True) -> dict[str, Any]:
    state = model._fitted.state() if rows else model._state_without_rows()
    classes = model._classes and model._classes._asdict()
    return {"settings": model._settings, "classes": classes, **state}


def restored(kind: type[Kind], catalog: Catalog, state: dict[str, Any]) -> Kind:
    model = kind(**state["settings"])
    model._result = model._restore(_as_counted(model, catalog), state)
    model._settings = state["settings"]
    model._classes = Classes(**state["classes"]) if state["classes"] else None
    return model


def mean_log_likelihood(rows: pl.DataFrame) -> float:
    if (logs := rows["log_likelihood"].drop_nulls()).is_empty():
        raise DataError("None of these rows has only names that the model was trained on.")
    return float(logs.to_numpy().mean())


def _as_counted(model: Model[Any], catalog: Catalog) -> Catalog:
    data = catalog.data.counted_as(model.counts)
    return catalog if data is catalog.data else Catalog(data)
