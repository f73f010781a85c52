"""What a model's training is given."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, TypeVar

from taglore.answers.catalog import Catalog
from taglore.models.earlier import Earlier, Fitted
from taglore.models.settings import Settings
from taglore.training.means import Attempt, Means

Outcome = TypeVar("Outcome")


@dataclass(frozen=True)
class Request(Generic[Fitted]):
    catalog: Catalog
    settings: Settings
    means: Means
    label: str  # of the progress bar
    earlier: Earlier[Fitted] | None = None  # in an update
    like: Fitted | None = None  # another model, whose priors or words save finding them again

    @property
    def seed(self) -> int:
        return self.earlier.seed(self.settings.seed) if self.earlier else self.settings.seed

    def train(self, footprint: tuple[float, str], phases: Callable[[Attempt], Outcome]) -> Outcome:
        self.means.reserve(*footprint)
        return self.means.train(self.label, phases)
