"""RIS, which reference managers and databases of papers export. Keywords are the tags."""

import re
from collections.abc import Iterator
from typing import Any

from taglore.errors import DataError
from taglore.readers.context import ReadContext, Table
from taglore.readers.files import File
from taglore.readers.records import frame_of
from taglore.readers.tag_lists import split_one

_START = r"(?m)^TY  -"
_ROLES = "item", "title", "text", "url", "tags"
_FIELDS = {
    "title": ("title", "primary_title", "short_title"),
    "text": ("abstract", "notes_abstract"),
    "year": ("year", "publication_year"),
    "journal": ("journal_name", "secondary_title", "alternate_title3"),
}


def recognises(preview: str) -> bool:
    return re.search(_START + r".*\s+[A-Z][A-Z\d]  -", preview) is not None


def read_tables(file: File, context: ReadContext) -> Iterator[Table]:
    import rispy

    # One at a time, since rispy drops a last record that lacks its end, and merges any other.
    before, *blocks = re.split(f"(?={_START[4:]})", context.utf8(file).decode(), flags=re.MULTILINE)
    records, lines, line = [], [], before.count("\n") + 1
    titles: dict[str, str | None] = {}
    for block in blocks:
        filled = "\n".join(one for one in block.splitlines() if one.strip())
        try:
            record = _record(rispy.loads(f"{filled}\nER  - ")[0])
        except (KeyError, ValueError, TypeError):
            raise DataError(f"{file.name}, line {line}: the record is not valid RIS.") from None
        # Each export numbers its own records, and files get pasted together.
        if titles.setdefault(record["item"], record["title"]) != record["title"]:
            record["item"] = f"{record['item']} (line {line})"
        records.append(record)
        lines.append(line)
        line += block.count("\n")
    # Some databases write all of a record's keywords on one line.
    is_listed = all(len(one["tags"]) < 2 and ";" not in "".join(one["tags"]) for one in records)
    has_lists = any("".join(one["tags"]).count(",") > 1 for one in records)
    separator = context.tag_separator or ("," if is_listed and has_lists else ";")
    for record in records:
        record["tags"] = [tag for text in record["tags"] for tag in split_one(text, separator)]
    roles = {role: role for role in _ROLES}
    yield Table(
        frame_of(records, lines), file.name, context.dialect(), is_personal=True, roles=roles
    )


def _record(entry: dict[str, Any]) -> dict[str, Any]:
    record = {
        name: next(filter(None, map(entry.get, fields)), None) for name, fields in _FIELDS.items()
    }
    doi = re.sub(r"(?i)^(?:https?://(?:dx\.)?doi\.org/|doi:\s*)", "", entry.get("doi", ""))
    url = next(iter(entry.get("urls", ())), None) or (f"https://doi.org/{doi}" if doi else None)
    return {
        "item": doi or entry.get("id") or entry.get("accession_number") or url or record["title"],
        "url": url,
        "tags": entry.get("keywords", []),
    } | {name: value for name, value in record.items() if value or name in _ROLES}
