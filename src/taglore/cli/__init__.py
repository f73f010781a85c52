"""The `taglore` command: a thin front over `Lore`."""

from taglore.cli.main import main

__all__ = ["main"]
