"""The explorer's addresses."""

from collections.abc import Callable
from typing import Annotated, Any, Literal
from urllib.parse import parse_qs

from fastapi import APIRouter, Query, Request, Response

from taglore.answers.results import csv_lines
from taglore.web import pages
from taglore.web.access import LARGEST_BODY, MOST_N, MOST_ROWS
from taglore.web.rendering import render
from taglore.web.site import Site
from taglore.web.working import in_thread

Id = Annotated[str, Query(alias="id")]
Number = Annotated[int, Query(alias="id")]

router = APIRouter()


async def _page(
    request: Request, page: Callable[..., dict[str, Any]], *given: Any, load: float = 0
) -> Response:
    def work(site: Site) -> Response:
        return render(page.__name__, site=site, **page(site, *given))

    return await in_thread(request, work, load)


@router.get("/")
async def home(request: Request) -> Response:
    return await _page(request, pages.home)


@router.get("/find")
async def find(
    request: Request, text: Annotated[str, Query(max_length=500)] = "", brief: bool = False
) -> Response:
    return await _page(request, pages.matches if brief else pages.find, text)


@router.get("/browse")
async def browse(
    request: Request,
    kind: Literal["item", "tag", "user"] = "tag",
    page: Annotated[int, Query(ge=1, le=10**9)] = 1,
) -> Response:
    return await _page(request, pages.browse, kind, page)


@router.get("/item")
async def item(request: Request, name: Id) -> Response:
    return await _page(request, pages.item, name)


@router.get("/tag")
async def tag(request: Request, name: Id) -> Response:
    return await _page(request, pages.tag, name)


@router.get("/user")
async def user(request: Request, name: Id) -> Response:
    return await _page(request, pages.user, name)


@router.get("/topic")
async def topic(request: Request, number: Number) -> Response:
    return await _page(request, pages.topic, number)


@router.get("/interest")
async def interest(request: Request, number: Number) -> Response:
    return await _page(request, pages.interest, number)


@router.get("/search")
async def search(
    request: Request, tags: Annotated[str, Query(max_length=2000)] = "", user: str = ""
) -> Response:
    return await _page(request, pages.search, tags, user or None)


@router.get("/text")
async def text(request: Request, text: str = "") -> Response:
    return await _page(request, pages.text, text, load=len(text) / LARGEST_BODY)


@router.post("/text")
async def long_text(request: Request) -> Response:
    form = parse_qs((await request.body()).decode(errors="replace"))
    return await text(request, form.get("text", [""])[0])


@router.get("/doubtful")
async def doubtful(
    request: Request, tags: str = "", n: Annotated[int, Query(ge=1, le=MOST_N)] = 50
) -> Response:
    return await _page(request, pages.doubtful, tags or None, n, load=n / MOST_ROWS)


@router.get("/doubtful.csv")
async def doubtful_csv(
    request: Request, tags: str = "", n: Annotated[int, Query(ge=1, le=MOST_ROWS)] = MOST_N
) -> Response:
    def work(site: Site) -> Response:
        lines = csv_lines([site.lore.doubtful(n, tags=tags or None)])
        headers = {"content-disposition": 'attachment; filename="doubtful.csv"'}
        # Without the mark, Excel takes it for Windows-1252.
        return Response("\ufeff" + "\n".join(lines) + "\n", headers=headers, media_type="text/csv")

    return await in_thread(request, work, n / MOST_ROWS)


@router.get("/api")
async def api(request: Request) -> Response:
    return await _page(request, pages.api)
