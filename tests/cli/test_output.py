"""Where output cannot be written, or the console is not in UTF-8."""

import os
import resource
import subprocess
import sys

import pytest

import taglore

needs_full = pytest.mark.skipif(not os.path.exists("/dev/full"), reason="There is no /dev/full")


@pytest.fixture
def run(write, tmp_path):
    data = taglore.read(write("item,tag\n東京,a\ncafé,a\n"))
    taglore.models.LDA(n_sweeps=2).fit(data).save(tmp_path / "m.lore")

    def run(command, environment=(), **how):
        how = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | how
        environment = os.environ | {"PYTHONUNBUFFERED": ""} | dict(environment)
        arguments = [sys.executable, "-m", "taglore", *command.split()]
        return subprocess.run(arguments, cwd=tmp_path, env=environment, **how)

    return run


@pytest.mark.parametrize("form", ["csv", "json"])
def test_piped_answers_are_utf8(run, form):
    piped = run(f"similar m.lore --all --format {form}", {"PYTHONIOENCODING": "cp1252"}).stdout
    assert "東京".encode() in piped
    assert "café".encode() in piped


@needs_full
@pytest.mark.parametrize(
    "command", ["similar m.lore --all", "inspect tags.csv --no-check-users", "--help", "--version"]
)
def test_a_full_stdout_is_one_line(run, command):
    with open("/dev/full", "w") as full:
        done = run(command, stdout=full)
    assert done.stderr == b"taglore: Cannot write the output: No space left on device.\n"
    assert done.returncode == 2


@needs_full
def test_a_full_stderr_does_not_stop_the_work(run, tmp_path):
    with open("/dev/full", "w") as full:
        assert run("similar m.lore --all -o a.csv", stderr=full).returncode == 0
    assert (tmp_path / "a.csv").exists()


@needs_full
@pytest.mark.parametrize("name", ["a.parquet", "a.csv", "a.json"])
@pytest.mark.parametrize("asked", ["cars-1", "--all"])
def test_a_full_disk_is_one_line(cli, demo_file, tmp_path, name, asked):
    (tmp_path / name).symlink_to("/dev/full")
    (line,) = cli("similar", demo_file, asked, "-o", tmp_path / name, status=2).err.splitlines()
    assert "No space left on device" in line


@pytest.mark.parametrize("name", ["a.parquet", "a.csv"])
def test_a_file_that_does_not_fit_leaves_the_old_one(run, write, name):
    old = write("old", name)
    done = run(
        f"similar m.lore --all -o {name}",
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (50, 50)),
        environment={"PYTHONDONTWRITEBYTECODE": "1"},
    )
    assert done.stderr.decode() == f"taglore: Cannot write the answer to {name}: File too large.\n"
    assert (done.returncode, old.read_text()) == (2, "old")
    assert not list(old.parent.glob(".*.part"))
