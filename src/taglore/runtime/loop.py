"""The training loop of every model: sweeps, the trace, convergence, averaging and checkpoints.

A resumed run replays its phases, but skips the finished sweeps and reads their trace from the
checkpoint. It therefore makes the same decisions, and reaches the saved sweep with the same kind of
sampler, into which the saved state is restored.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np
import polars as pl

from taglore.runtime.checkpoint import NO_CHECKPOINT, Checkpoint, State
from taglore.runtime.progress import Progress

MEASURE_EVERY = 10
KEEP_EVERY = 5  # thinning, because consecutive sweeps are highly correlated
SWEEP_LIMIT = 2000  # before averaging, when no number of sweeps is given

_WINDOW = 5  # measurements in each of the two means that the convergence test compares


class Sampler(Protocol):
    def sweep(self, number: int) -> None:
        """Resample every latent variable once."""

    def measure(self, number: int) -> list[dict[str, float]]:
        """Resample any learned priors, and return each chain's row of the trace."""

    def keep(self) -> None:
        """Add the current state to the posterior average."""

    def state(self) -> State:
        """Return everything that later sweeps and the result depend on. Arrays are not copied."""

    def restore(self, state: State) -> None:
        """Load a state that a sampler with the same data and settings returned."""


@dataclass
class Run:
    """One training run. Its phases may use different samplers, and share one trace."""

    progress: Progress = field(default_factory=Progress)
    checkpoint: Checkpoint = NO_CHECKPOINT
    measure_every: int = MEASURE_EVERY
    sweeps_done: int = 0
    trace: list[dict[str, float]] = field(default_factory=list)

    def __post_init__(self) -> None:
        self._saved = self.checkpoint.get()
        self._saved_at = self._saved["sweeps"] if self._saved else None

    @property
    def is_replaying(self) -> bool:
        """Whether sweeps are being skipped, so that a saved state will replace the sampler's."""
        return self._saved is not None

    def advance(self, sampler: Sampler, n_sweeps: int, *, averaging: bool = False) -> None:
        """Run exactly `n_sweeps`. Averaging always keeps and measures the last of them."""
        for remaining in reversed(range(n_sweeps)):
            if self._saved is None:
                self._sweep(sampler, remaining if averaging else None)
            else:
                self._skip(sampler, self._saved)
            self.progress.advance()

    def save(self, sampler: Sampler) -> None:
        """Unless it is saved already, so that a retry which only replays does not count as work."""
        if self._saved or self._saved_at == self.sweeps_done:
            return
        self._saved_at = self.sweeps_done
        self.checkpoint.put(
            lambda: {"sweeps": self.sweeps_done, "trace": self.trace, "sampler": sampler.state()}
        )

    def finish(
        self, sampler: Sampler, n_sweeps: int | None, n_averaged: int, tolerance: float
    ) -> bool | None:
        """Sweep to a total of `n_sweeps`, or to convergence if it is None. Average the last."""
        converged = self.converge(sampler, tolerance) if n_sweeps is None else None
        in_all = n_sweeps or self.sweeps_done + n_averaged
        self.progress.expect(in_all)
        self.advance(sampler, in_all - n_averaged - self.sweeps_done)
        self.advance(sampler, n_averaged, averaging=True)
        return converged

    def converge(self, sampler: Sampler, tolerance: float) -> bool:
        """Sweep until the log joint converges. Return False if the sweep limit comes first.

        It has converged when its means over two consecutive windows of 50 sweeps differ by under
        `tolerance`, relatively. The test is two-sided, since it falls while a learned prior grows.
        """
        history: list[float] = []
        for log_joint in self.log_joints(sampler):
            history.append(log_joint)
            if len(history) >= 2 * _WINDOW:
                before, now = np.reshape(history[-2 * _WINDOW :], (2, _WINDOW)).mean(axis=1)
                if abs(now - before) <= tolerance * abs(now):
                    return True
        return False

    def log_joints(self, sampler: Sampler) -> Iterator[float]:
        """Sweep up to the limit, and yield the chains' mean log joint at each measurement."""
        while self.sweeps_done < SWEEP_LIMIT:
            seen = len(self.trace)
            self.advance(sampler, MEASURE_EVERY)
            yield float(np.mean([row["log_joint"] for row in self.trace[seen:]]))

    def trace_frame(self) -> pl.DataFrame:
        return pl.DataFrame(self.trace, infer_schema_length=None).sort("chain", "sweep")

    def _sweep(self, sampler: Sampler, left_to_average: int | None) -> None:
        sampler.sweep(self.sweeps_done)
        self.sweeps_done += 1
        if left_to_average is not None and left_to_average % KEEP_EVERY == 0:
            sampler.keep()
        if self.sweeps_done % self.measure_every == 0 or left_to_average == 0:
            for chain, row in enumerate(sampler.measure(self.sweeps_done)):
                self.trace.append({"chain": chain, "sweep": self.sweeps_done, **row})
        if self.checkpoint.is_due:
            self.save(sampler)

    def _skip(self, sampler: Sampler, saved: State) -> None:
        self.sweeps_done += 1
        rows = saved["trace"]
        while len(self.trace) < len(rows) and rows[len(self.trace)]["sweep"] == self.sweeps_done:
            self.trace.append(rows[len(self.trace)])
        if self.sweeps_done == saved["sweeps"]:
            self._saved = None
            sampler.restore(saved["sampler"])
