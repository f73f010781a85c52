"""The JSON API. Each question of `Lore` has a GET for one query, and a POST for any."""

import asyncio
from functools import partial
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query, Request, Response
from pydantic import BaseModel
from pydantic_core import to_json

from taglore._version import __version__
from taglore.lore import Lore
from taglore.web.access import MAX_BATCH
from taglore.web.live_model import in_thread
from taglore.web.questions import Question, checked_load, from_query_string
from taglore.web.responses import API
from taglore.web.site import Site


class Health(BaseModel):
    status: Literal["ok", "stale"]
    version: str
    model_written: str


class Cause(BaseModel):
    type: str
    message: str


class Failure(BaseModel):
    error: Cause


FAILURES: dict[int | str, dict[str, Any]] = {
    status: {"model": Failure, "description": description}
    for status, description in {
        400: "The body is not JSON, or the Host is not this server's.",
        401: "The token is missing or wrong.",
        404: "An item, tag or user is unknown.",
        409: "The model cannot answer this question.",
        413: "The body is too large.",
        422: "An argument is wrong, or over a limit.",
    }.items()
}
QUESTIONS = [Question(name) for name, one in vars(Lore).items() if hasattr(one, "columns")]
_QUICK = "similar", "search", "recommend", "best", "audit", "suggest"  # for one query by ids

router = APIRouter(prefix=API)


@router.head("/health", include_in_schema=False)
@router.get("/health", operation_id="health")
async def health(request: Request) -> Health:
    """The status is stale while the model file cannot be loaded and the old model is served."""
    model = request.app.state.model
    return Health(
        status="stale" if model.is_stale else "ok",
        version=__version__,
        model_written=model.site.written.isoformat(),
    )


def _answer(question: Question, arguments: dict[str, Any], site: Site) -> Response:
    found = site.ask(question.name, arguments)
    rows = to_json(found) if isinstance(found, list) else found.write_json().encode()
    return Response(b'{"rows":%b}' % rows, media_type="application/json")


def _add_routes(question: Question) -> None:
    async def answered(request: Request, asked: dict[str, Any], load: float) -> Response:
        is_plain = not any(map(asked.get, ("where", "max_per", "diversity", "offset")))
        is_quick = question.name in _QUICK and is_plain and load <= 1 / MAX_BATCH
        return await in_thread(request, partial(_answer, question, asked), load, is_quick=is_quick)

    async def get(request: Request, given: Any) -> Response:
        return await answered(request, asked := from_query_string(given), checked_load(asked))

    async def post(request: Request, given: Any) -> Response:
        load = await asyncio.to_thread(checked_load, dict(given))  # a body may be long
        return await answered(request, dict(given), load)

    get.__annotations__["given"] = Annotated[question.query_schema, Query()]
    post.__annotations__["given"] = question.body_schema
    for route in get, post:
        router.add_api_route(
            f"/{question.name}",
            route,
            methods=[route.__name__],
            operation_id=f"{route.__name__}_{question.name}",
            summary=question.description.partition("\n")[0],
            description=question.description,
            response_model=question.answer_schema,
            responses=FAILURES,
        )


for _question in QUESTIONS:
    _add_routes(_question)
