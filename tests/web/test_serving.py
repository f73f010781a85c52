"""A real server, on 127.0.0.1."""

import shutil
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import httpx2
import pytest

import taglore
from taglore.web import topic_map
from taglore.web.access import Access
from taglore.web.app import run_server
from taglore.web.live_model import LiveModel

pytestmark = pytest.mark.slow


def get(address, path):
    return httpx2.get(f"{address}/api/v1/{path}", timeout=60, trust_env=False)


def wait_until(is_so):
    for _ in range(600):
        if is_so():
            return
        time.sleep(0.1)
    pytest.fail("It never happened")


@pytest.mark.parametrize("workers", [1, 2])
def test_a_replaced_model_is_picked_up_and_a_damaged_one_is_not(
    running, demo, demo_file, tmp_path, workers
):
    path, stop = shutil.copy(demo_file, tmp_path / "live.lore"), threading.Event()
    new = taglore.models.LDA(n_topics=3, n_sweeps=5).fit(demo)

    def keep_asking():
        statuses = set()
        while not stop.is_set():
            statuses.add(get(address, "similar?item=cars-1").status_code)
        return statuses

    def n_topics():
        return len(get(address, "topics").json()["rows"])

    def status():
        return get(address, "health").json()["status"]

    with running("serve", path, "--host", "127.0.0.1", "--workers", workers) as (process, address):
        before = n_topics()
        with ThreadPoolExecutor(1) as threads:
            asking = threads.submit(keep_asking)
            try:
                if workers == 1:  # or another might be starting, with no old model to keep
                    path.write_bytes(demo_file.read_bytes()[:9000])
                    wait_until(lambda: status() == "stale")
                    assert n_topics() == before != 3
                new.save(path)
                wait_until(lambda: n_topics() == 3 and status() == "ok")
            finally:
                stop.set()
        assert asking.result() == {200}
        process.send_signal(signal.SIGINT)
        log = process.stderr.read()
        assert process.wait() == 0
    assert ("truncated or damaged" in log) == (workers == 1)
    assert "Traceback" not in log


def test_the_demo_serves_and_a_taken_port_is_one_line(running, cli, demo_file):
    with running("demo", "--serve") as (_, address):
        assert len(get(address, "senses?tag=java").json()["rows"]) == 3
        taken = "--host", "127.0.0.1", "--port", address.rpartition(":")[2]
        assert "Choose another --port" in cli("serve", demo_file, *taken, status=2).err


def test_the_address_is_announced_once_the_server_answers_and_has_its_map(demo_file, monkeypatch):
    statuses = []

    def announce(address):
        try:
            monkeypatch.delattr(topic_map, "topic_map")
            statuses.append(httpx2.get(address, timeout=60, trust_env=False).status_code)
        finally:
            signal.raise_signal(signal.SIGINT)

    monkeypatch.setattr("taglore.web.app._LOGGING", None)  # which would outlast the test
    run_server(demo_file, Access("127.0.0.1"), 0, 1, None, announce)
    assert statuses == [200]


def test_workers_share_a_copy_that_outlives_an_overwritten_file(demo, demo_file, tmp_path, caplog):
    path, shared = shutil.copy(demo_file, tmp_path / "live.lore"), tmp_path / "shared"
    shared.mkdir()
    workers = [LiveModel(path, shared) for _ in range(2)]
    assert [copy.read_bytes() for copy in shared.glob("*.lore")] == [demo_file.read_bytes()]
    before = workers[0].site.lore.similar("cars-1")
    path.write_bytes(demo_file.read_bytes()[:9000])
    workers[0].refresh()
    assert "live.lore is truncated" in caplog.text
    assert all(worker.site.lore.similar("cars-1").equals(before) for worker in workers)
    taglore.models.LDA(n_topics=3, n_sweeps=5).fit(demo).save(path)
    workers[0].refresh()
    assert len(workers[0].site.lore.topics()) == 3
    assert [copy.read_bytes() for copy in shared.glob("*.lore")] == [path.read_bytes()]
