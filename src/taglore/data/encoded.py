"""The three tables with names encoded as integers, which is the form that the library uses."""

import hashlib
import os
import pickle
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.sparse import csr_array

from taglore.data import attributes, descriptions
from taglore.data.cleaning import ATTRIBUTES, NAMES, REQUIRED, Part, attribute_rows, clean
from taglore.data.marginals import Marginals
from taglore.data.ratings import count_ratings, least_liked
from taglore.data.report import ReadLog, abridged
from taglore.data.tags import TagRules, encode_tags
from taglore.data.verdicts import SCHEMA as VERDICTS
from taglore.data.vocabulary import TagVocabulary, Vocabulary
from taglore.errors import DataError, NoRowsError, UnsupportedJobError

Counting = Literal["damped", "raw", "ratings"]

_NO_ATTRIBUTES = pl.Schema({"item": pl.String})
_MOST_ATTRIBUTES_SHOWN = 20
# The keys of `Encoded.state` that are only records, on which no model depends.
_RECORDS = (
    *("report", "forgotten", "is_min_rating_given", "spellings", "descriptions", "read_options"),
    *("attributes", "journals", "verdicts", "sources"),
)


@dataclass(frozen=True, eq=False)
class Encoded:
    taggings: pl.DataFrame
    interactions: pl.DataFrame
    details: pl.DataFrame  # the items table
    items: Vocabulary
    users: Vocabulary
    tags: TagVocabulary
    tag_rules: TagRules
    min_rating: float | None
    report: ReadLog
    tagger_cap: int | None = None
    rare_taggings: pl.DataFrame | None = None  # as text: those of rare tags, and those taken out
    forgotten: frozenset[str] = frozenset()  # see `revising.hashed_id`
    is_min_rating_given: bool = False
    spellings: pl.DataFrame | None = None  # see `encode_tags`; None if they are not known
    descriptions: pl.DataFrame | None = None  # see `descriptions.versions`
    read_options: dict[str, Any] = field(default_factory=dict)  # see `ReadContext.options`
    anonymous_source: str | None = None  # see `ReadContext`; it is not stored
    attributes: pl.DataFrame = field(default_factory=_NO_ATTRIBUTES.to_frame)  # see `attributes`
    written_attributes: pl.DataFrame | None = None  # before they were given types; not stored
    journals: dict[str, int] = field(default_factory=dict)  # by id: the last event that is in
    verdicts: pl.DataFrame = field(default_factory=VERDICTS.to_frame)  # see `verdicts`
    sources: frozenset[str] = frozenset()  # the fingerprints of the text files that were read
    marginals: Marginals | None = None  # in place of the rows; see `rowless`
    counts: Counting = "damped"  # a published model's setting, which is stored with the model

    @classmethod
    def from_parts(
        cls, parts: Sequence[Part], rules: TagRules, min_rating: float | None, report: ReadLog
    ) -> "Encoded":
        taggings = table_of("taggings", parts, report)
        taggings, tags, rare, spellings = encode_tags(taggings, rules, report)
        interactions = table_of("interactions", parts, report)
        described = table_of("items", parts, report)
        details = descriptions.one_row_per_item(described, report)
        tables = {"taggings": taggings, "interactions": interactions, "items": details}
        report.taken = {name: len(table) for name, table in tables.items()}
        check_not_empty(report)

        vocabularies = {
            column: Vocabulary.of(t[column] for t in tables.values() if column in t.columns)
            for column in ("item", "user")
        }
        taggings, interactions, details = (
            table.with_columns(
                names.encode(table[column])
                for column, names in vocabularies.items()
                if column in table.columns
            )
            for table in tables.values()
        )
        is_min_rating_given = min_rating is not None
        min_rating = least_liked(count_ratings(interactions), min_rating, report)
        written, typed = attribute_tables(parts, vocabularies["item"], report)
        return cls(
            taggings,
            interactions,
            details,
            vocabularies["item"],
            vocabularies["user"],
            tags,
            rules,
            min_rating,
            report,
            rare_taggings=rare,
            is_min_rating_given=is_min_rating_given,
            spellings=spellings,
            descriptions=descriptions.versions(described, tables["items"]),
            attributes=typed,
            written_attributes=written,
        )

    def decode(self, table: pl.DataFrame) -> pl.DataFrame:
        vocabularies = {"item": self.items, "user": self.users, "tag": self.tags}
        return table.with_columns(
            names.decode(table[column])
            for column, names in vocabularies.items()
            if column in table.columns
        )

    def keeping(self, *, taggings: Any, interactions: Any) -> "Encoded":
        """Filters the taggings and the interactions, and keeps the same codes."""
        return replace(
            self,
            taggings=self.taggings.filter(taggings),
            interactions=self.interactions.filter(interactions),
            spellings=None,
        )

    def counted_as(self, counts: Counting) -> "Encoded":
        return self if counts == self.counts else replace(self, counts=counts)

    @property
    def n_rows(self) -> int:
        return self.n_taggings + self.n_interactions

    @property
    def n_taggings(self) -> int:
        return self.marginals.n_taggings if self.marginals else len(self.taggings)

    @property
    def n_interactions(self) -> int:
        return self.marginals.n_interactions if self.marginals else len(self.interactions)

    def check_rows(self, subject: str) -> None:
        """`subject` starts the message, as in "Senses need"."""
        if self.marginals:
            raise UnsupportedJobError(
                f"{subject} the training rows, which this model lacks. An update with all of the "
                "data brings them back."
            )

    @property
    def lacks_item_tags(self) -> bool:
        return self.n_taggings > 0 and self.taggings.is_empty()

    def check_item_tags(self, subject: str) -> None:
        if self.lacks_item_tags:
            raise UnsupportedJobError(
                f"{subject} each item's tags, which a model lacks if its workers read the rows."
            )

    @cached_property
    def digest(self) -> str:
        """A hash of everything that a model could depend on."""
        state = {key: value for key, value in self.state().items() if key not in _RECORDS}
        # A file of prices adds rows that have only an item.
        says_something = pl.sum_horizontal(pl.all().is_not_null()) > 1
        return digest(state | {"items": self.details.filter(says_something)})

    @property
    def n_taggers(self) -> int:
        """The number of taggers, with all anonymous taggings counting as one tagger."""
        if self.marginals:
            return max(int(np.count_nonzero(self.marginals.tagger_sizes)), 1)
        return self.taggings["user"].n_unique() if "user" in self.taggings.columns else 1

    @cached_property
    def titles(self) -> pl.Series:
        """The title of each item code, or null if it has none."""
        titles = pl.Series("title", [None], pl.String).new_from_index(0, len(self.items))
        if "title" not in self.details.columns:
            return titles
        return titles.scatter(self.details["item"], self.details["title"])

    def tokens_by_tagging(self) -> NDArray[np.int32]:
        """Returns the number of tokens in each tagging. Stored models depend on these rules."""
        return self._capped_counts if self.is_capped else self._uncapped_counts()

    def tokens_by(self, column: str) -> NDArray[np.int64]:
        """Each item's, tag's or user's. The anonymous tagger is last."""
        if sums := self.marginals:
            return {"item": sums.item_sizes, "tag": sums.tag_sizes}.get(column, sums.tagger_sizes)
        rows, anonymous = self.taggings, len(self.users)
        size = {"item": len(self.items), "tag": len(self.tags)}.get(column, anonymous + 1)
        codes = rows[column].fill_null(anonymous) if column in rows else [anonymous] * len(rows)
        return np.bincount(np.asarray(codes, np.intp), self.tokens_by_tagging(), size).astype(int)

    @property
    def is_capped(self) -> bool:
        return self.tagger_cap is not None and "user" in self.taggings.columns

    @cached_property
    def _capped_counts(self) -> NDArray[np.int32]:
        return _thinned_counts(self.taggings, self._uncapped_counts(), self.tagger_cap or 0)

    def _uncapped_counts(self) -> NDArray[np.int32]:
        """A count n is damped to 1 + ⌊log₂ n⌋ tokens, or else rounded. There is at least one."""
        if "count" not in self.taggings.columns:
            return np.ones(len(self.taggings), np.int32)
        counts = self.taggings["count"].fill_null(1).to_numpy().astype(np.float64)
        is_damped = self.counts == "damped" and not self.marginals  # whose counts are tokens
        tokens = np.frexp(counts)[1] if is_damped else np.rint(counts)
        return np.clip(tokens, 1, 2**31 - 1).astype(np.int32)

    def state(self) -> dict[str, Any]:
        rules = self.tag_rules
        return {
            "taggings": self.taggings,
            "interactions": self.interactions,
            "items": self.details,
            "item_names": self.items.names.to_frame(),
            "user_names": self.users.names.to_frame(),
            "tag_names": self.tags.names.to_frame(),
            "tag_rules": {
                "fold_case": rules.fold_case,
                "ignore": sorted(rules.ignore),
                "merge": [*rules.merge.items()],
                "min_count": rules.min_count,
            },
            "min_rating": self.min_rating,
            "tagger_cap": self.tagger_cap,
            "is_min_rating_given": self.is_min_rating_given,
            "rare_taggings": self.rare_taggings,
            "forgotten": sorted(self.forgotten),
            "report": self.report.state(),
            "spellings": self.spellings,
            "descriptions": self.descriptions,
            "read_options": self.read_options,
            "attributes": self.attributes,
            "journals": self.journals,
            "verdicts": self.verdicts,
            "sources": sorted(self.sources),
            "marginals": self.marginals and self.marginals._asdict(),
        }

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> "Encoded":
        rules = state["tag_rules"]
        return cls(
            state["taggings"],
            state["interactions"],
            state["items"],
            Vocabulary(state["item_names"].to_series()),
            Vocabulary(state["user_names"].to_series()),
            TagVocabulary(state["tag_names"].to_series(), rules["fold_case"]),
            TagRules.checked(
                rules["fold_case"], rules["ignore"], dict(rules["merge"]), rules["min_count"]
            ),
            state["min_rating"],
            ReadLog.from_state(state["report"]),
            state["tagger_cap"],
            state["rare_taggings"],
            frozenset(state["forgotten"]),
            state["is_min_rating_given"],
            state["spellings"],
            state["descriptions"],
            dict(state["read_options"]),
            attributes=state["attributes"],
            journals=dict(state["journals"]),
            verdicts=state["verdicts"],
            sources=frozenset(state["sources"]),
            marginals=state["marginals"] and Marginals(**state["marginals"]),
        )


def check_not_empty(report: ReadLog) -> None:
    if not any(report.taken.values()):
        reasons = "; ".join(map(str, report.skipped)) or "there are no rows"
        is_valid = all(skipped.was_asked_for for skipped in report.skipped)
        raise (NoRowsError if is_valid else DataError)(f"The data is empty: {reasons}.")


def table_of(name: str, parts: Sequence[Part], report: ReadLog) -> pl.DataFrame:
    parts = [part for part in parts if part.table == name]
    frames = [clean(part, report) for part in parts]
    if not frames:
        return pl.DataFrame(schema=dict.fromkeys(REQUIRED[name], NAMES))
    if len({frame.schema["text"] for frame in frames if "text" in frame.columns}) > 1:
        raise DataError("Some texts are lists of words and some are not. Give them all one way.")
    table = pl.concat(frames, how="diagonal")
    table = table.select(c for c in max((p.columns for p in parts), key=len) if c in table.columns)
    if "count" in table.columns:
        whole = table["count"].cast(pl.Int64, strict=False)
        if whole.eq_missing(table["count"]).all():
            table = table.with_columns(whole)
    return table


def attribute_tables(
    parts: Sequence[Part], items: Vocabulary, report: ReadLog
) -> tuple[pl.DataFrame | None, pl.DataFrame]:
    """As written, and with types. A catalogue's values override those in orders."""
    parts = sorted((p for p in parts if p.table == ATTRIBUTES), key=lambda p: "user" not in p.frame)
    if not parts:
        return None, _NO_ATTRIBUTES.to_frame()
    written = attributes.joined([attribute_rows(part) for part in parts])
    written = written.filter(pl.col("item").is_in(items.names.implode())).sort("item")
    typed = attributes.typed(
        written, max((p.dialect for p in parts), key=lambda d: d.is_hand_edited)
    )
    listed = [f"{one.name[:30]!r} ({attributes.kind_of(one)})" for one in typed.get_columns()[1:]]
    report.note(
        f"Kept as the items' attributes, unless --columns NAME= leaves one out: "
        f"{abridged(listed, _MOST_ATTRIBUTES_SHOWN)}"
    )
    return written, typed


def _thinned_counts(
    taggings: pl.DataFrame, uncapped: NDArray[np.int32], cap: int
) -> NDArray[np.int32]:
    """Returns the tokens, thinned so that no user has much more than `cap` of them.

    Tokens are allotted round-robin over a user's items, each item's most common tag first. Every
    post and every tag keeps one token whatever the cap, so that no item or tag drops out.
    """
    tokens, turn = pl.col("tokens"), pl.col("turn")
    round_robin = (
        taggings.select("user", "item", "tag", tokens=uncapped)
        .with_row_index()
        .sort(-pl.len().over("tag").cast(pl.Int64), "tag", "tokens")
        .with_columns(turn=pl.int_range(pl.len()).over("user", "item"))
        .sort("turn", "item", "user")
    )
    room = cap - (tokens.cum_sum() - tokens).over("user")
    capped = pl.max_horizontal(pl.min_horizontal(tokens, room), (turn == 0).cast(pl.Int32))
    would_drop_out = (tokens.max().over("tag") == 0) & pl.col("tag").is_first_distinct()
    return (
        round_robin.with_columns(
            tokens=pl.when(pl.col("user").is_null()).then(tokens).otherwise(capped)
        )
        .with_columns(tokens=(tokens + would_drop_out).cast(pl.Int32))
        .sort("index")["tokens"]
        .to_numpy()
    )


def digest(value: Any) -> str:
    """Hashes nested values, arrays and frames the same in every process, ignoring row order."""
    summary = hashlib.sha256()
    for part in _byte_chunks(value):
        summary.update(part)
    return summary.hexdigest()[:16]


def _byte_chunks(value: Any) -> Iterator[Any]:
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, csr_array):
        value = value.data, value.indices.astype(np.int64), value.indptr.astype(np.int64)
    if isinstance(value, Mapping):
        value = sorted(value.items())
    if isinstance(value, list | tuple):
        yield f"[{len(value)}".encode()
        for child in value:
            yield from _byte_chunks(child)
    elif isinstance(value, pl.DataFrame):
        total = value.hash_rows().to_numpy().sum() if len(value) else 0  # modulo 2**64
        yield f"{value.schema}{total};".encode()
    elif isinstance(value, np.ndarray) and value.dtype != object:
        yield f"{value.dtype}{value.shape}".encode()
        yield np.ascontiguousarray(value).ravel().view(np.uint8)
    elif value is None or isinstance(value, str | int | float | os.PathLike):
        yield f"{value!r};".encode()
    else:
        yield pickle.dumps(value)
