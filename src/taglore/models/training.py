"""The inputs of training: checked settings, the runtime and, in an update, a warm start."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Generic, TypeVar

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from taglore import _checks
from taglore.data.catalog import Catalog
from taglore.data.lexicon import Lexicon
from taglore.data.lineage import Lineage, Places, match_tokens
from taglore.errors import SettingError
from taglore.runtime.executor import Purpose, seeds
from taglore.runtime.runtime import Attempt, Runtime

if TYPE_CHECKING:
    from taglore.scanning.rows import ScannedRows

SMALLEST_PRIOR, LARGEST_PRIOR = 1e-9, 1e6  # products of priors stay well inside float32
MOST_LABELS = 4096  # topics, or interests
COMPILED_CODE_BYTES = 50e6
LESS_DATA = "less data (min_tag_count, tagger_cap)"

_LEAST_BURN_IN, _BURN_IN_IF_ALL_CHANGED = 5, 100  # sweeps of an update

Fitted = TypeVar("Fitted")
Outcome = TypeVar("Outcome")


@dataclass(frozen=True)
class Settings:
    values: dict[str, Any]

    @property
    def n_sweeps(self) -> int | None:
        return None if self.values["n_sweeps"] is None else self.whole("n_sweeps", least=1)

    @property
    def tolerance(self) -> float:
        return self.share("tolerance")

    @property
    def chains(self) -> int:
        return self.whole("chains", least=1)

    @property
    def seed(self) -> int:
        return self.whole("seed", least=0)

    def whole(
        self, name: str, default: int | None = None, *, least: int, most: int | None = None
    ) -> int:
        value = default if self.values[name] is None else self.values[name]
        return _checks.whole_number(name, value, least=least, most=most)

    def share(self, name: str) -> float:
        return _checks.number(name, self.values[name], least=0, most=1)

    def prior(self, name: str) -> float:
        return _checks.number(name, self.values[name], least=SMALLEST_PRIOR, most=LARGEST_PRIOR)

    def flag(self, name: str) -> bool:
        _checks.one_of(name, self.values[name], (True, False))
        return bool(self.values[name])

    def phase(self, name: str, default: int, tenths: int) -> int:
        """The sweeps of a phase. By default it takes at most `tenths` / 10 of `n_sweeps`."""
        if name not in self.values:
            return 0
        least = int(name == "average_last")
        if self.n_sweeps is not None:
            default = max(min(default, tenths * self.n_sweeps // 10), least)
        return self.whole(name, default, least=least)

    def check_fits(self, **phases: int) -> None:
        if self.n_sweeps is not None and sum(phases.values()) > self.n_sweeps:
            listed = " and ".join(f"{name}={sweeps}" for name, sweeps in phases.items() if sweeps)
            raise SettingError(f"n_sweeps={self.n_sweeps} leaves no room for {listed}.")


@dataclass(frozen=True)
class WarmStart(Generic[Fitted]):
    fitted: Fitted
    lineage: Lineage
    n_updates: int  # this one included
    share_of_words: float = 0.0  # that have changed, which the lineage does not count

    def seed(self, default: int) -> int:
        """Derive a seed for this update, or every update would repeat the same random numbers."""
        return int(seeds(default, Purpose.UPDATING, self.n_updates).generate_state(1)[0])

    @property
    def burn_in(self) -> int:
        share = max(self.lineage.share_changed, self.share_of_words)
        return _LEAST_BURN_IN + math.ceil(_BURN_IN_IF_ALL_CHANGED * share)

    def schedule(self, average_last: int, fraction: int) -> tuple[int, int]:
        """The update's total sweeps and its averaged sweeps, `average_last` / `fraction`."""
        n_averaged = math.ceil(average_last / fraction)
        return self.burn_in + n_averaged, n_averaged


def carried_labels(
    labels: NDArray[np.int32], old: csr_array, new: csr_array, codes: tuple[Places, Places, Places]
) -> NDArray[np.int32]:
    """Map the old tokens' labels [chain, token] to the tokens of `new`. A new token gets -1.

    `codes` maps the old rows, columns and labels to their new codes.
    """
    *of_cells, of_labels = codes
    before = [new_codes[own] for new_codes, own in zip(of_cells, tokens_of(old), strict=True)]
    places = match_tokens(before, tokens_of(new))
    return np.pad(of_labels[labels], ((0, 0), (0, 1)), constant_values=-1)[:, places]


def tokens_of(counts: csr_array) -> list[NDArray[np.integer]]:
    """Expand a count matrix into each token's row and column."""
    cells = counts.tocoo()
    return [np.repeat(codes, cells.data.astype(np.int64)) for codes in cells.coords]


@dataclass(frozen=True)
class TrainingInput(Generic[Fitted]):
    catalog: Catalog
    settings: Settings
    runtime: Runtime
    label: str  # of the progress bar
    warm_start: WarmStart[Fitted] | None = None  # in an update
    like: Fitted | None = None  # another trained model, whose priors or vocabulary are reused
    words: Lexicon | None = None  # where they were given as a matrix
    rows: "ScannedRows | None" = None  # where only the workers see them

    def lexicon(self, *, of_tagged: bool) -> Lexicon:
        """A matrix's words become the `vocabulary`, so that an update keeps their columns."""
        if self.words is not None:
            self.settings.values["vocabulary"] = self.words.words.listed
            return self.words
        if (vocabulary := self.settings.values["vocabulary"]) is not None:
            return Lexicon.of_given(self.catalog.data, vocabulary)
        rules = (self.settings.values[name] for name in ("stop_words", "min_df", "max_df"))
        return Lexicon.of(self.catalog.data, *rules, of_tagged=of_tagged)

    @property
    def seed(self) -> int:
        return self.warm_start.seed(self.settings.seed) if self.warm_start else self.settings.seed

    def train(self, phases: Callable[[Attempt], Outcome], n_bytes: float, lower: str) -> Outcome:
        """Run `phases` if `n_bytes` more fit in memory, or else advise using `lower` settings.

        Each model's estimate follows the arrays that it holds at its peak, with factors fitted to
        measurements. `python -m benchmarks estimates` compares the two.
        """
        self.runtime.reserve(COMPILED_CODE_BYTES + n_bytes, f"Use {lower}, or {LESS_DATA}")
        return self.runtime.train(self.label, phases)
