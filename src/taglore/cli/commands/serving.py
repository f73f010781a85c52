"""The `demo` and `serve` commands."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

from typer import Option

from taglore.cli import options
from taglore.cli.terminal import note

Port = Annotated[int, Option(min=0, max=65535, help="The port; 0 picks a free one.")]


def demo(
    output: Annotated[
        Path | None, Option("--output", "-o", help="Keep the demo's model in this file.")
    ] = None,
    explore: Annotated[bool, Option("--serve", help="Open it in the explorer.")] = False,
    port: Port = 8000,
) -> None:
    """Train on a small made-up collection, and show some answers."""
    from taglore.cli.demo import show_demo, trained_demo

    if not explore:
        return show_demo(trained_demo(output), output)
    with TemporaryDirectory() as folder:
        trained_demo(model := output or Path(folder, "demo.lore"))
        return serve(model, port=port)


def serve(
    model: options.ModelFile,
    host: Annotated[
        str, Option(help="The address to listen on. Any but this machine's own needs a token.")
    ] = "127.0.0.1",
    port: Port = 8000,
    token: Annotated[
        str | None, Option(envvar="TAGLORE_TOKEN", help="A secret that every request must have.")
    ] = None,
    no_token: Annotated[
        bool, Option("--no-token", help="Let anyone who can reach --host read, and send events.")
    ] = False,
    allow_host: Annotated[
        list[str] | None, options.repeatable("NAME", "Another host name to accept.")
    ] = None,
    allow_origin: Annotated[
        list[str] | None, options.repeatable("URL", "A site whose pages may call the API.")
    ] = None,
    workers: Annotated[
        int, Option(min=1, max=256, help="The number of processes that serve requests.")
    ] = 1,
    journal: Annotated[
        Path | None,
        Option(metavar="FILE", help="Accept events, and keep them in this SQLite file."),
    ] = None,
) -> None:
    """Serve a model as pages and as an HTTP API."""
    from taglore.web.access import Access

    origins = tuple(origin.rstrip("/") for origin in allow_origin or ())
    access = Access(host, token, tuple(allow_host or ()), origins)
    access.check(no_token=no_token)

    from taglore.web.app import run_server

    def announce(address: str) -> None:
        note(f"Serving {model} at {address} until Ctrl-C. The API is described at {address}api")

    run_server(model, access, port, workers, journal, announce)
