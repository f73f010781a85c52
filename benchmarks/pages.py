"""Writing the docs' tables from the results files.

A page marks a table's place with `<!-- table: quality.similar -->` and `<!-- end -->`. The name is
that of a function in a group's `tables.py`.
"""

import importlib
import re
from pathlib import Path

ROOT = Path(__file__).parent.parent
TABLE = re.compile(r"(<!-- table: (\w+)\.(\w+) -->\n).*?(<!-- end -->)", re.DOTALL)
MISSED = "**missed**"


def paths():
    pages = ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))
    return [page for page in pages if TABLE.search(page.read_text("utf-8"))]


def remade(text):
    def table(match):
        start, group, name, end = match.groups()
        made = getattr(importlib.import_module(f"benchmarks.{group}.tables"), name)()
        return f"{start}\n{made}\n\n{end}"

    return TABLE.sub(table, text)


def write():
    """Returns the pages that changed."""
    changed = []
    for page in paths():
        if (new := remade(old := page.read_text("utf-8"))) != old:
            page.write_text(new, "utf-8")
            changed.append(page)
    return changed


def table(header, rows):
    if not (rows := list(rows)):
        return "No results are stored."
    lines = header, ["---"] * len(header), *rows
    return "\n".join("|" + "".join(f" {c} |" if c else " |" for c in line) for line in lines)


def timing_table(results, header, rows):
    """With the one machine that its results are from, and which of them are no medians."""
    if len(machines := results.labels("machine")) > 1:
        raise ValueError(f"A table's times must be from one machine, not from {machines}.")
    if not results:
        return table(header, [])
    once = [method for method, found in results.by("method") if found.labels("run") == ["0"]]
    note = f" From one run: {'; '.join(once)}." if once else ""
    if once == results.labels("method"):
        note = " One run."
    return f"{table(header, rows)}\n\nMachine: {machines[0]}.{note}"


def number(value, style=".3f", unit=""):
    return "" if value is None else f"{value:{style}}{unit}".replace("-", "−")


def amount(value, unit=""):
    """To three significant figures, or to the unit if it is larger."""
    return number(value, ",.0f" if (value or 0) >= 100 else ".3g", f" {unit}" if unit else "")


def ratio(value, base, style=".1f", *, least=None, most=None):
    """Marked if it misses an aim of `least` or `most`."""
    if value is None or base is None:
        return ""
    shown = float(f"{value / base:{style}}")
    is_missed = (least is not None and shown < least) or (most is not None and shown > most)
    return marked(number(shown, style, "×"), is_missed)


def marked(text, is_missed):
    return f"{text}, {MISSED}" if is_missed else text
