"""Naming the people whose exports were given together."""

import re
from collections.abc import Callable, Iterable
from pathlib import PurePosixPath

from taglore.readers.files import File

_PIECE = re.compile(r"part_\d+")  # Pocket cuts an export into these
_NAMINGS: dict[str, Callable[[PurePosixPath], str]] = {
    "stem": lambda place: place.stem,
    "folder": lambda place: place.parent.stem,
    "name": lambda place: place.name,
    "path": str,
}


def owner_names(files: Iterable[File], first: str | None) -> tuple[dict[File, str], str]:
    """Names by the first naming, from `first` on, that tells the files apart; and that naming."""
    places, namings = {file: _whole(file.place) for file in files}, list(_NAMINGS)
    for naming in namings[namings.index(first or "stem") :]:
        names = {file: _NAMINGS[naming](place) for file, place in places.items()}
        if all(names.values()) and len(set(names.values())) == len(set(places.values())):
            break
    return names, naming


def _whole(place: PurePosixPath) -> PurePosixPath:
    return place.parent if _PIECE.fullmatch(place.stem) else place
