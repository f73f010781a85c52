"""The one training loop: sweep, trace, stop, average, and go on from a checkpoint.

A resumed run goes through all its phases again, but skips the sweeps that were done, and takes
their measurements from the checkpoint. So it makes the same decisions, and at the sweep where the
checkpoint was made it has the same kind of sampler, to put the saved state into.
"""

from dataclasses import dataclass, field
from typing import Protocol

import numpy as np

from taglore.runtime.checkpoint import NOWHERE, Checkpoint, State
from taglore.runtime.progress import Progress

MEASURE_EVERY = 10
KEEP_EVERY = 5  # neighbouring sweeps are too alike to be worth averaging
SWEEP_LIMIT = 2000  # before averaging, when no number of sweeps is given

_WINDOW = 5  # measurements


class Sampler(Protocol):
    def sweep(self, number: int) -> None:
        """Redraw every hidden variable once."""

    def measure(self, number: int) -> list[dict[str, float]]:
        """Update what is learned now and then, and give each chain's `log_joint` and the like."""

    def keep(self) -> None:
        """Count the present state towards the average."""

    def state(self) -> State:
        """All that later sweeps and the result depend on. The arrays need not be copies."""

    def restore(self, state: State) -> None:
        """Take up a state that a sampler of the same data and settings had."""


@dataclass
class Run:
    """One training run. Its phases may use different samplers, and share one trace."""

    progress: Progress
    checkpoint: Checkpoint = NOWHERE
    measure_every: int = MEASURE_EVERY
    sweeps_done: int = 0
    trace: list[dict[str, float]] = field(default_factory=list)

    def __post_init__(self) -> None:
        self._ahead = self.checkpoint.get()

    @property
    def is_catching_up(self) -> bool:
        """Whether the sampler's state is of no account, since a saved one will replace it."""
        return self._ahead is not None

    def advance(self, sampler: Sampler, n_sweeps: int, *, averaging: bool = False) -> None:
        """Run exactly `n_sweeps`. Averaging always keeps and measures the last of them."""
        for remaining in reversed(range(n_sweeps)):
            if self._ahead is None:
                self._sweep(sampler, remaining if averaging else None)
            else:
                self._skip(sampler, self._ahead)
            self.progress.advance()

    def save(self, sampler: Sampler) -> None:
        self.checkpoint.put(
            lambda: {"sweeps": self.sweeps_done, "trace": self.trace, "sampler": sampler.state()}
        )

    def finish(
        self, sampler: Sampler, n_sweeps: int | None, n_averaged: int, tolerance: float
    ) -> bool | None:
        """Run until `n_sweeps` are done in all, or else converge; the last ones are averaged."""
        converged = self.converge(sampler, tolerance) if n_sweeps is None else None
        in_all = n_sweeps or self.sweeps_done + n_averaged
        self.progress.expect(in_all)
        self.advance(sampler, in_all - n_averaged - self.sweeps_done)
        self.advance(sampler, n_averaged, averaging=True)
        return converged

    def converge(self, sampler: Sampler, tolerance: float) -> bool:
        """Sweep until the log joint is level; False if the limit comes first.

        It is level when its mean over the chains and the last 50 sweeps differs from that of the 50
        before by less than `tolerance`, as a share of its size. It may get there from above: it
        falls while a learned prior grows.
        """
        history: list[float] = []
        while self.sweeps_done < SWEEP_LIMIT:
            seen = len(self.trace)
            self.advance(sampler, MEASURE_EVERY)
            history.append(float(np.mean([row["log_joint"] for row in self.trace[seen:]])))
            if len(history) >= 2 * _WINDOW:
                before, now = np.reshape(history[-2 * _WINDOW :], (2, _WINDOW)).mean(axis=1)
                if abs(now - before) <= tolerance * abs(now):
                    return True
        return False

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

    def _skip(self, sampler: Sampler, ahead: State) -> None:
        self.sweeps_done += 1
        rows = ahead["trace"]
        while len(self.trace) < len(rows) and rows[len(self.trace)]["sweep"] == self.sweeps_done:
            self.trace.append(rows[len(self.trace)])
        if self.sweeps_done == ahead["sweeps"]:
            self._ahead = None
            sampler.restore(ahead["sampler"])
