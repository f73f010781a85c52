"""The tables of the papers' experiments, which stand on their models' pages."""

from benchmarks.pages import number, table
from benchmarks.store import load


def recovery():
    levels = "0.01", "0.05", "0.1", "0.5", "1"
    rows = (
        (method, *(number(found.mean(f"Δ at {level}"), ".0f") for level in levels))
        for method, found in load("recovery").by("method")
    )
    return table(("mean Δ at ambiguity", *levels), rows)


def retrieval():
    styles = {
        "topics": ".0f",
        "interests": ".0f",
        "in the first 10": ".2f",
        "in the first 100": ".2f",
    }
    header = "model", "topics", "interests", "relevant in the first 10", "in the first 100"
    return table(header, _means(load("retrieval"), styles))


def relevance():
    results = load("relevance")
    cases = results.labels("case")
    rows = (
        (method, *(number(found.where(case=case).mean("HR")) for case in cases))
        for method, found in results.by("method")
    )
    return table(("method", *cases), rows)


def credit():
    measures = "words credited rightly", "share of a snippet in its story", "snippets wholly in it"
    rows = _means(load("credit").where(case=""), dict.fromkeys(measures, ".1%"))
    return table(("method", *measures), rows)


def yahoo():
    results = load("yahoo")
    columns = [(f1, name) for f1 in ("micro-F1", "macro-F1") for name in results.labels("method")]
    rows = (
        (data, case, *(number(found.where(method=name).mean(f1)) for f1, name in columns))
        for data, case, found in results.by("data", "case")
    )
    return table(("set", "texts", *(f"{f1}: {name}" for f1, name in columns)), rows)


def film_rankings():
    return _rankings("MovieLens", "popularity")


def book_rankings():
    return _rankings("Goodbooks", "shelf count")


def _rankings(data, baseline):
    rows = (
        (tag, *(found.where(method=name).rows[0]["titles"] for name in (baseline, "CPFSM")))
        for tag, found in load("rankings").where(data=data).by("case")
    )
    return table(("tag", f"by {baseline}", "CPFSM"), rows)


def _means(results, styles):
    for method, found in results.by("method"):
        yield method, *(number(found.mean(measure), style) for measure, style in styles.items())
