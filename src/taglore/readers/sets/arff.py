"""Multi-label ARFF, as Mulan and MEKA write it. A row is an item, and its features count words."""

import glob
import re
from dataclasses import dataclass
from itertools import takewhile

import polars as pl

from taglore.data.cleaning import LINE, Part
from taglore.data.report import abridged
from taglore.errors import DataError
from taglore.readers.delimited import read_lines
from taglore.readers.files import File
from taglore.readers.sets.folder import Folder
from taglore.readers.xml_files import elements

_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_START = re.compile(r"(?i)(?:\s*+%[^\n\r]*+)*+\s*@relation\s")
_ATTRIBUTE = re.compile(rf"(?i)@attribute\s+({_QUOTED}|[^\s{{]+)\s*(.*)")
_NO, _YES = r"""['"]?(?:0|f|false|no?)['"]?""", r"""['"]?(?:1|t|true|y|yes)['"]?"""
_BINARY = re.compile(rf"(?i)\{{\s*(?:{_NO}\s*,\s*{_YES}|{_YES}\s*,\s*{_NO})\s*\}}")
_ONE_FIRST = re.compile(rf"(?i)\{{\s*{_YES}\s*,\s*{_NO}\s*\}}")
_CELL = rf"""(?:{_QUOTED}|[^,'"])+"""
_SPACED_CELL = rf"""{_QUOTED}|[^,\s'"]+"""
_COMMENT = rf"""^((?:{_QUOTED}|[^%'"])*?)\s*%.*$"""
_WEIGHT = r"(\S)\s*[,\s]\s*\{\s*[\d.eE+-]+\s*\}$"
_SPLIT = re.compile(r"(?i)(.+?)[-_. ](?:train(?:ing)?|tra|test(?:ing)?|tst|val\w*|dev)[-_]?\d*")
_TAG_PREFIX = "TAG_"
_LABEL_LIKE = re.compile(r"(?i)tag_|label|class")
_NUMBERED = re.compile(r"(?i)(?:att|attr|feature|label|class)_?\d+")
_TRUTH = dict.fromkeys(("t", "true", "y", "yes"), 1.0) | dict.fromkeys(
    ("f", "false", "n", "no"), 0.0
)
_BYTES_PER_WORD = 16


@dataclass(frozen=True)
class _Header:
    relation: str
    names: list[str]
    kinds: list[str]  # as declared
    last_line: int


def recognises(folder: Folder) -> bool:
    return bool(_files(folder))


def read_parts(folder: Folder) -> list[Part]:
    lines = {file: read_lines(file, folder.context) for file in _without_splits(folder)}
    headers = {file: _header(file, rows) for file, rows in lines.items()}
    folder.used |= lines.keys()
    # Label1 of one set is not Label1 of another.
    needs_prefix = len({tuple(header.names) for header in headers.values()}) > 1
    parts = []
    for file, header in headers.items():
        prefix = f"{file.logical_path.stem}:" * needs_prefix
        attributes = _attributes(header, _labels(file, header, folder), prefix)
        body = lines[file].slice(header.last_line)
        if any(map(_ONE_FIRST.match, header.kinds)) and body["line"].str.starts_with("{").any():
            raise DataError(
                f"{file.name} declares {{1,0}} or {{true,false}}, so its sparse rows omit the "
                "ones. Swap them."
            )
        parts += _parts(file, body, attributes, folder)
    return parts


def _files(folder: Folder) -> list[File]:
    return [file for file in folder.files if _START.match(folder.context.preview(file))]


def _without_splits(folder: Folder) -> list[File]:
    """Mulan ships each set whole, and again as a training and a test part."""
    files = _files(folder)
    stems = {file.logical_path.stem for file in files}
    splits = [f for f in files if (m := _SPLIT.fullmatch(f.logical_path.stem)) and m[1] in stems]
    if splits:
        names = abridged([file.logical_path.name for file in splits], 4)
        folder.context.report.note(f"Left out as parts of a set that is there whole: {names}")
    folder.used.update(splits)
    return [file for file in files if file not in splits]


def _unquoted(text: str) -> str:
    return re.sub(r"\\(.)", r"\1", text[1:-1]) if re.fullmatch(_QUOTED, text) else text


def _header(file: File, lines: pl.DataFrame) -> _Header:
    ends = lines.filter(pl.col("line").str.contains(r"(?i)^@data\b"))[LINE]
    if ends.is_empty():
        raise DataError(f"{file.name} has no @data line.")
    above = lines["line"].head(ends[0]).to_list()
    found = [match for line in above if (match := _ATTRIBUTE.match(line))]
    relation = next((line for line in above if line.lower().startswith("@relation")), "")
    return _Header(relation, [_unquoted(m[1]) for m in found], [m[2] for m in found], ends[0])


def _labels(file: File, header: _Header, folder: Folder) -> set[str]:
    """Finds the labels from MEKA's -C, Mulan's XML file, or the trailing binary attributes."""
    names = header.names
    if (meka := re.search(r"-C\s+(-?[1-9]\d{0,8})", header.relation)) is not None:
        return set(names[: int(meka[1])] if int(meka[1]) > 0 else names[int(meka[1]) :])
    siblings = []
    if file.is_explicit and file.path is not None:
        stem = glob.escape(re.split(r"[-_.]", file.path.name)[0])
        siblings = [
            File.at(path, is_explicit=False) for path in file.path.parent.glob(f"{stem}*.xml")
        ]
    for other in (*folder.files, *siblings):
        if re.search(r"<labels\b", folder.context.preview(other)):
            listed = {
                label.get("name", "") for _, label in elements(other, folder.context, "label")
            }
            if listed and listed <= set(names):
                folder.used.add(other)
                return listed
    binary = [name for name, kind in zip(names, header.kinds, strict=True) if _BINARY.match(kind)]
    is_binary = set(binary).__contains__
    last = list(takewhile(is_binary, reversed(names)))
    label_like = list(takewhile(_LABEL_LIKE.match, last))
    if found := label_like or (last if len(binary) == len(last) < len(names) else []):
        folder.context.report.note(f"{file.name}: the last {len(found):,} attributes are the tags")
        return set(found)
    raise DataError(
        f"{file.name} does not say which attributes are labels. Put Mulan's XML file beside it, "
        "or add -C N to its @relation for the first N, or -C -N for the last N."
    )


def _attributes(header: _Header, labels: set[str], prefix: str) -> pl.DataFrame:
    """Returns each attribute's position (`at`), its `name` as a tag or word, and its `role`."""
    has_prefix = all(label.startswith(_TAG_PREFIX) for label in labels)
    rows = []
    for name, kind in zip(header.names, header.kinds, strict=True):
        binary = _BINARY.match(kind)
        if name in labels:
            role, name = "tag", name.removeprefix(_TAG_PREFIX * has_prefix)
        elif binary or kind.lower().startswith(("numeric", "integer", "real")):
            role = "word"
        else:
            role = "text" if kind.lower().startswith("string") else "other"
        rows.append((prefix + name if _NUMBERED.fullmatch(name) else name, role))
    schema = {"name": pl.String, "role": pl.String}
    return pl.DataFrame(rows, schema, orient="row").with_row_index("at")


def _parts(file: File, lines: pl.DataFrame, attributes: pl.DataFrame, folder: Folder) -> list[Part]:
    report, line = folder.context.report, pl.col("line")
    if lines["line"].str.contains("%", literal=True).any():
        lines = lines.with_columns(line.str.replace(_COMMENT, "${1}"))
    rows = lines.filter(line != "")
    if rows["line"].str.contains(_WEIGHT).any():
        report.note(f"{file.name}: the rows' weights were left out")
        rows = rows.with_columns(line.str.replace(_WEIGHT, "${1}"))
    rows = rows.with_columns(
        item=f"{file.logical_path.stem}:" + pl.int_range(1, pl.len() + 1).cast(pl.String)
    )
    cells, broken = _cells(rows, len(attributes))
    report.skip(file.name, "skipped for not fitting the attributes", broken)
    rows = rows.filter(~pl.col(LINE).is_in(broken.implode()))
    cells = cells.join(attributes, on="at", maintain_order="left")
    value = pl.col("value").str.strip_chars("'\"").str.to_lowercase()
    truth = value.replace_strict(_TRUTH, default=None, return_dtype=pl.Float64)
    cells = cells.with_columns(count=value.cast(pl.Float64, strict=False).fill_null(truth))
    unreadable = cells.filter(pl.col("role") == "tag", pl.col("count").is_null())[LINE]
    report.skip(file.name, "kept without a label that is neither true nor false", unreadable)
    tags = cells.filter(pl.col("role") == "tag", pl.col("count") > 0)

    words = cells.filter(pl.col("role") == "word", pl.col("count") != 0)
    counts, texts = words["count"], cells.filter(role="text")
    if len(words) and ((counts > 0) & (counts % 1 == 0)).all():
        file.budget.spend(_BYTES_PER_WORD * min(float(counts.sum()), 2**60))
        repeated = words.select(LINE, text=pl.col("name").repeat_by(counts.cast(pl.UInt32)))
        texts = repeated.explode("text").group_by(LINE).agg("text")
    elif len(texts):
        bare = pl.Series(
            [_unquoted(text) for text in texts["value"].str.replace_all(r"\\[nrt]", " ")]
        )
        texts = texts.select(LINE, text=bare).group_by(LINE).agg(pl.col("text").str.join("\n"))
    else:
        report.note(f"{file.name}: the features do not count words, and were left out")
        texts = texts.select(LINE)
    dialect = folder.context.dialect()
    ids = rows[LINE, "item"]
    taggings = tags.select(LINE, tag="name").join(ids, on=LINE, maintain_order="left")
    items = ids.join(texts, on=LINE, how="left", maintain_order="left")
    return [
        Part("taggings", taggings, file.name, dialect),
        Part("items", items, file.name, dialect),
    ]


def _cells(rows: pl.DataFrame, width: int) -> tuple[pl.DataFrame, pl.Series]:
    """Returns the position (`at`) and `value` of each non-zero cell, and the malformed lines."""
    line, cell = pl.col("line"), pl.col("cell")
    is_sparse = line.str.starts_with("{")
    sparse = rows.filter(is_sparse)
    inner = line.str.extract(rf"""^\{{((?:{_QUOTED}|[^}}'"])*)\}}""")
    pairs = sparse.select(LINE, cell=inner.fill_null("?").str.extract_all(_CELL)).explode("cell")
    pairs = pairs.with_columns(cell.str.strip_chars()).filter(cell != "")
    pairs = pairs.select(
        LINE,
        at=cell.str.extract(r"^(\d+)\s").cast(pl.UInt32, strict=False),
        value=cell.str.replace(r"^\d+\s+", ""),
    )
    dense = rows.filter(~is_sparse).with_columns(cell=line.str.extract_all(_CELL))
    is_whole = cell.list.len() == width
    if not dense.select(is_whole.all()).item():  # Weka also takes tabs and spaces
        dense = dense.with_columns(
            pl.when(is_whole).then(cell).otherwise(line.str.extract_all(_SPACED_CELL))
        )
    dense = dense.drop("line")
    values = dense.filter(is_whole).explode("cell").with_row_index("at")
    values = values.select(LINE, pl.col("at") % max(width, 1), value=cell.str.strip_chars())
    outside = pairs.filter((pl.col("at") >= width).fill_null(True))
    broken = pl.concat([outside[LINE], dense.filter(~is_whole)[LINE]]).unique().sort()
    cells = pl.concat([pairs, values]).filter(~pl.col("value").is_in(["0", "?"]))
    return cells.filter(~pl.col(LINE).is_in(broken.implode())), broken
