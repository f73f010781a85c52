"""Builds the FastAPI application, and runs it with Uvicorn in one process or several."""

import multiprocessing
import os
import shutil
import socket
import threading
from collections.abc import AsyncIterator, Callable
from contextlib import ExitStack, asynccontextmanager, closing, suppress
from functools import partial
from http.client import HTTPConnection
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import uvicorn
from fastapi import FastAPI
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.middleware.cors import CORSMiddleware
from starlette.staticfiles import StaticFiles
from threadpoolctl import threadpool_limits
from uvicorn.supervisors import Multiprocess

from taglore._version import __version__
from taglore.errors import SettingError, TagloreError
from taglore.web import api, events, review, routes, signing_in
from taglore.web.access import Access, Guard
from taglore.web.live_model import LiveModel
from taglore.web.responses import API, handle_error

_LOOPBACK_OF_WILDCARD = {"0.0.0.0": "127.0.0.1", "": "127.0.0.1", "::": "::1"}
_LOGGING: dict[str, Any] = {
    "version": 1,
    "disable_existing_loggers": False,
    "handlers": {"stderr": {"class": "logging.StreamHandler"}},
    "loggers": {
        "taglore": {"handlers": ["stderr"], "level": "INFO"},
        "uvicorn": {"handlers": ["stderr"], "level": "ERROR"},
    },
}


def create_app(
    path: Path, access: Access, shared: Path | None = None, journal: Path | None = None
) -> FastAPI:
    model = LiveModel(path, shared, journal)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        # Requests already run in parallel, and idle BLAS threads would spin on their cores.
        with model.watched(), threadpool_limits(1):
            yield

    app = FastAPI(
        title="taglore",
        version=__version__,
        openapi_url=f"{API}/openapi.json",
        docs_url=None,  # these two load their scripts from elsewhere
        redoc_url=None,
        lifespan=lifespan,
    )
    app.state.model, app.state.access = model, access
    app.include_router(api.router)
    app.include_router(events.router)
    app.include_router(review.api)
    for pages in review.pages, routes.router, signing_in.router:
        app.include_router(pages, include_in_schema=False)
    app.mount("/static", StaticFiles(directory=Path(__file__).with_name("static")))
    for kind in TagloreError, HTTPException, RequestValidationError, Exception:
        app.add_exception_handler(kind, handle_error)
    app.add_middleware(Guard, access=access)
    if access.origins:  # outermost, since a browser's preflight carries no token
        app.add_middleware(
            CORSMiddleware,
            allow_origins=access.origins,
            allow_methods=["GET", "POST"],
            allow_headers=["authorization"],
        )
    return app


def run_server(
    path: Path,
    access: Access,
    port: int,
    workers: int,
    journal: Path | None,
    announce: Callable[[str], None],
) -> None:
    """Serve until interrupted. `announce` is called with the URL once the server answers."""
    with ExitStack() as stack:
        shared = None
        with suppress(OSError):  # where nothing is writable
            if workers > 1:
                shared = Path(stack.enter_context(TemporaryDirectory(prefix="taglore-")))
        app = create_app(path, access, shared, journal)  # reports a bad file once
        if workers > 1:
            app.state.model.close()
        listener = stack.enter_context(_listen(access.address, port))
        config = uvicorn.Config(
            app if workers == 1 else partial(_create_worker_app, path, access, shared, journal),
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
        host = _LOOPBACK_OF_WILDCARD.get(access.address, access.address)
        ready = partial(_announce_when_ready, host, listener.getsockname()[1], announce)
        threading.Thread(target=ready, daemon=True).start()
        with suppress(KeyboardInterrupt):  # the normal way to stop
            if workers == 1:
                uvicorn.Server(config).run([listener])
            else:
                Multiprocess(config, [listener]).run()


def _announce_when_ready(host: str, port: int, announce: Callable[[str], None]) -> None:
    """The socket is already listening, so this request waits until a worker has started."""
    with suppress(OSError), closing(HTTPConnection(host, port)) as connection:
        connection.request("HEAD", f"{API}/health")
        connection.getresponse()
        announce(f"http://{f'[{host}]' if ':' in host else host}:{port}/")


def _create_worker_app(
    path: Path, access: Access, shared: Path | None, journal: Path | None
) -> FastAPI:
    def exit_with_parent() -> None:
        if (parent := multiprocessing.parent_process()) is not None:
            parent.join()
            if shared:
                shutil.rmtree(shared, ignore_errors=True)
            os._exit(1)  # the parent was killed, so release the port

    threading.Thread(target=exit_with_parent, daemon=True).start()
    return create_app(path, access, shared, journal)


def _listen(address: str, port: int) -> socket.socket:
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
