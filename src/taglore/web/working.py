"""Running questions in threads, with a separate queue for large ones so that small ones go on."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from starlette.requests import Request
from starlette.responses import Response

from taglore.web.site import Site

_SMALL_LOAD = 0.01
# More threads would only compete for the GIL.
_FOR_SMALL, _FOR_LARGE = ThreadPoolExecutor(3, "taglore"), ThreadPoolExecutor(1, "taglore-large")


async def in_thread(request: Request, work: Callable[[Site], Response], load: float) -> Response:
    """`work` on the current model. `load` is the largest share of a limit that it asks for."""
    threads = _FOR_SMALL if load <= _SMALL_LOAD else _FOR_LARGE
    site = request.app.state.model.site
    return await asyncio.get_running_loop().run_in_executor(threads, work, site)
