"""Renders pages from templates, and errors as JSON for the API or else as a page."""

import json
import re
import shlex
from http import HTTPStatus
from typing import Any
from urllib.parse import parse_qsl, urlencode

from fastapi.exceptions import RequestValidationError
from jinja2 import Environment, PackageLoader, StrictUndefined
from starlette.exceptions import HTTPException
from starlette.requests import HTTPConnection, Request
from starlette.responses import HTMLResponse, Response

from taglore.data.report import counted
from taglore.errors import JournalError, TagloreError, UnknownNameError, UnsupportedJobError
from taglore.web.formulas import with_formulas
from taglore.web.site import UnknownName

API = "/api/v1"

_NOT_FOUND = "There is nothing at this address."
_HEADINGS = {
    404: "Not found",
    409: "This model cannot answer that",
    413: "That is too long",
    422: "This address has a mistake",
}
# What an argument of a page must be, by the type of Pydantic's error.
_REQUIREMENTS = {
    "missing": "is missing",
    "int_parsing": "must be a whole number",
    "float_parsing": "must be a number",
    "bool_parsing": "must be true or false",
    "greater_than_equal": "must be at least {ge:,.0f}",
    "less_than_equal": "must be at most {le:,.0f}",
    "string_too_long": "may have at most {max_length:,} characters",
    "literal_error": "must be {expected}",
}
_STATUSES = {UnknownNameError: 404, UnsupportedJobError: 409, JournalError: 503}


def link(path: str, **query: Any) -> str:
    """Names go in the query string, because a path's slashes and dots would be normalised."""
    given = {name: value for name, value in query.items() if value is not None}
    return f"/{path}?{urlencode(given, doseq=True)}" if given else f"/{path}"


_TEMPLATES = Environment(
    loader=PackageLoader("taglore.web"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_TEMPLATES.globals |= {"link": link, "counted": counted}
_TEMPLATES.tests["web_address"] = lambda text: bool(re.match(r"(?i)https?://\S", text or ""))
_TEMPLATES.filters |= {
    "json": json.dumps,
    "shell_quoted": shlex.quote,
    "with_formulas": with_formulas,
}
_TEMPLATES.filters["thousands"] = lambda number: f"{number:,.0f}".replace("-", "−")
_TEMPLATES.filters["percent"] = lambda share: f"{share:.0%}" if share >= 0.095 else f"{share:.1%}"


def render(page: str, status: int = 200, /, **variables: Any) -> HTMLResponse:
    html = _TEMPLATES.get_template(f"{page}.html").render({"site": None} | variables)
    return HTMLResponse(html.encode(errors="replace"), status)


async def posted_form(request: Request) -> dict[str, str]:
    return dict(parse_qsl((await request.body()).decode(errors="replace")))


def failure(
    request: HTTPConnection, status: int, message: str, kind: str | None = None
) -> Response:
    phrase = HTTPStatus(status).phrase
    if _is_page(request):
        return render("failure", status, heading=_HEADINGS.get(status, phrase), message=message)
    body = {"error": {"type": kind or phrase.title().replace(" ", ""), "message": message}}
    return Response(json.dumps(body), status, media_type="application/json")


def handle_error(request: HTTPConnection, error: Exception) -> Response:
    if isinstance(error, UnknownName):
        return render("unknown", 404, unknown=error)
    if isinstance(error, TagloreError):
        return failure(request, _STATUSES.get(type(error), 422), str(error), type(error).__name__)
    if isinstance(error, HTTPException):
        hint = "" if _is_page(request) else " The page /api lists the questions."
        message = _NOT_FOUND + hint if error.status_code == 404 else error.detail
        response = failure(request, error.status_code, message)
        response.headers.update(error.headers or {})
        return response
    if not isinstance(error, RequestValidationError):
        return failure(request, 500, "Something went wrong. The server's log has the details.")
    first = error.errors()[0]
    if _is_page(request):
        must = _REQUIREMENTS.get(first["type"], "is not valid").format(**first.get("ctx", {}))
        return failure(request, 422, f"In this address, “{first['loc'][1]}” {must}.")
    if first["type"] == "json_invalid":
        return failure(request, 400, "The body is not valid JSON.")
    if isinstance(error.body, bytes):
        return failure(request, 400, "The body must be JSON, sent as application/json.")
    if len(first["loc"]) < 2:
        message = "The body must be a JSON object, sent as application/json."
    elif first["type"] == "extra_forbidden":
        message = f"{_place(*first['loc'])}: there is no such argument. The page /api lists them."
    else:
        message = f"{_place(*first['loc'])}: {first['msg'].rstrip('.')}."
    return failure(request, 422, message, "SettingError")


def _is_page(request: HTTPConnection) -> bool:
    return not request.scope["path"].startswith("/api/")


def _place(_: str, name: object, *within: object) -> str:
    """Of a mistake in a request. In an event it names the field."""
    if name == "events" and within:
        return f"events[{within[0]}]" + "".join(f".{field!s:.60}" for field in within[1:2])
    return f"{name!s:.60}"
