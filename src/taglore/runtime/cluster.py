"""A Dask cluster: connecting to it, and getting work done on it although workers come and go."""

import time
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar

from taglore.errors import ResourceError, SettingError, missing_extra
from taglore.runtime.progress import log

try:
    from distributed import Client
except ImportError:
    raise missing_extra("A cluster", "cluster") from None

from taglore.runtime.workers import WorkerLostError, Workers, roll_of

Result = TypeVar("Result")

_CONNECTING, _FIRST_WORKER, _NEXT_WORKER = 10, 60, 600  # seconds to wait
_MOST_FRUITLESS_ATTEMPTS = 8


class Cluster:
    def __init__(self, client: Any) -> None:
        self._client, self._patience = client, _FIRST_WORKER
        self.bytes_moved = 0

    def persist(self, work: Callable[[Workers], Result], headway: Callable[[], int]) -> Result:
        """`work` with the workers that there are, and again whenever one of them is lost."""
        for workers in self._attempts(headway):
            with self._surviving(workers):
                return work(workers)
        raise AssertionError("the attempts never end but by an error")

    def spread(self, task: Callable[[Any], Result], arguments: Sequence[Any]) -> Generator[Result]:
        """`map`. The task, which may be large, is sent to each worker once."""
        waiting = list(arguments)
        for workers in self._attempts(waiting.__len__):
            with self._surviving(workers):
                workers.hold([task] * workers.n_threads)
                while waiting:
                    results = workers.map(_call, waiting[: workers.n_threads])
                    del waiting[: len(results)]
                    yield from results
                return

    def _attempts(self, headway: Callable[[], int]) -> Iterator[Workers]:
        n_fruitless = 0
        while n_fruitless < _MOST_FRUITLESS_ATTEMPTS:
            before = headway()
            yield Workers(self._client, self._await_workers())
            n_fruitless = n_fruitless + 1 if headway() == before else 0
        raise ResourceError(
            f"Workers were lost {n_fruitless} times in a row before any work could be kept. "
            "Their logs say why; most often they need more memory."
        )

    @contextmanager
    def _surviving(self, workers: Workers) -> Iterator[None]:
        try:
            yield
        except WorkerLostError as loss:
            log.warning("Lost the worker at %s. The work goes on without it.", loss)
            time.sleep(0.5)  # for the scheduler to notice too
        finally:
            self.bytes_moved += workers.bytes_moved
            workers.release()

    def _await_workers(self) -> dict[str, Any]:
        deadline, has_said = time.monotonic() + self._patience, False
        while not (workers := roll_of(self._client)):
            if workers is None:
                raise ResourceError("The connection to the cluster's scheduler is lost.")
            if time.monotonic() > deadline:
                raise ResourceError(
                    f"The cluster has had no workers for {self._patience} s. Start some with "
                    f"`dask worker {self._client.scheduler.address}`."
                )
            if not has_said:
                log.warning("Waiting for the cluster to have a worker.")
            has_said = True
            time.sleep(0.2)
        self._patience = _NEXT_WORKER
        return workers


@contextmanager
def connected(cluster: Any) -> Iterator[Cluster]:
    """From a `Client`, which is left open, or from a scheduler's address or a cluster object."""
    if isinstance(cluster, Client):
        if cluster.asynchronous:
            raise SettingError("cluster must not be an asynchronous Client; give its address.")
        yield Cluster(cluster)
        return
    address = getattr(cluster, "scheduler_address", cluster)
    if not isinstance(address, str) or not address.strip():
        raise SettingError(
            f"cluster must be a Dask Client or an address such as tcp://host:8786, not {cluster!r}."
        )
    try:
        client: Any = Client(cluster, timeout=_CONNECTING, set_as_default=False)
    except (OSError, ValueError) as error:
        raise ResourceError(f"Cannot reach a Dask scheduler at {address}: {error}.") from None
    try:
        yield Cluster(client)
    finally:
        client.close()


def _call(task: Callable[[Any], Result], argument: Any) -> Result:
    return task(argument)
