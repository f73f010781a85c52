"""What answers one question by default: some signals, and the blends that weigh them."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import asdict
from typing import Any, NamedTuple, Self

from taglore.answers.catalog import Catalog
from taglore.jobs.blending import Blend
from taglore.jobs.workshop import Workshop


class Stored(NamedTuple):
    catalog: Catalog
    models: Mapping[str, Any]
    blends: dict[str, Blend]
    own: dict[str, Any]  # the job's `_own_state`


class Job(ABC):
    blends: dict[str, Blend]  # by the kind of question

    @classmethod
    @abstractmethod
    def fit(cls, workshop: Workshop) -> Self: ...

    def state(self) -> dict[str, Any]:
        blends = {name: asdict(blend) for name, blend in self.blends.items()}
        return {"blends": blends, **self._own_state()}

    @classmethod
    def from_state(cls, catalog: Catalog, models: Mapping[str, Any], state: dict[str, Any]) -> Self:
        blends = {name: Blend(**stored) for name, stored in state["blends"].items()}
        return cls._restored(Stored(catalog, models, blends, state))

    def _own_state(self) -> dict[str, Any]:
        return {}

    @classmethod
    @abstractmethod
    def _restored(cls, stored: Stored) -> Self: ...
