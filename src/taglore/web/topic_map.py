"""Lays out the map of topics: a labelled bubble for each, in coloured groups of like ones."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from taglore.web.charts import N_COLOURS, Row, fits, width_of, wrapped

Floats = NDArray[np.float64]

_MAX_BUBBLES = 60
_MEAN_RADIUS, _MAX_RADIUS, _GAP = 46, 95, 3
_FONT, _LINE = 12, 14
_LABEL_WIDTHS, _LINES_A_NAME = (5, 6, 7, 8, 9, 11), 3  # the widths are in ems
_APART = 0.35  # added to the distance between topics of different groups


def topic_map(topics: Sequence[Row], similarity: Floats) -> Row:
    """Bubbles are sized by share, grouped by Ward clustering and placed by metric scaling."""
    shown = sorted((t for t in topics if t["share"] > 0), key=lambda t: -t["share"])[:_MAX_BUBBLES]
    numbers, shares = [t["topic"] for t in shown], np.array([t["share"] for t in shown])
    profiles = np.sqrt(similarity[np.ix_(numbers, numbers)] * (1 - np.eye(len(shown))))
    profiles += np.diag(profiles.max(axis=1, initial=1e-9))
    profiles /= np.linalg.norm(profiles, axis=1, keepdims=True)
    groups = _groups(profiles, shares)
    wanted = np.minimum(_MEAN_RADIUS * np.sqrt(shares / shares.mean()), _MAX_RADIUS)
    firsts = Counter(name for topic in shown for name in topic["names"][:1])
    labels = [_label(t["names"], radius, firsts) for t, radius in zip(shown, wanted, strict=True)]
    radii = np.maximum(wanted, [_radius_around(label) for label in labels])
    distances = _distances(profiles) + _APART * (groups[:, None] != groups)
    places = _packed(_scaled_to_2d(distances), radii)
    low, high = (places - radii[:, None]).min(axis=0), (places + radii[:, None]).max(axis=0)
    width, height = (high - low + 2 * _GAP).round().astype(int)
    bubbles = [
        topic | {"x": x, "y": y, "r": radius, "colour": group, "lines": label}
        for topic, (x, y), radius, group, label in zip(
            shown, (places + _GAP - low).round(1), radii.round(1), groups, labels, strict=True
        )
    ]
    return {"bubbles": bubbles, "width": width, "height": height, "legend": _legend(bubbles)}


def distinct_names(topics: Sequence[Row]) -> list[list[str]]:
    """Each topic's top tags or titles, reordered so that no two topics begin with the same two.

    Where topics share their first, each takes next the highest that the others rank lower.
    """
    listed = [
        topic["tags"]
        or topic.get("words")
        or [t or i for t, i in zip(topic["titles"], topic["items"], strict=True)]
        for topic in topics
    ]
    found: dict[int, list[str]] = {}
    for number in sorted(range(len(topics)), key=lambda number: -topics[number]["share"]):
        first, rest = listed[number][:1], listed[number][1:]
        rivals = [own for other, own in enumerate(listed) if other != number and own[:1] == first]
        # "female vocalist" would tell nothing beside "female vocalists".
        rest = sorted(rest, key=lambda name: first[0].startswith(name) or name.startswith(first[0]))
        taken = [set(own[:2]) for own in found.values()]
        free = [name for name in rest if {*first, name} not in taken]
        telling = [n for n in free[:3] if not any(n in own[: rest.index(n) + 2] for own in rivals)]
        second = (telling or free or [f"topic {topics[number]['topic']}"] * bool(rivals))[:1]
        found[number] = list(dict.fromkeys(first + second + rest))[:3]
    return [found[number] for number in range(len(topics))]


def _groups(profiles: Floats, shares: Floats) -> NDArray[np.intp]:
    """Numbered from the largest."""
    from scipy.cluster.hierarchy import fcluster, linkage

    if len(profiles) < 2:
        return np.zeros(len(profiles), np.intp)
    found = fcluster(linkage(profiles, "ward"), min(N_COLOURS, len(profiles) // 2), "maxclust") - 1
    return np.argsort(np.argsort(-np.bincount(found, shares)))[found]


def _legend(bubbles: list[Row]) -> dict[int, list[str]]:
    """By colour: the names that lead its topics, and less so the other colours' topics."""
    weights: dict[int, Counter[str]] = {}
    for one in sorted(bubbles, key=lambda one: one["colour"]):
        own = weights.setdefault(int(one["colour"]), Counter())
        own.update({name: one["share"] / rank for rank, name in enumerate(one["names"], start=1)})
    total = sum(weights.values(), Counter[str]())
    return {
        colour: sorted(own, key=lambda name: -(own[name] ** 2) / total[name])[:3]
        for colour, own in weights.items()
    }


def _label(names: list[str], radius: float, firsts: Counter[str]) -> list[tuple[str, bool]]:
    """Its lines, each with whether to stress it. A third name is shown only if it fits the radius.

    The first name is stressed, or else the second if other topics have the same first.
    """
    stressed = int(len(names) > 1 and firsts[names[0]] > 1)

    def tightest(names: list[str]) -> list[tuple[str, bool]]:
        ways = (
            [
                (line, n == stressed)
                for n, name in enumerate(names)
                for line in wrapped(name, w, _LINES_A_NAME)
            ]
            for w in _LABEL_WIDTHS
            if w == _LABEL_WIDTHS[-1] or all(fits(name, w, _LINES_A_NAME) for name in names)
        )
        return min(ways, key=_radius_around)

    needs_comma = len(names) > 2 and not stressed  # as the last two then look alike
    longer = tightest([names[0], f"{names[1]},", names[2]] if needs_comma else names)
    return longer if _radius_around(longer) <= radius else tightest(names[:2])


def _radius_around(label: list[tuple[str, bool]]) -> float:
    heights = _LINE * (np.abs(np.arange(len(label)) - (len(label) - 1) / 2) + 0.4)
    return np.hypot([_FONT * width_of(line) / 2 for line, _ in label], heights).max(initial=0) + 1


def _distances(points: Floats) -> Floats:
    return np.linalg.norm(points[:, None] - points, axis=2)


def _scaled_to_2d(distances: Floats) -> Floats:
    """SMACOF, from a fixed start. The longer axis of the result is the first."""
    places = np.random.default_rng(0).normal(size=(len(distances), 2))
    for _ in range(300):
        ratios = distances / (_distances(places) + 1e-9)
        places = (ratios.sum(axis=1, keepdims=True) * places - ratios @ places) / len(places)
    return places @ np.linalg.svd(places)[2].T


def _packed(places: Floats, radii: Floats) -> Floats:
    """A force layout pulls the circles into a wide oval, and pushes overlapping ones apart."""
    places = (places - places.mean(axis=0)) / (places.std(axis=0) + 1e-9)
    places = places * np.sqrt(np.sum(radii**2)) * [0.8, 0.45]
    min_distances = radii[:, None] + radii + _GAP
    for step in range(400):
        places *= 1 - np.array([0.005, 0.012]) * max(1 - step / 300, 0)
        offsets = places[:, None] - places
        distances = np.linalg.norm(offsets, axis=2) + 1e-9
        overlaps = np.maximum(min_distances - distances, 0)
        places += 0.4 * np.einsum("ij,ijk->ik", overlaps / distances, offsets)
    return places
