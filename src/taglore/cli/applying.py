"""Runs `taglore apply`: showing the changes to the user's files, and writing them safely."""

import difflib
import shutil
from collections.abc import Iterator
from itertools import count
from pathlib import Path

from taglore.cli.terminal import escaped, note
from taglore.data.report import counted
from taglore.errors import DataError, SettingError
from taglore.storage.atomic import replacing
from taglore.writers.rewriting import Rewrite


def diff_lines(rewrites: list[Rewrite]) -> Iterator[str]:
    for one in rewrites:
        old, new = (
            text.decode(one.encoding).lstrip("\ufeff").splitlines() for text in (one.old, one.new)
        )
        for line in difflib.unified_diff(old, new, str(one.path), str(one.path), n=0, lineterm=""):
            yield "\t".join(map(escaped, line.split("\t")))


def write_copies(rewrites: list[Rewrite], sources: list[Path], given: Path | None) -> None:
    """A folder is copied whole, so that the copy can take its place."""
    changed = [s for s in sources if any(one.path.is_relative_to(s) for one in rewrites)]
    copies = {source: given or _name_of_copy(source) for source in changed}
    for source, copy in copies.items():
        if copy.exists() or copy.is_symlink():
            raise SettingError(f"{copy} is there already. Remove it, or name another with --to.")
        if copy.resolve().is_relative_to(source.resolve()):
            raise SettingError(f"{copy} is within {source}, where it would be read as data too.")
    try:
        for source, copy in copies.items():
            if source.is_dir():
                shutil.copytree(source, copy, symlinks=True)
            for one in (one for one in rewrites if one.path.is_relative_to(source)):
                target = copy / one.path.relative_to(source)
                if target.is_symlink():  # which leads to the user's own file
                    target.unlink()
                with replacing(target) as file:
                    file.write(one.new)
            note(f"Wrote {copy}.")
    except OSError as error:
        raise SettingError(f"Cannot write the copy: {error}.") from None


def write_in_place(rewrites: list[Rewrite]) -> None:
    """No file is changed until all have their backups."""
    try:
        backups = [_backed_up(one) for one in rewrites]
        for one in rewrites:
            if one.path.read_bytes() != one.old:
                raise DataError(f"{one.path} has changed meanwhile, and was left as it is.")
            with replacing(one.path) as file:
                file.write(one.new)
    except OSError as error:
        raise SettingError(
            f"Cannot write {error.filename}: {error.strerror}. Each file is either old or new."
        ) from None
    beside = " and the like" * (len(backups) > 1)
    note(f"Changed {counted(len(rewrites), 'file')}. The old text is in {backups[0]}{beside}.")


def _backed_up(one: Rewrite) -> Path:
    names = (one.path.with_name(f"{one.path.name}{f'.{n}' * (n > 1)}.bak") for n in count(1))
    with replacing(backup := next(name for name in names if not name.exists())) as file:
        file.write(one.old)
    shutil.copystat(one.path, backup)
    return backup


def _name_of_copy(source: Path) -> Path:
    if source.is_dir():
        return source.resolve().with_name(f"{source.resolve().name}.tidy")
    return source.with_name(f"{source.stem}.tidy{source.suffix}")
