"""What people decided about proposed changes to the tags, and the rows that follow from that.

Verdicts go by names and not by codes, so that they hold for every later export.
"""

import warnings
from collections.abc import Iterable, Sequence
from dataclasses import replace
from graphlib import CycleError, TopologicalSorter
from typing import NamedTuple

import polars as pl

from taglore import _checks
from taglore.data.cleaning import NAMES, Part
from taglore.data.tags import TagRules
from taglore.data.vocabulary import address_key, as_name, tag_key
from taglore.errors import DataWarning, SettingError

KINDS = MERGE, PARENT, IGNORE, ADD, REMOVE = "merge", "parent", "ignore", "add", "remove"
ACCEPT, REJECT, UNDO = "accept", "reject", "undo"

_WORDS = {  # of which "x" is none, since it may be a tick or a cross
    **dict.fromkeys((ACCEPT, "accepted", "a", "yes", "y", "ok", "true", "1", "✓", "✔"), ACCEPT),
    **dict.fromkeys((REJECT, "rejected", "r", "no", "n", "false", "0", "✗", "✘"), REJECT),
    **dict.fromkeys((UNDO, "u"), UNDO),
}


class Verdict(NamedTuple):
    kind: str
    tag: str
    other: str | None  # the tag to keep, or the parent
    item: str | None
    verdict: str
    was_added: bool = False  # whether the tagging is in the data only because of it

    def subject(self, rules: TagRules) -> tuple[str, ...]:
        """The same for two verdicts on one proposal, whatever tags were merged in between."""
        if self.kind == MERGE:
            return self.kind, *sorted(tag_key(t or "", rules.fold_case) for t in self[1:3])
        tags = (rules.key(tag) for tag in (self.tag, self.other) if tag is not None)
        return self.kind, *tags, address_key(self.item or "")


SCHEMA = pl.Schema(dict.fromkeys(Verdict._fields[:-1], pl.String) | {"was_added": pl.Boolean})


def listed(table: pl.DataFrame, kind: str | None = None, verdict: str = ACCEPT) -> list[Verdict]:
    """All of them, or those of one kind that have the verdict."""
    rows = table if kind is None else table.filter(kind=kind, verdict=verdict)
    return [Verdict(*row) for row in rows.iter_rows()]


def as_table(verdicts: Iterable[Verdict]) -> pl.DataFrame:
    return pl.DataFrame([tuple(one) for one in verdicts], SCHEMA, orient="row")


def checked(kind: object, tag: object, other: object, item: object, verdict: str) -> Verdict:
    kind = str(kind or "").strip().lower()
    _checks.one_of("kind", kind, KINDS)
    names = {"tag": tag, "other": other, "item": item}
    needed = ["tag", *["other"] * (kind in (MERGE, PARENT)), *["item"] * (kind in (ADD, REMOVE))]
    given = {name: as_name(names[name]).strip() for name in needed}
    if lacking := [name for name in needed if not given[name]]:
        raise SettingError(f"A verdict of the kind {kind!r} needs its {lacking[0]!r}.")
    return Verdict(kind, given["tag"], given.get("other"), given.get("item"), verdict)


def verdict_in(cell: object) -> str | None:
    """As people type it; None for a blank."""
    if not (word := "" if cell is None else str(cell).strip().rstrip(".").lower()):
        return None
    if word not in _WORDS:
        raise SettingError(f"The verdict {str(cell)[:40]!r} is not accept, reject or undo.")
    return _WORDS[word]


def decided(
    known: list[Verdict], rules: TagRules, given: Sequence[Verdict], *, strict: bool = True
) -> tuple[list[Verdict], TagRules]:
    """A later verdict on a proposal replaces an earlier one, and `UNDO` only removes that.

    Unless it is `strict`, one that contradicts those before it is passed over.
    """
    try:
        return _decided(known, rules, given)
    except SettingError as error:
        if strict:
            raise
        if len(given) == 1:
            warnings.warn(f"A verdict was passed over. {error}", DataWarning, stacklevel=2)
            return known, rules
    for half in given[: len(given) // 2], given[len(given) // 2 :]:
        known, rules = decided(known, rules, half, strict=False)
    return known, rules


def _decided(
    known: list[Verdict], rules: TagRules, given: Sequence[Verdict]
) -> tuple[list[Verdict], TagRules]:
    merges = {one.subject(rules): one for one in known if one.kind == MERGE}
    for new in (one for one in given if one.kind == MERGE):
        if (old := merges.pop(new.subject(rules), None)) and old.verdict == ACCEPT:
            rules = rules.unmerged(old.tag)
        if new.verdict == ACCEPT:
            rules = rules.with_merge(new.tag, new.other or "")
        merges[new.subject(rules)] = new
    # The other subjects depend on the merges.
    latest = {one.subject(rules): one for one in (*known, *given)}
    order = {one: place for place, one in enumerate((*known, *given))}
    verdicts = sorted(
        (one for one in latest.values() if one.verdict != UNDO), key=order.__getitem__
    )
    _check_parents(verdicts, rules)
    return verdicts, rules


def _check_parents(verdicts: list[Verdict], rules: TagRules) -> None:
    parents = TopologicalSorter[str]()
    for one in (one for one in verdicts if (one.kind, one.verdict) == (PARENT, ACCEPT)):
        if (child := rules.key(one.tag)) != (parent := rules.key(one.other or "")):
            parents.add(child, parent)
    try:
        parents.prepare()
    except CycleError as error:
        raise SettingError(f"These parents form a circle: {' > '.join(error.args[1])}.") from None


def applied(
    parts: list[Part], table: pl.DataFrame, rules: TagRules
) -> tuple[list[Part], pl.DataFrame | None, pl.DataFrame]:
    """The new parts, the taggings that were taken out, and the verdicts with `was_added`."""
    verdicts = listed(table)
    ignored = [rules.key(one.tag) for one in listed(table, IGNORE)]
    removed, wanted = (_cells(listed(table, kind), rules) for kind in (REMOVE, ADD))
    if not (ignored or removed or wanted):
        return parts, None, table
    kept, taken_out, present, items = [], [], set[str](), dict[str, str]()
    for part in parts:
        names = part.frame["item"].unique().cast(pl.String)
        items |= {address_key(name): name for name in names} if wanted else {}
        if part.table == "taggings":
            keys, cells = _keys(part.frame, rules)
            is_out = keys.is_in(ignored) | cells.is_in(removed)
            taken_out.append(part.frame.filter(is_out).cast({pl.Categorical: pl.String}))
            present |= set(cells.filter(cells.is_in(wanted)))
            part = replace(part, frame=part.frame.filter(~is_out))
        kept.append(part)
    added = []
    for place, one in enumerate(verdicts):
        if (one.kind, one.verdict) == (ADD, ACCEPT):
            item, (cell,) = items.get(address_key(one.item or "")), _cells([one], rules)
            is_new = bool(item) and cell not in present and rules.key(one.tag) not in ignored
            verdicts[place] = one._replace(was_added=is_new)
            added += [(item, one.tag)] * is_new
            present.add(cell)
    if added:
        rows = pl.DataFrame(added, {"item": NAMES, "tag": NAMES}, orient="row")
        kept.append(Part("taggings", rows, "the verdicts"))
    out = pl.concat(taken_out, how="diagonal_relaxed") if taken_out else None
    return kept, out if out is not None and len(out) else None, as_table(verdicts)


def without_additions(taggings: pl.DataFrame, table: pl.DataFrame, rules: TagRules) -> pl.DataFrame:
    """The taggings as they were read."""
    if not (added := _cells([one for one in listed(table, ADD) if one.was_added], rules)):
        return taggings
    return taggings.filter(~_keys(taggings, rules)[1].is_in(added))


def _cells(verdicts: list[Verdict], rules: TagRules) -> list[str]:
    return [f"{address_key(one.item or '')}\0{rules.key(one.tag)}" for one in verdicts]


def _keys(taggings: pl.DataFrame, rules: TagRules) -> tuple[pl.Series, pl.Series]:
    """For each row, the key of its tag, and that of its item and tag."""
    items, tags = (taggings[name].cast(pl.String) for name in ("item", "tag"))
    keys = tags.replace({tag: rules.key(tag) for tag in tags.unique()})
    return keys, items.replace({name: address_key(name) for name in items.unique()}) + "\0" + keys
