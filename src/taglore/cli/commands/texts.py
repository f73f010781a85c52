"""The commands that take a text, or an item in its place."""

from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import taglore
from taglore.cli import options

Text = Annotated[
    list[str] | None, options.several("TEXT", "A new text, or - to read one from stdin.")
]
File = Annotated[
    Path | None, Option("--file", help="A batch of new texts, one a line; - is stdin.")
]
Everything = Annotated[bool, Option("--all", help="Answer for every item.")]

_WORDS_IN_A_TEXT = 100  # roughly, to size a batch


def suggest(
    model: options.ModelFile,
    items: options.Items = None,
    text: Text = None,
    file: File = None,
    user: Annotated[str | None, Option(help="Suggest in this user's own words.")] = None,
    n: Annotated[int, Option("-n", "--n", help="How many tags for each.")] = 5,
    fitting: Annotated[
        bool, Option("--fitting", help="In place of -n: as many as fit, which may be none.")
    ] = False,
    new_only: Annotated[bool, Option("--new-only", help="Leave out an item's own tags.")] = False,
    everything: Everything = False,
    by_id: options.ById = False,
    by_title: options.ByTitle = False,
    on_unknown: options.OnUnknown = "raise",
    form: options.Format = None,
    output: options.AnswerFile = None,
    cluster: options.Cluster = None,
) -> None:
    """Suggest tags for an item, a new text or a user."""
    from taglore.cli import text_tables
    from taglore.cli.naming import ItemNames
    from taglore.cli.output import Output
    from taglore.cli.subjects import Subjects

    out = Output(form, output, model, *filter(None, [file]), cluster=cluster)
    lore = taglore.load(model)
    names = ItemNames(lore, by_id=by_id, by_title=by_title)
    asked = Subjects.given(names, items, everything, text, file, on_unknown, optional=bool(user))
    settings = {"n": None if fitting else n, "new_only": new_only, "on_unknown": on_unknown}
    ask = asked.asking(partial(lore.suggest, user=user), **settings)
    out.write_each(
        asked.numbers, n, ask, partial(text_tables.suggest_lines, asked, user), asked.turn_to
    )


def explain(
    model: options.ModelFile,
    items: options.Items = None,
    text: Text = None,
    file: File = None,
    tags: Annotated[
        list[str] | None,
        options.several(
            "TAG", "A tag to credit; by default its own or suggested.", "--tag", "--tags"
        ),
    ] = None,
    everything: Everything = False,
    by_id: options.ById = False,
    by_title: options.ByTitle = False,
    on_unknown: options.OnUnknown = "raise",
    form: options.Format = None,
    output: options.AnswerFile = None,
    cluster: options.Cluster = None,
) -> None:
    """Show which words of an item's text, or a new one, earned each tag."""
    from taglore.cli import text_tables
    from taglore.cli.naming import ItemNames
    from taglore.cli.output import Output
    from taglore.cli.subjects import Subjects

    out = Output(form, output, model, *filter(None, [file]), cluster=cluster)
    lore = taglore.load(model)
    names = ItemNames(lore, by_id=by_id, by_title=by_title)
    asked = Subjects.given(names, items, everything, text, file, on_unknown)
    ask = asked.asking(lore.explain, tags=tags or None, on_unknown=on_unknown)
    table = partial(text_tables.explain_lines, asked, in_colour=out.takes_colour)
    out.write_each(asked.numbers, _WORDS_IN_A_TEXT, ask, table, asked.turn_to)


def snippet(
    model: options.ModelFile,
    tag: Annotated[str, Argument(metavar="TAG")],
    items: options.Items = None,
    text: Text = None,
    file: File = None,
    words: Annotated[int, Option(help="How long a snippet is.")] = 15,
    everything: Annotated[
        bool, Option("--all", help="Answer for every item with the tag.")
    ] = False,
    by_id: options.ById = False,
    by_title: options.ByTitle = False,
    on_unknown: options.OnUnknown = "raise",
    form: options.Format = None,
    output: options.AnswerFile = None,
    cluster: options.Cluster = None,
) -> None:
    """Show the passage of an item's text, or a new one, that is most about a tag."""
    from taglore.cli import text_tables
    from taglore.cli.naming import ItemNames
    from taglore.cli.output import Output
    from taglore.cli.subjects import Subjects

    out = Output(form, output, model, *filter(None, [file]), cluster=cluster)
    lore = taglore.load(model)
    names = ItemNames(lore, by_id=by_id, by_title=by_title)
    asked = Subjects.given(names, items, everything, text, file, on_unknown, tagged=tag)
    ask = asked.asking(partial(lore.snippet, tag), words=words, on_unknown=on_unknown)
    out.write_each(
        asked.numbers, words, ask, partial(text_tables.snippet_lines, asked), asked.turn_to
    )
