"""The base of every signal, and the trained models and signals that one can draw on."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, ClassVar, TypeVar

from taglore.data.catalog import Catalog
from taglore.data.needs import Need
from taglore.models.model import Model, Result, fitted, name_of
from taglore.ranking.scorer import Query, Scorer

if TYPE_CHECKING:
    from taglore.signals.fitting import FitContext

State = dict[str, Any]  # JSON values, arrays, sparse matrices and frames
Kind = TypeVar("Kind", bound="Signal")


class Signal(Scorer):
    """A scorer that any task may list. It is built from its state, whether fitted or loaded."""

    id: ClassVar[str]  # in the model file, so it never changes
    label: ClassVar[str]  # in `report`
    needs: tuple[Need, ...] = ()
    is_evidence = True  # or else it gives no reasons, and scores only answers that others support
    has_candidates = True  # or else it only scores those of the others
    prior_factor = 1.0  # of its prior weights, where the collection makes it less telling
    _transient: ClassVar[tuple[str, ...]] = ()  # cached properties that cannot be pickled

    def __init__(self, context: "Context", state: State) -> None:
        self.catalog, self.state = context.catalog, state

    def __getstate__(self) -> dict[str, Any]:
        """A cluster's workers get a copy."""
        return {name: value for name, value in vars(self).items() if name not in self._transient}

    @classmethod
    def fit(cls, context: "FitContext") -> State | None:
        """What must be learned and stored, or None if the data turns out not to support it."""
        return {}

    def abstains(self, query: Query) -> bool:
        """Whether its weight should go to the other signals, so that scores keep their scale."""
        return False


class Context:
    """A collection with its trained models, and its signals' states by id."""

    def __init__(
        self,
        catalog: Catalog,
        models: dict[str, Model[Any]],
        states: dict[str, State],
        indexes: Mapping[str, State] | None = None,
    ) -> None:
        self.catalog, self.models, self.states = catalog, models, states
        self._indexes, self.signals = indexes or {}, dict[str, Signal]()

    def has_model(self, kind: type[Model[Any]]) -> bool:
        return name_of(kind) in self.models

    def fitted(self, kind: type[Model[Result]]) -> Result:
        self.has_model(kind)  # which trains it, in a fit
        return fitted(self.models[name_of(kind)])

    def has_signal(self, kind: type[Signal]) -> bool:
        return kind.id in self.states

    def signal(self, kind: type[Kind]) -> Kind:
        """The one instance, which all tasks share."""
        self.has_signal(kind)  # which fits it, in a fit
        if kind.id not in self.signals:
            self.signals[kind.id] = kind(self, self.states[kind.id])
            vars(self.signals[kind.id]).update(self._indexes.get(kind.id, {}))
        signal = self.signals[kind.id]
        assert isinstance(signal, kind), f"Two signals have the id {kind.id}."
        return signal
