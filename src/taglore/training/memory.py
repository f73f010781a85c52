"""How much memory there is, and refusing a run that needs more."""

import math
import re
from contextlib import suppress
from numbers import Real
from pathlib import Path

from taglore.errors import ResourceError, SettingError
from taglore.training.progress import log

_SIZE = re.compile(r"(\d+(?:\.\d*)?|\.\d+) *([kmgt]?)(i?)b?")
_CGROUPS, _OWN_CGROUPS = Path("/sys/fs/cgroup"), Path("/proc/self/cgroup")


def checked_limit(limit: object) -> float | None:
    """In bytes, from a number of them or from text such as "8 GB"."""
    if limit is None:
        return None
    if isinstance(limit, Real) and not isinstance(limit, bool) and float(limit) > 0:
        return float(limit)
    text = limit.strip().lower() if isinstance(limit, str) else ""
    if text == "none":
        return math.inf
    if (match := _SIZE.fullmatch(text)) and float(match[1]):
        return float(match[1]) * (1024 if match[3] else 1000) ** " kmgt".index(match[2] or " ")
    raise SettingError(f"memory_limit must be a size such as '8GB', or 'none', not {limit!r}.")


def reserve(n_bytes: float, limit: float | None, cure: str) -> None:
    """Say what this process will need with `n_bytes` more, or refuse if there is no room."""
    import psutil

    held = psutil.Process().memory_info().rss
    need = held + n_bytes
    if limit is None:
        room = min(held + psutil.virtual_memory().available, container_limit())
        bound, override = f"{as_size(room)} is free", "; memory_limit overrides this check"
    else:
        room, bound, override = limit, f"the limit is {as_size(limit)}", ""
    if need > room:
        raise ResourceError(
            f"Training needs about {as_size(need)} of memory, and {bound}. {cure}{override}."
        )
    log.info("Training needs about %s of memory.", as_size(need))


def container_limit() -> float:
    """The lowest limit of the control groups that this process is in."""
    limits, lines = [math.inf], []
    with suppress(OSError):
        lines = _OWN_CGROUPS.read_text().splitlines()
    for _, controllers, path in (line.split(":", 2) for line in lines):
        if controllers in ("", "memory"):  # the second version of control groups, or the first
            name, own = "memory.limit_in_bytes" if controllers else "memory.max", Path(path[1:])
            for group in (own, *own.parents):
                with suppress(OSError, ValueError):  # there is none
                    limits.append(int((_CGROUPS / controllers / group / name).read_text()))
    return min(limits)


def as_size(n_bytes: float) -> str:
    return f"{n_bytes / 1e6:,.0f} MB" if n_bytes < 1e9 else f"{n_bytes / 1e9:,.1f} GB"
