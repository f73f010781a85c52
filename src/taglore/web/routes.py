"""The explorer's pages. Each function returns the variables of the template of the same name."""

from collections.abc import Callable
from functools import partial
from inspect import Signature, signature
from typing import Annotated, Any

import numpy as np
import polars as pl
from fastapi import APIRouter, Query, Request, Response

from taglore.answers.explain import as_written
from taglore.answers.results import csv_lines
from taglore.data.lexicon import is_telling, text_of
from taglore.data.matrices import Positions
from taglore.errors import SettingError
from taglore.web import charts, texts
from taglore.web.access import MAX_BATCH, MAX_BODY, MAX_N, MAX_ROWS
from taglore.web.api import QUESTIONS
from taglore.web.charts import Row
from taglore.web.examples import example_values, examples
from taglore.web.listings import Order, listing
from taglore.web.live_model import in_thread
from taglore.web.responses import posted_form, render
from taglore.web.site import KINDS, LONGEST_NAME, Kind, Site, Unavailable, UnknownName, rows_of

Id = Annotated[str, Query(alias="id")]
Number = Annotated[int, Query(alias="id")]
Name = Annotated[str, Query(max_length=LONGEST_NAME)]
Trust = Annotated[float, Query(ge=0, le=1)]
Page = Callable[..., Row]

_N_RELATED, _LIKELY = 12, 0.7
_LEAST_ABOUT = 0.1  # the score of an item that is shown beside the names that match
_MIN_INTEREST_SHARE = 0.05
_N_RESULTS, _N_COMPARED = 15, 200  # the second is how far down everyone's results are looked for
_NEUTRAL = 0.5  # the trust of a tag with no evidence for or against it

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


def _start_of(site: Site, kind: Kind, n: int, **of: Any) -> Row:
    """The first `n` of a listing, and the arguments of the page that has them all."""
    codes = listing(site, kind, *next(iter(of.items()))).codes
    return {"rows": site.rows(kind, codes[:n]), "total": len(codes), "all": {"kind": kind} | of}


def find(site: Site, text: str) -> Row:
    about = text.strip() and rows_of(site.lore.search, text=text, min_score=_LEAST_ABOUT)
    return matches(site, text, 30) | {"about": about}


def matches(site: Site, text: str, n: int = 5) -> Row:
    found = {kind: _start_of(site, kind, n, text=text) for kind in KINDS}
    kinds = [kind for kind in KINDS if found[kind]["total"]]
    kinds.sort(key=lambda kind: site.prominence(kind, text, found[kind]["rows"][0]), reverse=True)
    return {"text": text, "found": {kind: found[kind] for kind in kinds}}


@router.get("/find")
async def get_find(request: Request, text: Name = "", brief: bool = False) -> Response:
    return await _rendered(request, matches if brief else find, text=text)


@_route("/browse")
def browse(
    site: Site,
    kind: Kind = "tag",
    page: Annotated[int, Query(ge=1, le=10**9)] = 1,
    order: Order = "size",
    text: Name = "",
    item: str | None = None,
    tag: str | None = None,
    user: str | None = None,
    topic: int | None = None,
    interest: int | None = None,
) -> Row:
    given = {"item": item, "tag": tag, "user": user, "topic": topic, "interest": interest}
    of = {key: one for key, one in (given | {"text": text or None}).items() if one is not None}
    if len(of) > 1:
        raise SettingError(f"A list goes by one thing, and not by {' and '.join(of)}.")
    listed = listing(site, kind, *next(iter(of.items()), ()))
    listed = listed.by_name() if order == "name" else listed
    return {
        "listing": listed,
        "of": of,
        "title": item and site.catalog.named(site.code("item", item))[1],
        "order": order,
        "page": min(page, listed.n_pages),
    }


@_route("/item")
def item(site: Site, name: Id, tag: str | None = None) -> Row:
    """`tag` is the one of its tags that the reader came to see."""
    lore, code = site.lore, site.code("item", name)
    details, words = site.details(code), rows_of(lore.explain, name)
    has_text = details.get("text") is not None or bool(words)
    audited = rows_of(lore.audit, name)
    return {
        "name": name,
        "row": site.rows("item", [code])[0],
        "title": details.get("title") or name,
        "url": details.get("url") or name,
        "people": _start_of(site, "user", 12, item=name),
        "tags": site.rows("tag", site.tags_used(item=code)),
        "words": words,
        "text": has_text and texts.formatted(as_written(text_of(site.data, code)), words or []),
        "mix": site.topic_mix(code),
        "similar": rows_of(lore.similar, name),
        "trusted": audited and [row for row in audited if row["score"] >= _NEUTRAL],
        "doubted": [row for row in audited or () if row["score"] < _NEUTRAL][::-1],
        "followed": tag,
        "suggested": rows_of(lore.suggest, name, new_only=True, n=8),
    }


@_route("/tag")
def tag(site: Site, name: Id) -> Row:
    lore, code = site.lore, site.code("tag", name)
    name = site.data.tags.names[code]
    related = rows_of(lore.related_tags, name, n=_N_RELATED)
    among_them = rows_of(lore.related_tags, [row["related"] for row in related or ()], n=5)
    return {
        "name": name,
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
        "popular": _start_of(site, "item", 10, tag=name),
        "graph": related and charts.tag_graph(name, related, among_them),
        **_words_of_tag(site, name, site.catalog.cells_of_tag(code)[0]),
    }


def _words_of_tag(site: Site, name: str, items: Positions) -> Row:
    codes = site.by_size("item", np.intersect1d(items, site.with_text))[:20]
    asked = site.rows("item", codes)
    found = rows_of(site.lore.snippet, name, item=[row["name"] for row in asked], words=24)
    if isinstance(found, Unavailable):
        return {"words": found, "snippets": []}
    snippets = []
    for row in sorted((row for row in found if row["score"]), key=lambda row: -row["score"])[:4]:
        whole = as_written(text_of(site.data, int(codes[row["query"]])))
        pieces = texts.excerpt(whole, row["start"], row["end"])
        snippets.append(asked[row["query"]] | {"pieces": pieces})
    words = site.lore.models["labeledlda"].top_words(name, n=60)["word"]
    return {
        "words": (words.filter(is_telling(words)).to_list() or words.to_list())[:20],
        "snippets": snippets,
    }


@_route("/user")
def user(site: Site, name: Id) -> Row:
    code = site.code("user", name)
    return {
        "name": name,
        "row": site.rows("user", [code])[0],
        "own": _start_of(site, "item", 10, user=name),
        "tags": _start_of(site, "tag", 30, user=name),
        "interests": site.interest_mix(code),
        "recommended": rows_of(site.lore.recommend, name, n=12),
    }


@_route("/topic")
def topic(site: Site, number: Number) -> Row:
    described, similarity = site.topic(number), site.topic_similarity[number]
    near = [other for other in np.argsort(-similarity)[:7] if other != number and similarity[other]]
    return {
        "topic": described,
        "typical": _start_of(site, "item", 12, topic=number),
        "near": [site.topics[other] for other in near],
        "topic_interests": site.topic_interests and _topic_interests(site, "topic", number),
    }


@_route("/interest")
def interest(site: Site, number: Number) -> Row:
    return {
        "interest": site.interest(number),
        "users": _start_of(site, "user", 20, interest=number),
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
    user = user if site.data.users.code(user) is not None else user.strip()
    is_one_tag = len(site.catalog.used_tags([typed], required=False)[0]) > 0
    tags = [typed] if is_one_tag else [tag.strip() for tag in typed.split(",") if tag.strip()]
    shown: Row = {"typed": typed, "tags": tags, "words": words, "user": user}
    shown |= {"own": None, "common": None}
    # The form stays, so that a name can be corrected.
    shown["unknown_tag"] = next(filter(None, (_unknown(site, "tag", tag) for tag in tags)), None)
    shown["unknown_user"] = _unknown(site, "user", user) if user else None
    if (tags or words.strip()) and not shown["unknown_tag"]:
        ask = partial(rows_of, site.lore.search, tags or None, text=words.strip() or None)
        is_personal = user and not shown["unknown_user"]
        common = ask(n=_N_COMPARED if is_personal else _N_RESULTS)
        shown["common"] = common and common[:_N_RESULTS]
        if is_personal:
            ranks, own = (
                {row["item"]: row["rank"] for row in common or ()},
                ask(user=user, n=_N_RESULTS),
            )
            shown["own"] = own and [row | {"usual_rank": ranks.get(row["item"])} for row in own]
    return shown


def _unknown(site: Site, kind: Kind, name: str) -> UnknownName | None:
    try:
        site.code(kind, name)
    except UnknownName as error:
        return error
    return None


def text(site: Site, written: str) -> Row:
    shown: Row = {"written": written, "text": None, "words": []}
    shown["suggested"] = rows_of(site.lore.suggest, text=written, n=8)
    shown["similar"] = rows_of(site.lore.similar, text=written, n=8)
    if shown["suggested"] and written.strip():
        shown["words"] = rows_of(site.lore.explain, text=written)
        shown["text"] = texts.pasted(written, shown["words"] or [])
    return shown


@router.get("/text")
async def get_text(request: Request, written: Annotated[str, Query(alias="text")] = "") -> Response:
    return await _rendered(request, text, written=written, load=len(written) / MAX_BODY)


@router.post("/text")
async def post_text(request: Request) -> Response:
    return await get_text(request, (await posted_form(request)).get("text", ""))


def _doubtful(site: Site, tag: str, n: int, below: float) -> pl.DataFrame:
    if tag:
        site.code("tag", tag)
    rows = site.lore.doubtful(n, tags=tag or None)
    return rows if below == 1 else rows.filter(pl.col("score") < below)


def doubtful(site: Site, tag: str, n: int, below: float) -> Row:
    unknown = _unknown(site, "tag", tag) if tag else None
    rows = [] if unknown else rows_of(_doubtful, site, tag, n, below)
    return {"rows": rows, "tag": tag, "unknown": unknown, "n": n, "most": MAX_N, "below": below}


@router.get("/doubtful")
async def get_doubtful(
    request: Request,
    tags: str = "",
    n: Annotated[int, Query(ge=1, le=MAX_N)] = 50,
    below: Trust = _NEUTRAL,
) -> Response:
    return await _rendered(request, doubtful, tag=tags, n=n, below=below, load=n / MAX_ROWS)


@router.get("/doubtful.csv")
async def doubtful_csv(
    request: Request,
    tags: str = "",
    n: Annotated[int, Query(ge=1, le=MAX_ROWS)] = MAX_N,
    below: Trust = 1,
) -> Response:
    def work(site: Site) -> Response:
        lines = csv_lines([_doubtful(site, tags, n, below)])
        headers = {"content-disposition": 'attachment; filename="doubtful.csv"'}
        # Without a byte order mark, Excel takes it for Windows-1252.
        return Response("\ufeff" + "\n".join(lines) + "\n", headers=headers, media_type="text/csv")

    return await in_thread(request, work, n / MAX_ROWS)


def api(site: Site, address: str, needs_token: bool) -> Row:
    values = example_values(site)
    return {
        "routes": examples(site, QUESTIONS, values),
        "values": values,
        "address": address,
        "needs_token": needs_token,
        "titles": [site.catalog.named(code)[1] for code in site.ranked["item"][:2].tolist()],
        "max_batch": MAX_BATCH,
    }


@router.get("/api")
async def get_api(request: Request) -> Response:
    address, token = str(request.base_url).rstrip("/"), request.app.state.access.token
    return await _rendered(request, api, address=address, needs_token=token is not None)
