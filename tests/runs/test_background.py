import io
import subprocess
import sys
import threading
from contextlib import redirect_stderr

import pytest

import taglore
from taglore.runtime import background
from taglore.runtime.background import Background
from taglore.runtime.runtime import Runtime
from taglore.signals import fitting


@pytest.fixture(autouse=True)
def four_cores(monkeypatch):
    monkeypatch.setattr(background, "thread_count", lambda threads: threads or 4)


def test_the_model_is_the_same_as_without_it(demo, tmp_path, monkeypatch):
    in_background, train = [], fitting.train

    def noted(model, *arguments, **options):
        if threading.current_thread() is not threading.main_thread():
            in_background.append(type(model).__name__)
        return train(model, *arguments, **options)

    monkeypatch.setattr(fitting, "train", noted)
    taglore.fit(demo, threads=3).save(tmp_path / "limited.lore")
    assert not in_background
    taglore.fit(demo).save(tmp_path / "all.lore")
    assert in_background == ["HybridPLSA", "PFSM", "CPFSM", "LabeledLDA"]
    assert (tmp_path / "all.lore").read_bytes() == (tmp_path / "limited.lore").read_bytes()


def test_a_fit_holds_every_blas_to_one_thread_and_then_restores_it():
    """In a new process, since the limit reaches only the libraries that are already loaded."""
    program = """
import os
os.environ["OPENBLAS_NUM_THREADS"] = "2"
import taglore, threadpoolctl
from taglore.tasks import trained

def threads():
    libraries = threadpoolctl.threadpool_info()
    return {one["num_threads"] for one in libraries if one["user_api"] == "blas"}

def noted(*arguments, fit=trained._fit_task):
    state = fit(*arguments)
    during.update(threads())
    return state

before, during, trained._fit_task = threads(), set(), noted
taglore.fit(taglore.demo_data(), jobs=["similar"], embeddings=None)
assert (during, threads()) == ({1}, before), (during, threads())
"""
    subprocess.run([sys.executable, "-c", program], check=True)


def test_an_interrupt_stops_the_work_at_its_next_sweep():
    has_started, has_ended, later = threading.Event(), threading.Event(), []

    def endless(attempt):
        has_started.set()
        try:
            while True:
                attempt.bar.advance()
        finally:
            has_ended.set()

    def interrupted():
        with Background(Runtime()) as thread:
            thread.submit(lambda runtime: runtime.train("first", endless))
            thread.submit(later.append)
            has_started.wait()
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        interrupted()
    assert has_ended.is_set()
    assert not later


def test_the_caller_gets_the_error_and_goes_on():
    with Background(Runtime()) as thread:
        failing, working = thread.submit(lambda _: 1 / 0), thread.submit(lambda _: "done")
        with pytest.raises(ZeroDivisionError):
            failing("first")
        assert working("second") == "done"


def test_its_bar_shows_only_when_the_caller_waits():
    has_ended = threading.Event()

    def sweeps(attempt):
        attempt.bar.expect(7)
        attempt.bar.advance(7)
        has_ended.set()

    with redirect_stderr(io.StringIO()) as stderr, Background(Runtime(progress=True)) as thread:
        result = thread.submit(lambda runtime: runtime.train("hidden", sweeps))
        has_ended.wait()
        assert not stderr.getvalue()
        result("Training PFSM")
    assert "Training PFSM" in stderr.getvalue()
    assert "7/7" in stderr.getvalue()
