"""A real scheduler and real worker processes, all on 127.0.0.1."""

import itertools
import subprocess
import sys
from dataclasses import replace

import pytest
from distributed import Client
from training_runs import MODELS, saved, sharded_data

import taglore
from taglore.models import HDPITM, ITM, LDA
from taglore.runtime import checkpoint, cluster, loop, workers

pytestmark = pytest.mark.slow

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


@pytest.fixture(scope="module")
def lasting_farm(tmp_path_factory):
    farm = Farm(tmp_path_factory.mktemp("cluster"))
    try:
        farm.connect()
        with farm.client:
            yield farm
    finally:
        farm.close()


@pytest.fixture
def farm(lasting_farm):
    lasting_farm.await_workers()
    return lasting_farm


def at_call(monkeypatch, owner, name, number, action):
    """Returns the counter of the calls."""
    function, calls = getattr(owner, name), itertools.count(1)

    def hooked(*arguments):
        if next(calls) == number:
            action()
        return function(*arguments)

    monkeypatch.setattr(owner, name, hooked)
    return calls


@pytest.mark.parametrize("name", MODELS)
def test_every_model_is_the_one_that_threads_give(name, demo, farm, tmp_path, monkeypatch):
    expected = saved(replace(MODELS[name]).fit(demo), tmp_path)
    monkeypatch.delattr(workers.Threads, "map")
    assert saved(replace(MODELS[name]).fit(demo, cluster=farm.client), tmp_path) == expected


def test_the_default_fit_is_too(demo, demo_file, farm, tmp_path):
    assert saved(taglore.fit(demo, cluster=farm.address), tmp_path) == demo_file.read_bytes()


def test_a_client_may_reach_its_workers_through_the_scheduler(demo, farm, tmp_path, monkeypatch):
    model = ITM(n_sweeps=10)
    with Client(farm.address, direct_to_workers=False, set_as_default=False) as client:
        monkeypatch.setattr(workers.Workers, "_check_alive", lambda _: None)
        assert saved(model.fit(demo, cluster=client), tmp_path) == saved(model.fit(demo), tmp_path)


def test_every_worker_holds_shards_and_no_token_travels_in_a_sweep(farm, monkeypatch):
    held, moved, sweep = [], [], loop.Run._sweep

    def n_shards(dask_worker):
        return sum(len(actor._threads._shards) for actor in dask_worker.state.actors.values())

    def watched(run, sampler, *arguments):
        before = sampler._executor.bytes_moved
        sweep(run, sampler, *arguments)
        moved.append(sampler._executor.bytes_moved - before)
        held[:] = farm.client.run(n_shards).values()

    monkeypatch.setattr(loop.Run, "_sweep", watched)
    monkeypatch.setattr(checkpoint.Checkpoint, "is_due", False)  # a slow sweep would bring one on
    LDA(n_topics=8, n_sweeps=3).fit(sharded_data(), cluster=farm.client)
    assert held == [1, 1]
    n_items = sharded_data().taggings["item"].n_unique()
    assert moved[0] < 2 * n_items * 8 * 2 + 20_000 < 2 * 70_000  # the counts by item, both ways


def test_a_worker_killed_in_training_costs_only_time(farm, tmp_path, monkeypatch, caplog):
    model = HDPITM(n_topics=10, n_sweeps=30, chains=2)
    expected = saved(model.fit(sharded_data()), tmp_path)
    calls = at_call(monkeypatch, loop.Run, "_sweep", 20, farm.kill_a_worker)
    dues = itertools.cycle([False] * 6 + [True])
    monkeypatch.setattr(checkpoint.Checkpoint, "is_due", property(lambda _: next(dues)))
    assert saved(model.fit(sharded_data(), cluster=farm.client), tmp_path) == expected
    assert next(calls) - 1 == 20 + (30 - 14)
    assert "Lost the worker at tcp://127.0.0.1:" in caplog.text


def test_a_worker_killed_in_answering_costs_only_time(farm, demo_file, cli, monkeypatch):
    monkeypatch.setattr("taglore.cli.output._ROWS_AT_ONCE", 50)
    command = "recommend", demo_file, "--all", "--format", "json"
    expected = cli(*command).out
    calls = at_call(monkeypatch, workers.Workers, "map", 3, farm.kill_a_worker)
    assert cli(*command, "--cluster", farm.address).out == expected
    assert next(calls) > 4


@pytest.mark.parametrize("question", ["similar", "search", "senses", "suggest", "explain"])
def test_all_answers_are_the_same(question, farm, demo_file, cli, monkeypatch):
    monkeypatch.setattr("taglore.cli.output._ROWS_AT_ONCE", 200)
    command = question, demo_file, "--all"
    assert cli(*command, "--cluster", farm.address).out == cli(*command).out


def test_a_mistake_found_on_a_worker_is_still_one_line(farm, demo_file, cli):
    message = cli("best", demo_file, "jaav", "--cluster", farm.address, status=2).err
    assert message.startswith("taglore: There is no tag 'jaav'.")


def test_a_worker_with_other_versions_is_refused(farm, demo, monkeypatch):
    monkeypatch.setattr(taglore, "__version__", "99")
    with pytest.raises(taglore.ResourceError, match=r"it has taglore 0.*and needs taglore 99"):
        LDA().fit(demo, cluster=farm.client)


def test_a_worker_with_too_little_memory_is_refused(farm, demo, monkeypatch):
    monkeypatch.setattr(workers, "_COPIES_IN_TRANSIT", 1e12)
    with pytest.raises(taglore.ResourceError, match=r"its limit is .* more workers"):
        LDA().fit(demo, cluster=farm.client)


def test_a_run_that_keeps_losing_workers_gives_up(farm, demo, monkeypatch):
    def lose(*_):
        raise workers.WorkerLostError("somewhere")

    monkeypatch.setattr(workers.Workers, "hold", lose)
    monkeypatch.setattr(cluster, "_MOST_FAILED_ATTEMPTS", 2)
    with pytest.raises(taglore.ResourceError, match="lost 2 times in a row"):
        LDA().fit(demo, cluster=farm.client)


def test_a_cluster_without_workers_says_how_to_start_one(farm, demo, monkeypatch):
    monkeypatch.setattr(cluster, "live_workers", lambda _: {})
    monkeypatch.setattr(cluster, "_FIRST_WORKER", 0)
    with pytest.raises(taglore.ResourceError, match=f"`dask worker {farm.address}`"):
        LDA().fit(demo, cluster=farm.client)


@pytest.mark.parametrize("given", [True, " ", "pigeon://127.0.0.1:1"])
def test_what_is_no_cluster_is_refused(demo, given):
    with pytest.raises(taglore.TagloreError, match=r"must be a Dask Client|Cannot reach"):
        taglore.fit(demo, cluster=given)
