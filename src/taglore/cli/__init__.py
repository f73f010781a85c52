"""The `taglore` command, a thin layer over `Lore`."""

from taglore.cli.main import main

__all__ = ["main"]
