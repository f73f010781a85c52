"""A real scheduler and real worker processes, all on 127.0.0.1."""

import itertools
import subprocess
import sys

from distributed import Client

LOCAL = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


class Farm:
    def __init__(self, folder):
        self._file, self._processes, self._workers = folder / "scheduler.json", [], []
        self._start("scheduler", "--port", "0")
        self.add_worker(threads=1)
        self.add_worker(threads=2)

    def connect(self):
        self.client = Client(scheduler_file=self._file, set_as_default=False, timeout=120)
        self.address = self.client.scheduler.address

    def add_worker(self, threads):
        self._workers.append(self._start("worker", "--no-nanny", "--nthreads", str(threads)))

    def kill_a_worker(self):
        (worker := self._workers.pop(0)).kill()
        worker.wait()

    def await_workers(self):
        while len(self._workers) < 2:
            self.add_worker(threads=1)
        self.client.wait_for_workers(2, timeout=120)

    def close(self):
        for process in self._processes:
            process.kill()
            process.wait()

    def _start(self, role, *options):
        command = [sys.executable, "-m", "dask", role, *LOCAL, "--scheduler-file", self._file]
        self._processes.append(subprocess.Popen([*command, *options], stderr=subprocess.DEVNULL))
        return self._processes[-1]


def at_call(monkeypatch, owner, name, number, action):
    """Returns the counter of the calls."""
    function, calls = getattr(owner, name), itertools.count(1)

    def hooked(*arguments):
        if next(calls) == number:
            action()
        return function(*arguments)

    monkeypatch.setattr(owner, name, hooked)
    return calls
