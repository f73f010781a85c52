"""What all the published models share: settings, training from the start, and saving."""

import os
from abc import ABC, abstractmethod
from dataclasses import dataclass, fields
from typing import Any, ClassVar, Generic, Protocol, Self, TypeVar

from taglore.answers.catalog import Catalog
from taglore.data.folksonomy import Folksonomy, unwrap
from taglore.errors import NotFittedError
from taglore.storage import archive


class Trained(Protocol):
    """A model after training."""

    @property
    def catalog(self) -> Catalog: ...

    @property
    def answerers(self) -> dict[str, Any]:
        """By job: what scores items for it."""

    def state(self) -> dict[str, Any]:
        """What is stored."""


Result = TypeVar("Result", bound=Trained)


@dataclass(kw_only=True, eq=False)
class Model(ABC, Generic[Result]):
    _name: ClassVar[str]
    _jobs: ClassVar[tuple[str, ...]]

    seed: int = 0
    threads: int | None = None
    progress: bool | None = None

    def __post_init__(self) -> None:
        self._result: Result | None = None
        self._settings: dict[str, Any] = {}  # as they were in training

    def fit(self, data: Folksonomy) -> Self:
        """Train from the start."""
        return self._fit(Catalog(unwrap(data)), label=type(self).__name__)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a model file, which `taglore.load` opens as a `Lore` with just this model."""
        data = self._fitted.catalog.data.state()
        archive.write(path, {"data": data, "models": {self._name: self._state()}, "jobs": {}})

    @property
    def _fitted(self) -> Result:
        if self._result is None:
            raise NotFittedError(f"This {type(self).__name__} is not trained yet: call fit(data).")
        return self._result

    def _fit(self, catalog: Catalog, label: str, **extras: Any) -> Self:
        settings = {field.name: getattr(self, field.name) for field in fields(self)}
        how = {name: settings.pop(name) for name in ("threads", "progress")}
        self._result = self._train(catalog, settings, label=label, **how, **extras)
        self._settings = settings
        return self

    def _state(self) -> dict[str, Any]:
        return {"settings": self._settings, **self._fitted.state()}

    @classmethod
    def _from_state(cls, catalog: Catalog, state: dict[str, Any]) -> Self:
        model = cls(**state["settings"])
        model._result, model._settings = model._restore(catalog, state), state["settings"]
        return model

    @abstractmethod
    def _train(self, catalog: Catalog, settings: dict[str, Any], **how: Any) -> Result:
        """`how` is the bar's `label`, `threads` and `progress`, none of which alters the result."""

    @abstractmethod
    def _restore(self, catalog: Catalog, state: dict[str, Any]) -> Result: ...
