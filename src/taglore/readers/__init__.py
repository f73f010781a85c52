"""From files, folders and data frames to a `Folksonomy`: one module a format."""

from taglore.readers.sources import read

__all__ = ["read"]
