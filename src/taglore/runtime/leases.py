"""Showing the scheduler that a cluster is in use.

It counts neither an actor's calls nor work on the caller's machine. So it would shut down after
its `idle_timeout`, and an adaptive cluster would start no worker, or retire those with shards. A
*lease* is a task that only sleeps, outside its worker's threads. Leases end by themselves, so a
caller that dies leaves no cluster running.
"""

import secrets
import threading
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any, NamedTuple, Self
from weakref import WeakValueDictionary

from distributed import secede

from taglore.runtime.workers import live_workers

_LENGTH, _RENEWAL, _CHECK_EVERY = 30.0, 10.0, 1.0  # seconds
_ENDS = WeakValueDictionary[str, threading.Event]()  # on a worker, by the leases' name


class _Lease(NamedTuple):
    address: str | None
    began: float
    task: Any


class Leases:
    """Keeps one on every worker, or where there is none, one that asks for a worker."""

    def __init__(self, client: Any) -> None:
        self._client, self._lock, self._ended = client, threading.Lock(), threading.Event()
        self._name, self._held = secrets.token_hex(8), list[_Lease]()
        self._thread = threading.Thread(target=self._keep, name="taglore-leases", daemon=True)

    def __enter__(self) -> Self:
        self.renew(live_workers(self._client) or ())
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._ended.set()
        self._thread.join()
        with suppress(Exception):  # Dask has many for a lost cluster, and leases end anyway
            places = {lease.address for lease in self._held} - {None}
            ends = [self._submit(place, _end) for place in places]
            for task in *ends, *(lease.task for lease in self._held if lease.address):
                task.exception(timeout=_CHECK_EVERY)
        self._held = []  # Dask forgets a task with its last future

    def renew(self, addresses: Iterable[str]) -> None:
        with self._lock:
            now, wanted = time.monotonic(), set[str | None](addresses) or {None}
            self._held = [
                lease
                for lease in self._held
                if lease.address in wanted and now - lease.began < _LENGTH
            ]
            recent = {lease.address for lease in self._held if now - lease.began < _RENEWAL}
            for address in wanted - recent:
                self._held.append(_Lease(address, now, self._submit(address, _sleep)))

    def _submit(self, address: str | None, task: Callable[[str], None]) -> Any:
        workers = address and [address]
        return self._client.submit(task, self._name, workers=workers, pure=False, priority=1)

    def _keep(self) -> None:
        while not self._ended.wait(_CHECK_EVERY):
            with suppress(Exception):  # the run itself reports a lost scheduler
                self.renew(live_workers(self._client) or ())


def _sleep(name: str) -> None:
    end = _ENDS.setdefault(name, threading.Event())
    secede()
    end.wait(_LENGTH)


def _end(name: str) -> None:
    _ENDS.get(name, threading.Event()).set()
