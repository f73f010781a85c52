"""Following a model file as it is replaced."""

import logging
import shutil
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path

from filelock import FileLock

from taglore.data.encoded import digest
from taglore.errors import ModelFileError
from taglore.lore import Lore, load, load_mapped
from taglore.storage.atomic import replacing, stamp
from taglore.web.site import Site

_LOOK_EVERY = 0.25  # seconds
_log = logging.getLogger("taglore")


class ModelFile:
    """`site` is swapped only for one that has loaded and answered, so no request sees a gap."""

    def __init__(self, path: Path, shared: Path | None = None) -> None:
        self._path, self._shared, self.is_stale = path, shared, False
        self._seen = stamp(path)
        self.site = self._loaded()

    @contextmanager
    def watched(self) -> Iterator[None]:
        stop = threading.Event()

        def watch() -> None:
            while not stop.wait(_LOOK_EVERY):
                self.refresh()

        threading.Thread(target=watch, daemon=True).start()
        try:
            yield
        finally:
            stop.set()

    def refresh(self) -> None:
        if (found := stamp(self._path)) == self._seen:
            return
        self._seen = found
        try:
            self.site, self.is_stale = self._loaded(), False
        except Exception as error:  # whatever is wrong with it, the old model must go on
            self.is_stale = True
            _log.warning("Still serving the old model. %s", error)
        else:
            _log.info("Now serving the new %s.", self._path)

    def _loaded(self) -> Site:
        lore = self._mapped() or load(self._path)
        written = datetime.fromtimestamp(self._seen[0] / 1e9 if self._seen else 0, UTC)
        site = Site(lore, self._path.stem, written)
        site.warm_up()
        return site

    def _mapped(self) -> Lore | None:
        """Workers map one copy in their `shared` folder, as the file may be overwritten in place.

        If that fails, each loads the file itself, which also names the right file in an error.
        """
        if self._shared is None:
            return None
        copy = self._shared / f"{digest(self._seen)}.lore"
        with suppress(OSError, ModelFileError), FileLock(self._shared / "lock"):
            if not copy.exists():
                with self._path.open("rb") as source, replacing(copy) as target:
                    shutil.copyfileobj(source, target)
                for old in set(self._shared.glob("*.lore")) - {copy}:
                    old.unlink()
            return load_mapped(copy)
        return None
