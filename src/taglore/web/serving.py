"""Running the application on a socket, in one process or several."""

import multiprocessing
import os
import shutil
import socket
import threading
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import uvicorn
from fastapi import FastAPI
from uvicorn.supervisors import Multiprocess

from taglore.errors import SettingError
from taglore.web.access import Access
from taglore.web.app import create_app

_LOGGING: dict[str, Any] = {
    "version": 1,
    "disable_existing_loggers": False,
    "handlers": {"stderr": {"class": "logging.StreamHandler"}},
    "loggers": {
        "taglore": {"handlers": ["stderr"], "level": "INFO"},
        "uvicorn": {"handlers": ["stderr"], "level": "ERROR"},
    },
}


def serve(
    path: Path, access: Access, port: int, workers: int, announce: Callable[[str], None]
) -> None:
    """Until it is interrupted. `announce` is given the address, once requests can be sent to it."""
    with ExitStack() as stack:
        shared = None
        with suppress(OSError):  # where nothing is writable
            if workers > 1:
                shared = Path(stack.enter_context(TemporaryDirectory(prefix="taglore-")))
        app = create_app(path, access, shared)  # so a bad model is one error, and not one a worker
        listener = stack.enter_context(_listening(access.address, port))
        config = uvicorn.Config(
            app if workers == 1 else partial(_in_worker, path, access, shared),
            factory=workers > 1,
            workers=workers,
            log_config=_LOGGING,
            access_log=False,  # an address may hold the token, or someone's text
            server_header=False,
            ws="none",
            # A client that reconnects gets the idlest worker, which evens out their loads.
            limit_connection_max_age=None if workers == 1 else 1,
            timeout_graceful_shutdown=5,
        )
        del app
        host = {"0.0.0.0": "127.0.0.1", "": "127.0.0.1", "::": "::1"}.get(
            access.address, access.address
        )
        announce(f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}/")
        with suppress(KeyboardInterrupt):  # which is how it is meant to end
            if workers == 1:
                uvicorn.Server(config).run([listener])
            else:
                Multiprocess(config, [listener]).run()


def _in_worker(path: Path, access: Access, shared: Path | None) -> FastAPI:
    def follow_parent() -> None:
        if (parent := multiprocessing.parent_process()) is not None:
            parent.join()
            if shared:
                shutil.rmtree(shared, ignore_errors=True)
            os._exit(1)  # it was killed, and must not leave workers holding the port

    threading.Thread(target=follow_parent, daemon=True).start()
    return create_app(path, access, shared)


def _listening(address: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in address else socket.AF_INET
    try:
        listener = socket.create_server((address, port), family=family, backlog=2048)
    except OSError as error:
        cause = str(error.strerror).partition(" (")[0]
        raise SettingError(
            f"Cannot listen on {address}, port {port}: {cause}. Choose another --port or --host."
        ) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # connections inherit it
    return listener
