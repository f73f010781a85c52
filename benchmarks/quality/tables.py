"""The tables of docs/benchmarks-quality.md, and the README's summary of them."""

from benchmarks.pages import marked, number, ratio, table
from benchmarks.store import DEFAULT, load

_TAGLORE = ("`", "the default model's", "PFSM with")  # how the names of its own methods begin
_TUNED_ON_TEST = "tuned on the test questions"
_WITHOUT, _WITH = "without the user", "with the user"


def similar():
    return _beside_peers(load("similar"), "precision@10")


def linked():
    return _by_columns(load("linked"), "nDCG@10")


def seeds():
    results = load("linked").where(case="linked")
    rows = (
        (
            method,
            *(number(found.statistic(name, "nDCG@10")) for name in ("min", "max")),
            number(found.mean("shared with other seeds"), ".0%"),
        )
        for method, found in results.by("method")
        if method.startswith(_TAGLORE)
    )
    return table(
        ("method", "worst seed", "best seed", "of a list, shared with another seed's"), rows
    )


def content():
    rows = (
        (method, *(number(found.statistic(name, "nDCG@10")) for name in ("mean", "min", "max")))
        for method, found in load("content").by("method")
    )
    return table(("method", "nDCG@10", "worst seed", "best seed"), rows)


def site_tags():
    return _by_columns(load("site_tags"), "R-precision")


def new_items():
    results = load("new_items")
    trained = results.where(case="had it been trained on them").mean("precision@10")
    last = "the default, had it been trained on them", number(trained), ""
    return _beside_peers(results.where(case=""), "precision@10", last_rows=[last])


def tagger_cap():
    def row(cap, found):
        itm, default = (found.where(method=name) for name in ("one chain of ITM", DEFAULT))
        scores = (_with_sd(one, "precision@10") for one in (itm, default))
        return cap, number(itm.mean("tokens left"), ".0%"), *scores

    header = "`tagger_cap`", "tokens left", "one chain of ITM", DEFAULT
    return table(header, (row(*group) for group in load("tagger_cap").by("case")))


def search():
    return _search("own items left out")


def search_with_own_items():
    return _search("own items left in")


def _search(case):
    rows = []
    for data, results in load("search").where(case=case).by("data"):
        for method, found in results.by("method"):
            plain, personal, error = map(found.mean, (_WITHOUT, _WITH, "standard error"))
            gain = f"{number(personal - plain, '+.3f')} ± {error:.3f}" if personal else ""
            rows.append(
                (data, method, *(_cell(results, method, m) for m in (_WITHOUT, _WITH)), gain)
            )
    return table(("data", "method", _WITHOUT, _WITH, "gain"), rows)


def recommend():
    return _by_columns(load("recommend"), "nDCG@10")


def next_items():
    return _by_columns(load("next_items"), "nDCG@10")


def diversity():
    formats = {"nDCG@10": ".3f", "items shown": ",.0f", "likeness": ".2f"}
    rows = (
        (data, level, *(number(found.mean(name), how) for name, how in formats.items()))
        for data, level, found in load("diversity").by("data", "case")
    )
    return table(("data", "`diversity`", *formats), rows)


def newcomers():
    results = load("cold_start")
    results.rows = [row for row in results.rows if row["case"] != "new items"]
    return _by_columns(results, "nDCG@10")


def unchosen_items():
    return _by_columns(load("cold_start").where(case="new items"), "nDCG@10")


def best():
    results = load("best")
    rows = (
        (
            method,
            _with_sd(found, "HR@10"),
            _ratio(results, method, "HR@10"),
            number(found.mean("nDCG@10")),
        )
        for method, found in results.by("method")
    )
    return table(("method", "HR@10", "against the best peer", "nDCG@10"), rows)


def audit():
    return _beside_peers(load("audit"), "true tags in the top five")


def judged_tags():
    results = load("judged_tags")
    cases = {case: "recall@3" if "added" in case else "AUC" for case in results.labels("case")}
    rows = (
        (method, *(_cell(results.where(case=c), method, measure) for c, measure in cases.items()))
        for method in results.labels("method")
    )
    return table(("method", *(f"{case}, {measure}" for case, measure in cases.items())), rows)


def vocabulary():
    results = load("vocabulary")
    results.rows = [row for row in results.rows if "MRR@10" in row]
    return _by_columns(results, "MRR@10")


def merges():
    measures = "pairs", "pairs proposed as merges"
    rows = (
        (case, *(number(found.mean(measure), ".0f") for measure in measures))
        for case, found in load("vocabulary").where(method=DEFAULT).by("case")
        if found.mean("pairs")
    )
    return table(("list", *measures), rows)


def suggest():
    measures = "R-precision", "P@1", "P@3", "P@5", "micro-F1", "macro-F1"
    rows = (
        (data, method, *(_cell(results, method, measure) for measure in measures))
        for data, results in load("suggest").by("data")
        for method in results.labels("method")
    )
    return table(("data", "method", *measures), rows)


def posts():
    return _by_columns(load("posts"), "F1@5")


def updates():
    def change(found, model):
        mean, least, most = (
            found.statistic(name, f"{model}, %") for name in ("mean", "min", "max")
        )
        text = f"{number(mean, '+.1f')}% ({number(least, '+.1f')} to {number(most, '+.1f')})"
        return marked(text, least < -2 and model != "another seed")

    models = "another seed", "one update", "twenty updates"
    rows = (
        (case, number(found.mean("full fit")), *(change(found, model) for model in models))
        for case, found in load("updates").by("case")
    )
    return table(("question", "full fit", *models), rows)


def exactness():
    def row(model, found):
        usual, exact = (found.where(method=method) for method in ("usual", "exact"))
        difference = 1 - usual.mean("log joint") / exact.mean("log joint")
        cells = (_with_sd(one, "log joint") for one in (usual, exact))
        return model, *cells, number(difference, "+.2%")

    rows = (row(*group) for group in load("exactness").by("case"))
    return table(("model", "usual", "exact", "difference"), rows)


def summary():
    """Those that people or the future judge, and not a random split."""
    links, judged, texts = load("linked"), load("judged_tags"), load("site_tags")
    following, names = load("next_items"), load("vocabulary")
    drafts, titles = (links.where(data=d, case="drafts") for d in ("three sites", "travel titles"))
    quantum, japanese = (texts.where(data=data) for data in ("Quantum Computing", "Japanese"))
    by_judge = {
        "links that people made": (
            ("related questions", links.where(case="linked"), "nDCG@10", 1.05),
            ("duplicates of a draft", drafts, "nDCG@10", 1.02),
            ("duplicates of a bare title", titles, "nDCG@10", 1),
        ),
        "what came next": (
            ("the next films", following.where(data="MovieLens"), "nDCG@10", 1.1),
            ("a shop's next new items", following.where(case="new items"), "nDCG@10", 1.35),
            ("the same with repeats", following.where(case="with repeats"), "nDCG@10", 1.1),
            ("tags for a physics question", quantum, "R-precision", 1.05),
            ("tags for a Japanese note", japanese, "R-precision", 1.02),
        ),
        "a survey": (("wrong tags", judged.where(case="wrong tags"), "AUC", 1.05),),
        "editors": (
            ("missing tags", judged.where(case="added by editors"), "recall@3", 1.15),
            ("synonyms", names.where(case="synonyms"), "MRR@10", 1.05),
            ("broader tags", names.where(case="broader"), "MRR@10", 1.1),
        ),
    }

    def row(judge, task, results, measure, aim):
        score, (best, peer) = (
            results.where(method=DEFAULT).mean(measure),
            _best_peer(results, measure),
        )
        return task, judge, peer, ratio(score, best, ".2f", least=aim), f"{aim:.2f}×"

    rows = (row(judge, *task) for judge, tasks in by_judge.items() for task in tasks)
    return table(
        ("task", "judged by", "best tuned peer", "taglore's score over the peer's", "aim"), rows
    )


def _best_peer(results, measure):
    """Its score and name."""
    scores = ((found.mean(measure), method) for method, found in results.by("method"))
    return max((s, name) for s, name in scores if s is not None and not name.startswith(_TAGLORE))


def _ratio(results, method, measure):
    score, least = results.where(method=method).mean(measure), 1 if method == DEFAULT else None
    return ratio(score, _best_peer(results, measure)[0], ".2f", least=least)


def _cell(results, method, measure):
    """The score, and for the default its ratio to the best peer's."""
    found = results.where(method=method)
    score = number(found.mean(measure)) + " †" * (found.labels("setting") == [_TUNED_ON_TEST])
    return f"{score} ({_ratio(results, method, measure)})" if method == DEFAULT else score


def _with_sd(found, measure):
    return f"{number(found.mean(measure))} ± {number(found.statistic('sd', measure))}"


def _beside_peers(results, measure, last_rows=()):
    def row(method, found):
        score = number(found.mean(measure))
        least, most = (found.statistic(name, measure) for name in ("min", "max"))
        if method == DEFAULT and least != most:
            score += f" ({least:.3f} to {most:.3f})"
        return method, score, _ratio(results, method, measure)

    rows = [row(*group) for group in results.by("method")]
    return table(("method", measure, "against the best peer"), [*rows, *last_rows])


def _by_columns(results, measure):
    """A row a method, and a column for each data set and case."""
    columns = {
        ", ".join(filter(None, labels)): found for *labels, found in results.by("data", "case")
    }
    rows = (
        (method, *(_cell(found, method, measure) for found in columns.values()))
        for method in results.labels("method")
    )
    return table(("method", *columns), rows)
