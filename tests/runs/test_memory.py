"""Refusing a run that cannot fit. How near the estimates are is a matter for the benchmarks."""

from dataclasses import replace
from functools import partial

import pytest
from training_runs import MODELS

import taglore
from taglore.models import ITM
from taglore.runtime import memory
from taglore.runtime.executor import thread_count
from taglore.runtime.runtime import Runtime


@pytest.fixture(autouse=True)
def no_training(monkeypatch):
    monkeypatch.delattr(Runtime, "train")


@pytest.mark.parametrize("name", ["default", *MODELS])
def test_a_run_above_the_limit_is_refused_before_it_starts(name, demo):
    train = partial(taglore.fit) if name == "default" else replace(MODELS[name]).fit
    with pytest.raises(taglore.ResourceError, match=r"needs about .* limit is 50 MB\. .*fewer"):
        train(demo, memory_limit="50 MB")


def test_by_default_the_limit_is_what_is_free(demo):
    with pytest.raises(taglore.ResourceError, match=r"is free\. Use fewer topics, interests or"):
        ITM(n_topics=4000, n_interests=4000, chains=10_000).fit(demo)


def test_the_command_line_refuses_in_one_line(cli, write):
    data = write("item,tag\na,x\n")
    printed = cli("fit", data, "-o", data.with_name("m.lore"), "--memory-limit", "1M", status=2)
    assert printed.err.splitlines()[-1].startswith("taglore: Training needs about")
    assert sorted(data.parent.iterdir()) == [data.with_name(".m.lore.lock"), data]


@pytest.mark.parametrize(
    ("given", "n_bytes"),
    [("8GB", 8e9), (" 1.5 g", 1.5e9), ("2MiB", 2**21), (10, 10), ("None", float("inf"))],
)
def test_sizes_are_read(given, n_bytes):
    assert memory.checked_limit(given) == n_bytes


@pytest.mark.parametrize("given", ["lots", "", "0GB", -1, True, "8 PB"])
def test_what_is_no_size_is_refused(given):
    with pytest.raises(taglore.SettingError, match="such as '8GB'"):
        memory.checked_limit(given)


GB = 10**9
CONTAINERS = {
    "cgroup v2": {
        "own": "0::/jobs/fit",
        "jobs/fit/memory.max": "max",
        "jobs/fit/memory.current": GB,
        "jobs/memory.max": 900 * GB,
        "jobs/memory.current": 900 * GB - 1000,
        "jobs/memory.stat": "file 9000\ninactive_file 200\nactive_file 30",
    },
    "cgroup v1": {
        "own": "5:cpu:/\n4:memory:/docker/1f",
        "memory/memory.limit_in_bytes": 900 * GB,
        "memory/memory.usage_in_bytes": 900 * GB - 1000,
        "memory/memory.stat": "inactive_file 7\ntotal_inactive_file 200\ntotal_active_file 30",
    },
}


@pytest.mark.parametrize("name", CONTAINERS)
def test_a_container_has_only_what_its_processes_leave_free(name, tmp_path, monkeypatch):
    for file, text in CONTAINERS[name].items():
        (tmp_path / file).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / file).write_text(f"{text}\n")
    monkeypatch.setattr(memory, "_CGROUPS", tmp_path)
    monkeypatch.setattr(memory, "_OWN_CGROUPS", tmp_path / "own")
    memory.reserve(1230, None, "")
    with pytest.raises(taglore.ResourceError, match="is free"):
        memory.reserve(1231, None, "")


def test_the_default_thread_count_is_joblibs(monkeypatch):
    """joblib reads a container's quota. Its variable stands in for one, as the paths are fixed."""
    monkeypatch.setattr("os.cpu_count", lambda: 64)
    monkeypatch.setattr("os.sched_getaffinity", lambda _: range(64), raising=False)
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")
    assert thread_count(None) == 1
