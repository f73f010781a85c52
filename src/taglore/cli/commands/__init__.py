"""Registers the commands. They import heavy libraries only when run, so --help is quick."""

from collections.abc import Callable
from dataclasses import is_dataclass
from functools import wraps
from inspect import Parameter, Signature, getdoc, signature
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

import taglore
from taglore import _checks
from taglore.cli import options
from taglore.cli.commands import questions, serving, summaries, tidying, training
from taglore.cli.terminal import plain_table
from taglore.tasks import TASKS, task_named

# A file's name may hold any bytes, and a token has a check of its own that does not print it.
_NOT_CHECKED_FOR_UNICODE = "sources", "vectors", "token"


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"taglore {taglore.__version__}")
        raise typer.Exit


def _taglore(
    version: Annotated[
        bool, Option("--version", callback=_print_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Turn who-tagged-what into answers. Start with `taglore demo`."""


def _command_for(question: Callable[..., Any]) -> Callable[..., None]:
    """Generate a command from the signature of a question that has no command of its own."""

    def command(*, model: Path, output: options.OutputOptions, **given: Any) -> None:
        out, lore = output.open(model), options.load_model(model)
        out.write(question(lore, **given), plain_table)

    def parameter(name: str, annotation: Any, default: Any = Parameter.empty) -> Parameter:
        return Parameter(name, Parameter.KEYWORD_ONLY, annotation=annotation, default=default)

    parameters = [parameter("model", options.ModelFile), parameter("output", options.OutputOptions)]
    for one in list(signature(question).parameters.values())[1:]:
        kind = list[str] if one.default in (None, one.empty) else type(one.default)
        form = Option() if one.kind is one.KEYWORD_ONLY else Argument()
        parameters.append(parameter(one.name, Annotated[kind, form], one.default))
    vars(command)["__signature__"] = Signature(parameters)
    command.__name__, command.__doc__ = question.__name__, (getdoc(question) or "").split("\n")[0]
    return command


def _with_option_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Replace each dataclass parameter by its fields, since Typer has no groups of options."""
    own = signature(command).parameters
    groups = {
        name: signature(one.annotation).parameters
        for name, one in own.items()
        if isinstance(one.annotation, type) and is_dataclass(one.annotation)
    }

    @wraps(command)
    def flattened(**given: Any) -> None:
        for name, value in given.items():
            for one in value if isinstance(value, list | tuple) else [value]:
                if isinstance(one, str) and name not in _NOT_CHECKED_FOR_UNICODE:
                    _checks.unicode("An argument", one)
        grouped = {
            name: own[name].annotation(**{field: given.pop(field) for field in fields})
            for name, fields in groups.items()
        }
        command(**grouped, **given)

    parameters = [
        one.replace(kind=one.KEYWORD_ONLY)
        for name in own
        for one in groups.get(name, {name: own[name]}).values()
    ]
    vars(flattened)["__signature__"] = Signature(parameters)
    flattened.__annotations__ = {one.name: one.annotation for one in parameters}
    return flattened


_COMMANDS: list[Callable[..., None]] = [  # in the order of --help
    *(serving.demo, training.inspect, training.fit, training.evaluate),
    *(training.update, training.forget, serving.serve),
    *(questions.similar, questions.search, questions.recommend, questions.best),
    *(questions.audit, questions.doubtful, questions.suggest, questions.explain, questions.snippet),
    *(questions.senses, questions.related_tags, questions.find),
    *(tidying.synonyms, tidying.broader, tidying.narrower, tidying.missing),
    *(tidying.proposals, tidying.review, tidying.verdicts, tidying.apply),
    *(summaries.topics, summaries.topic_terms, summaries.interests),
    *(summaries.top_words, summaries.report),
]
# A task whose commands are not written out above gets them from its questions.
for _task in sorted(TASKS.keys() - {"tidy", *(command.__name__ for command in _COMMANDS)}):
    _COMMANDS += map(_command_for, task_named(_task).questions)


def app_for(first_argument: str = "") -> typer.Typer:
    """With only the command of that name if there is one, since each takes a while to set up."""
    app = typer.Typer(
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    app.callback()(_taglore)
    named = [one for one in _COMMANDS if one.__name__.replace("_", "-") == first_argument]
    for command in named or _COMMANDS:
        app.command()(_with_option_groups(command))
    return app
