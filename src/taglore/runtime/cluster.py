"""Connecting to a Dask cluster, and retrying work when a worker is lost."""

import time
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing, contextmanager
from typing import Any, TypeVar

from taglore.errors import ResourceError, SettingError, missing_extra
from taglore.runtime.progress import log

try:
    from distributed import Client
except ImportError:
    raise missing_extra("A cluster", "cluster") from None

from taglore.runtime.actor import WorkerLostError
from taglore.runtime.leases import Leases
from taglore.runtime.workers import Workers, live_workers

Result = TypeVar("Result")

_CONNECT_TIMEOUT, _FIRST_WORKER, _NEXT_WORKER = 10, 60, 600  # seconds to wait
_MOST_FAILED_ATTEMPTS = 8


class Cluster:
    def __init__(self, client: Any, leases: Leases) -> None:
        self._client, self._leases, self._timeout = client, leases, _FIRST_WORKER

    def run_with_retries(
        self, work: Callable[[Workers], Result], work_done: Callable[[], int] = lambda: 0
    ) -> Result:
        """Run `work`, again after each lost worker. `work_done` shows whether retries advance."""
        for workers in self._attempts(work_done):
            with self._recovering(workers):
                workers.start()
                return work(workers)
        raise AssertionError("_attempts raises before it is exhausted")

    def map(self, task: Callable[[Any], Result], arguments: Sequence[Any]) -> Generator[Result]:
        """Yield `task(argument)` in order. The task may be large, so each worker gets it once."""
        waiting = list(arguments)
        for workers in self._attempts(waiting.__len__):
            with self._recovering(workers):
                workers.start()
                workers.hold([task] * workers.n_threads)
                while waiting:
                    results = workers.map(_call, waiting[: workers.n_threads])
                    del waiting[: len(results)]
                    yield from results
                return

    def _attempts(self, work_done: Callable[[], int]) -> Iterator[Workers]:
        n_failed = 0
        while n_failed < _MOST_FAILED_ATTEMPTS:
            before = work_done()
            yield Workers(self._client, self._await_workers())
            n_failed = n_failed + 1 if work_done() == before else 0
        raise ResourceError(
            f"Workers were lost {n_failed} times in a row before any work could be saved. "
            "Their logs say why; most often they need more memory."
        )

    @contextmanager
    def _recovering(self, workers: Workers) -> Iterator[None]:
        try:
            yield
        except WorkerLostError as loss:
            log.warning("Lost the worker at %s. Continuing without it.", loss)
            time.sleep(0.5)  # for the scheduler to notice too
        finally:
            workers.release()

    def _await_workers(self) -> dict[str, Any]:
        deadline, has_warned = time.monotonic() + self._timeout, False
        while not (workers := live_workers(self._client)):
            if workers is None:
                raise ResourceError("The connection to the cluster's scheduler is lost.")
            if time.monotonic() > deadline:
                raise ResourceError(
                    f"The cluster has had no workers for {self._timeout} s. Start some with "
                    f"`dask worker {self._client.scheduler.address}`."
                )
            if not has_warned:
                log.warning("Waiting for the cluster to have a worker.")
            has_warned = True
            time.sleep(0.2)
        self._timeout = _NEXT_WORKER
        self._leases.renew(workers)
        return workers


@contextmanager
def connected(cluster: Any) -> Iterator[Cluster]:
    """Connect to an address or a cluster object. A `Client` is used as it is, and left open."""
    if isinstance(cluster, Cluster):
        yield cluster
        return
    if isinstance(cluster, Client):
        if cluster.asynchronous:
            raise SettingError("cluster must not be an asynchronous Client; give its address.")
        with Leases(cluster) as leases:
            yield Cluster(cluster, leases)
        return
    address = getattr(cluster, "scheduler_address", cluster)
    if not isinstance(address, str) or not address.strip():
        raise SettingError(
            f"cluster must be a Dask Client or an address such as tcp://host:8786, not {cluster!r}."
        )
    try:
        options = {"timeout": _CONNECT_TIMEOUT, "set_as_default": False, "direct_to_workers": True}
        client: Any = Client(cluster, **options)
    except (OSError, ValueError) as error:
        raise ResourceError(f"Cannot reach a Dask scheduler at {address}: {error}.") from None
    with closing(client), Leases(client) as leases:
        yield Cluster(client, leases)


def _call(task: Callable[[Any], Result], argument: Any) -> Result:
    return task(argument)
