"""Naming the people whose exports were given together."""

import re
from collections.abc import Iterable
from pathlib import PurePosixPath

from taglore.readers.files import File

_PIECE = re.compile(r"part_\d+")  # Pocket cuts an export into these


def owner_names(files: Iterable[File]) -> dict[File, str]:
    """Each file's name, or where those are alike its folder's, or else its whole path."""
    places = {file: _whole(file.place) for file in files}
    for naming in (_stem, lambda place: _stem(place.parent), lambda place: place.name):
        names = {file: naming(place) for file, place in places.items()}
        if all(names.values()) and len(set(names.values())) == len(set(places.values())):
            return names
    return {file: str(place) for file, place in places.items()}


def _whole(place: PurePosixPath) -> PurePosixPath:
    return place.parent if _PIECE.fullmatch(place.stem) else place


def _stem(place: PurePosixPath) -> str:
    return place.stem
