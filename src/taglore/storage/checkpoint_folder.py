"""The layout of a checkpoint folder, in which each run has its own subfolder.

The subfolders are hidden, so that they are not read as data if a model is kept beside its data.
"""

import re
import shutil
from contextlib import suppress
from pathlib import Path

SUFFIX = ".state"

_RUN = re.compile(r"\.taglore(-[0-9a-f]{16})+")


def run_in(folder: Path, digests: list[str]) -> Path:
    return folder / "-".join([".taglore", *digests])


def digests_of(run: Path) -> list[str]:
    return run.name.split("-")[1:]


def runs_in(folder: Path, since: float = 0) -> list[Path]:
    """Returns the runs that have saved state, and were modified at or after `since`."""
    runs = (run for run in _runs(folder) if any(run.glob(f"*{SUFFIX}")))
    return [run for run in runs if run.stat().st_mtime >= since]


def remove_runs(folder: Path, only: Path | None = None) -> None:
    for run in [only] if only else _runs(folder):
        shutil.rmtree(run, ignore_errors=True)
    with suppress(OSError):  # the folder is not empty
        folder.rmdir()


def _runs(folder: Path) -> list[Path]:
    with suppress(OSError):
        return sorted(path for path in folder.iterdir() if _RUN.fullmatch(path.name))
    return []
