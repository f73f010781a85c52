"""The commands that take a text, or an item in its place."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

import taglore
from taglore.cli import options

if TYPE_CHECKING:
    from taglore.cli.subjects import Subjects

_WORDS_IN_A_TEXT = 100  # roughly, to size a batch


@dataclass(frozen=True)
class Texts(options.Naming):
    items: options.Items = None
    text: Annotated[
        list[str] | None, options.several("TEXT", "A new text, or - to read one from stdin.")
    ] = None
    file: Annotated[
        Path | None, Option("--file", help="A batch of new texts, one a line; - is stdin.")
    ] = None
    on_unknown: options.OnUnknown = "raise"

    @property
    def paths(self) -> list[Path]:
        return [self.file] if self.file else [Path(text) for text in self.text or () if text == "-"]

    def subjects(self, lore: "taglore.Lore", everything: bool, **how: Any) -> "Subjects":
        from taglore.cli.subjects import Subjects

        given = self.items, everything, self.text, self.file, self.on_unknown
        return Subjects.given(self.names(lore), *given, **how)


def suggest(
    *,
    model: options.ModelFile,
    texts: Texts,
    user: Annotated[str | None, Option(help="Suggest in this user's own words.")] = None,
    n: options.Count = 5,
    fitting: Annotated[
        bool, Option("--fitting", help="In place of -n: as many as fit, which may be none.")
    ] = False,
    new_only: Annotated[bool, Option("--new-only", help="Leave out an item's own tags.")] = False,
    everything: options.EveryItem = False,
    answers: options.Answers,
) -> None:
    """Suggest tags for an item, a new text or a user."""
    from taglore.cli import text_tables

    out, lore = answers.opened(model, *texts.paths), options.loaded(model)
    asked = texts.subjects(lore, everything, optional=bool(user))
    settings = {"n": None if fitting else n, "new_only": new_only, "on_unknown": texts.on_unknown}
    ask = asked.asking(lore.suggest, user=user, **settings)
    table = partial(text_tables.suggest_lines, asked, user)
    out.write_each(asked.numbers, n, ask, table, asked.turn_to)


def explain(
    *,
    model: options.ModelFile,
    texts: Texts,
    tags: Annotated[
        list[str] | None,
        options.several(
            "TAG", "A tag to credit; by default its own or suggested.", "--tag", "--tags"
        ),
    ] = None,
    everything: options.EveryItem = False,
    answers: options.Answers,
) -> None:
    """Show which words of a text earned each tag."""
    from taglore.cli import text_tables

    out, lore = answers.opened(model, *texts.paths), options.loaded(model)
    asked = texts.subjects(lore, everything)
    ask = asked.asking(lore.explain, tags=tags or None, on_unknown=texts.on_unknown)
    table = partial(text_tables.explain_lines, asked, in_colour=out.takes_colour)
    out.write_each(asked.numbers, _WORDS_IN_A_TEXT, ask, table, asked.turn_to)


def snippet(
    *,
    model: options.ModelFile,
    tag: Annotated[str, Argument(metavar="TAG")],
    texts: Texts,
    words: Annotated[int, Option(help="How long a snippet is.")] = 15,
    everything: Annotated[
        bool, Option("--all", help="Answer for every item with the tag.")
    ] = False,
    answers: options.Answers,
) -> None:
    """Show the passage of a text that is most about a tag."""
    from taglore.cli import text_tables

    out, lore = answers.opened(model, *texts.paths), options.loaded(model)
    asked = texts.subjects(lore, everything, tagged=tag)
    ask = asked.asking(lore.snippet, tag=tag, words=words, on_unknown=texts.on_unknown)
    table = partial(text_tables.snippet_lines, asked)
    out.write_each(asked.numbers, words, ask, table, asked.turn_to)
