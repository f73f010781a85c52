"""The commands that show what a model holds."""

from functools import partial
from typing import Annotated

from typer import Argument, Option

from taglore.cli import options

Shown = Annotated[int, Option("-n", "--n", help="How many tags and items for each.")]


def find(
    *,
    model: options.ModelFile,
    text: Annotated[list[str], Argument(metavar="TEXT", help="Titles, or parts of them.")],
    n: options.Count = 10,
    answer: options.Answer,
) -> None:
    """Look items up by title."""
    from taglore.cli import tables

    out, lore = answer.opened(model), options.loaded(model)
    out.write(lore.find(text, n=n), partial(tables.find_lines, texts=text))


def topics(*, model: options.ModelFile, n: Shown = 6, answer: options.Answer) -> None:
    """List each topic's top tags and items."""
    from taglore.cli import tables

    out, lore = answer.opened(model), options.loaded(model)
    out.write(lore.topics(n), tables.topic_lines)


def interests(*, model: options.ModelFile, n: Shown = 6, answer: options.Answer) -> None:
    """List how people with different interests word each topic."""
    from taglore.cli import tables

    out, lore = answer.opened(model), options.loaded(model)
    wordings = lore.interests(n)
    out.write(wordings, partial(tables.topic_lines, lore.topics(n)))


def report(*, model: options.ModelFile, answer: options.Answer) -> None:
    """List each job's held-out score, and those of its parts."""
    from taglore.cli import tables

    out, lore = answer.opened(model), options.loaded(model)
    out.write(lore.report(), tables.report_lines)
