"""The question `proposals`: every change to the tags that is worth a person's verdict."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np
import polars as pl

from taglore import _checks
from taglore.answers.audit import doubtful
from taglore.answers.question import Answerer, Names, list_or_lists, question
from taglore.answers.results import reasons_column
from taglore.answers.suggest import missing
from taglore.answers.vocabulary import TagRelations, relations_of
from taglore.data import verdicts
from taglore.data.catalog import Catalog
from taglore.data.report import counted
from taglore.data.verdicts import ADD, IGNORE, KINDS, MERGE, PARENT, REMOVE, Verdict
from taglore.errors import UnsupportedJobError
from taglore.ranking.scorer import Reason

_N_EXAMPLES, _MOST_ON_ITEMS, _SPARE = 3, 1000, 50
_DOUBTED_BELOW, _SURE = 0.3, 0.6  # scores of `doubtful` and `missing`
# Of each kind's own score. Most additions and removals are less sure than their scores say.
_TRUST = {MERGE: 1, IGNORE: 1, PARENT: 0.85, ADD: 0.8, REMOVE: 0.7}
_SCHEMA = {"kind": str, "tag": str, "other": str, "item": str, "title": str}


class _Proposal(NamedTuple):
    kind: str
    tag: int
    other: int | None
    item: int | None
    score: float
    reasons: list[Reason]


@question("rank kind tag other item title confidence n_items because items titles urls verdict")
def proposals(self: Answerer, n: int = 500, *, kinds: Names | None = None) -> pl.DataFrame:
    """Changes to the tags for a person to review, the surest and largest first.

    Args:
        kinds: only some of "merge", "parent", "ignore", "add" and "remove".

    Returns:
        `rank`; the `kind`, which is to merge the `tag` into the `other`, to make the `other` its
        parent, to ignore it, or to add it to the `item` or remove it from that; the item's `title`;
        a `confidence` from 0 to 1; the `n_items` that would change; `because`; a few of those
        `items` with their `titles` and `urls`; and an empty `verdict`, to fill in for `decide`.
    """
    catalog, count = self._catalog, _checks.whole_number("n", n, least=1)
    wanted = list_or_lists(kinds).values[0] or list(KINDS)
    for kind in wanted:
        _checks.one_of("A kind", kind, KINDS)
    found = [one for one in _of_tags(catalog, relations_of(self), wanted) if one.kind in wanted]
    # An item's tag is not questioned while the tag itself may go.
    going = {one.tag for one in found if one.kind in (MERGE, IGNORE)}
    on_items = _on_items(self, catalog, wanted, min(2 * count + _SPARE, _MOST_ON_ITEMS))
    found += [one for one in on_items if one.tag not in going]
    rules, sizes = catalog.data.tag_rules, np.diff(catalog.tag_items.indptr)
    decided = {one.subject(rules) for one in verdicts.listed(catalog.data.verdicts)}
    found = [one for one in found if _as_verdict(catalog, one).subject(rules) not in decided]
    n_items = np.array([sizes[one.tag] if one.item is None else 1 for one in found], np.int64)
    confidence = np.array([_TRUST[one.kind] * one.score for one in found])
    best = np.argsort(-(confidence**3) * np.log1p(n_items), kind="stable")[:count]
    chosen = [found[place] for place in best]
    titles = catalog.data.titles
    rows = [
        (*_as_verdict(catalog, p)[:4], None if p.item is None else titles[p.item]) for p in chosen
    ]
    return pl.DataFrame(rows, _SCHEMA, orient="row").select(
        pl.int_range(1, len(rows) + 1).alias("rank"),
        pl.all(),
        pl.Series("confidence", confidence[best], pl.Float64),
        pl.Series("n_items", n_items[best]),
        reasons_column([one.reasons for one in chosen]),
        *_examples(catalog, chosen),
        pl.Series("verdict", [None] * len(rows), pl.String),
    )


def check_names(catalog: Catalog, given: Sequence[Verdict], known: list[Verdict]) -> None:
    """A mistyped name must not pass for a verdict. A tag to keep, or to add, may be a new one."""
    rules = catalog.data.tag_rules
    # A tag that a verdict took out of the data is still known.
    gone = {rules.key(one.tag) for one in known}
    for one in given:
        tags = [*[one.tag] * (one.kind != ADD), *[one.other or ""] * (one.kind == PARENT)]
        catalog.used_tags([tag for tag in tags if rules.key(tag) not in gone], required=True)
        if one.item is not None and one.item not in {earlier.item for earlier in known}:
            catalog.item_code(one.item, required=True)


def _of_tags(catalog: Catalog, relations: TagRelations, wanted: list[str]) -> Iterator[_Proposal]:
    for tag in np.flatnonzero(catalog.is_personal).tolist():
        why = Reason("personal", None, "says something of its tagger, and not of the item")
        yield _Proposal(IGNORE, tag, None, None, float(catalog.personal_chances[tag]), [why])
    for match in relations.merges() if MERGE in wanted else ():
        own, other = catalog.tag_uses[[match.tag, match.other]].round().astype(int).tolist()
        why = Reason("uses", None, f"{counted(own, 'use')} against {other:,}")
        yield _Proposal(MERGE, match.tag, match.other, None, match.score, [*match.reasons, why])
    for match in relations.parents() if PARENT in wanted else ():
        yield _Proposal(PARENT, match.tag, match.other, None, match.score, match.reasons)


def _on_items(
    answerer: Answerer, catalog: Catalog, wanted: list[str], n: int
) -> Iterator[_Proposal]:
    """From whichever of the two jobs the model has."""
    data = catalog.data
    for kind, ask in (ADD, missing), (REMOVE, doubtful):
        with suppress(UnsupportedJobError):
            rows = ask(answerer, n).to_dicts() if kind in wanted else []
            for row in rows:
                if kind == ADD or row["score"] < _DOUBTED_BELOW:
                    tag, item = data.tags.code(row["tag"]), data.items.code(row["item"])
                    score = min(row["score"] / _SURE, 1) if kind == ADD else 1 - row["score"]
                    reasons = [Reason(**reason) for reason in row["because"]]
                    yield _Proposal(kind, tag or 0, None, item, score, reasons)


def _as_verdict(catalog: Catalog, one: _Proposal) -> Verdict:
    tags, items = catalog.data.tags.listed, catalog.data.items.listed
    other, item = (
        None if c is None else names[c] for c, names in ((one.other, tags), (one.item, items))
    )
    return Verdict(one.kind, tags[one.tag], other, item, "")


def _examples(catalog: Catalog, chosen: list[_Proposal]) -> list[pl.Series]:
    """The best known items that each would change."""
    data, lists = catalog.data, []
    for one in chosen:
        items = catalog.items_with(one.tag) if one.item is None else np.array([one.item])
        lists.append(
            items[np.argsort(-catalog.popularity[items], kind="stable")[:_N_EXAMPLES]].tolist()
        )
    urls = pl.repeat(None, len(data.items), dtype=pl.String, eager=True)
    if "url" in data.details:
        urls = urls.scatter(data.details["item"], data.details["url"])
    columns = {"items": data.items.names, "titles": data.titles, "urls": urls}
    return [
        pl.Series(name, [[values[item] for item in items] for items in lists], pl.List(pl.String))
        for name, values in columns.items()
    ]
