"""Reading files, folders and data frames into a `Folksonomy`, with one module for each format."""

from taglore.readers.sources import read

__all__ = ["read"]
