"""The read report, which says which rows were used and which were left out."""

from copy import deepcopy
from dataclasses import dataclass, field, replace
from typing import Any

IGNORED, RARE = "left out by ignore_tags", "left out by min_tag_count"  # reasons, which are stored

_MAX_FILES_SHOWN = 20
_OTHERS = " and later parts"
_STORED = ("source", "reason", "rows", "first")  # of `Skipped`


@dataclass(frozen=True)
class Skipped:
    """Rows, or values in them, that were left out for one reason."""

    source: str
    reason: str
    rows: int
    first: str | None = None  # such as "line 12"

    @property
    def was_asked_for(self) -> bool:
        return self.reason in (IGNORED, RARE)

    def __str__(self) -> str:
        where = f", first at {self.first}" if self.first else ""
        return f"{self.source}: {counted(self.rows, 'row')} {self.reason}{where}"


@dataclass(repr=False)
class ReadReport:
    """Rows taken into each table, and everything that was left out."""

    taken: dict[str, int] = field(default_factory=dict)
    skipped: list[Skipped] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # how the data was understood
    unused_files: list[str] = field(default_factory=list)

    def __repr__(self) -> str:
        return "\n".join(self.lines())

    def lines(self) -> list[str]:
        nouns = {"taggings": "tagging", "interactions": "interaction", "items": "item description"}
        taken = [counted(rows, nouns[table]) for table, rows in self.taken.items() if rows]
        lines = [
            f"Read {', '.join(taken)}.",
            *(f"{line}." for line in (*self.notes, *self.skipped)),
        ]
        if self.unused_files:
            lines.append(f"Not used: {abridged(self.unused_files, _MAX_FILES_SHOWN)}.")
        return lines


@dataclass(repr=False)
class ReadLog(ReadReport):
    """The report with the methods that readers use to fill it in."""

    warnings: dict[str, None] = field(default_factory=dict, compare=False)  # which are not stored

    def note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)

    def warn(self, text: str) -> None:
        """A note on what may have been misread, for which Python also warns."""
        self.note(text)
        self.warnings |= {text: None}

    def skip(self, source: str, reason: str, lines: Any, unit: str = "line") -> None:
        """Records the rows at these line numbers as skipped, unless that is already recorded."""
        if len(lines):
            skipped = Skipped(source, reason, len(lines), f"{unit} {lines[0]}")
            if skipped not in self.skipped:
                self.skipped.append(skipped)

    def include(self, other: "ReadLog") -> None:
        """Adds the report on other parts. What many parts have in common is said once."""
        said = {note.partition(": ")[2] or note for note in self.notes}
        self.notes += [
            note for note in other.notes if (note.partition(": ")[2] or note) not in said
        ]
        self.warnings |= {text: None for text in other.warnings if text in self.notes}
        self.unused_files += other.unused_files
        by_reason: dict[str, Skipped] = {}
        for one in self.skipped + other.skipped:
            if first := by_reason.get(one.reason):
                source = first.source.removesuffix(_OTHERS) + _OTHERS
                one = replace(first, source=source, rows=first.rows + one.rows)
            by_reason[one.reason] = one
        self.skipped = [*by_reason.values()]

    def state(self) -> dict[str, Any]:
        skipped = [{key: getattr(one, key) for key in _STORED} for one in self.skipped]
        return {
            "taken": self.taken,
            "skipped": skipped,
            "notes": self.notes,
            "unused_files": self.unused_files,
        }

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> "ReadLog":
        skipped = [Skipped(*(one[key] for key in _STORED)) for one in state["skipped"]]
        return cls(dict(state["taken"]), skipped, state["notes"], state["unused_files"])

    def copied(self) -> ReadReport:
        """Returns a copy, so that a user cannot change the data's own report."""
        return ReadReport(*deepcopy((self.taken, self.skipped, self.notes, self.unused_files)))


def abridged(names: list[str], limit: int) -> str:
    rest = f" and {len(names) - limit:,} more" if len(names) > limit else ""
    return ", ".join(names[:limit]) + rest


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
