"""The results files: one CSV file a benchmark, with a row for each method and seed or run.

`data`, `case` and `method` say what was measured, `run` is the seed or the run's number, and
`setting` is what a peer was tuned to. The other columns are the machine and the measures. Where
only a summary of some runs was kept, `run` names it, as in "mean of 3".
"""

import csv
import os
import platform
import statistics
from pathlib import Path

FOLDER = Path(__file__).parent / "results"
KEYS = ("data", "case", "method")
LABELS = (*KEYS, "run", "setting", "machine")
DEFAULT = "`taglore.fit`"

_STATISTICS = {
    "mean": statistics.mean,
    "median": statistics.median,
    "sd": statistics.stdev,
    "min": min,
    "max": max,
}


def result(method, measures, *, data="", case="", run=0, setting=""):
    """One row of a results file."""
    labels = zip(LABELS, (data, case, method, run, setting, machine()), strict=True)
    return {name: str(label) for name, label in labels} | {
        name: value if isinstance(value, str) else f"{value:.6g}"
        for name, value in measures.items()
    }


def key(row):
    return tuple(row.get(name, "") for name in KEYS)


def machine():
    """Virtual machines often hide the processor's full name, so its family is given too."""
    path = Path("/proc/cpuinfo")
    lines = path.read_text().splitlines() if path.exists() else []
    about = {name.strip(): value.strip() for name, _, value in (s.partition(":") for s in lines)}
    name = about.get("model name", platform.processor() or platform.machine())
    if "cpu family" in about:
        name += f" (family {about['cpu family']}, model {about['model']})"
    return f"{name}, {os.cpu_count()} cores"


def load(name):
    path = FOLDER / f"{name}.csv"
    if not path.exists():
        return Results([])
    with path.open(encoding="utf-8", newline="") as file:
        return Results([{k: v for k, v in row.items() if v} for row in csv.DictReader(file)])


def save(name, rows, *, keep_others=False):
    """With `keep_others`, the stored rows of methods that were not measured stay."""
    if keep_others:
        stored, measured = load(name).rows, set(map(key, rows))
        order = list(dict.fromkeys(map(key, stored + rows)))
        kept = [row for row in stored if key(row) not in measured]
        rows = sorted(kept + rows, key=lambda row: order.index(key(row)))
    used = dict.fromkeys(column for row in rows for column, value in row.items() if value)
    columns = [c for c in (*KEYS, "run") if c in used] + [c for c in used if c not in LABELS]
    columns += [c for c in ("setting", "machine") if c in used]
    with (FOLDER / f"{name}.csv").open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, columns, extrasaction="ignore", lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)


class Results:
    """Some rows of a results file."""

    def __init__(self, rows):
        self.rows = rows

    def __bool__(self):
        return bool(self.rows)

    def where(self, **labels):
        return Results(
            [row for row in self.rows if all(row.get(k, "") == str(v) for k, v in labels.items())]
        )

    def labels(self, column):
        return list(dict.fromkeys(row.get(column, "") for row in self.rows))

    def by(self, *columns):
        """Each group's labels and then its rows, in the file's order."""
        for labels in dict.fromkeys(tuple(row.get(c, "") for c in columns) for row in self.rows):
            yield *labels, self.where(**dict(zip(columns, labels, strict=True)))

    def statistic(self, name, measure):
        """Over one method's runs, or as stored if only the summary was kept. None if unmeasured."""
        rows = [row for row in self.rows if measure in row]
        if len(set(map(key, rows))) > 1:
            raise ValueError(f"These rows of {measure} are of several methods or cases.")
        for row in rows:
            if row["run"].startswith(f"{name} of "):
                return float(row[measure])
        values = [float(row[measure]) for row in rows if row["run"].isdigit()]
        return _STATISTICS[name](values) if len(values) > (name == "sd") else None

    def mean(self, measure):
        return self.statistic("mean", measure)

    def median(self, measure):
        return self.statistic("median", measure)
