"""The tasks, which users know as jobs. Each blends some signals to answer its questions."""

from pkgutil import resolve_name
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from taglore.tasks.task import Task

# Classes are named and not imported, so that `taglore --help` needs no heavy library.
TASKS = {
    "similar": "taglore.tasks.similar:Similar",
    "search": "taglore.tasks.search:Search",
    "recommend": "taglore.tasks.recommend:Recommend",
    "best": "taglore.tasks.best:Best",
    "audit": "taglore.tasks.audit:Audit",
    "suggest": "taglore.tasks.suggest:Suggest",
    "explain": "taglore.tasks.explain:Explain",
    "tidy": "taglore.tasks.tidy:Tidy",
}


def task_named(name: str) -> "type[Task]":
    return resolve_name(TASKS[name])
