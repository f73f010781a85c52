"""The lock, the checkpoint and the Ctrl-C handling of a command that trains and saves a model."""

import logging
import os
import signal
import socket
import threading
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from taglore.cli.options import RunOptions
from taglore.cli.terminal import note
from taglore.errors import DataWarning, ModelFileError, ResourceError
from taglore.storage.atomic import remove_temp_files
from taglore.storage.checkpoint_folder import remove_runs, runs_in

INTERRUPTED = 130  # the exit status

_CLOCK_TICK = 0.05  # seconds by which a file's modification time may lag
_GRACE_PERIOD = 1.0  # seconds for the main thread to unwind
_NOTHING_SAVED = " Nothing was saved yet; run it again to start over."


@contextmanager
def long_run(
    command: str, model: Path, given: RunOptions, *inputs: Path
) -> Iterator[dict[str, Any]]:
    """Hold the model's lock from reading `inputs` to saving, and yield the training arguments.

    Each command has its own default checkpoint, so a nightly update keeps an unfinished fit's.
    """
    is_file = os.path.isfile(model) or not os.path.exists(model)  # and not /dev/stdout
    default = Path(f"{model}.{command}-checkpoint") if is_file else None
    checkpoint, started = given.checkpoint or default, time.time()

    def resume_hint() -> str:
        if checkpoint is None or not runs_in(checkpoint, started - _CLOCK_TICK):
            return ""
        return f" The work so far is in {checkpoint}: run the same command with --resume to go on."

    log, handler = logging.getLogger("taglore"), _NoteHandler()
    level = log.level
    log.setLevel(logging.INFO)
    log.addHandler(handler)
    try:
        with _exit_on_interrupt(lambda: f"interrupted.{resume_hint() or _NOTHING_SAVED}"):
            from taglore.cli.output import check_model_destination
            from taglore.storage.saving import locked

            check_model_destination(model, inputs)
            with locked(model):
                yield vars(given) | {"checkpoint": checkpoint}
                if default is not None:  # what earlier runs left is now obsolete
                    remove_runs(default)
                    remove_temp_files(model)
    except ResourceError as error:
        raise ResourceError(f"{error}{resume_hint()}") from error
    except ModelFileError as error:
        if not isinstance(error.__cause__, OSError):
            raise
        raise ModelFileError(f"{error}{resume_hint()}") from error
    finally:
        log.removeHandler(handler)
        log.setLevel(level)


@contextmanager
def noting_warnings() -> Iterator[None]:
    with warnings.catch_warnings(record=True) as raised:
        warnings.simplefilter("always", DataWarning)
        yield
    note(*dict.fromkeys(str(warning.message) for warning in raised))


class _NoteHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        note(record.getMessage())


class StoppedError(Exception):
    """An interruption that has been reported."""


@contextmanager
def _exit_on_interrupt(message: Callable[[], str]) -> Iterator[None]:
    """Exit soon after Ctrl-C, even inside a compiled step where Python would not notice it.

    This is safe because files are replaced atomically.
    """
    once = threading.Lock()

    def report() -> None:
        if once.acquire(blocking=False):
            note(f"taglore: {message()}")

    def watch() -> None:
        with receiver:
            while signals := receiver.recv(64):
                if {signal.SIGINT, signal.SIGTERM} & set(signals):
                    time.sleep(_GRACE_PERIOD)
                    report()
                    if os.isatty(2):
                        os.write(2, b"\x1b[?25h")  # a progress bar hides the cursor
                    os._exit(INTERRUPTED)

    if threading.current_thread() is not threading.main_thread():
        yield
        return
    receiver, sender = socket.socketpair()
    with sender:
        sender.setblocking(False)
        before = signal.set_wakeup_fd(sender.fileno())
        threading.Thread(target=watch, daemon=True).start()
        try:
            yield
        except KeyboardInterrupt:
            report()
            raise StoppedError from None
        finally:
            signal.set_wakeup_fd(before)
