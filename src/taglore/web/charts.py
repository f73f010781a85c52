"""Where things stand in the pages' drawings. The templates turn these into SVG."""

import textwrap
from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

Row = dict[str, Any]
Floats = NDArray[np.float64]

_MOST_BUBBLES, _N_COLOURS = 80, 6
_SMALLEST_BUBBLE, _USUAL_BUBBLE, _GAP = 31, 39, 3
_LETTER = 6.3  # its usual width in a bubble
_RING, _RING_CENTRE = np.array([150, 138]), np.array([270, 172])
_TRACE_SIZE = np.array([240, 90])


def topic_map(topics: Sequence[Row], likeness: Floats) -> Row:
    """Bubbles as large as their topics, near and coloured like those that share their items."""
    from scipy.cluster.hierarchy import fcluster, linkage

    shown = sorted((t for t in topics if t["share"] > 0), key=lambda t: -t["share"])[:_MOST_BUBBLES]
    numbers, shares = [t["topic"] for t in shown], np.array([t["share"] for t in shown])
    profiles = np.sqrt(likeness[np.ix_(numbers, numbers)] * (1 - np.eye(len(shown))))
    profiles += np.diag(profiles.max(axis=1, initial=1e-9))
    profiles /= np.linalg.norm(profiles, axis=1, keepdims=True)
    radii = np.clip(_USUAL_BUBBLE * np.sqrt(shares / shares.mean()), _SMALLEST_BUBBLE, 90)
    radii *= 1.3 if len(shown) < 25 else 1
    places = _packed(_flattened(profiles), radii)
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


def _flattened(profiles: Floats) -> Floats:
    if len(profiles) < 5:
        return np.stack(
            [np.arange(len(profiles)), np.arange(len(profiles)) % 2], axis=1, dtype=np.float64
        )
    from sklearn.manifold import TSNE

    perplexity = min(12, (len(profiles) - 1) / 2)
    places = TSNE(
        perplexity=perplexity, init="random", method="exact", random_state=0
    ).fit_transform(profiles)
    places = (places - places.mean(axis=0)).astype(np.float64)
    return places @ np.linalg.svd(places, full_matrices=False)[2].T


def _packed(places: Floats, radii: Floats) -> Floats:
    """Drawn together into a wide oval, and pushed apart until none overlap."""
    places = (places - places.mean(axis=0)) / (places.std(axis=0) + 1e-9)
    places = places * np.sqrt(np.sum(radii**2)) * [0.9, 0.45]
    apart = radii[:, None] + radii + _GAP
    for step in range(400):
        places *= 1 - np.array([0.004, 0.014]) * max(1 - step / 300, 0)
        offsets = places[:, None] - places
        distances = np.linalg.norm(offsets, axis=2) + 1e-9
        places += 0.4 * np.einsum(
            "ij,ijk->ik", np.maximum(apart - distances, 0) / distances, offsets
        )
    return places


def _label(topic: Row, radius: float) -> list[tuple[str, bool]]:
    """Lines of text, and whether each is of the first name."""
    names = topic["tags"] or [t or i for t, i in zip(topic["titles"], topic["items"], strict=True)]
    width, n_lines = int(1.85 * radius / _LETTER), 2 if radius < 36 else 3
    lines: list[tuple[str, bool]] = []
    for place, name in enumerate(names[:3]):
        wrapped = textwrap.wrap(name, width, break_long_words=False)
        if place and (
            len(lines) + len(wrapped) > n_lines or max(map(len, wrapped), default=0) > width
        ):
            break
        lines += [(_shortened(line, width + 1), not place) for line in wrapped[:n_lines]]
    return lines


def _shortened(text: str, length: int) -> str:
    return text if len(text) <= length else f"{text[: length - 1]}…"


def tag_graph(related: Sequence[Row], among_them: Sequence[Row]) -> Row:
    """A tag's neighbours in a ring round it, in an order that keeps the linked ones together."""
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
    points, strongest = (
        (_RING_CENTRE + _RING * directions).round(1),
        max(_strength(related[0]), 1e-9),
    )
    nodes = [
        row
        | {
            "at": point,
            "label": _shortened(row["related"], 17),
            "label_at": (point + direction * [11, 17] + [0, 5]).round(1),
            "anchor": "middle"
            if abs(direction[0]) < 0.1
            else "start"
            if direction[0] > 0
            else "end",
            "width": round(0.5 + 3.5 * max(_strength(row), 0) / strongest, 1),
        }
        for row, point, direction in zip(related, points, directions, strict=True)
    ]
    edges = [(points[a], points[b]) for a, b in np.argwhere(np.triu(links) > 0)]
    return {"centre": _RING_CENTRE, "nodes": nodes, "edges": edges}


def _strength(row: Row) -> float:
    return row["prior"] if row["correlation"] is None else row["correlation"]


def trace(table: pl.DataFrame) -> Row:
    """A line a chain, of the model's measure of fit."""
    measure = next(name for name in table.columns if name not in ("chain", "sweep"))
    values = table.select("sweep", measure).to_numpy().astype(np.float64)
    low, high = np.nanmin(values, axis=0), np.nanmax(values, axis=0)
    points = (
        np.nan_to_num((values - low) / np.maximum(high - low, 1e-9)) * [1, -1] + [0, 1]
    ) * _TRACE_SIZE
    chains = table["chain"].to_numpy()
    return {
        "measure": measure.replace("_", " "),
        "lines": [
            " ".join(f"{x:.1f},{y:.1f}" for x, y in points[chains == c]) for c in np.unique(chains)
        ],
        "sweeps": (int(low[0]), int(high[0])),
        "values": (low[1], high[1]),
    }
