"""The tables of docs/benchmarks-scale.md."""

from benchmarks.pages import amount, marked, number, ratio, timing_table
from benchmarks.store import load

_GROWTH = {
    "sweep ms": ("{}: a sweep", "ms"),
    "seconds": ("{}", "s"),
    "ms": ("{}", "ms"),
    "peak MB": ("{}: peak memory", "MB"),
}
_THREADS, _WORKERS = "two threads", "two workers"
# A label, the method and measure, the unit, and whether to extrapolate it.
_TRIPLES = (
    ("reading Parquet", _THREADS, "reading seconds", "s", True),
    ("its peak memory", _THREADS, "reading peak MB", "MB", True),
    ("two threads: set-up", _THREADS, "set-up seconds", "s", True),
    ("a sweep", _THREADS, "sweep seconds", "s", True),
    ("peak memory", _THREADS, "peak MB", "MB", True),
    ("its estimate, over that peak", _THREADS, "estimate over peak", "", False),
    ("writing a checkpoint", _THREADS, "checkpoint seconds", "s", True),
    ("its size", _THREADS, "checkpoint MB", "MB", True),
    ("two workers: set-up", _WORKERS, "set-up seconds", "s", False),
    ("a sweep", _WORKERS, "sweep seconds", "s", False),
    ("moved in a sweep", _WORKERS, "moved MB", "MB", False),
    ("peak memory of your process", _WORKERS, "peak MB", "MB", True),
    ("peak memory of a worker", _WORKERS, "worker peak MB", "MB", False),
)


def size():
    results = load("size")
    rows = (
        (
            method,
            data,
            amount(found.median("peak MB"), "MB"),
            amount(found.median("sweep ms"), "ms"),
        )
        for method, data, found in results.by("method", "data")
    )
    return timing_table(results, ("model", "read from", "peak memory", "a sweep"), rows)


def growth():
    return _tenfold(load("growth"))


def fit_growth():
    return _tenfold(load("fit_growth"))


def _tenfold(results):
    sizes, rows = results.labels("data"), []
    for method, found in results.by("method"):
        for measure, (label, unit) in _GROWTH.items():
            small, large = (found.where(data=size).median(measure) for size in sizes)
            if small is not None:
                grown = ratio(large, small, most=13 if measure == "sweep ms" else None)
                rows.append((label.format(method), amount(small, unit), amount(large, unit), grown))
    return timing_table(results, ("figure", *sizes, "ratio"), rows)


def triples():
    results, rows = load("triples"), []
    sizes = results.labels("data")

    def medians(method, measure):
        return [results.where(data=size, method=method).median(measure) for size in sizes]

    times_the_last = 1000 / float(sizes[-1].split()[0])
    for label, method, measure, unit, is_extrapolated in _TRIPLES:
        values = medians(method, measure)
        cells = [amount(value, unit) for value in values]
        if (method, measure) == (_WORKERS, "sweep seconds"):
            ratios = map(ratio, values, medians(_THREADS, measure))
            cells = [f"{c}, {r} the threads'" for c, r in zip(cells, ratios, strict=True)]
        billion = _roughly(times_the_last * values[-1], unit) if is_extrapolated else ""
        rows.append((label, *cells, billion))
    return timing_table(results, ("", *sizes, "a billion, **estimated**"), rows)


def _roughly(value, unit):
    if unit == "MB":
        return f"{value / 1000:.0f} GB"
    return f"{value:.0f} s" if value < 120 else f"{value / 60:.0f} min"


def estimates():
    results = load("estimates")
    sets = results.labels("data")
    rows = (
        (method, *(number(found.where(data=data).median("ratio"), ".2f") for data in sets))
        for method, found in results.by("method")
    )
    return timing_table(results, ("method", *sets), rows)


def large_fit():
    results, most, rows = load("large_fit"), {"seconds": 20 * 60, "peak MB": 8000}, []
    for method, found in results.by("method"):
        for measure, (label, unit) in _GROWTH.items():
            if (value := found.median(measure)) is not None:
                aim = most.get(measure)
                shown = marked(amount(value, unit), aim is not None and value > aim)
                rows.append((label.format(method), shown, amount(aim, unit)))
    return timing_table(results, ("figure", "10 M triples", "aim, at most"), rows)
