"""The commands about tags."""

from functools import partial
from typing import Annotated

from typer import Option

from taglore.cli import options
from taglore.errors import SettingError

_TAGS_ON_AN_ITEM = 10  # roughly, to size a batch


def audit(
    *,
    model: options.ModelFile,
    items: options.Items = None,
    everything: options.EveryItem = False,
    naming: options.Naming,
    on_unknown: options.OnUnknown = "raise",
    answers: options.Answers,
) -> None:
    """List an item's tags, the most trusted first."""
    from taglore.cli import tag_tables

    if bool(items) == everything:
        raise SettingError("Give an ITEM, or else --all, and not both.")
    out, lore = answers.opened(model), options.loaded(model)
    names = naming.names(lore)
    ids = names.ids(items, required=on_unknown == "raise") if items else names.every_id()
    table = partial(tag_tables.audit_lines, shown=names.shown)
    out.write_each(ids, _TAGS_ON_AN_ITEM, partial(lore.audit, on_unknown=on_unknown), table)


def doubtful(
    *,
    model: options.ModelFile,
    n: Annotated[int, Option("-n", "--n", help="How many.")] = 100,
    tags: Annotated[
        list[str] | None, options.several("TAG", "Look only at this tag.", "--tag", "--tags")
    ] = None,
    filters: options.Filters,
    answer: options.Answer,
) -> None:
    """List the collection's least trusted tags."""
    from taglore.cli import tag_tables

    out, lore = answer.opened(model), options.loaded(model)
    worst = lore.doubtful(n, tags=tags or None, **filters.arguments(lore))
    out.write(worst, tag_tables.doubtful_lines)


def related_tags(
    *,
    model: options.ModelFile,
    tags: options.Tags = None,
    n: options.Count = 10,
    everything: options.EveryTag = False,
    on_unknown: options.OnUnknown = "raise",
    answers: options.Answers,
) -> None:
    """List the tags that the same users care for."""
    from taglore.cli import tag_tables
    from taglore.cli.naming import asked_tags

    out, lore = answers.opened(model), options.loaded(model)
    ask = partial(lore.related_tags, n=n, on_unknown=on_unknown)
    out.write_each(asked_tags(lore, tags, everything), n, ask, tag_tables.related_lines)


def senses(
    *,
    model: options.ModelFile,
    tags: options.Tags = None,
    n: Annotated[int, Option("-n", "--n", help="How many tags and items for each.")] = 5,
    everything: options.EveryTag = False,
    on_unknown: options.OnUnknown = "raise",
    answers: options.Answers,
) -> None:
    """List the distinct meanings of a tag."""
    from taglore.cli import tables
    from taglore.cli.naming import asked_tags

    out, lore = answers.opened(model), options.loaded(model)
    ask = partial(lore.senses, n=n, on_unknown=on_unknown)
    out.write_each(asked_tags(lore, tags, everything), n, ask, tables.sense_lines)
