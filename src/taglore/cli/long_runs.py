"""A command that trains and then writes a model: its checkpoint, and how to go on if it fails."""

import logging
import os
import time
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from taglore.cli.interrupting import stopping_promptly
from taglore.cli.options import Endurance
from taglore.cli.terminal import note
from taglore.errors import DataWarning, ModelFileError, ResourceError

_CLOCK_TICK = 0.05  # seconds by which a file's time may lag


class LongRun:
    """`arguments` are for `fit` or `update`.

    Each of those has its own usual folder, so that a nightly update spares an unfinished fit.
    """

    def __init__(self, command: str, model: Path, given: Endurance) -> None:
        is_a_file = os.path.isfile(model) or not os.path.exists(model)  # and not /dev/stdout
        self._usual = Path(f"{model}.{command}-checkpoint") if is_a_file else None
        self.model, self._checkpoint = model, given.checkpoint or self._usual
        self.arguments = vars(given) | {"checkpoint": self._checkpoint}
        self._started = time.time()

    @contextmanager
    def watched(self, *inputs: Path) -> Iterator[None]:
        """Around all the work, from reading the `inputs` to saving. It holds the model's lock."""
        log, handler = logging.getLogger("taglore"), _Notes()
        level = log.level
        log.setLevel(logging.INFO)
        log.addHandler(handler)
        try:
            with stopping_promptly(self._interrupted):
                from taglore.cli.overwriting import check_model_destination
                from taglore.storage.saving import locked

                check_model_destination(self.model, inputs)
                with locked(self.model):
                    yield
                    self._tidy()
        except ResourceError as error:
            raise ResourceError(f"{error}{self._kept()}") from error
        except ModelFileError as error:
            if not isinstance(error.__cause__, OSError):
                raise
            raise ModelFileError(f"{error}{self._kept()}") from error
        finally:
            log.removeHandler(handler)
            log.setLevel(level)

    def _interrupted(self) -> str:
        return (
            f"interrupted.{self._kept() or ' Nothing was saved yet; run it again to start over.'}"
        )

    def _kept(self) -> str:
        from taglore.storage.checkpoint_folder import runs_in

        if self._checkpoint is None or not runs_in(self._checkpoint, self._started - _CLOCK_TICK):
            return ""
        return (
            f" The work so far is in {self._checkpoint}: run the same command with --resume to "
            "go on."
        )

    def _tidy(self) -> None:
        """What earlier runs left of a model that has now been replaced."""
        from taglore.storage.atomic import remove_temp_files
        from taglore.storage.checkpoint_folder import remove_runs

        if self._usual is not None:
            remove_runs(self._usual)
            remove_temp_files(self.model)


@contextmanager
def noting_warnings() -> Iterator[None]:
    with warnings.catch_warnings(record=True) as raised:
        warnings.simplefilter("always", DataWarning)
        yield
    note(*dict.fromkeys(str(warning.message) for warning in raised))


class _Notes(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        note(record.getMessage())
