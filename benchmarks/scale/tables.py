"""The tables of docs/benchmarks-scale.md."""

from benchmarks.pages import amount, marked, number, ratio, table, timing_table
from benchmarks.store import load

_GROWTH = {
    "sweep ms": ("{}: a sweep", "ms"),
    "seconds": ("{}", "s"),
    "ms": ("{}", "ms"),
    "peak MB": ("{}: peak memory", "MB"),
}
_THREADS, _WORKERS, _CAPPED = "two threads", "two workers", "four workers, capped"
# A label, the method and measure, the unit, and any aim for its ratio to that of the threads.
_TRIPLES = (
    ("two threads: peak memory", _THREADS, "caller peak MB", "MB", None),
    ("a sweep", _THREADS, "sweep seconds", "s", None),
    ("reading, set-up and saving", _THREADS, "other seconds", "s", None),
    ("the model file", _THREADS, "file MB", "MB", None),
    ("two workers: peak memory of your process", _WORKERS, "caller peak MB", "MB", 0.35),
    ("of a worker", _WORKERS, "worker peak MB", "MB", None),
    ("of the scheduler", _WORKERS, "scheduler peak MB", "MB", None),
    ("a sweep", _WORKERS, "sweep seconds", "s", 1.4),
    ("reading, set-up and saving", _WORKERS, "other seconds", "s", None),
    ("a checkpoint", _WORKERS, "checkpoint seconds", "s", None),
    ("sent by a worker in a sweep", _WORKERS, "worker MB a sweep", "MB", None),
    ("to and from your process", _WORKERS, "caller MB a sweep", "MB", None),
    ("the model file", _WORKERS, "file MB", "MB", None),
)


def size():
    results = load("size")
    rows = (
        (
            method,
            data,
            marked(amount(peak := found.median("peak MB"), "MB"), peak > 1000),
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

    for label, method, measure, unit, most in _TRIPLES:
        cells = [amount(value, unit) for value in medians(method, measure)]
        if most:
            pairs = zip(medians(method, measure), medians(_THREADS, measure), strict=True)
            aims = [None, *[most] * (len(sizes) - 1)]  # the smallest size has none
            ratios = (ratio(*pair, ".2f", most=aim) for pair, aim in zip(pairs, aims, strict=True))
            cells = [f"{cell}, {own}" for cell, own in zip(cells, ratios, strict=True)]
        rows.append((label, *cells))
    return timing_table(results, ("", *sizes), rows)


def capped():
    found = load("triples").where(method=_CAPPED)
    peaks = (found.median(f"{role} peak MB") for role in ("caller", "worker", "scheduler"))
    row = *(amount(peak, "MB") for peak in peaks), f"{found.median('sweeps'):.0f}"
    header = "your process", "a worker", "the scheduler", "sweeps, with the repeats", "in all"
    return table(header, [(*row, amount(found.median("seconds"), "s"))])


def memory_model():
    results, rows = load("triples"), []
    for label, measure, is_divided in (
        ("a worker's peak", "worker peak MB", True),
        ("your process's peak", "caller peak MB", False),
        ("sent by a worker in a sweep", "worker MB a sweep", False),
    ):
        small, large = (
            results.where(method=_WORKERS, data=f"{n} M triples").median(measure) for n in (20, 50)
        )
        slope = (large - small) / (30 / 2**is_divided)  # MB a million tokens, or bytes a token
        base = round(small - slope * 20 / 2**is_divided)
        model = f"{base} MB + " * (base > 0) + f"{slope:.2g} bytes × n{' / w' * is_divided}"
        at = [base + slope * n / w**is_divided for n, w in ((50, 3), (1000, 16))]
        measured = results.where(method=_CAPPED).median(measure)
        rows.append((label, model, *(amount(mb, "MB") for mb in (at[0], measured, at[1]))))
    header = "", "model", "50 M on 3", "measured, capped", "a billion on 16, **estimated**"
    return table(header, rows)


def shards():
    results = load("shards")
    times = {name: found.statistic("min", "sweep seconds") for name, found in results.by("method")}
    row = [f"{amount(one, 's')}, {ratio(one, min(times.values()))}" for one in times.values()]
    return timing_table(results, ("", *times), [("a sweep", *row)])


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
