"""`taglore demo` trains on the made-up collection, and prints a tour of its answers."""

import shlex
import shutil
import sys
from collections.abc import Iterable
from contextlib import nullcontext
from pathlib import Path

import polars as pl

from taglore.cli import tables, text_tables
from taglore.cli.output import check_model_destination
from taglore.cli.subjects import ItemNames, Subjects
from taglore.cli.terminal import note
from taglore.data.demo import demo_data
from taglore.lore import Lore, fit
from taglore.storage.saving import locked

_JAGUARS = ["Restoring a Jaguar E-Type", "Tracking the jaguar in the Pantanal"]
_NEW_TEXT = "Roasting beans at home for a better espresso"
_EXPLAINED = "big-cats-1"
_SEARCHERS = {"driver-1": "A car lover", "naturalist-1": "A wildlife lover"}


def trained_demo(output: Path | None) -> Lore:
    if output is not None:
        check_model_destination(output, [])
    with nullcontext() if output is None else locked(output):
        note("Training on the demo collection. The very first run also compiles the samplers.")
        lore = fit(demo_data(), embeddings=None)  # so that a first look downloads nothing
        if output is not None:
            lore.save(output)
    return lore


def show_demo(lore: Lore, output: Path | None) -> None:
    data = lore.data
    print(
        f"This is a made-up bookmarking site: {data.interactions['user'].n_unique()} people "
        f"saved {len(data.items)} pages, and tagged them {len(data.taggings):,} times."
    )
    names = ItemNames(lore)
    answer = lore.similar(names.ids(_JAGUARS, required=True), n=3)
    _section(
        'Two pages are tagged "jaguar", but it can tell the car from the cat.',
        tables.similar_lines(answer, names.shown),
    )
    _section("It knows what else a tag can mean.", tables.sense_lines(lore.senses("java", n=2)))
    for user, who in _SEARCHERS.items():
        found = lore.search("jaguar", user=user, n=3)
        _section(f"{who} searches.", tables.search_lines(found, [["jaguar"]], user))
    _section(
        "It recommends, even to a new user.",
        tables.recommend_lines(lore.recommend(tags="espresso", n=3), ["espresso"]),
    )
    subjects = Subjects(names, [None], [_NEW_TEXT])
    _section(
        "It suggests tags for a new text.",
        text_tables.suggest_lines(subjects, None, lore.suggest(text=_NEW_TEXT, n=3)),
    )
    subjects = Subjects(names, [_EXPLAINED], [None])
    _section(
        "It shows which words earned a tag.",
        text_tables.explain_lines(
            subjects, lore.explain(_EXPLAINED, tags="wildlife"), in_colour=False
        ),
    )
    topics = lore.topics(5).sort("share", descending=True)
    topics = topics.with_columns(pl.col("items", "titles").list.head(2))
    _section(
        "It finds topics without supervision. These are the largest.",
        tables.topic_lines(topics.head(3)),
    )
    _section(
        "People with different interests have different words for one subject.",
        tables.topic_lines(topics.head(1), lore.interests(5)),
    )
    _section("Try next:", _next_steps(output))


def _next_steps(model: Path | None) -> Iterable[str]:
    program = "taglore" if shutil.which("taglore") or sys.argv[0].endswith(".py") else sys.argv[0]
    path = str(model or "demo.lore")
    commands = [
        *([] if model else [["demo", "-o", path]]),
        ["serve", path],
        ["similar", path, "Caring for a ball python"],
        ["search", path, "python", "--user", "keeper-1"],
        ["recommend", path, "traveller-1"],
        ["interests", path],
        ["inspect", "YOUR_TAGS.csv"],
        ["fit", "YOUR_TAGS.csv", "-o", "yours.lore"],
    ]
    return (shlex.join([program, *command]) for command in commands)


def _section(heading: str, lines: Iterable[str]) -> None:
    print(f"\n{heading}\n")
    for line in lines:
        print(f"  {line}".rstrip())
