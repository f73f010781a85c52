"""The explorer's pages. Each function returns the variables of the template of the same name."""

from collections.abc import Callable
from functools import partial
from inspect import Signature, signature
from typing import Annotated, Any, Literal
from urllib.parse import parse_qs

import numpy as np
from fastapi import APIRouter, Query, Request, Response

from taglore.answers.explain import as_written
from taglore.answers.results import csv_lines
from taglore.data.lexicon import text_of
from taglore.data.tokenizer import without_markup
from taglore.errors import UnknownNameError, UnsupportedJobError
from taglore.web import charts
from taglore.web.access import MAX_BATCH, MAX_BODY, MAX_N, MAX_ROWS
from taglore.web.api import QUESTIONS
from taglore.web.charts import Row, highlighted
from taglore.web.live_model import in_thread
from taglore.web.responses import render
from taglore.web.site import Site, Unavailable, rows_of

Id = Annotated[str, Query(alias="id")]
Number = Annotated[int, Query(alias="id")]
Page = Callable[..., Row]

_PAGE_SIZE = 120
_N_RELATED, _LIKELY = 12, 0.7
_LEAST_ABOUT = 0.1  # the score of an item that is shown beside the names that match
_MIN_INTEREST_SHARE = 0.05

router = APIRouter()


async def _rendered(request: Request, page: Page, /, *, load: float = 0, **given: Any) -> Response:
    def work(site: Site) -> Response:
        return render(page.__name__, site=site, **page(site, **given))

    return await in_thread(request, work, load)


def _route(path: str) -> Callable[[Page], None]:
    """Serve a page at `path`. Its parameters after `site` come from the query string."""

    def register(page: Page) -> None:
        async def get(request: Request, **given: Any) -> Response:
            return await _rendered(request, page, **given)

        _, *parameters = signature(page).parameters.values()
        vars(get)["__signature__"] = Signature([signature(get).parameters["request"], *parameters])
        router.get(path, name=page.__name__)(get)

    return register


@_route("/")
def home(site: Site) -> Row:
    return site.overview


def find(site: Site, text: str) -> Row:
    found = site.matching(text, 30) if text.strip() else {}
    about = found and rows_of(site.lore.search, text=text, min_score=_LEAST_ABOUT)
    return {"text": text, "found": found, "about": about}


def matches(site: Site, text: str) -> Row:
    return {"found": site.matching(text, 5) if text.strip() else {}}


@router.get("/find")
async def get_find(
    request: Request, text: Annotated[str, Query(max_length=500)] = "", brief: bool = False
) -> Response:
    return await _rendered(request, matches if brief else find, text=text)


@_route("/browse")
def browse(
    site: Site,
    kind: Literal["item", "tag", "user"] = "tag",
    page: Annotated[int, Query(ge=1, le=10**9)] = 1,
) -> Row:
    ranked = site.ranked[kind]
    n_pages = max(-(-len(ranked) // _PAGE_SIZE), 1)
    page = min(page, n_pages)
    rows = ranked.slice((page - 1) * _PAGE_SIZE, _PAGE_SIZE).to_dicts()
    return {"kind": kind, "rows": rows, "page": page, "n_pages": n_pages, "total": len(ranked)}


@_route("/item")
def item(site: Site, name: Id) -> Row:
    lore, code = site.lore, site.catalog.item_code(name, required=True)
    assert code is not None
    details, words = site.details(code), rows_of(lore.explain, name)
    has_text = details.get("text") is not None or bool(words)
    written = as_written(text_of(site.data, code))
    people = site.catalog.audience[[code]].indices
    return {
        "name": name,
        "title": details.get("title") or name,
        "url": details.get("url") or name,
        "people": site.data.users.names.gather(people[:12]).to_list(),
        "n_people": len(people),
        "tags": site.tags_used(item=code),
        "words": words,
        "text": has_text and highlighted(written, words or []),
        "mix": site.topic_mix(code),
        "similar": rows_of(lore.similar, name),
        "audited": rows_of(lore.audit, name),
        "suggested": rows_of(lore.suggest, name, new_only=True, n=8),
    }


@_route("/tag")
def tag(site: Site, name: Id) -> Row:
    lore, (codes, _) = site.lore, site.catalog.used_tags([name], required=True)
    if not len(codes):
        raise UnknownNameError(f"No item has the tag {name!r}.")
    name, items = site.data.tags.names[int(codes[0])], site.catalog.cells_of_tag(codes[0])[0]
    related = rows_of(lore.related_tags, name, n=_N_RELATED)
    neighbours = [row["related"] for row in related]
    return {
        "name": name,
        "n_items": len(items),
        "kin": {
            label: [row[column] for row in rows_of(ask, name) or () if row["score"] > _LIKELY]
            for label, column, ask in (
                ("Perhaps the same as", "synonym", lore.synonyms),
                ("A kind of", "broader", lore.broader),
                ("Its kinds", "narrower", lore.narrower),
            )
        },
        "senses": rows_of(lore.senses, name, n=6),
        "best": rows_of(lore.best, name),
        "popular": site.most_popular(items, 10),
        "graph": related and charts.tag_graph(related, rows_of(lore.related_tags, neighbours, n=5)),
        **_words_of_tag(site, name, items),
    }


def _words_of_tag(site: Site, name: str, items: Any) -> Row:
    asked = site.most_popular(np.intersect1d(items, site.with_text), 20)
    found = rows_of(site.lore.snippet, name, item=[row["item"] for row in asked], words=24)
    if isinstance(found, Unavailable):
        return {"words": found, "snippets": []}
    best = sorted((row for row in found if row["score"]), key=lambda row: -row["score"])[:4]
    texts = without_markup([row["snippet"] for row in best])
    words = site.lore.models["labeledlda"].top_words(name, n=60)["word"]
    return {
        "words": [word for word in words if len(word) > 1 and not word.isdigit()][:20],
        "snippets": [asked[r["query"]] | {"text": t} for r, t in zip(best, texts, strict=True)],
    }


@_route("/user")
def user(site: Site, name: Id) -> Row:
    code = site.catalog.user_code(name, required=True)
    assert code is not None
    items = site.catalog.items_of(code)
    return {
        "name": name,
        "n_items": len(items),
        "own": site.most_popular(items, 10),
        "tags": site.tags_used(user=code),
        "interests": site.interest_mix(code),
        "recommended": rows_of(site.lore.recommend, name, n=12),
    }


@_route("/topic")
def topic(site: Site, number: Number) -> Row:
    if isinstance(site.topics, Unavailable):
        raise UnsupportedJobError(site.topics.why)
    if not 0 <= number < len(site.topics):
        raise UnknownNameError(f"The topics run from 0 to {len(site.topics) - 1}.")
    similarity = site.topic_similarity[number]
    near = [other for other in np.argsort(-similarity)[:7] if other != number and similarity[other]]
    return {
        "topic": site.topics[number],
        "near": [site.topics[other] for other in near],
        "topic_interests": site.topic_interests and _topic_interests(site, "topic", number),
    }


@_route("/interest")
def interest(site: Site, number: Number) -> Row:
    if isinstance(site.topic_interests, Unavailable):
        raise UnsupportedJobError(site.topic_interests.why)
    if number not in site.interests:
        raise UnknownNameError(f"There is no interest {number}.")
    return {
        "interest": site.interests[number],
        "users": site.users_with(number, 20),
        "topic_interests": _topic_interests(site, "interest", number),
    }


def _topic_interests(site: Site, column: str, number: int) -> list[Row]:
    rows = [row for row in site.topic_interests if row[column] == number]
    rows.sort(key=lambda row: -row["share"])
    return [row for row in rows[:15] if row["share"] >= _MIN_INTEREST_SHARE] or rows[:3]


@_route("/search")
def search(
    site: Site,
    typed: Annotated[str, Query(alias="tags", max_length=2000)] = "",
    words: Annotated[str, Query(alias="text", max_length=2000)] = "",
    user: str = "",
) -> Row:
    is_one_tag = len(site.catalog.used_tags([typed], required=False)[0]) > 0
    tags = [typed] if is_one_tag else [tag.strip() for tag in typed.split(",") if tag.strip()]
    shown: Row = {"typed": typed, "words": words, "user": user, "own": None, "common": None}
    ask = partial(rows_of, site.lore.search, tags or None, text=words.strip() or None, n=15)
    try:
        if tags or words.strip():
            shown["common"] = ask()
            shown["own"] = ask(user=user) if user else None
    except UnknownNameError as error:  # the form stays, so that the name can be corrected
        shown["common"] = Unavailable(str(error))
    return shown


def text(site: Site, written: str) -> Row:
    shown: Row = {"written": written, "text": None, "words": []}
    shown["suggested"] = rows_of(site.lore.suggest, text=written, n=8)
    shown["similar"] = rows_of(site.lore.similar, text=written, n=8)
    if shown["suggested"] and written.strip():
        shown["words"] = rows_of(site.lore.explain, text=written)
        shown["text"] = highlighted(written, shown["words"] or [])
    return shown


@router.get("/text")
async def get_text(request: Request, written: Annotated[str, Query(alias="text")] = "") -> Response:
    return await _rendered(request, text, written=written, load=len(written) / MAX_BODY)


@router.post("/text")
async def post_text(request: Request) -> Response:
    form = parse_qs((await request.body()).decode(errors="replace"))
    return await get_text(request, form.get("text", [""])[0])


def doubtful(site: Site, tag: str | None, n: int) -> Row:
    try:
        rows = rows_of(site.lore.doubtful, n, tags=tag)
    except UnknownNameError as error:
        rows = Unavailable(str(error))
    return {"rows": rows, "tag": tag, "n": n, "most": MAX_N}


@router.get("/doubtful")
async def get_doubtful(
    request: Request, tags: str = "", n: Annotated[int, Query(ge=1, le=MAX_N)] = 50
) -> Response:
    return await _rendered(request, doubtful, tag=tags or None, n=n, load=n / MAX_ROWS)


@router.get("/doubtful.csv")
async def doubtful_csv(
    request: Request, tags: str = "", n: Annotated[int, Query(ge=1, le=MAX_ROWS)] = MAX_N
) -> Response:
    def work(site: Site) -> Response:
        lines = csv_lines([site.lore.doubtful(n, tags=tags or None)])
        headers = {"content-disposition": 'attachment; filename="doubtful.csv"'}
        # Without a byte order mark, Excel takes it for Windows-1252.
        return Response("\ufeff" + "\n".join(lines) + "\n", headers=headers, media_type="text/csv")

    return await in_thread(request, work, n / MAX_ROWS)


@_route("/api")
def api(site: Site) -> Row:
    first = {kind: next(iter(ranked["name"][:1]), None) for kind, ranked in site.ranked.items()}
    return {"questions": QUESTIONS, "first": first, "max_batch": MAX_BATCH}
