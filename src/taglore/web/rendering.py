"""Templates, which escape everything that they are given."""

import re
from typing import Any
from urllib.parse import urlencode

from jinja2 import Environment, PackageLoader, StrictUndefined
from starlette.responses import HTMLResponse

from taglore.data.report import counted


def link(path: str, **query: Any) -> str:
    """Names travel in the query, where slashes and dots are safe from being tidied away."""
    given = {name: value for name, value in query.items() if value is not None}
    return f"/{path}?{urlencode(given, doseq=True)}" if given else f"/{path}"


def is_web_address(text: str | None) -> bool:
    return re.match(r"(?i)https?://\S", text or "") is not None


_TEMPLATES = Environment(
    loader=PackageLoader("taglore.web"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_TEMPLATES.globals |= {"link": link, "counted": counted}
_TEMPLATES.tests["web_address"] = is_web_address
_TEMPLATES.filters["percent"] = lambda share: f"{share:.0%}" if share >= 0.095 else f"{share:.1%}"


def render(page: str, status: int = 200, /, **shown: Any) -> HTMLResponse:
    html = _TEMPLATES.get_template(f"{page}.html").render({"site": None} | shown)
    return HTMLResponse(html.encode(errors="replace"), status)
