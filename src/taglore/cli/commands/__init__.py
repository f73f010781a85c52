"""The commands and their options. Each imports what it needs, so that --help is quick."""

from collections.abc import Callable
from inspect import Parameter, Signature, getdoc, signature
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

import taglore
from taglore.cli import options
from taglore.cli.commands import describing, items, revising, serving, tags, texts, training
from taglore.cli.spreading import with_groups_spread
from taglore.tasks import TASKS, task_named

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


def _command_for(question: Callable[..., Any]) -> Callable[..., None]:
    """A plain command with the question's arguments, for one that has no command of its own."""

    def command(*, model: Path, answer: options.Answer, **given: Any) -> None:
        from taglore.cli.layout import plain_table

        out, lore = answer.opened(model), options.loaded(model)
        out.write(question(lore, **given), plain_table)

    def parameter(name: str, annotation: Any, default: Any = Parameter.empty) -> Parameter:
        return Parameter(name, Parameter.KEYWORD_ONLY, annotation=annotation, default=default)

    parameters = [parameter("model", options.ModelFile), parameter("answer", options.Answer)]
    for one in list(signature(question).parameters.values())[1:]:
        kind = list[str] if one.default in (None, one.empty) else type(one.default)
        form = Option() if one.kind is one.KEYWORD_ONLY else Argument()
        parameters.append(parameter(one.name, Annotated[kind, form], one.default))
    vars(command)["__signature__"] = Signature(parameters)
    command.__name__, command.__doc__ = question.__name__, (getdoc(question) or "").split("\n")[0]
    return command


_COMMANDS: list[Callable[..., None]] = [
    *(serving.demo, training.inspect, training.fit, training.evaluate),
    *(revising.update, revising.forget, serving.serve),
    *(items.similar, items.search, items.recommend, items.best),
    *(tags.audit, tags.doubtful),
    *(texts.suggest, texts.explain, texts.snippet),
    *(tags.senses, tags.related_tags),
    *(describing.find, describing.topics, describing.interests, describing.report),
]
for _task in sorted(TASKS.keys() - {command.__name__ for command in _COMMANDS}):
    _COMMANDS += map(_command_for, task_named(_task).questions)
for _command in _COMMANDS:
    app.command()(with_groups_spread(_command))
