"""The public surface, a line a fact. `python tests/promises/surface.py` prints it."""

import inspect
from dataclasses import fields, is_dataclass
from typing import Literal, get_args, get_origin

import typer.main
from fastapi.openapi.utils import get_openapi

import taglore
from taglore.cli.commands import app_for
from taglore.web import api, events, review, routes, signing_in


def lines():
    return [*_python(), *_command_line(), *_http()]


def commands():
    return typer.main.get_command(app_for()).commands


def _python():
    for module in taglore, taglore.models, taglore.synthetic:
        for name in module.__all__:
            yield from _described(f"{module.__name__}.{name}", getattr(module, name))
    data = taglore.Folksonomy({"item": ["a", "b"], "tag": ["x", "y"]}, ignore_tags=["y"])
    results = {
        "Folksonomy.report": data.report,
        "Folksonomy.report.skipped[]": data.report.skipped[0],
        "inspect()": taglore.inspect(data),
    }
    for name, result in results.items():
        yield from _members(f"taglore.{name}", type(result))


def _described(name, value):
    if inspect.isfunction(value):
        yield name + _signature(value)
    elif not inspect.isclass(value):
        yield name
    elif issubclass(value, Exception):
        yield f"{name} extends {', '.join(base.__name__ for base in value.__bases__)}"
    else:
        is_made_by_users = value is taglore.Folksonomy or hasattr(value, "fit")
        yield name + _signature(value) * is_made_by_users
        yield from _members(name, value)


def _members(name, kind):
    own = {field.name for field in fields(kind)} if is_dataclass(kind) else set()
    inherited = set(dir(tuple))
    settings = own if hasattr(kind, "fit") else set()  # which its signature shows
    for member in sorted((own | set(dir(kind))) - inherited - settings):
        if not member.startswith("_"):
            value = getattr(kind, member, None)
            yield f"{name}.{member}{_signature(value) if inspect.isfunction(value) else ''}"
            if kind is taglore.Lore and (columns := getattr(value, "columns", None)):
                yield f"{name}.{member} gives {' '.join(columns)}"


def _signature(function):
    given = inspect.signature(function).parameters.values()
    bare = [one.replace(annotation=one.empty) for one in given if one.name != "self"]
    return str(inspect.Signature(bare))


def _command_line():
    for name, command in sorted(commands().items()):
        arguments = [one for one in command.params if one.param_type_name == "argument"]
        yield " ".join(["$ taglore", name, *map(_argument, arguments)])
        flags = [_flag(one) for one in command.params if one not in arguments]
        yield from (f"$ taglore {name} {flag}" for flag in sorted(flags))


def _argument(argument):
    name = argument.name.upper() + "..." * (argument.nargs == -1)
    return name if argument.required else f"[{name}]"


def _flag(option):
    names = "|".join([*option.opts, *option.secondary_opts])
    if option.is_flag:
        return names
    kind = option.type_descriptor.annotation
    value = "|".join(get_args(kind)) if get_origin(kind) is Literal else "VALUE"
    value += "..." * option.multiple
    default = "" if option.default is None else f" = {option.default}"
    return f"{names} {value}{' (required)' * option.required}{default}"


def _http():
    routers = api.router, events.router, review.api, review.pages, routes.router, signing_in.router
    schema = get_openapi(title="-", version="-", routes=[r for one in routers for r in one.routes])

    def fields_of(reference, prefix=""):
        model = schema["components"]["schemas"][reference.rpartition("/")[2]]
        for name, field in model["properties"].items():
            yield prefix + name
            if of_rows := field.get("items", {}).get("$ref"):
                yield from fields_of(of_rows, f"{name}[].")

    for path, methods in sorted(schema["paths"].items()):
        for method, operation in methods.items():
            names = [parameter["name"] for parameter in operation.get("parameters", [])]
            if body := operation.get("requestBody"):
                names += fields_of(body["content"]["application/json"]["schema"]["$ref"])
            yield f"{method.upper()} {path} {' '.join(names)}".rstrip()


if __name__ == "__main__":
    print("\n".join(lines()))
