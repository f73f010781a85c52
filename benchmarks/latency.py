"""What a person waits for, on Last.fm as it is published."""

import sys
import tempfile
from pathlib import Path
from statistics import median

import taglore
from benchmarks.common import GOODBOOKS, LASTFM, header, row, run_process, timed

COMMAND = (sys.executable, "-m", "taglore")


def run(sets):
    def seconds(*arguments):
        return f"{median(run_process(*COMMAND, *arguments)[0] for _ in range(9)):.2f} s"

    with tempfile.TemporaryDirectory() as folder:
        model = Path(folder, "fm.lore")
        run_process(*COMMAND, "fit", sets / LASTFM, "-o", model)  # compiles the kernels
        elapsed, peak = run_process(*COMMAND, "fit", sets / LASTFM, "-o", model, "--threads", 2)
        header("work", "measured")
        row("`taglore fit`, 2 threads", f"{elapsed:.0f} s, {peak:.0f} MB at peak")
        books = run_process(*COMMAND, "fit", sets / GOODBOOKS, "-o", Path(folder, "books.lore"))
        row("the same on Goodbooks", "{:.0f} s, {:.0f} MB at peak".format(*books))
        row("the model file", f"{model.stat().st_size / 1e6:.0f} MB")
        row("`taglore --help`", seconds("--help"))
        row("`taglore similar fm.lore Radiohead`", seconds("similar", model, "Radiohead"))
        row("`taglore search fm.lore jazz --user 2`", seconds("search", model, "jazz", "--user", 2))
        row("`taglore recommend fm.lore 2`", seconds("recommend", model, 2))
        row(
            "`taglore suggest fm.lore Radiohead --user 2`",
            seconds("suggest", model, "Radiohead", "--user", 2),
        )
        row("`taglore best fm.lore jazz`", seconds("best", model, "jazz"))
        row("`taglore doubtful fm.lore`", seconds("doubtful", model))
        everyone = run_process(*COMMAND, "recommend", model, "--all", "-o", Path(folder, "all.csv"))
        row("`taglore recommend fm.lore --all`", "{:.0f} s, {:.0f} MB at peak".format(*everyone))
        row("`taglore senses fm.lore piano`", seconds("senses", model, "piano"))
        row("`taglore inspect`", f"{run_process(*COMMAND, 'inspect', sets / LASTFM)[0]:.0f} s")
        lore = taglore.load(model)
    items = lore.models["itm"].items_[::25]
    row("`lore.similar(item)`", f"{1e3 * median(timed(lore.similar, i)[0] for i in items):.1f} ms")
    row(
        "the same in a batch, an item", f"{1e3 * timed(lore.similar, items)[0] / len(items):.1f} ms"
    )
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
        row(name, f"{1e3 * median(times):.1f} ms")
