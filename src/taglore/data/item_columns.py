"""The items' descriptions and attributes by code, as `where` and `max_per` read them."""

import numpy as np
import polars as pl

from taglore.data.encoded import Encoded
from taglore.data.frames import key
from taglore.data.matrices import Positions
from taglore.data.report import abridged
from taglore.data.titles import nearest_names
from taglore.errors import SettingError

_MOST_LISTED = 12


class ItemColumns:
    def __init__(self, data: Encoded) -> None:
        self._data, self._columns = data, {"item": data.items.names.rename("item")}
        self._groups: dict[str, Positions] = {}
        plain = (name for name, dtype in data.details.schema.items() if not dtype.is_nested())
        self._names = list(dict.fromkeys([*plain, *data.attributes.columns]))

    def named(self, name: str) -> pl.Series:
        """A value for each item. Case, spaces and punctuation do not matter in the name."""
        if (name := self._spelled(name)) not in self._columns:
            data = self._data
            table = data.decode(data.details) if name in data.details else data.attributes
            items = self._columns["item"].to_frame()
            values = items.join(table.select("item", name), "item", "left", maintain_order="left")
            self._columns[name] = values[name]
        return self._columns[name]

    def groups(self, name: str) -> Positions:
        """For each item a number that stands for its value, or -1 if it has none."""
        if (column := self.named(name)).name not in self._groups:
            ranks = column.rank("dense").fill_null(0).to_numpy()
            self._groups[column.name] = ranks.astype(np.intp) - 1
        return self._groups[column.name]

    def _spelled(self, given: str) -> str:
        alike = (name for name in self._names if key(name) == key(given))
        if found := given if given in self._names else next(alike, None):
            return found
        if key(given) in ("tag", "tags"):
            raise SettingError("Tags are not a column. Test for one with 'horror' in tags.")
        nearest = [repr(self._names[place]) for place in nearest_names(given, self._names, 3)]
        hint = f"Nearest: {', '.join(nearest)}." if nearest else "A text goes in quotes."
        listed = abridged([repr(name) for name in self._names], _MOST_LISTED)
        raise SettingError(f"The items have no column {given[:60]!r}. {hint} They have {listed}.")
