"""The commands that make the next version of a model."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Option

from taglore.cli import options
from taglore.cli.long_runs import LongRun
from taglore.cli.reading import Data
from taglore.errors import SettingError

Destination = Annotated[
    Path | None, Option("--output", "-o", help="The model file to write; by default MODEL itself.")
]


def update(
    *,
    model: options.ModelFile,
    data: Data,
    mode: Annotated[
        Literal["replace", "add"],
        Option(help="Whether DATA is a full export, so that deleted rows go, or new rows only."),
    ] = "replace",
    refit: Annotated[
        bool, Option("--refit", help="Train from the start, with the model's settings.")
    ] = False,
    output: Destination = None,
    threads: options.Threads = None,
    endurance: options.Endurance,
) -> None:
    """Bring a model up to date, much faster than a new fit.

    The model remembers the options that its data was read with, apart from --sql.
    """
    run = LongRun("update", output or model, endurance)
    with run.watched(*data.paths):
        from taglore.cli import fitting
        from taglore.cli.updating import Revision

        revision, threads = Revision(model, output), fitting.checked_threads(threads)
        revision.update(data, mode, refit=refit, threads=threads, **run.arguments)


def forget(
    *,
    model: options.ModelFile,
    users: Annotated[
        list[str] | None, options.several("USER", "A user to forget.", "--user", "--users")
    ] = None,
    items: Annotated[
        list[str] | None, options.several("ITEM", "An item to forget.", "--item", "--items")
    ] = None,
    naming: options.Naming,
    on_unknown: Annotated[
        Literal["raise", "fallback"],
        Option(help="With fallback, an id that has no rows yet is kept out from now on."),
    ] = "raise",
    output: Destination = None,
    threads: options.Threads = None,
) -> None:
    """Remove users or items from a model, and keep them out."""
    if not (users or items):
        raise SettingError("Give a --user or an --item to forget.")
    run = LongRun("update", output or model, options.Endurance())
    with run.watched():
        from taglore.cli import fitting
        from taglore.cli.updating import Revision

        revision, threads = Revision(model, output), fitting.checked_threads(threads)
        revision.forget(users or [], items or [], naming, on_unknown=on_unknown, threads=threads)
