"""What each page shows. A function is named after its template."""

from itertools import groupby
from operator import itemgetter
from typing import Any

import numpy as np

from taglore.answers.explain import as_written
from taglore.data.lexicon import text_of
from taglore.data.tokenizer import without_markup
from taglore.errors import UnknownNameError, UnsupportedJobError
from taglore.web import access, charts
from taglore.web.api import QUESTIONS
from taglore.web.highlights import highlighted
from taglore.web.site import Lacking, Row, Site, rows_of

Shown = dict[str, Any]

_A_PAGE = 120
_RELATED = 12
_SLIGHT_WORDING = 0.05


def home(site: Site) -> Shown:
    if "home" not in site.made:
        jobs = groupby(site.lore.report().to_dicts(), itemgetter("job"))
        site.made["home"] = {
            "bubbles": site.topics and charts.topic_map(site.topics, site.topic_likeness),
            "jobs": {job: {row["part"]: row for row in parts} for job, parts in jobs},
            "traces": {type(m).__name__: charts.trace(m.trace_) for m in site.lore.models.values()},
        }
    return site.made["home"]


def find(site: Site, text: str) -> Shown:
    return {"text": text, "found": site.matching(text, 30) if text.strip() else {}}


def matches(site: Site, text: str) -> Shown:
    return {"found": site.matching(text, 5) if text.strip() else {}}


def browse(site: Site, kind: str, page: int) -> Shown:
    ranked = site.ranked[kind]
    n_pages = max(-(-len(ranked) // _A_PAGE), 1)
    page = min(page, n_pages)
    rows = ranked.slice((page - 1) * _A_PAGE, _A_PAGE).to_dicts()
    return {"kind": kind, "rows": rows, "page": page, "n_pages": n_pages, "total": len(ranked)}


def item(site: Site, name: str) -> Shown:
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


def tag(site: Site, name: str) -> Shown:
    lore, (codes, _) = site.lore, site.catalog.used_tags([name], required=True)
    if not len(codes):
        raise UnknownNameError(f"No item has the tag {name!r}.")
    name, items = site.data.tags.names[int(codes[0])], site.catalog.cells_of_tag(codes[0])[0]
    related = rows_of(lore.related_tags, name, n=_RELATED)
    neighbours = [row["related"] for row in related]
    return {
        "name": name,
        "n_items": len(items),
        "senses": rows_of(lore.senses, name, n=6),
        "best": rows_of(lore.best, name),
        "popular": site.most_popular(items, 10),
        "graph": related and charts.tag_graph(related, rows_of(lore.related_tags, neighbours, n=5)),
        **_words_of_tag(site, name, items),
    }


def _words_of_tag(site: Site, name: str, items: Any) -> Shown:
    asked = site.most_popular(np.intersect1d(items, site.with_text), 20)
    found = rows_of(site.lore.snippet, name, item=[row["item"] for row in asked], words=24)
    if isinstance(found, Lacking):
        return {"words": found, "snippets": []}
    best = sorted((row for row in found if row["score"]), key=lambda row: -row["score"])[:4]
    texts = without_markup([row["snippet"] for row in best])
    words = site.lore.models["labeledlda"].top_words(name, n=60)["word"]
    return {
        "words": [word for word in words if len(word) > 1 and not word.isdigit()][:20],
        "snippets": [asked[r["query"]] | {"text": t} for r, t in zip(best, texts, strict=True)],
    }


def user(site: Site, name: str) -> Shown:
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


def topic(site: Site, number: int) -> Shown:
    if isinstance(site.topics, Lacking):
        raise UnsupportedJobError(site.topics.why)
    if not 0 <= number < len(site.topics):
        raise UnknownNameError(f"The topics run from 0 to {len(site.topics) - 1}.")
    likeness = site.topic_likeness[number]
    near = [other for other in np.argsort(-likeness)[:7] if other != number and likeness[other]]
    return {
        "topic": site.topics[number],
        "near": [site.topics[other] for other in near],
        "wordings": site.wordings and _wordings(site, "topic", number),
    }


def interest(site: Site, number: int) -> Shown:
    if isinstance(site.wordings, Lacking):
        raise UnsupportedJobError(site.wordings.why)
    if number not in site.interests:
        raise UnknownNameError(f"There is no interest {number}.")
    return {
        "interest": site.interests[number],
        "users": site.users_with(number, 20),
        "wordings": _wordings(site, "interest", number),
    }


def _wordings(site: Site, column: str, number: int) -> list[Row]:
    rows = sorted((r for r in site.wordings if r[column] == number), key=lambda r: -r["share"])
    return [row for row in rows[:15] if row["share"] >= _SLIGHT_WORDING] or rows[:3]


def search(site: Site, typed: str, user: str | None) -> Shown:
    is_one_tag = len(site.catalog.used_tags([typed], required=False)[0]) > 0
    tags = [typed] if is_one_tag else [tag.strip() for tag in typed.split(",") if tag.strip()]
    shown: Shown = {"typed": typed, "user": user, "tags": tags, "own": None, "common": None}
    try:
        if tags:
            shown["common"] = rows_of(site.lore.search, tags, n=15)
            shown["own"] = user and rows_of(site.lore.search, tags, user=user, n=15)
    except UnknownNameError as error:  # the form stays, so that the name can be corrected
        shown["common"] = Lacking(str(error))
    return shown


def text(site: Site, written: str) -> Shown:
    suggested = rows_of(site.lore.suggest, text=written, n=8)
    if not (suggested and written.strip()):
        return {"written": written, "suggested": suggested and [], "text": None, "words": []}
    words = rows_of(site.lore.explain, text=written)
    text = highlighted(written, words or [])
    return {"written": written, "suggested": suggested, "text": text, "words": words}


def doubtful(site: Site, tag: str | None, n: int) -> Shown:
    try:
        rows = rows_of(site.lore.doubtful, n, tags=tag)
    except UnknownNameError as error:
        rows = Lacking(str(error))
    return {"rows": rows, "tag": tag, "n": n, "most": access.MOST_N}


def api(site: Site) -> Shown:
    first = {kind: next(iter(ranked["name"][:1]), None) for kind, ranked in site.ranked.items()}
    return {"questions": QUESTIONS, "first": first, "limits": access}
