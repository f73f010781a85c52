"""Lays out the pages' charts and highlighted texts, which the templates then draw."""

import re
import textwrap
from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from taglore.answers.explain import clearly_credited, credited_pieces
from taglore.data.tokenizer import without_markup

Row = dict[str, Any]
Floats = NDArray[np.float64]

_N_COLOURS = 6  # in a highlighted text, any further tags share a seventh, grey
_MAX_BUBBLES = 80
_MIN_RADIUS, _MEAN_RADIUS, _GAP = 31, 39, 3
_LETTER_WIDTH = 6.3
_RING, _RING_CENTRE = np.array([150, 138]), np.array([270, 172])
_TRACE_SIZE = np.array([240, 90])
_BREAK = re.compile(r"\n\s*\n|(?i:</(?:p|li|pre|h\d)>)")


def topic_map(topics: Sequence[Row], similarity: Floats) -> Row:
    """A bubble for each topic: sized by share, placed by t-SNE and coloured by Ward clustering."""
    from scipy.cluster.hierarchy import fcluster, linkage

    shown = sorted((t for t in topics if t["share"] > 0), key=lambda t: -t["share"])[:_MAX_BUBBLES]
    numbers, shares = [t["topic"] for t in shown], np.array([t["share"] for t in shown])
    profiles = np.sqrt(similarity[np.ix_(numbers, numbers)] * (1 - np.eye(len(shown))))
    profiles += np.diag(profiles.max(axis=1, initial=1e-9))
    profiles /= np.linalg.norm(profiles, axis=1, keepdims=True)
    radii = np.clip(_MEAN_RADIUS * np.sqrt(shares / shares.mean()), _MIN_RADIUS, 90)
    radii *= 1.3 if len(shown) < 25 else 1
    places = _packed(_embedded_in_2d(profiles), radii)
    colours = np.zeros(1, np.int32)
    if len(shown) > 1:
        colours = fcluster(linkage(profiles, "ward"), min(_N_COLOURS, len(shown) // 2), "maxclust")
    low, high = (places - radii[:, None]).min(axis=0), (places + radii[:, None]).max(axis=0)
    width, height = (high - low + 2 * _GAP).round().astype(int)
    places += _GAP - low
    bubbles = [
        topic | {"x": x, "y": y, "r": r, "colour": colour % _N_COLOURS, "lines": _label(topic, r)}
        for topic, (x, y), r, colour in zip(
            shown, places.round(1), radii.round(1), colours, strict=True
        )
    ]
    return {"bubbles": bubbles, "width": width, "height": height}


def _embedded_in_2d(profiles: Floats) -> Floats:
    if len(profiles) < 5:
        return np.array([(n, n % 2) for n in range(len(profiles))], np.float64)
    from sklearn.manifold import TSNE

    perplexity = min(12, (len(profiles) - 1) / 2)
    tsne = TSNE(perplexity=perplexity, init="random", method="exact", random_state=0)
    places = tsne.fit_transform(profiles)
    places = (places - places.mean(axis=0)).astype(np.float64)
    return places @ np.linalg.svd(places, full_matrices=False)[2].T


def _packed(places: Floats, radii: Floats) -> Floats:
    """A force layout pulls the circles into a wide oval, and pushes overlapping ones apart."""
    places = (places - places.mean(axis=0)) / (places.std(axis=0) + 1e-9)
    places = places * np.sqrt(np.sum(radii**2)) * [0.9, 0.45]
    min_distances = radii[:, None] + radii + _GAP
    for step in range(400):
        places *= 1 - np.array([0.004, 0.014]) * max(1 - step / 300, 0)
        offsets = places[:, None] - places
        distances = np.linalg.norm(offsets, axis=2) + 1e-9
        overlaps = np.maximum(min_distances - distances, 0)
        places += 0.4 * np.einsum("ij,ijk->ik", overlaps / distances, offsets)
    return places


def _label(topic: Row, radius: float) -> list[tuple[str, bool]]:
    """The lines of a bubble's label, each with whether it belongs to the topic's top name."""
    names = topic["tags"] or [t or i for t, i in zip(topic["titles"], topic["items"], strict=True)]
    width, n_lines = int(1.85 * radius / _LETTER_WIDTH), 2 if radius < 36 else 3
    lines: list[tuple[str, bool]] = []
    for place, name in enumerate(names[:3]):
        wrapped = textwrap.wrap(name, width, break_long_words=False)
        is_too_wide = any(len(line) > width for line in wrapped)
        if place and (is_too_wide or len(lines) + len(wrapped) > n_lines):
            break
        lines += [(_shortened(line, width + 1), not place) for line in wrapped[:n_lines]]
    return lines


def _shortened(text: str, length: int) -> str:
    return text if len(text) <= length else f"{text[: length - 1]}…"


def tag_graph(related: Sequence[Row], among_them: Sequence[Row]) -> Row:
    """Place a tag's neighbours in a ring, ordered greedily so that linked ones are adjacent."""
    related = [row for row in related if _strength(row) > 0] or related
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
    directions = np.stack([np.cos(angles), np.sin(angles)], axis=1)
    points = (_RING_CENTRE + _RING * directions).round(1)
    strongest = max(_strength(related[0]), 1e-9)
    nodes = [
        {
            **row,
            "at": point,
            "label": _shortened(row["related"], 17),
            "label_at": (point + np.array([11 * dx, 17 * dy + 5])).round(1),
            "anchor": "middle" if abs(dx) < 0.1 else "start" if dx > 0 else "end",
            "width": round(0.5 + 3.5 * max(_strength(row), 0) / strongest, 1),
        }
        for row, point, (dx, dy) in zip(related, points, directions, strict=True)
    ]
    edges = [(points[a], points[b]) for a, b in np.argwhere(np.triu(links) > 0)]
    return {"centre": _RING_CENTRE, "nodes": nodes, "edges": edges}


def _strength(row: Row) -> float:
    return row["prior"] if row["correlation"] is None else row["correlation"]


def trace(table: pl.DataFrame) -> Row:
    """Plot the training objective against the sweep, with a line for each chain."""
    measure = next(name for name in table.columns if name not in ("chain", "sweep"))
    values = table.select("sweep", measure).to_numpy().astype(np.float64)
    low, high = np.nanmin(values, axis=0), np.nanmax(values, axis=0)
    scaled = np.nan_to_num((values - low) / np.maximum(high - low, 1e-9))
    points = (scaled * [1, -1] + [0, 1]) * _TRACE_SIZE
    chains = table["chain"].to_numpy()
    return {
        "measure": measure.replace("_", " "),
        "lines": [
            " ".join(f"{x:.1f},{y:.1f}" for x, y in points[chains == c]) for c in np.unique(chains)
        ],
        "sweeps": (int(low[0]), int(high[0])),
        "values": (low[1], high[1]),
    }


class Piece(NamedTuple):
    text: str
    tag: str | None = None
    is_clear: bool = False


def highlighted(text: str, words: list[Row]) -> Row:
    """Split a text, less its markup, into paragraphs of pieces. `words` are rows of `explain`."""
    words = [word for word in words if word["tag"] is not None]
    by_use = Counter(word["tag"] for word in words).most_common()
    clear = {word["start"] for word in words and clearly_credited(words)}
    pieces = credited_pieces(text, words)
    # NUL marks each break while the markup is removed, as a break may lie inside an HTML comment.
    stripped = without_markup([_BREAK.sub("\0", piece.replace("\0", "")) for piece, _ in pieces])
    paragraphs: list[list[Piece]] = [[]]
    for shown, (_, word) in zip(stripped, pieces, strict=True):
        if word is not None:
            paragraphs[-1].append(Piece(shown, word["tag"], word["start"] in clear))
            continue
        first, *others = shown.split("\0")
        paragraphs[-1].append(Piece(first))
        paragraphs += [[Piece(other)] for other in others]
    return {
        "paragraphs": [pieces for pieces in paragraphs if any(p.text.strip() for p in pieces)],
        "colours": {tag: min(place, _N_COLOURS) for place, (tag, _) in enumerate(by_use)},
    }
