"""Settings that are one number for all components, or a number for each."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from taglore import _checks
from taglore.data.vocabulary import Vocabulary, as_name
from taglore.errors import SettingError
from taglore.models.training import LARGEST_PRIOR, SMALLEST_PRIOR, Settings

Values = NDArray[np.float64]
PriorSetting = float | Iterable[float] | Mapping[str, float]


class Prior(NamedTuple):
    """A Dirichlet prior. Learning it changes its size and keeps its shape."""

    value: float  # the mean
    scales: Values | None = None  # each component over the mean, unless all are equal

    def values(self, size: int) -> Values:
        return np.full(size, self.value) if self.scales is None else self.value * self.scales

    def shown(self) -> float | Values:
        return self.value if self.scales is None else self.value * self.scales


def prior_of(settings: Settings, name: str, components: Vocabulary | int, default: float) -> Prior:
    if not is_vector(settings.values[name]):
        return Prior(settings.prior(name))
    values = vector_of(settings, name, components, default, SMALLEST_PRIOR, LARGEST_PRIOR)
    return Prior(mean := float(values.mean()), values / mean)


def is_vector(given: Any) -> bool:
    is_scalar = isinstance(given, str | bytes) or getattr(given, "ndim", 1) == 0
    return isinstance(given, Iterable) and not is_scalar


def vector_of(
    settings: Settings,
    name: str,
    components: Vocabulary | int,
    default: float,
    least: float,
    most: float,
) -> Values:
    """From numbers in order, or a mapping from some names, whose others get the default.

    The setting is rewritten as the model file stores it. Named components become pairs of a name
    and a number, which still apply when an update has added or removed names.
    """

    def checked(value: Any) -> float:
        return _checks.number(f"Each of {name}", value, least=least, most=most)

    given = settings.values[name]
    entries = list(given.items() if isinstance(given, Mapping) else given)
    size = components if isinstance(components, int) else len(components)
    are_named = all(isinstance(one, list | tuple) and len(one) == 2 for one in entries)
    if isinstance(components, int) or not are_named:
        values = [checked(value) for value in entries]
        if len(values) != size:
            raise SettingError(f"{name} must be one number or {size:,}, not {len(values):,}.")
        if isinstance(components, int):
            settings.values[name] = values
            return np.array(values)
        entries = list(zip(components.listed, values, strict=True))
    vector, pairs = np.full(size, float(default)), []
    for key, value in entries:
        if (code := components.code(as_name(key))) is not None:
            vector[code] = checked(value)
            pairs.append([components.listed[code], vector[code].item()])
        elif isinstance(given, Mapping):
            raise SettingError(f"{name} names {key!r}, which the data does not have.")
    settings.values[name] = pairs
    return vector
