"""The commands and their options. Each imports what it needs, so that --help is quick."""

from typing import Annotated

import typer
from typer import Option

import taglore
from taglore.cli.commands import describing, items, revising, serving, tags, texts, training
from taglore.cli.spreading import with_groups_spread

app = typer.Typer(
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"taglore {taglore.__version__}")
        raise typer.Exit


@app.callback()
def _taglore(
    version: Annotated[
        bool, Option("--version", callback=_print_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Turn who-tagged-what into answers. Start with `taglore demo`."""


for _command in (
    *(serving.demo, training.inspect, training.fit, training.evaluate),
    *(revising.update, revising.forget, serving.serve),
    *(items.similar, items.search, items.recommend, items.best),
    *(tags.audit, tags.doubtful),
    *(texts.suggest, texts.explain, texts.snippet),
    *(tags.senses, tags.related_tags),
    *(describing.find, describing.topics, describing.interests, describing.report),
):
    app.command()(with_groups_spread(_command))
