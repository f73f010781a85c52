"""What a person waits for, on Last.fm as it is published."""

import sys
import tempfile
from pathlib import Path
from statistics import median

import taglore
from benchmarks.common import GOODBOOKS, LASTFM, N_RUNS, run_process, timed
from benchmarks.store import result

COMMAND = (sys.executable, "-m", "taglore")
IMPORTS = "importing Polars and NumPy"


def run(options):
    with tempfile.TemporaryDirectory() as folder:
        model, lastfm = Path(folder, "fm.lore"), options.folder / LASTFM
        taglore.fit(taglore.demo_data())  # compiles the kernels
        everyone = "recommend", model, "--all", "-o", Path(folder, "all.csv")
        for name, arguments in {
            "`taglore fit`, every job": ("fit", lastfm, "-o", model),
            "the same on Goodbooks": ("fit", options.folder / GOODBOOKS, "-o", Path(folder, "b")),
            "`taglore inspect`": ("inspect", lastfm),
            "`taglore recommend --all`": everyone,
            "the same with `--no-reasons`": (*everyone, "--no-reasons"),
        }.items():
            yield _of_process(name, (*COMMAND, *arguments))
        commands = {
            IMPORTS: (sys.executable, "-c", "import polars, numpy"),
            "`taglore --help`": (*COMMAND, "--help"),
        }
        for question, *arguments in (
            ("similar", "Radiohead"),
            ("search", "jazz", "--user", 2),
            ("recommend", 2),
            ("suggest", "Radiohead", "--user", 2),
            ("best", "jazz"),
            ("doubtful",),
            ("senses", "piano"),
        ):
            commands[f"`taglore {question}`"] = *COMMAND, question, model, *arguments
        for number in range(N_RUNS):
            for name, command in commands.items():
                yield _of_process(name, command, case="shell", run=number)
        yield result("the model file", {"file MB": model.stat().st_size / 1e6})
        yield from _calls(taglore.load(model))


def _of_process(name, command, **labels):
    seconds, peak = run_process(*command)
    return result(name, {"seconds": seconds, "peak MB": peak}, **labels)


def _calls(lore):
    items = lore.data.taggings["item"].unique().sort()[::25].to_list()
    for number in range(N_RUNS):
        ms = 1e3 * timed(lore.similar, items)[0] / len(items)
        yield result("`lore.similar(items)`, for each item of a batch", {"ms": ms}, run=number)
    ms = 1e3 * median(timed(lore.similar, item)[0] for item in items)
    yield result("`lore.similar(item)`", {"ms": ms}, run=f"median of {len(items)}")
    posts = lore.data.taggings.group_by("user", "item").agg("tag").sort("user", "item")[::200]
    for name, ask in {
        "`lore.similar(tags=...)`": lambda tags, _: lore.similar(tags=tags),
        "`lore.search(tags)`": lambda tags, _: lore.search(tags),
        "`lore.search(tags, user=...)`": lambda tags, user: lore.search(tags, user=user),
        "`lore.recommend(user)`": lambda _, user: lore.recommend(user),
        "`lore.recommend(tags=...)`": lambda tags, _: lore.recommend(tags=tags),
        "`lore.suggest(item, user=...)`": lambda _, user: lore.suggest(items[0], user=user),
        "`lore.best(tag)`": lambda tags, _: lore.best(tags[0]),
        "`lore.audit(item)`": lambda *_: lore.audit(items[0]),
        "`lore.senses(tag)`": lambda tags, _: lore.senses(tags[0]),
    }.items():
        times = [timed(ask, *post)[0] for post in posts["tag", "user"].rows()]
        yield result(name, {"ms": 1e3 * median(times)}, run=f"median of {len(times)}")
