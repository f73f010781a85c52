"""Measuring free memory, and refusing a run that needs more."""

import math
import re
from contextlib import suppress
from numbers import Real
from pathlib import Path

from taglore.errors import ResourceError, SettingError
from taglore.runtime.progress import log

_SIZE = re.compile(r"(\d+(?:\.\d*)?|\.\d+) *([kmgt]?)(i?)b?")
_CGROUPS, _OWN_CGROUPS = Path("/sys/fs/cgroup"), Path("/proc/self/cgroup")
# By controller (unnamed in cgroup v2): the limit's file, the usage's file, and a pattern for the
# lines of memory.stat that count the page cache.
_CGROUP_FILES = {
    "": ("memory.max", "memory.current", r"^(?:in)?active_file (\d+)"),
    "memory": (
        "memory.limit_in_bytes",
        "memory.usage_in_bytes",
        r"^total_(?:in)?active_file (\d+)",
    ),
}


def checked_limit(limit: object) -> float | None:
    """Parse a limit in bytes from a number, or from text such as "8 GB"."""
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


def reserve(n_bytes: float, limit: float | None, advice: str) -> None:
    """Log the process's peak with `n_bytes` more, or raise if that exceeds the limit."""
    import psutil

    held = psutil.Process().memory_info().rss
    need = held + n_bytes
    if limit is None:
        room = held + min(psutil.virtual_memory().available, free_in_container())
        bound, override = f"{as_size(room)} is free", "; memory_limit overrides this check"
    else:
        room, bound, override = limit, f"the limit is {as_size(limit)}", ""
    if need > room:
        raise ResourceError(
            f"Training needs about {as_size(need)} of memory, and {bound}. {advice}{override}."
        )
    log.info("Training needs about %s of memory.", as_size(need))


def free_in_container() -> float:
    """The least free memory among the process's cgroups, counting page cache as free."""
    free, lines = [math.inf], []
    with suppress(OSError):
        lines = _OWN_CGROUPS.read_text().splitlines()
    for _, controller, path in (line.split(":", 2) for line in lines):
        if controller in _CGROUP_FILES:
            (*names, cache), own = _CGROUP_FILES[controller], Path(path[1:])
            for group in (_CGROUPS / controller / part for part in (own, *own.parents)):
                with suppress(OSError, ValueError):  # it has no limit
                    limit, used = (int((group / name).read_text()) for name in names)
                    free.append(limit - used)
                    stat = (group / "memory.stat").read_text()
                    free[-1] += sum(map(int, re.findall(cache, stat, re.MULTILINE)))
    return min(free)


def as_size(n_bytes: float) -> str:
    return f"{n_bytes / 1e6:,.0f} MB" if n_bytes < 1e9 else f"{n_bytes / 1e9:,.1f} GB"
