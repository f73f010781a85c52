"""The base of the published models.

A model's own members are public API, so the rest of the package trains, stores and reads one
through the functions below.
"""

import math
import os
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, fields, replace
from typing import Any, ClassVar, Generic, Protocol, Self, TypeVar, get_args

import polars as pl

from taglore import _checks
from taglore.data import needs
from taglore.data.catalog import Catalog
from taglore.data.encoded import Counting, Encoded
from taglore.data.folksonomy import unwrap
from taglore.data.lexicon import Lexicon
from taglore.errors import DataError, NotFittedError, UnsupportedJobError
from taglore.models.documents import as_rows
from taglore.models.training import Settings, TrainingInput, WarmStart
from taglore.ranking.scorer import Scorer
from taglore.runtime.checkpoint import NO_CHECKPOINT
from taglore.runtime.runtime import Runtime
from taglore.storage import saving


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


Result = TypeVar("Result", bound=Fitted)
Kind = TypeVar("Kind", bound="Model[Any]")


@dataclass(kw_only=True, eq=False)
class Model(ABC, Generic[Result]):
    _name: ClassVar[str]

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
        self._checkpoint = NO_CHECKPOINT

    def fit(
        self,
        data: Any,
        y: Any = None,
        *,
        vocabulary: Iterable[str] | None = None,
        cluster: Any = None,
        checkpoint: str | os.PathLike[str] | None = None,
        resume: bool = False,
        memory_limit: int | str | None = None,
    ) -> Self:
        """Train from scratch.

        Args:
            data: a `Folksonomy`, or one table of its taggings and interactions. A model of words
                also takes documents: texts, lists of words, or a matrix of counts.
            y: for `LabeledLDA`, the documents' tags. Other models ignore it.
            vocabulary: the words of a matrix's columns; by default their numbers.
            cluster, checkpoint, resume, memory_limit: as for `taglore.fit`.
        """
        encoded, words = self._encoded(data, y, vocabulary)
        catalog, runtime = Catalog(encoded), Runtime(self.threads, self.progress)
        options = cluster, checkpoint, resume, memory_limit
        with runtime.with_options(
            catalog.data, lambda: {"model": self._name, **self._identity()}, *options
        ) as runtime:
            train(self, catalog, runtime, type(self).__name__, words=words)
        self._checkpoint = runtime.checkpoint
        return self

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a model file, which `taglore.load` opens as a `Lore` with just this model."""
        state = {"data": self._catalog.data.state(), "models": {self._name: state_of(self)}}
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

    def _encoded(self, data: Any, y: Any, vocabulary: Any) -> tuple[Encoded, Lexicon | None]:
        """The data to train on, and its words if they were given as a matrix."""
        return unwrap(as_rows(data)), None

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
    inputs = TrainingInput(catalog, settings, runtime, label, warm_start, like, words)
    model._result, model._settings = model._train(inputs), settings.values
    checkpoint.put(lambda: state_of(model))
    return model


def untrained_copy(model: Kind) -> Kind:
    """Copy the settings that the model was trained with, for training on updated data."""
    return type(model)(**model._update_settings())


def state_of(model: Model[Any]) -> dict[str, Any]:
    return {"settings": model._settings, **model._fitted.state()}


def restored(kind: type[Kind], catalog: Catalog, state: dict[str, Any]) -> Kind:
    model = kind(**state["settings"])
    model._result = model._restore(_as_counted(model, catalog), state)
    model._settings = state["settings"]
    return model


def mean_log_likelihood(rows: pl.DataFrame) -> float:
    if (logs := rows["log_likelihood"].drop_nulls()).is_empty():
        raise DataError("None of these rows has only names that the model was trained on.")
    return float(logs.to_numpy().mean())


def _as_counted(model: Model[Any], catalog: Catalog) -> Catalog:
    data = catalog.data.counted_as(model.counts)
    return catalog if data is catalog.data else Catalog(data)
