"""The commands about tags and topics."""

from typing import Annotated

from typer import Argument, Option

import taglore
from taglore.cli import options


def senses(
    model: options.ModelFile,
    tags: Annotated[list[str] | None, Argument(metavar="TAG", help="One or more tags.")] = None,
    n: Annotated[int, Option("-n", "--n", help="How many tags and items for each.")] = 5,
    everything: Annotated[bool, Option("--all", help="Answer for every tag.")] = False,
    on_unknown: options.OnUnknown = "raise",
    form: options.Format = None,
    output: options.AnswerFile = None,
) -> None:
    """List the distinct meanings of a tag."""
    from taglore.cli import tables
    from taglore.cli.naming import asked_tags
    from taglore.cli.output import Output

    out = Output(form, output, model)
    lore = taglore.load(model)
    answer = lore.senses(asked_tags(lore, tags, everything), n=n, on_unknown=on_unknown)
    out.write(answer, tables.sense_lines)


def topics(
    model: options.ModelFile,
    n: Annotated[int, Option("-n", "--n", help="How many tags and items for each.")] = 6,
    interests: Annotated[
        bool, Option("--interests", help="Show how each interest words each topic.")
    ] = False,
    form: options.Format = None,
    output: options.AnswerFile = None,
) -> None:
    """List each topic's top tags and items."""
    from taglore.cli import tables
    from taglore.cli.output import Output

    out = Output(form, output, model)
    lore = taglore.load(model)
    described, wordings = lore.topics(n), lore.interests(n) if interests else None
    lines = tables.topic_lines(described, wordings)
    out.write(described if wordings is None else wordings, lambda _: lines)
