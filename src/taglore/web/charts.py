"""Lays out the graph of related tags and the training traces, which the templates then draw."""

import re
import unicodedata
from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

Row = dict[str, Any]

N_COLOURS = 6  # in the style sheet, which has a seventh, grey

# In ems, by the widest of the usual sans-serif fonts, since the reader's is unknown.
_LETTER_WIDTHS = {
    **dict.fromkeys("ijlI .,:;'!|", 0.32),
    **dict.fromkeys("frt-()/", 0.41),
    **dict.fromkeys("cszJ", 0.54),
    **dict.fromkeys("mwMW@%#+&…", 0.98),
}
_BREAKABLE = re.compile(r"[^\s/_-]+[\s/_-]*|[\s/_-]+")

_GRAPH_FONT, _GRAPH_LINE, _LABEL_WIDTH, _LABEL_LINES = 14, 16, 10.5, 4  # the width is in ems
_RING = np.array([125, 160])
_TRACE_SIZE = np.array([240, 90])


def width_of(text: str) -> float:
    """An upper estimate, in ems."""
    return sum(
        _LETTER_WIDTHS.get(letter)
        or (
            1
            if unicodedata.east_asian_width(letter) in "WF"
            else 0.76
            if letter.isupper()
            else 0.64
        )
        for letter in text
    )


def wrapped(text: str, width: float, most_lines: int) -> list[str]:
    """Lines of at most `width` ems. They break after spaces and hyphens, or else within a word."""
    lines = [""]
    for word in _BREAKABLE.findall(text):
        for part in word if width_of(word.rstrip()) > width else [word]:
            if lines[-1] and width_of((lines[-1] + part).rstrip()) > width:
                if len(lines) == most_lines:
                    return [*map(str.strip, lines[:-1]), f"{lines[-1][:-2].strip()}…"]
                lines.append("")
            lines[-1] += part
    return [line.strip() for line in lines]


def fits(text: str, width: float, most_lines: int) -> bool:
    """Whether it can be wrapped with no word broken or left out."""
    is_narrow = all(width_of(word.rstrip()) <= width for word in _BREAKABLE.findall(text))
    return is_narrow and len(wrapped(text, width, most_lines + 1)) <= most_lines


def tag_graph(name: str, related: Sequence[Row], among_them: Sequence[Row]) -> Row:
    """Place a tag's neighbours in a ring, ordered greedily so that linked ones are adjacent."""
    related = [row for row in related if _strength(row) > 0] or related
    related = sorted(related, key=_strength, reverse=True)
    places = {row["related"]: place for place, row in enumerate(related)}
    links = np.zeros((len(related), len(related)))
    for row in among_them:
        if row["tag"] in places and row["related"] in places:
            ends = places[row["tag"]], places[row["related"]]
            links[ends] = links[ends[::-1]] = max(_strength(row), 0)
    order = [0]
    while len(order) < len(related):
        order.append(max(set(range(len(related))) - set(order), key=links[order[-1]].__getitem__))
    angles = 2 * np.pi * (np.argsort(order) / len(related) - 0.25)
    points = (_RING * np.stack([np.cos(angles), np.sin(angles)], axis=1)).round(1)
    strongest = max(_strength(related[0]), 1e-9)
    nodes: list[Row] = [
        row
        | _label_beside(row["related"], *point)
        | {"at": point, "strength": _strength(row)}
        | {"width": round(0.5 + 3.5 * max(_strength(row), 0) / strongest, 1)}
        for row, point in zip(related, points, strict=True)
    ]
    reach = _RING[0] + 14 + _GRAPH_FONT * _LABEL_WIDTH
    top = min(node["y"] for node in nodes) - _GRAPH_LINE
    bottom = max(_RING[1] / 3, *(node["y"] + _GRAPH_LINE * len(node["lines"]) for node in nodes))
    return {
        "box": (-reach, top, 2 * reach, bottom - top),
        "name": (lines := wrapped(name, _LABEL_WIDTH, _LABEL_LINES)),
        "name_size": (round(16 * max(map(width_of, lines))) + 16, _GRAPH_LINE * len(lines) + 12),
        "nodes": nodes,
        "edges": [(points[a], points[b]) for a, b in np.argwhere(np.triu(links) > 0)],
    }


def _label_beside(name: str, x: float, y: float) -> Row:
    """It grows away from the ring. `y` is the baseline of its first line."""
    lines, side = wrapped(name, _LABEL_WIDTH, _LABEL_LINES), int(np.sign(x))
    lean = y / _RING[1]  # from -1 at the top to 1 at the bottom
    middle = y + lean * (_GRAPH_LINE * (len(lines) - 1) / 2 + (3 if side else 20)) * abs(lean) ** 3
    return {
        "lines": lines,
        "x": x + 12 * side,
        "y": round(middle - _GRAPH_LINE * (len(lines) - 1) / 2 + 5, 1),
        "anchor": ("middle", "start", "end")[side],
    }


def _strength(row: Row) -> float:
    return row["prior"] if row["correlation"] is None else row["correlation"]


def trace(table: pl.DataFrame) -> Row:
    """Plot the training objective against the sweep, with a line for each chain."""
    measure = next(name for name in table.columns if name not in ("chain", "sweep"))
    values = table.select("sweep", measure).to_numpy().astype(np.float64)
    low, high = np.nanmin(values, axis=0), np.nanmax(values, axis=0)
    scaled = np.nan_to_num((values - low) / np.maximum(high - low, 1e-9))
    points = (scaled * [1, -1] + [0, 1]) * _TRACE_SIZE
    chains = [table["chain"].to_numpy() == chain for chain in table["chain"].unique()]
    return {
        "measure": measure.replace("_", " "),
        "lines": [" ".join(f"{x:.1f},{y:.1f}" for x, y in points[own]) for own in chains],
        "sweeps": (int(low[0]), int(high[0])),
        "ends": np.mean([values[own, 1][[0, -1]] for own in chains], axis=0).tolist(),
    }
