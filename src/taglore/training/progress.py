"""A progress bar on stderr, and the log."""

import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Protocol

log = logging.getLogger("taglore")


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
    def __init__(self, label: str, unit: str) -> None:
        from rich import progress
        from rich.console import Console

        self.display = progress.Progress(
            progress.TextColumn(label, markup=False),
            progress.BarColumn(),
            progress.MofNCompleteColumn(),
            progress.TextColumn(unit),
            progress.TimeElapsedColumn(),
            console=Console(stderr=True),
            redirect_stdout=False,
        )
        self._task = self.display.add_task(label, total=None)

    def advance(self, steps: int = 1) -> None:
        self.display.advance(self._task, steps)

    def expect(self, total: int) -> None:
        self.display.update(self._task, total=total)


@contextmanager
def progress_bar(label: str, show: bool | None, unit: str = "sweeps") -> Iterator[Progress]:
    """A bar if `show`, or if that is None and stderr is a terminal."""
    if show or (show is None and sys.stderr is not None and sys.stderr.isatty()):
        bar = _Bar(label, unit)
        with bar.display:
            yield bar
    else:
        yield Silent()
