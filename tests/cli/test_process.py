"""What only a real process shows: imports, signals and pipes."""

import os
import signal
import subprocess
import sys

import planted
import pytest

ANNOUNCING_SWEEPS = """
from taglore.cli import main
from taglore.runtime.progress import Progress

Progress.advance = lambda self: print("swept", flush=True)
main()
"""


def imported_by(*arguments):
    command = [sys.executable, "-X", "importtime", "-m", "taglore", *map(str, arguments)]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stderr.splitlines()
    return {line.rpartition("|")[2].strip() for line in lines}


def test_help_imports_nothing_heavy():
    imported = imported_by("--help")
    assert "typer" in imported
    assert not imported & {"numpy", "polars", "scipy", "numba"}


@pytest.mark.parametrize(
    "question",
    [
        "similar cars-1",
        "similar --tag java",
        "search java --user driver-1",
        "senses java",
        "recommend driver-1",
        "suggest cars-1 --user driver-1",
        "suggest --text espresso",
        "explain cars-1",
        "best java",
        "doubtful",
        "related-tags java",
        "snippet cars cars-1",
        "recommend --item cars-1 --tag java",
    ],
)
def test_a_question_compiles_nothing(demo_file, question):
    command, *arguments = question.split()
    imported = imported_by(command, demo_file, *arguments)
    assert "polars" in imported
    assert not imported & {"numba", "sklearn"}


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_an_interrupted_fit_leaves_the_old_model(write, demo_file, stop):
    data, old = write(planted.taggings(2000).write_csv()), demo_file.read_bytes()
    model = write(old, "m.lore")
    arguments = [
        "fit",
        data,
        "-o",
        model,
        "--model",
        "itm",
        "--n-sweeps",
        "10000000",
        "--chains",
        "2",
    ]
    with subprocess.Popen(
        [sys.executable, "-c", ANNOUNCING_SWEEPS, *arguments],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a runner may ignore it
    ) as process:
        assert process.stdout.readline() == "swept\n"
        process.send_signal(stop)
        messages = process.communicate(timeout=120)[1]
    if stop != signal.SIGKILL:
        assert process.returncode == 130
        assert messages.splitlines()[2:] == [
            "taglore: interrupted. Nothing was saved yet; run it again to start over."
        ]
    assert model.read_bytes() == old
    assert sorted(model.parent.iterdir()) == [model.with_name(".m.lore.lock"), model, data]


def test_a_closed_pipe_is_no_traceback(demo_file):
    command = [sys.executable, "-m", "taglore", "similar", demo_file, "--all", "-n", "50"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.readline()
        process.stdout.close()
        assert process.stderr.read() == b""


def test_kernels_work_where_they_cannot_be_cached():
    nowhere = {"NUMBA_CACHE_LOCATOR_CLASSES": "UserProvidedCacheLocator", "NUMBA_CACHE_DIR": ""}
    script = "from taglore.kernels.tallies import tally_pairs as k; print(type(k._cache).__name__)"
    finished = subprocess.run(
        [sys.executable, "-c", script], env=os.environ | nowhere, capture_output=True, text=True
    )
    assert finished.stdout == "NullCache\n", finished.stderr
