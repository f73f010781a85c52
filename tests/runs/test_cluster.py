"""Training and answering on a cluster, with the rows on the caller's machine."""

import itertools
import logging
import time
from dataclasses import replace
from functools import partial

import numpy as np
import planted
import pytest
from distributed import Client, LocalCluster
from farms import at_call
from training_runs import MODELS, saved, sharded_data

import taglore
from taglore.models import HDPITM, ITM, LDA
from taglore.runtime import checkpoint, cluster, executor, leases, loop, workers

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("name", MODELS)
def test_every_model_is_the_one_that_threads_give(name, demo, farm, tmp_path, monkeypatch):
    expected = saved(replace(MODELS[name]).fit(demo), tmp_path)
    monkeypatch.delattr(executor.Threads, "map")
    assert saved(replace(MODELS[name]).fit(demo, cluster=farm.client), tmp_path) == expected


def test_the_default_fit_is_too(demo, demo_file, farm, tmp_path):
    assert saved(taglore.fit(demo, cluster=farm.address), tmp_path) == demo_file.read_bytes()


def test_a_client_may_reach_its_workers_through_the_scheduler(demo, farm, tmp_path, monkeypatch):
    model = ITM(n_sweeps=10)
    with Client(farm.address, direct_to_workers=False, set_as_default=False) as client:
        monkeypatch.setattr(workers.Workers, "_check_alive", lambda _: None)
        assert saved(model.fit(demo, cluster=client), tmp_path) == saved(model.fit(demo), tmp_path)


def test_counts_pass_between_the_workers_and_not_through_the_caller(farm, monkeypatch):
    held, moved, sweep = [], [], loop.Run._sweep

    def n_shards(dask_worker):
        return sum(len(actor.shards) for actor in dask_worker.state.actors.values())

    def traffic(executor):
        return np.array([executor.bytes_moved, executor.bytes_between_workers])

    def watched(run, sampler, *arguments):
        before = traffic(sampler._executor)
        sweep(run, sampler, *arguments)
        moved.append(traffic(sampler._executor) - before)
        held[:] = farm.client.run(n_shards).values()

    monkeypatch.setattr(loop.Run, "_sweep", watched)
    monkeypatch.setattr(checkpoint.Checkpoint, "is_due", False)  # a slow sweep would bring one on
    data = taglore.Folksonomy(planted.taggings(70_000, n_items=5000))
    LDA(n_topics=16, n_sweeps=3, shards=6).fit(data, cluster=farm.client)
    assert sum(held) == 6
    assert min(held) >= 2
    (of_caller, between), table = moved[0], 5000 * 16 * 2
    assert of_caller < table / 8
    assert table / 8 < between < 2.2 * table  # each worker sends it once, and not once a shard


def local_cluster(**options):
    """Its workers are threads of this process, which start at once."""
    local = {"host": "127.0.0.1", "dashboard_address": None, "processes": False}
    local["protocol"] = "tcp://"
    return LocalCluster(threads_per_worker=1, silence_logs=logging.CRITICAL, **local, **options)


def slowly(monkeypatch, seconds):
    """The caller pauses between two sweeps, as the default fit does between two models."""
    at_call(monkeypatch, loop.Run, "_sweep", 3, lambda: time.sleep(seconds))


def test_a_scheduler_does_not_take_training_for_idleness(demo, tmp_path, monkeypatch):
    model = ITM(n_sweeps=10)
    expected = saved(model.fit(demo), tmp_path)
    slowly(monkeypatch, 4)
    monkeypatch.setattr(leases, "_LENGTH", 2.5)  # so that they have to be renewed
    monkeypatch.setattr(leases, "_RENEWAL", 0.5)
    monkeypatch.setattr(leases, "_CHECK_EVERY", 0.1)
    with local_cluster(n_workers=1, scheduler_kwargs={"idle_timeout": "2s"}) as idle:
        assert saved(model.fit(demo, cluster=idle), tmp_path) == expected
        deadline = time.monotonic() + 60
        while idle.scheduler.status.name == "running":  # as it should, once the fit is over
            assert time.monotonic() < deadline
            time.sleep(0.1)


@pytest.mark.parametrize(("minimum", "n_workers"), [(0, 0), (1, 2)])
def test_an_adaptive_cluster_starts_a_worker_and_retires_none(
    minimum, n_workers, demo, tmp_path, monkeypatch, caplog
):
    model = ITM(n_sweeps=10, chains=2)
    expected = saved(model.fit(demo), tmp_path)
    slowly(monkeypatch, 2)
    with local_cluster(n_workers=n_workers) as adaptive, Client(adaptive) as client:
        start = partial(adaptive.adapt, minimum=minimum, maximum=2, interval="100ms")
        at_call(monkeypatch, loop.Run, "_sweep", 1, start) if n_workers else start()
        assert saved(model.fit(demo, cluster=client), tmp_path) == expected
        deadline = time.monotonic() + 60
        while len(adaptive.scheduler.workers) > minimum:
            assert time.monotonic() < deadline
            time.sleep(0.1)
    assert "Lost the worker" not in caplog.text


def test_the_caller_may_be_another_kind_of_machine(demo, farm, monkeypatch):
    monkeypatch.setattr("platform.machine", lambda: "AMD64")
    assert LDA(n_sweeps=2).fit(demo, cluster=farm.client).n_sweeps_ == 2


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
