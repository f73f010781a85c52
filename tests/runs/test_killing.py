"""`taglore fit` in a process of its own, which is killed or interrupted."""

import signal
import subprocess
import sys

import pytest
from training_runs import saved

import taglore

# Stops for good at the n-th call of a function, and says so.
STALLING = """
import importlib, itertools, sys, time
from taglore.cli import main
from taglore.runtime import checkpoint

checkpoint.LEAST_INTERVAL, checkpoint.WORK_PER_SAVE = 0, 3
module, owner, name, n, manner = (sys.argv.pop(1) for _ in range(5))
owner = getattr(importlib.import_module(module), owner)
function, calls = getattr(owner, name), itertools.count(1)

def stalling(*arguments, **options):
    if n in (str(next(calls)), *(one for one in arguments if isinstance(one, str))):
        print("stalled", flush=True)
        while True:
            try:
                time.sleep(1)
            except KeyboardInterrupt:
                if manner != "deaf":
                    raise
    return function(*arguments, **options)

setattr(owner, name, stalling)
main()
"""
IN_A_SWEEP = "taglore.models.itm.gibbs GibbsSampler _run_round 151"
IN_WRITING_A_CHECKPOINT = "zipfile ZipFile open 60"
IN_A_JOB = "taglore.tasks.audit Audit fit 1"
IN_WRITING_THE_MODEL = "taglore.storage archive _aligned indexes/signals/lsa/vectors.npy"


@pytest.fixture
def command(demo, tmp_path):
    for name in ("taggings", "interactions", "items"):
        getattr(demo, name).write_parquet(tmp_path / f"{name}.parquet")
    return ["fit", *sorted(tmp_path.iterdir()), "-o", tmp_path / "m.lore", "--resume"]


def stop(command, moment, sent, manner="attentive"):
    with subprocess.Popen(
        [sys.executable, "-c", STALLING, *moment.split(), manner, *command],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a runner may ignore it
    ) as process:
        try:
            assert process.stdout.readline() == "stalled\n", process.stderr.read()
            process.send_signal(sent)
            return process.communicate(timeout=120)[1], process.returncode
        finally:
            process.kill()


@pytest.mark.slow
def test_a_fit_that_is_killed_again_and_again_ends_as_an_unbroken_one(command, tmp_path, cli):
    data = sorted(tmp_path.iterdir())
    taglore.models.LDA(n_sweeps=2).fit(taglore.read(*data)).save(model := tmp_path / "m.lore")
    old = model.read_bytes()
    for moment in IN_A_SWEEP, IN_WRITING_A_CHECKPOINT, IN_A_JOB, IN_WRITING_THE_MODEL:
        messages, _ = stop(command, moment, signal.SIGKILL)
        assert ("Going on from" in messages) == (moment != IN_A_SWEEP)
        assert model.read_bytes() == old
    assert list(tmp_path.glob(".m.lore.*.part"))

    assert (
        "is of other settings (seed was 0, and is now 1)"
        in cli(*command, "--seed", 1, status=2).err
    )
    assert "Going on from" in cli(*command).err
    assert sorted(tmp_path.iterdir()) == sorted([*data, model, tmp_path / ".m.lore.lock"])
    assert model.read_bytes() == saved(taglore.fit(taglore.read(*data)), tmp_path)


def test_ctrl_c_ends_even_a_step_that_does_not_heed_it_and_says_how_to_go_on(command):
    messages, status = stop(command, IN_A_SWEEP, signal.SIGINT, manner="deaf")
    assert status == 130
    assert messages.endswith(
        "m.lore.fit-checkpoint: run the same command with --resume to go on.\n"
    )
    assert messages.count("interrupted") == 1
