"""An example of each route of the API, made from the loaded model and tried on it."""

from typing import Any

import numpy as np

from taglore.errors import TagloreError
from taglore.web.charts import Row
from taglore.web.questions import Question
from taglore.web.site import Site

# These questions require no one argument, but at least one of several.
_ONE_OF = {
    "similar": ("item", "tags", "text"),
    "search": ("tags", "text"),
    "recommend": ("user", "items", "tags", "recent"),
    "suggest": ("item", "text", "user"),
    "explain": ("item", "text"),
    "snippet": ("item", "text"),
}
# These look at every item, so a quick question of the same job is tried in their place.
_STAND_INS = {"missing": "suggest", "proposals": "synonyms"}
_N = 3


def examples(site: Site, questions: list[Question], values: dict[str, Any]) -> list[Row]:
    """Each question with its arguments, and an `example` or else `why` it cannot be asked."""
    by_name, found = {question.name: question for question in questions}, []
    for question in questions:
        fields, one_of = question.body_schema.model_fields, _ONE_OF.get(question.name, ())
        stand_in = by_name[_STAND_INS.get(question.name, question.name)]
        try:
            arguments = _answered(site, stand_in, values)
            example, why = arguments if stand_in is question else {"n": _N}, None
        except TagloreError as error:
            example, why = None, str(error)
        required = _required(question)
        found.append(
            {"question": question, "example": example, "why": why}
            | {"required": required, "one_of": one_of}
            | {"optional": [name for name in fields if name not in (*required, *one_of)]}
        )
    return found


def _required(question: Question) -> list[str]:
    return [name for name, one in question.body_schema.model_fields.items() if one.is_required()]


def example_values(site: Site) -> dict[str, Any]:
    """By argument. The item is a popular one that has a text and a tag, if any has."""
    catalog, values = site.catalog, dict[str, Any]()
    tagged = site.ranked["item"][catalog.item_sizes[site.ranked["item"]] > 0]
    with_both = tagged[np.isin(tagged, site.with_text)]
    item = int(next(codes[0] for codes in (with_both, tagged, site.ranked["item"]) if len(codes)))
    values["item"], values["text"] = catalog.named(item)
    if len(tags := site.tags_used(item=item)):
        values["tag"] = site.data.tags.listed[tags[0]]
    if len(users := site.ranked["user"]):
        values["user"] = site.data.users.listed[users[0]]
    lists = {"items": "item", "recent": "item", "tags": "tag"}
    return values | {name: [values[one]] for name, one in lists.items() if one in values}


def _answered(site: Site, question: Question, values: dict[str, Any]) -> dict[str, Any]:
    """The first arguments that the model can answer. Raises the first refusal if there are none."""
    fixed = {name: values.get(name, "") for name in _required(question)}
    fixed |= {"n": _N} if "n" in question.body_schema.model_fields else {}
    choices = [{name: values[name]} for name in _ONE_OF.get(question.name, ()) if name in values]
    refusals = []
    for choice in choices or [{}]:
        try:
            getattr(site.lore, question.name)(**choice, **fixed)
        except TagloreError as error:
            refusals.append(error)
        else:
            return choice | fixed
    raise refusals[0]
