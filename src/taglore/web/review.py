"""`POST /api/v1/decide`, and the pages for reviewing proposals and browsing the tag tree."""

import asyncio
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Depends, Query, Request, Response
from pydantic import BaseModel, Field, StrictInt, StrictStr

from taglore.answers.vocabulary import relations_of
from taglore.data import verdicts
from taglore.errors import UnsupportedJobError
from taglore.web.access import MAX_BATCH
from taglore.web.charts import Row
from taglore.web.events import WRITE_FAILURES, may_write
from taglore.web.live_model import in_thread
from taglore.web.responses import API, render
from taglore.web.site import Site, Unavailable, rows_of

Kind = Literal["merge", "parent", "ignore", "add", "remove"]

_N_PROPOSALS, _N_DECIDED, _MOST_IN_THE_TREE = 50, 50, 3000

api, pages = APIRouter(prefix=API), APIRouter()


class Verdict(BaseModel):
    """A row of `proposals` with its verdict. Its other columns are ignored."""

    kind: Kind
    tag: StrictStr
    other: StrictStr | None = None
    item: StrictStr | StrictInt | None = None
    verdict: Literal["accept", "reject", "undo"]


class Verdicts(BaseModel):
    verdicts: Annotated[list[Verdict], Field(max_length=MAX_BATCH)]


class Stored(BaseModel):
    stored: int


@api.post(
    "/decide",
    operation_id="post_decide",
    dependencies=[Depends(may_write)],
    responses=WRITE_FAILURES,
)
async def post_decide(request: Request, given: Verdicts) -> Stored:
    """Store verdicts in the journal: all of them, or none. `update` makes their changes."""
    decided = [verdicts.checked(**one.model_dump()) for one in given.verdicts]
    await asyncio.to_thread(request.app.state.model.site.live.decide, decided)
    return Stored(stored=len(decided))


@pages.get("/review")
async def review(request: Request, kind: Annotated[Kind | Literal[""], Query()] = "") -> Response:
    def work(site: Site) -> Response:
        rows = rows_of(site.ask, "proposals", {"n": _N_PROPOSALS, "kinds": kind or None})
        decided = rows_of(site.ask, "verdicts", {})[::-1][:_N_DECIDED]
        return render("review", site=site, rows=rows, decided=decided, kind=kind)

    return await in_thread(request, work, 1)  # the first time, it looks at every item


@pages.get("/tree")
async def tree(request: Request) -> Response:
    def work(site: Site) -> Response:
        return render("tree", site=site, roots=_roots(site))

    return await in_thread(request, work, 1)


def _roots(site: Site) -> Any:
    """Each tag stands under one parent: a stated one, or else one that is proposed."""
    catalog, names = site.catalog, site.data.tags.listed
    try:
        parents = {match.tag: match.other for match in relations_of(site.lore).parents()}
    except UnsupportedJobError as error:
        return Unavailable(str(error))
    stated = {child: next(iter(own)) for child, own in catalog.tag_tree.parents.items()}
    for one in site.live.verdicts() if site.live else ():
        child, parent = (site.data.tags.code(name or "") for name in (one.tag, one.other))
        if one.kind == verdicts.PARENT and child is not None and parent is not None:
            if one.verdict == verdicts.ACCEPT:
                stated[child] = parent
            elif parents.get(child) == parent:
                del parents[child]
    edges = dict([*(parents | stated).items()][-_MOST_IN_THE_TREE:])
    nodes: dict[int, Row] = {
        tag: {"name": names[tag], "size": len(catalog.items_with(tag)), "children": []}
        for tag in sorted({*edges, *edges.values()}, key=lambda tag: -catalog.tag_sizes[tag])
    }
    for tag in (tag for tag in nodes if tag in edges):
        nodes[edges[tag]]["children"].append(nodes[tag])
        nodes[tag]["is_proposed"] = tag not in stated
    return [node for tag, node in nodes.items() if tag not in edges]
