"""A small made-up collection, for trying things out."""

import tomllib
from collections.abc import Iterator
from datetime import datetime, timedelta
from importlib.resources import files
from random import Random
from typing import Any

import polars as pl

from taglore.data.folksonomy import Folksonomy

# Each persona's main and secondary subject.
_PERSONAS = {
    "driver": ("cars", "coffee"),
    "naturalist": ("big_cats", "snakes"),
    "keeper": ("snakes", "big_cats"),
    "analyst": ("python_code", "java_code"),
    "engineer": ("java_code", "python_code"),
    "barista": ("coffee", "indonesia"),
    "traveller": ("indonesia", "big_cats"),
}
_USERS_PER_PERSONA = 14
_CHANCE_TO_SAVE = (0.7, 0.2)  # for a page of the main subject, and of the secondary one
_CHANCE_TO_SAVE_OTHER = 0.015
_CHANCE_TO_TAG = 0.85
_CHANCE_OF_FIRST_WORD = 0.75  # later words in a list are less likely
_FIRST_DAY = datetime(2024, 1, 1)


def demo_data() -> Folksonomy:
    """A made-up bookmarking site, where the tags jaguar, python and java have several meanings.

    Items have ids such as `cars-1`, and users such as `driver-1`. Users with even numbers tag like
    experts, and the others casually.
    """
    subjects = tomllib.loads(files(__package__).joinpath("demo.toml").read_text(encoding="utf-8"))
    pages = [
        {"item": f"{name.replace('_', '-')}-{number}", "subject": name}
        | dict(zip(("title", "text", "tags"), page, strict=True))
        for name, subject in subjects.items()
        for number, page in enumerate(subject["pages"], start=1)
    ]
    saves = pl.DataFrame(_saves(subjects, pages, Random(0)))
    taggings = saves.filter(pl.col("tag").list.len() > 0)
    return Folksonomy(taggings=taggings, interactions=saves, items=pl.DataFrame(pages))


def _saves(
    subjects: dict[str, Any], pages: list[dict[str, str]], random: Random
) -> Iterator[dict[str, Any]]:
    for kind, favourites in _PERSONAS.items():
        chances = dict(zip(favourites, _CHANCE_TO_SAVE, strict=True))
        for number in range(1, _USERS_PER_PERSONA + 1):
            register = "casual" if number % 2 else "expert"
            for page in pages:
                if random.random() >= chances.get(page["subject"], _CHANCE_TO_SAVE_OTHER):
                    continue
                subject = subjects[page["subject"]]
                words = (page["tags"].split(", "), subject["common"], subject[register])
                tags = [
                    word
                    for group in words
                    for position, word in enumerate(group)
                    if random.random() < _CHANCE_OF_FIRST_WORD / (1 + position / 2)
                ]
                yield {
                    "user": f"{kind}-{number}",
                    "item": page["item"],
                    "tag": tags if random.random() < _CHANCE_TO_TAG else [],
                    "time": _FIRST_DAY + timedelta(days=int(365 * random.random())),
                }
