"""The application: the API, the pages, and what stands in front of both."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from fastapi import FastAPI
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.middleware.cors import CORSMiddleware
from starlette.staticfiles import StaticFiles
from threadpoolctl import threadpool_limits

from taglore._version import __version__
from taglore.errors import TagloreError
from taglore.web import api, failures, routes
from taglore.web.access import Access
from taglore.web.guard import Guard
from taglore.web.watching import ModelFile


def create_app(path: Path, access: Access, shared: Path | None = None) -> FastAPI:
    model = ModelFile(path, shared)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        # Requests are what runs side by side, and idle BLAS threads would spin on their cores.
        with model.watched(), threadpool_limits(1):
            yield

    app = FastAPI(
        title="taglore",
        version=__version__,
        openapi_url=f"{failures.API}/openapi.json",
        docs_url=None,  # these two load their scripts from elsewhere
        redoc_url=None,
        lifespan=lifespan,
    )
    app.state.model = model
    app.include_router(api.router)
    app.include_router(routes.router, include_in_schema=False)
    app.mount("/static", StaticFiles(directory=Path(__file__).with_name("static")))
    for kind in TagloreError, HTTPException, RequestValidationError, Exception:
        app.add_exception_handler(kind, failures.handle)
    app.add_middleware(Guard, access=access)
    if access.origins:  # outermost, since a browser's preflight carries no token
        app.add_middleware(
            CORSMiddleware,
            allow_origins=access.origins,
            allow_methods=["GET", "POST"],
            allow_headers=["authorization"],
        )
    return app
