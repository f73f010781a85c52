"""Progress bars on stderr, and the package's logger."""

import logging
import sys
import time
from contextlib import closing

log = logging.getLogger("taglore")

_REDRAW_INTERVAL = 0.5  # seconds


class Progress:
    """A counter of finished steps. This base class displays nothing."""

    def advance(self, steps: int = 1) -> None:
        """Count some more steps as finished."""

    def expect(self, total: int) -> None:
        """Set the total number of steps, once it is known."""

    def close(self) -> None:
        """End the display."""


class _TerminalBar(Progress):
    def __init__(self, label: str, unit: str, time_left: bool) -> None:
        from rich import progress
        from rich.console import Console

        self._display = progress.Progress(
            progress.TextColumn(label, markup=False),
            progress.BarColumn(),
            progress.MofNCompleteColumn(),
            progress.TextColumn(unit),
            progress.TimeElapsedColumn(),
            *(("and", progress.TimeRemainingColumn(), "left") if time_left else ()),
            console=Console(stderr=True),
            redirect_stdout=False,
        )
        self._task = self._display.add_task(label, total=None)
        self._display.start()

    def advance(self, steps: int = 1) -> None:
        self._display.advance(self._task, steps)

    def expect(self, total: int) -> None:
        self._display.update(self._task, total=total)

    def close(self) -> None:
        self._display.stop()


class _NotebookLine(Progress):
    """One line that is rewritten in place, because Rich's bars need widgets in a notebook."""

    def __init__(self, label: str, unit: str, time_left: bool) -> None:
        self._label, self._unit, self._done, self._total = label, unit, 0, 0
        self._started, self._shows_time_left = time.monotonic(), time_left
        self._draw()

    def advance(self, steps: int = 1) -> None:
        self._done += steps
        if time.monotonic() - self._drawn > _REDRAW_INTERVAL:
            self._draw()

    def expect(self, total: int) -> None:
        self._total = total

    def close(self) -> None:
        self._draw(end="\n")

    def _draw(self, end: str = "") -> None:
        self._drawn: float = time.monotonic()
        done = f"{self._done}/{self._total or '?'} {self._unit}"
        line = f"{self._label} {done:>20} {(seconds := self._drawn - self._started):5.0f} s"
        if self._shows_time_left and self._done:
            line += f" and {seconds * (self._total / self._done - 1):5.0f} s left"
        print(f"\r{line}", end=end, file=sys.stderr, flush=True)


def progress_bar(
    label: str, show: bool | None, unit: str = "sweeps", *, time_left: bool = False
) -> closing[Progress]:
    """Show a bar if `show` is true, or if it is None and stderr is a terminal or a notebook."""
    in_notebook = type(sys.stderr).__module__.startswith("ipykernel.")
    if show is None:
        show = in_notebook or (sys.stderr is not None and sys.stderr.isatty())
    bar = _NotebookLine if in_notebook else _TerminalBar
    return closing(bar(label, unit, time_left) if show else Progress())
