"""The commands about tags and topics."""

from functools import partial
from typing import Annotated

from typer import Option

import taglore
from taglore.cli import options
from taglore.errors import SettingError

_TAGS_ON_AN_ITEM = 10  # roughly, to size a batch


def audit(
    model: options.ModelFile,
    items: options.Items = None,
    everything: Annotated[bool, Option("--all", help="Answer for every item.")] = False,
    by_id: options.ById = False,
    by_title: options.ByTitle = False,
    on_unknown: options.OnUnknown = "raise",
    form: options.Format = None,
    output: options.AnswerFile = None,
    cluster: options.Cluster = None,
) -> None:
    """List an item's tags, the most trusted first."""
    from taglore.cli import tag_tables
    from taglore.cli.naming import ItemNames
    from taglore.cli.output import Output

    if bool(items) == everything:
        raise SettingError("Give an ITEM, or else --all, and not both.")
    out = Output(form, output, model, cluster=cluster)
    lore = taglore.load(model)
    names = ItemNames(lore, by_id=by_id, by_title=by_title)
    ids = names.ids(items, required=on_unknown == "raise") if items else names.every_id()
    table = partial(tag_tables.audit_lines, shown=names.shown)
    out.write_each(ids, _TAGS_ON_AN_ITEM, partial(lore.audit, on_unknown=on_unknown), table)


def doubtful(
    model: options.ModelFile,
    n: Annotated[int, Option("-n", "--n", help="How many.")] = 100,
    tags: Annotated[
        list[str] | None, options.several("TAG", "Look only at this tag.", "--tag", "--tags")
    ] = None,
    by_id: options.ById = False,
    by_title: options.ByTitle = False,
    among: options.Among = None,
    exclude: options.Exclude = None,
    tagged: options.Tagged = None,
    on_unknown: options.OnUnknown = "raise",
    form: options.Format = None,
    output: options.AnswerFile = None,
) -> None:
    """List the collection's least trusted tags, for a curator to check."""
    from taglore.cli import tag_tables
    from taglore.cli.naming import ItemNames
    from taglore.cli.output import Output

    out = Output(form, output, model)
    lore = taglore.load(model)
    filters = ItemNames(lore, by_id=by_id, by_title=by_title).filters(among, exclude, tagged)
    answer = lore.doubtful(n, tags=tags or None, **filters, on_unknown=on_unknown)
    out.write(answer, tag_tables.doubtful_lines)


def related(
    model: options.ModelFile,
    tags: options.Tags = None,
    n: Annotated[int, Option("-n", "--n", help="How many for each tag.")] = 10,
    everything: Annotated[bool, Option("--all", help="Answer for every tag.")] = False,
    on_unknown: options.OnUnknown = "raise",
    form: options.Format = None,
    output: options.AnswerFile = None,
    cluster: options.Cluster = None,
) -> None:
    """List the tags that the same users care for."""
    from taglore.cli import tag_tables
    from taglore.cli.naming import asked_tags
    from taglore.cli.output import Output

    out = Output(form, output, model, cluster=cluster)
    lore = taglore.load(model)
    ask = partial(lore.related_tags, n=n, on_unknown=on_unknown)
    out.write_each(asked_tags(lore, tags, everything), n, ask, tag_tables.related_lines)


def senses(
    model: options.ModelFile,
    tags: options.Tags = None,
    n: Annotated[int, Option("-n", "--n", help="How many tags and items for each.")] = 5,
    everything: Annotated[bool, Option("--all", help="Answer for every tag.")] = False,
    on_unknown: options.OnUnknown = "raise",
    form: options.Format = None,
    output: options.AnswerFile = None,
    cluster: options.Cluster = None,
) -> None:
    """List the distinct meanings of a tag."""
    from taglore.cli import tables
    from taglore.cli.naming import asked_tags
    from taglore.cli.output import Output

    out = Output(form, output, model, cluster=cluster)
    lore = taglore.load(model)
    ask = partial(lore.senses, n=n, on_unknown=on_unknown)
    out.write_each(asked_tags(lore, tags, everything), n, ask, tables.sense_lines)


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
