"""Stopping at Ctrl-C, although Python notices it only between steps that may be long."""

import os
import signal
import socket
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from taglore.cli.terminal import note

INTERRUPTED = 130

_GRACE = 1.0  # seconds for unwinding


class StoppedError(Exception):
    """An interruption that has been reported."""


@contextmanager
def stopping_promptly(message: Callable[[], str]) -> Iterator[None]:
    """For work that may be cut off at any moment, since it replaces its files in one step."""
    unsaid = threading.Lock()

    def say() -> None:
        if unsaid.acquire(blocking=False):
            note(f"taglore: {message()}")

    def watch() -> None:
        with alarm:
            while signals := alarm.recv(64):
                if {signal.SIGINT, signal.SIGTERM} & set(signals):
                    time.sleep(_GRACE)
                    say()
                    if os.isatty(2):
                        os.write(2, b"\x1b[?25h")  # a progress bar hides the cursor
                    os._exit(INTERRUPTED)

    if threading.current_thread() is not threading.main_thread():
        yield
        return
    alarm, bell = socket.socketpair()
    with bell:
        bell.setblocking(False)
        before = signal.set_wakeup_fd(bell.fileno())
        threading.Thread(target=watch, daemon=True).start()
        try:
            yield
        except KeyboardInterrupt:
            say()
            raise StoppedError from None
        finally:
            signal.set_wakeup_fd(before)
