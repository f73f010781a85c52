"""What all the published models share: settings, training, and saving."""

import os
from abc import ABC, abstractmethod
from dataclasses import dataclass, fields, replace
from typing import Any, ClassVar, Generic, Protocol, Self, TypeVar

import polars as pl

from taglore.answers.catalog import Catalog
from taglore.data.folksonomy import Folksonomy, unwrap
from taglore.errors import NotFittedError
from taglore.models.training import Settings, TrainingInput, WarmStart
from taglore.runtime.checkpoint import NOWHERE
from taglore.runtime.runtime import Runtime
from taglore.storage import saving


class Trained(Protocol):
    """A model after training."""

    @property
    def catalog(self) -> Catalog: ...

    @property
    def answerers(self) -> dict[str, Any]:
        """By question: what gives the scores for it."""

    @property
    def trace(self) -> pl.DataFrame: ...

    @property
    def converged(self) -> bool | None: ...

    def state(self) -> dict[str, Any]:
        """What is stored."""


Result = TypeVar("Result", bound=Trained)


@dataclass(kw_only=True, eq=False)
class Model(ABC, Generic[Result]):
    _name: ClassVar[str]
    _jobs: ClassVar[tuple[str, ...]]

    n_sweeps: int | None = None
    tolerance: float = 1e-3
    chains: int = 1
    seed: int = 0
    threads: int | None = None
    progress: bool | None = None

    def __post_init__(self) -> None:
        self._result: Result | None = None
        self._settings: dict[str, Any] = {}  # as they were in training
        self._checkpoint = NOWHERE

    def fit(
        self,
        data: Folksonomy,
        *,
        cluster: Any = None,
        checkpoint: str | os.PathLike[str] | None = None,
        resume: bool = False,
        memory_limit: int | str | None = None,
    ) -> Self:
        """Train from the start. The other arguments are those of `taglore.fit`."""
        catalog = Catalog(unwrap(data))
        with Runtime(self.threads, self.progress).extended(
            catalog.data,
            lambda: {"model": self._name, **self._identity()},
            cluster=cluster,
            checkpoint=checkpoint,
            resume=resume,
            memory_limit=memory_limit,
        ) as runtime:
            self._fit(catalog, runtime, type(self).__name__)
        self._checkpoint = runtime.checkpoint
        return self

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a model file, which `taglore.load` opens as a `Lore` with just this model."""
        data = self._catalog.data.state()
        saving.save(path, {"data": data, "models": {self._name: self._state()}, "jobs": {}})
        self._checkpoint.remove()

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

    def _answerer(self, question: str) -> Any:
        return self._fitted.answerers[question]

    @property
    def _fitted(self) -> Result:
        if self._result is None:
            raise NotFittedError(f"This {type(self).__name__} is not trained yet: call fit(data).")
        return self._result

    def _fit(
        self,
        catalog: Catalog,
        runtime: Runtime,
        label: str,
        *,
        warm_start: WarmStart[Result] | None = None,
        like: "Model[Result] | None" = None,
    ) -> Self:
        settings, checkpoint = self._given_settings(), runtime.checkpoint
        if checkpoint.shelf:
            checkpoint = checkpoint.within(self._name, self._identity(), catalog.data.digest)
        if (state := checkpoint.get()) is not None:
            self._result, self._settings = self._restore(catalog, state), state["settings"]
            return self
        runtime, other = replace(runtime, checkpoint=checkpoint), like._fitted if like else None
        inputs = TrainingInput(catalog, Settings(settings), runtime, label, warm_start, other)
        self._result = self._train(inputs)
        self._settings = settings
        checkpoint.put(self._state)
        return self

    def _successor(
        self,
        catalog: Catalog,
        runtime: Runtime,
        start: "WarmStart[Model[Any]] | None",
        label: str | None = None,
    ) -> Self:
        """A model with the same settings for other data, from this one if it is the `start`."""
        warm_start = (
            None if start is None else WarmStart(self._fitted, start.lineage, start.n_updates)
        )
        model = type(self)(**self._lasting_settings())
        return model._fit(catalog, runtime, label or type(self).__name__, warm_start=warm_start)

    def _given_settings(self) -> dict[str, Any]:
        names = (field.name for field in fields(self))
        return {name: getattr(self, name) for name in names if name not in ("threads", "progress")}

    def _identity(self) -> dict[str, Any]:
        """What tells this run from another on the same data."""
        return self._given_settings()

    def _lasting_settings(self) -> dict[str, Any]:
        return self._settings

    def _state(self) -> dict[str, Any]:
        return {"settings": self._settings, **self._fitted.state()}

    @classmethod
    def _from_state(cls, catalog: Catalog, state: dict[str, Any]) -> Self:
        model = cls(**state["settings"])
        model._result, model._settings = model._restore(catalog, state), state["settings"]
        return model

    @abstractmethod
    def _train(self, inputs: TrainingInput[Result]) -> Result: ...

    @abstractmethod
    def _restore(self, catalog: Catalog, state: dict[str, Any]) -> Result: ...
