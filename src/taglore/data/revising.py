"""Making the next version of a collection, by replacing, adding or forgetting rows."""

import hashlib
import warnings
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import polars as pl

from taglore.data import attributes, descriptions, verdicts
from taglore.data.cleaning import NAMES, Part
from taglore.data.encoded import Encoded
from taglore.data.frames import key
from taglore.data.report import ReadLog, counted
from taglore.data.tags import TagRules
from taglore.data.verdicts import Verdict
from taglore.data.vocabulary import TagVocabulary, Vocabulary, address_key
from taglore.errors import DataError, DataWarning


def revised(old: Encoded, given: Encoded, *, adding: bool) -> Encoded:
    """Replaces or adds rows. The old settings apply, along with any that `given` was read with."""
    before, after = old.tag_rules, given.tag_rules
    given = _respelled(given, old) if adding else given
    if after.fold_case and not before.fold_case and not given.taggings.is_empty():
        raise DataError("This model tells Rock from rock, so read the data with fold_case=False.")
    targets = {old.tags.key(target) for target in after.merge.values()}
    merges = {tag: target for tag, target in before.merge.items() if tag not in targets}
    rated = given if given.is_min_rating_given else old
    settings = replace(
        old,
        tag_rules=TagRules.checked(
            before.fold_case,
            before.ignore | after.ignore,
            {**merges, **after.merge},
            after.min_count if after.min_count > 1 else before.min_count,
        ),
        min_rating=rated.min_rating,
        is_min_rating_given=rated.is_min_rating_given,
        tagger_cap=given.tagger_cap or old.tagger_cap,
        forgotten=old.forgotten | given.forgotten,
        read_options=_read_options(old, given, adding=adding),
        attributes=_attributes(old, given, adding=adding),
        spellings=None if adding and old.spellings is None else given.spellings,
        sources=old.sources | given.sources if adding else given.sources,
    )
    if old.forgotten:
        refuse_missed_users(old, given, adding=adding)
    if not adding:
        return _encode(_decode(given), settings)
    kept, added = _decode(old), _decode(given)
    _warn_of_repeats(kept, added)
    # An item's first description wins, so the added descriptions go before the old ones.
    return _encode(sorted(kept + added, key=lambda p: p.table != "items" or p in kept), settings)


def without(old: Encoded, names: Mapping[str, Iterable[str]]) -> Encoded:
    """Removes the rows of these ids, given by column, from this version and all later ones."""
    hashes = {h for column, own in names.items() for name in own for h in _hashes(column, name)}
    if old.spellings is None:
        old = _lower_case_tags(old, names.get("user", ()))
    new = _encode(_decode(old), replace(old, forgotten=old.forgotten | hashes))
    # What only a forgotten user described loses its attributes along with its title.
    before, now = (data.items.decode(data.details["item"]).implode() for data in (old, new))
    is_lost = pl.col("item").is_in(before) & ~pl.col("item").is_in(now)
    return replace(new, attributes=new.attributes.filter(~is_lost))


def with_verdicts(old: Encoded, given: list[Verdict], *, strict: bool = True) -> Encoded:
    known, rules = verdicts.decided(
        verdicts.listed(old.verdicts), old.tag_rules, given, strict=strict
    )
    return _encode(_decode(old), replace(old, tag_rules=rules, verdicts=verdicts.as_table(known)))


def cells_as_read(data: Encoded) -> pl.DataFrame:
    """Each `item` with each `tag` in the spelling that it had, before any verdict."""
    parts = (part.frame["item", "tag"] for part in _decode(data) if part.table == "taggings")
    cells = pl.concat([pl.Schema({"item": NAMES, "tag": NAMES}).to_frame(), *parts])
    return cells.unique(maintain_order=True).cast(pl.String)


def refuse_missed_users(old: Encoded, given: Encoded, *, adding: bool) -> None:
    """Raises if the model's taggings have users, and a user column seems missed in the new data."""
    source, (has_named, has_anonymous) = given.anonymous_source, kinds_of_tagger(old)
    if "user" in given.taggings and has_anonymous:
        return  # the model has always had a source without users
    if not adding and len(given.taggings) and "user" not in given.taggings:
        source = source or "the data"
    if source and has_named:
        outcome = (
            "the rows of forgotten users would come back as anonymous"
            if old.forgotten
            else "its taggings would be anonymous, which -o allows"
        )
        raise DataError(
            f"No user column was found in {source}, so {outcome}. Name it with --columns "
            "user=NAME (in Python, columns=), or give --user-per-file. For rows that are "
            "nobody's, add an empty user column."
        )


def kinds_of_tagger(data: Encoded) -> tuple[bool, bool]:
    """Whether any tagging has a user, and whether any has none."""
    if sums := data.marginals:
        return bool(sums.tagger_sizes[:-1].any()), bool(sums.tagger_sizes[-1])
    n_named = n_given(data.taggings, "user")
    return n_named > 0, n_named < len(data.taggings)


def n_given(table: pl.DataFrame, column: str) -> int:
    return table[column].count() if column in table else 0


def knows(data: Encoded, column: str, name: str) -> bool:
    """Whether a user or item has rows, or had until it was forgotten."""
    rare, vocabulary = data.rare_taggings, data.users if column == "user" else data.items
    return (
        vocabulary.code(name) is not None
        or is_forgotten(data, column, name)
        or (rare is not None and column in rare and name in rare[column])
    )


def is_forgotten(data: Encoded, column: str, name: str | None) -> bool:
    return bool(name and data.forgotten and _hashes(column, name) & data.forgotten)


def hashed_id(column: str, name: str) -> str:
    """Hashes a forgotten id, so that it can be recognised later without being stored."""
    return hashlib.sha256(f"{column}:{name}".encode(errors="surrogatepass")).hexdigest()[:32]


def _hashes(column: str, name: str) -> set[str]:
    """A forgotten address must not come back under another spelling."""
    return {hashed_id(column, spelling) for spelling in {name, address_key(name)}}


def _respelled(given: Encoded, old: Encoded) -> Encoded:
    """With the addresses that `old` has, spelled as it has them."""
    names = given.items.names
    addresses = names.filter(names.str.starts_with("http"))
    known = {name: own for name in addresses if (own := old.items.respelled(name)) != name}
    if not known:
        return given

    def renamed(table: Any) -> Any:
        return None if table is None else table.with_columns(pl.col("item").replace(known))

    tables = "attributes", "written_attributes", "descriptions", "rare_taggings"
    return replace(
        given,
        items=Vocabulary(names.replace(known)),
        **{name: renamed(getattr(given, name)) for name in tables},
    )


def _read_options(old: Encoded, given: Encoded, *, adding: bool) -> dict[str, Any]:
    lasting = {n: one for n, one in given.read_options.items() if n == "attributes" or not adding}
    return old.read_options | lasting


def _attributes(old: Encoded, given: Encoded, *, adding: bool) -> pl.DataFrame:
    """A column that has once been left out stays so, even of data that was read without saying."""
    before, new, written = old.attributes, given.attributes, given.written_attributes
    if adding:
        table = attributes.updated(before, new, new if written is None else written)
    else:  # a column that the export lacks may come from another source, and `where` needs it
        lacking = [name for name in before.columns if key(name) not in map(key, new.columns)]
        table = (
            new.join(before["item", *lacking], "item", "full", coalesce=True) if lacking else new
        )
        table = table.sort("item")
    wishes = _read_options(old, given, adding=adding).get("attributes", {})
    unwanted = {key(name) for name in wishes.get("left_out", ())}
    if (kept := wishes.get("kept")) is not None:
        unwanted |= {key(name) for name in table.columns} - {key(name) for name in kept}
    return table[[name for name in table.columns if name == "item" or key(name) not in unwanted]]


def _lower_case_tags(data: Encoded, users: Iterable[str]) -> Encoded:
    """Lower-cases these users' tags, as without `spellings` a spelling may be theirs alone."""
    if not data.tag_rules.fold_case or "user" not in data.taggings:
        return data
    codes = [code for user in users if (code := data.users.code(user)) is not None]
    theirs = set(data.taggings.filter(pl.col("user").is_in(codes))["tag"])
    theirs -= {data.tags.code(target) for target in data.tag_rules.merge.values()}
    names = [tag.lower() if code in theirs else tag for code, tag in enumerate(data.tags.names)]
    return replace(data, tags=TagVocabulary(pl.Series(names, dtype=pl.String), fold_case=True))


def _decode(data: Encoded) -> list[Part]:
    """Decodes the data to rows of names, with tags in their original spellings."""
    data.check_rows("Changing the data needs")
    names = {"item": data.items.names, "user": data.users.names, "tag": data.tags.names}
    tables = {"taggings": data.taggings, "interactions": data.interactions, "items": data.details}
    if (others := data.spellings) is not None and len(others):
        codes = range(len(data.tags), len(data.tags) + len(others))
        tags = data.taggings["tag"].clone().scatter(others["row"], pl.Series(codes))
        tables["taggings"] = data.taggings.with_columns(tags)
        names["tag"] = pl.concat([names["tag"], others["spelling"]])
    tables = {
        name: table.with_columns(
            names[column].cast(NAMES).gather(table[column]).rename(column)
            for column in names
            if column in table
        )
        for name, table in tables.items()
        if len(table)
    }
    if "taggings" in tables:
        tables["taggings"] = verdicts.without_additions(
            tables["taggings"], data.verdicts, data.tag_rules
        )
    if data.descriptions is not None:
        tables["items"] = descriptions.rows_of(data.descriptions, tables["items"])
    parts = [Part(name, table, name, has_authors=True) for name, table in tables.items()]
    if (rare := data.rare_taggings) is not None:
        parts.append(Part("taggings", rare.cast({pl.String: NAMES}), "taggings"))
    return parts


def _encode(parts: list[Part], settings: Encoded) -> Encoded:
    if forgotten := settings.forgotten:
        parts = [replace(part, frame=_drop_forgotten(part.frame, forgotten)) for part in parts]
    table = _drop_forgotten(settings.verdicts.cast({"item": NAMES}), forgotten).cast(
        verdicts.SCHEMA
    )
    parts, taken_out, table = verdicts.applied(parts, table, settings.tag_rules)
    if not (parts := [part for part in parts if len(part.frame)]):
        what = "the forgotten users and items" if taken_out is None else "these tags"
        raise DataError(f"Without {what} there would be no data left.")
    report, min_rating = ReadLog(), settings.min_rating if settings.is_min_rating_given else None
    data = Encoded.from_parts(parts, settings.tag_rules, min_rating, report)
    report.skipped = [skipped for skipped in report.skipped if skipped.source != "items"]
    aside = [rows for rows in (data.rare_taggings, taken_out) if rows is not None]
    return replace(
        data,
        rare_taggings=pl.concat(aside, how="diagonal_relaxed") if aside else None,
        verdicts=table,
        sources=settings.sources,
        tagger_cap=settings.tagger_cap,
        forgotten=settings.forgotten,
        read_options=settings.read_options,
        attributes=settings.attributes.filter(pl.col("item").is_in(data.items.names.implode())),
        journals=settings.journals,
        spellings=None if settings.spellings is None else data.spellings,
    )


def _drop_forgotten(rows: pl.DataFrame, forgotten: frozenset[str]) -> pl.DataFrame:
    for column in {"item", "user"} & set(rows.columns):
        names = rows[column].unique().drop_nulls().to_list()
        gone = pl.Series([n for n in names if _hashes(column, n) & forgotten], dtype=NAMES)
        rows = rows.filter(~pl.col(column).is_in(gone.implode()).fill_null(False))
    return rows


def _warn_of_repeats(kept: list[Part], added: list[Part]) -> None:
    """Warns of added rows that exist already. Anonymous ones may be from different people."""
    n_repeats = 0
    for old, new in ((a, b) for a in kept for b in added if a.table == b.table != "items"):
        if "user" in (shared := [name for name in old.frame.columns if name in new.frame]):
            on = [pl.col(n).cast(pl.Float64) if n == "count" else pl.col(n) for n in shared]
            with_user = new.frame.drop_nulls("user")
            n_repeats += len(with_user.join(old.frame, on, how="semi", nulls_equal=True))
    if n_repeats:
        message = (
            f"The model already had {counted(n_repeats, 'row')} just like those added, and now "
            "counts both. For a full export the mode is replace."
        )
        warnings.warn(message, DataWarning, stacklevel=4)
