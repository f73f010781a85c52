"""Keeping questions off the event loop, so that a slow one holds up no other."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from starlette.requests import Request
from starlette.responses import Response

_THREADS = ThreadPoolExecutor(3, "taglore")  # more would only take turns at the interpreter


async def in_thread(request: Request, work: Callable[..., Response], *arguments: Any) -> Response:
    """`work(site, *arguments)`, with the one model that is current now."""
    site = request.app.state.model.site
    return await asyncio.get_running_loop().run_in_executor(_THREADS, work, site, *arguments)
