"""A progress bar on stderr, and the log."""

import logging
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Protocol, Self

log = logging.getLogger("taglore")

_SECONDS_A_FRAME = 0.5


class Progress(Protocol):
    def advance(self, steps: int = 1) -> None:
        """Some more are done."""

    def expect(self, total: int) -> None:
        """Their number has become known."""


class Silent:
    def advance(self, steps: int = 1) -> None:
        pass

    def expect(self, total: int) -> None:
        pass


class _Bar:
    """A context manager that draws it on a terminal."""

    def __init__(self, label: str, unit: str) -> None:
        from rich import progress
        from rich.console import Console

        self._display = progress.Progress(
            progress.TextColumn(label, markup=False),
            progress.BarColumn(),
            progress.MofNCompleteColumn(),
            progress.TextColumn(unit),
            progress.TimeElapsedColumn(),
            console=Console(stderr=True),
            redirect_stdout=False,
        )
        self._task = self._display.add_task(label, total=None)

    def __enter__(self) -> Self:
        self._display.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._display.stop()

    def advance(self, steps: int = 1) -> None:
        self._display.advance(self._task, steps)

    def expect(self, total: int) -> None:
        self._display.update(self._task, total=total)


class _Line:
    """The same for a notebook, where Rich's bars need widgets, but a line can be rewritten."""

    def __init__(self, label: str, unit: str) -> None:
        self._label, self._unit, self._done, self._total = label, unit, 0, "?"
        self._started = self._drawn = time.monotonic()

    def __enter__(self) -> Self:
        self._draw()
        return self

    def __exit__(self, *_: object) -> None:
        self._draw(end="\n")

    def advance(self, steps: int = 1) -> None:
        self._done += steps
        if time.monotonic() - self._drawn > _SECONDS_A_FRAME:
            self._draw()

    def expect(self, total: int) -> None:
        self._total = str(total)

    def _draw(self, end: str = "") -> None:
        self._drawn = time.monotonic()
        done, seconds = f"{self._done}/{self._total} {self._unit}", self._drawn - self._started
        print(f"\r{self._label} {done:>20} {seconds:5.0f} s", end=end, file=sys.stderr, flush=True)


@contextmanager
def progress_bar(label: str, show: bool | None, unit: str = "sweeps") -> Iterator[Progress]:
    """A bar if `show`, or if that is None and stderr is a terminal or a notebook's."""
    in_notebook = type(sys.stderr).__module__.startswith("ipykernel.")
    if show is None:
        show = in_notebook or (sys.stderr is not None and sys.stderr.isatty())
    if not show:
        yield Silent()
        return
    with (_Line if in_notebook else _Bar)(label, unit) as bar:
        yield bar
