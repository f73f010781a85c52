"""The model that is served: it is reloaded when its file changes, and queried in thread pools."""

import asyncio
import logging
import shutil
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path

from filelock import FileLock
from starlette.requests import Request
from starlette.responses import Response

from taglore.data.encoded import digest
from taglore.errors import JournalError, ModelFileError
from taglore.lore import Lore, load, load_mapped
from taglore.storage.atomic import replacing, stamp
from taglore.storage.journal import Journal
from taglore.web.site import Site

_POLL_INTERVAL = 0.25  # seconds
_log = logging.getLogger("taglore")

_SMALL_LOAD = 0.01
# Large requests queue apart, so they do not delay small ones.
# More threads would only compete for the GIL.
_SMALL_POOL, _LARGE_POOL = ThreadPoolExecutor(3, "taglore"), ThreadPoolExecutor(1, "taglore-large")
# What takes a few milliseconds is done soonest one at a time, with no such competition at all.
_QUICK_POOL = ThreadPoolExecutor(1, "taglore-quick")


async def in_thread(
    request: Request, work: Callable[[Site], Response], load: float, *, is_quick: bool = False
) -> Response:
    """Run `work` on the current model. `load` is its largest share of any request limit."""
    threads = _LARGE_POOL if load > _SMALL_LOAD else _QUICK_POOL if is_quick else _SMALL_POOL
    site = request.app.state.model.site
    return await asyncio.get_running_loop().run_in_executor(threads, work, site)


class LiveModel:
    """`site` is replaced only once the new model has loaded and answered, so no request fails."""

    def __init__(self, path: Path, shared: Path | None = None, journal: Path | None = None) -> None:
        self._path, self._shared, self.is_stale = path, shared, False
        self._seen, self._refreshing = stamp(path), threading.Lock()
        lore = self._lore()  # first, so that a wrong model leaves no journal behind
        self.journal = Journal(journal, create=True) if journal else None
        self.site = self._site(lore)

    @contextmanager
    def watched(self) -> Iterator[None]:
        stop = threading.Event()

        def watch() -> None:
            while not stop.wait(_POLL_INTERVAL):
                self.refresh()

        threading.Thread(target=watch, daemon=True).start()
        try:
            yield
        finally:
            stop.set()
            self.close()

    def close(self) -> None:
        if self.journal:
            self.journal.close()

    def refresh(self) -> None:
        with self._refreshing:
            if (found := stamp(self._path)) == self._seen:
                return
            self._seen = found
            try:
                self.site, self.is_stale = self._site(self._lore()), False
            except Exception as error:  # whatever the cause, keep serving the old model
                self.is_stale = True
                _log.warning("Still serving the old model. %s", error)
            else:
                _log.info("Now serving the new %s.", self._path)

    def _lore(self) -> Lore:
        return self._mapped() or load(self._path)

    def _site(self, lore: Lore) -> Site:
        written = datetime.fromtimestamp(self._seen[0] / 1e9 if self._seen else 0, UTC)
        site = Site(lore, self._path.stem, written, self.journal)
        site.warm_up()
        try:
            if site.live:
                site.live.erase_forgotten()
        except JournalError as error:  # answers leave them out all the same
            _log.warning("Forgotten users and items may still be in the journal. %s", error)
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
