"""The commands that describe what a model has learned."""

from functools import partial

from taglore.cli import options, tables
from taglore.cli.commands.questions import asked_tags


def topics(
    *, model: options.ModelFile, n: options.TopCount = 6, output: options.OutputOptions
) -> None:
    """List each topic's top tags and items."""
    out, lore = output.open(model), options.load_model(model)
    out.write(lore.topics(n), tables.topic_lines)


def interests(
    *, model: options.ModelFile, n: options.TopCount = 6, output: options.OutputOptions
) -> None:
    """List the tags that each interest group uses for each topic."""
    out, lore = output.open(model), options.load_model(model)
    out.write(lore.interests(n), partial(tables.topic_lines, lore.topics(n)))


def report(*, model: options.ModelFile, output: options.OutputOptions) -> None:
    """List each job's held-out score, and those of its parts."""
    out, lore = output.open(model), options.load_model(model)
    out.write(lore.report(), tables.report_lines)


def topic_terms(
    *, model: options.ModelFile, n: options.TopCount = 10, output: options.OutputOptions
) -> None:
    """List each topic's top tags and words, with their probabilities."""
    out, lore = output.open(model), options.load_model(model)
    out.write(lore.topic_terms(n), tables.topic_term_lines)


def top_words(
    *,
    model: options.ModelFile,
    tags: options.Tags = None,
    everything: options.EveryTag = False,
    n: options.TopCount = 10,
    output: options.OutputOptions,
) -> None:
    """List the likeliest words of a tag."""
    out, lore = output.open(model), options.load_model(model)
    out.write(lore.top_words(asked_tags(lore, tags, everything), n=n), tables.top_word_lines)
