"""The tables of docs/benchmarks-speed.md, and the README's summary of them."""

from benchmarks.pages import amount, marked, number, ratio, timing_table
from benchmarks.store import DEFAULT, Results, load


def queries():
    results, rows = load("query_speed"), []
    for case, data, found in results.by("case", "data"):
        ours, bare, als = _medians(found, "ms", "taglore", "no reasons", "ALS")
        if data == "Last.fm":
            ratios = ratio(ours, als, most=2), ""
        else:
            small = results.where(case=case, data="Last.fm", method="taglore").median("ms")
            ratios = ratio(ours, als), ratio(ours, small, most=2)
        rows.append((f"`{case}`", data, *(amount(ms, "ms") for ms in (ours, bare, als)), *ratios))
    header = "call", "data", "taglore", "without reasons", "ALS", "over ALS's time"
    return timing_table(results, (*header, "over its time on Last.fm"), rows)


def candidates():
    results = load("query_speed").where(method="candidates")
    rows = (
        (f"`{case}`", data, *(f"{found.median(m):.2%}" for m in ("recall", "score")))
        for case, data, found in results.by("case", "data")
    )
    return timing_table(results, ("call", "data", "exact top ten found", "of its score"), rows)


def serving():
    results, rows = _having(load("serving"), "a second"), []
    for method, workers, found in results.by("method", "case"):
        rate, times = found.median("a second"), _amounts(found, "ms", "median ms", "p99 ms")
        health = results.where(method="the health route", case=workers).median("a second")
        has_aim = method == "the six in turn" and str(workers) == "1"
        share = marked(f"{rate / health:.0%}", has_aim and 4 * rate < health)
        rows.append((method, workers, amount(rate), share, *times))
    header = "requests", "workers", "a second", "of the health route's", "median", "p99"
    return timing_table(results, header, rows)


def default_fit():
    results = load("fit_speed")
    als, lda, compiling = _medians(results, "seconds", "ALS", "LDA", "compilation")
    rows = [("ALS", amount(als, "s"), "", ""), ("tomotopy's LDA", amount(lda, "s"), "", "")]
    for method, name in ("taglore", DEFAULT), ("without embeddings", "the same without embeddings"):
        seconds, cores = (results.where(method=method).median(m) for m in ("seconds", "cores"))
        share = ratio(seconds, als + lda, most=1 if name == DEFAULT else None)
        rows.append((name, amount(seconds, "s"), share, f"{cores:.0%}"))
    rows.append(("compilation, the first time", amount(compiling, "s"), "", ""))
    return timing_table(results, ("work", "time", "over both peers' time", "CPU"), rows)


def start_up():
    results, rows = load("latency").where(case="shell"), []
    (_, imports), *commands = results.by("method")
    for name, found in (("importing Polars and NumPy", imports), *commands):
        share = ratio(found.median("seconds"), imports.median("seconds"), most=2)
        rows.append(
            (name, *_amounts(found, "s", "seconds"), share, *_amounts(found, "MB", "peak MB"))
        )
    return timing_table(results, ("command", "time", "over the imports' time", "peak"), rows)


def waits():
    results = _having(load("serving"), "longest ms")
    rows = (
        (method, case, *_amounts(found, "ms", "median ms", "longest ms"))
        for method, case, found in results.by("method", "case")
    )
    return timing_table(results, ("request", "the server", "median", "longest"), rows)


def latency():
    units = {"seconds": "s", "ms": "ms", "peak MB": "MB at peak", "file MB": "MB"}
    results = load("latency").where(case="")
    rows = (
        (work, ", ".join(filter(None, (amount(found.median(m), u) for m, u in units.items()))))
        for work, found in results.by("method")
    )
    return timing_table(results, ("work", "measured"), rows)


def updates():
    results = load("update_speed")
    full = results.where(method="a full fit of every job").median("seconds")
    rows = (
        (work, *_amounts(found, "s", "seconds"), ratio(found.median("seconds"), full, ".2f"))
        for work, found in results.by("method")
    )
    return timing_table(results, ("work", "time", "of a full fit's"), rows)


def reading():
    results, rows = load("reading"), []
    for file, found in results.by("case"):
        ours, *peers = _medians(found, "seconds", "taglore", "Polars", "Polars, then a cast")
        peer = _least(peers)
        rows.append((file, amount(peer, "s"), amount(ours, "s"), ratio(ours, peer, most=3)))
    return timing_table(results, ("file", "Polars", "`taglore.read`", "over Polars's time"), rows)


def lda():
    results, rows = load("lda_speed"), []
    for model, peers in ("LDA", ("tomotopy", "MALLET")), ("ITM", ("tomotopy",)):
        for topics, threads, _ in results.where(method=model).by("data", "case"):
            found = results.where(data=topics, case=threads)
            ours, *theirs = _medians(found, "ns", model, *peers)
            joints = _medians(found, "log joint", model, *(peers if model == "LDA" else ()))
            times = map(amount, (ours, *theirs, None)[:3])
            rows.append(
                (
                    f"{model}, {topics}",
                    threads,
                    *times,
                    ratio(_least(theirs), ours, least=6 if model == "LDA" else 3),
                    _listed(joints),
                )
            )
    header = (
        "work",
        "threads",
        "taglore",
        "tomotopy",
        "MALLET",
        "speed-up",
        "log joints, in that order",
    )
    return timing_table(results, header, rows)


def lda_text():
    results, rows = load("lda_text"), []
    styles = {
        "sweeps": ".0f",
        "seconds": ".1f",
        "perplexity": ",.0f",
        "NPMI": ".3f",
        "UMass": ".2f",
    }
    for data, threads, found in results.by("data", "case"):
        ours, *theirs = _medians(found, "seconds", "LDA", "tomotopy", "MALLET")
        for method, own in found.by("method"):
            figures = (number(own.median(measure), style) for measure, style in styles.items())
            gain = ratio(_least(theirs), ours, least=4) if method == "LDA" else ""
            rows.append((data, threads, method, *figures, gain))
    return timing_table(results, ("data", "threads", "method", *styles, "speed-up"), rows)


def hdp():
    results, rows = load("hdp_speed"), []
    for threads, method, found in results.by("case", "method"):
        peer = results.where(case=threads, method="tomotopy").median("ns")
        cells = (
            *_amounts(found, "", "ns"),
            ratio(peer, found.median("ns")),
            *_amounts(found, "", "topics"),
        )
        rows.append((method, threads, *cells, number(found.median("log likelihood"))))
    header = "sampler", "threads", "ns a token", "speed-up", "topics", "held-out log likelihood"
    return timing_table(results, header, rows)


def plsa():
    results, rows = _having(load("recommend_speed"), "ms"), []
    for threads, found in results.by("case"):
        ours, peer = _medians(found, "ms", "PLSA", "NMF")
        fits = _listed(_medians(found, "log likelihood", "PLSA", "NMF"))
        rows.append((threads, amount(ours, "ms"), amount(peer, "ms"), ratio(peer, ours), fits))
    header = "threads", "taglore", "scikit-learn", "speed-up", "log likelihoods a count"
    return timing_table(results, header, rows)


def recommend_fit():
    results, rows = _having(load("recommend_speed"), "seconds"), []
    for data, threads, found in results.by("data", "case"):
        ours, peer = _medians(found, "seconds", DEFAULT, "ALS")
        rows.append((data, threads, amount(ours, "s"), amount(peer, "s"), ratio(peer, ours)))
    return timing_table(results, ("data", "threads", DEFAULT, "ALS", "speed-up"), rows)


def labeled_lda():
    results, rows = load("labeled_speed").where(case="training"), []
    methods = "taglore", "tomotopy", "tomotopy, 2 threads", "MALLET"
    for data, found in results.by("data"):
        ours, *theirs = times = _medians(found, "ns", *methods)
        joints = _listed(_medians(found, "log joint", "taglore", "tomotopy", "MALLET"))
        rows.append((data, *map(amount, times), ratio(_least(theirs), ours, least=6), joints))
    return timing_table(results, ("data", *methods, "speed-up", "log joints"), rows)


def new_texts():
    results = load("labeled_speed").where(case="new texts")
    rows = (
        (method, *_amounts(found, "", "texts a second"), number(found.median("R-precision")))
        for method, found in results.by("method")
    )
    return timing_table(results, ("method", "texts a second", "R-precision"), rows)


def feature_scoring():
    peers = {"FFSM": "implicit ALS", "PFSM": "tomotopy LDA", "CPFSM": "tomotopy CTM"}
    results, rows = load("scoring_speed"), []
    for model, data, found in results.by("case", "data"):
        ours, one, two = times = _medians(found, "ms", "taglore", "peer", "peer, 2 threads")
        ratios = ratio(one, ours, least=4 if model == "PFSM" else None), ratio(two, ours)
        rows.append((f"{model}, {peers[model]}", data, *map(amount, times), *ratios))
    header = "model, and its peer", "data", "taglore", "peer", "peer, 2 threads"
    return timing_table(results, (*header, "speed-up", "over 2 threads"), rows)


def summary():
    def speed_ups(results, model, *peers):
        found = []
        for *_, one in results.by("data", "case"):
            ours, *theirs = _medians(one, "ns", model, *peers)
            found += [_least(theirs) / ours] if ours else []
        return f"{min(found):.1f} to {max(found):.1f} times as fast"

    def beside_als(call):
        results = load("query_speed").where(data="Last.fm", case=call)
        ours, als = _medians(results, "ms", "taglore", "ALS")
        return f"{ours:.1f} ms, or {ours / als:.1f} times as long as implicit's ALS"

    samplers, similar, recommend = load("lda_speed"), *map(beside_als, ("similar", "recommend"))
    fit, *others = _medians(load("fit_speed"), "seconds", "taglore", "ALS", "LDA")
    return (
        f"- With its reasons, `similar` takes {similar}. `recommend` takes {recommend}.\n"
        f"- The default `fit` of every job takes {fit:.0f} s, or {fit / sum(others):.1f} times "
        "as long as one ALS and one LDA together.\n"
        f"- LDA samples {speed_ups(samplers, 'LDA', 'tomotopy', 'MALLET')} "
        "as the faster of tomotopy and MALLET.\n"
        "- The Interest Topic Model (ITM), which draws two variables a token, is "
        f"{speed_ups(samplers, 'ITM', 'tomotopy')} as tomotopy's LDA.\n"
        f"- HDP is {speed_ups(load('hdp_speed'), 'taglore', 'tomotopy')} as tomotopy's."
    )


def _having(results, measure):
    return Results([row for row in results.rows if measure in row])


def _medians(results, measure, *methods):
    return [results.where(method=method).median(measure) for method in methods]


def _amounts(results, unit, *measures):
    return [amount(results.median(measure), unit) for measure in measures]


def _least(values):
    return min(value for value in values if value is not None)


def _listed(values):
    return ", ".join(number(value) for value in values if value is not None)
