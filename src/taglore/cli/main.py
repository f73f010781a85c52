"""The entry point. It runs a command, and reports a user's error in one line with status 2."""

import errno
import gc
import io
import logging
import os
import signal
import sys
import warnings
from collections.abc import Sequence
from typing import NoReturn

import typer

from taglore.cli.commands import app_for
from taglore.cli.long_runs import INTERRUPTED, StoppedError
from taglore.cli.terminal import note
from taglore.errors import DataWarning, TagloreError

_USER_ERROR = 2
_ALLOCATIONS_A_COLLECTION = 50_000  # the default would collect again and again during imports
_DISK_FULL = errno.ENOSPC, errno.EDQUOT, errno.EFBIG


def main() -> NoReturn:
    # SIGTERM unwinds the stack as Ctrl-C does, so that a half-written file is removed.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    logging.getLogger("distributed.client").disabled = True  # it logs tracebacks on disconnecting
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    gc.set_threshold(_ALLOCATIONS_A_COLLECTION)
    status = run(sys.argv[1:])
    for stream in filter(None, (sys.stdout, sys.stderr)):
        try:
            stream.flush()
        except OSError:  # Python would try again as it exits, and change the status
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
    gc.freeze()  # a final garbage collection would only delay the exit
    sys.exit(status)


def run(arguments: Sequence[str]) -> int:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", DataWarning)  # `fit` prints the whole report
            given = list(arguments) or ["--help"]
            status = app_for(given[0])(given, prog_name="taglore", standalone_mode=False)
        print(end="", flush=True)
    except StoppedError:
        return INTERRUPTED
    except TagloreError as error:
        note(f"taglore: {error}")
        return _USER_ERROR
    except BrokenPipeError:
        return 1  # as Typer does
    except OSError as error:
        if error.errno not in _DISK_FULL:
            raise
        note(f"taglore: Cannot write {error.filename or 'the output'}: {error.strerror}.")
        return _USER_ERROR
    except typer.TyperException as error:
        message = error.format_message() if hasattr(error, "format_message") else str(error)
        sentence = " ".join(message.split()).rstrip(".")
        note(f"taglore: {sentence}{'.' * (not sentence.endswith('?'))} See --help.")
        return _USER_ERROR
    if status == INTERRUPTED:
        note("taglore: interrupted.")
    return int(status or 0)
