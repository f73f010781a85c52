import numpy as np
import polars as pl

from taglore.web import charts
from taglore.web.topic_map import distinct_names, topic_map


def topics_with(*tag_lists):
    return [
        {"topic": number, "share": 1 / (2 + number), "tags": tags, "items": [], "titles": []}
        for number, tags in enumerate(tag_lists)
    ]


def test_a_trace_gives_its_first_and_last_values_and_not_its_extremes():
    table = {"chain": [0, 0, 0, 1, 1, 1], "sweep": [1, 2, 3] * 2, "fit": [-4, -20, -9, -6, 0, -7]}
    assert charts.trace(pl.DataFrame(table))["ends"] == [-5, -8]


def test_topics_that_share_their_top_tags_get_names_that_tell_them_apart():
    topics = topics_with(
        ["vocalists", "pop", "soul"],
        ["vocalists", "vocalist", "pop", "folk"],
        ["pop", "vocalists", "dance"],
        ["jazz"],
        ["jazz"],
        [],
    )
    assert [names[:2] for names in distinct_names(topics)] == [
        ["vocalists", "pop"],
        ["vocalists", "folk"],
        ["pop", "dance"],
        ["jazz", "topic 3"],
        ["jazz", "topic 4"],
        [],
    ]


def test_like_topics_lie_together_in_a_colour_that_the_legend_names():
    families = np.arange(24) % 6
    topics = topics_with(*([f"family {family}", f"own {n}"] for n, family in enumerate(families)))
    topics = [topic | {"names": topic["tags"]} for topic in topics]
    drawn = topic_map(topics, np.where(families[:, None] == families, 0.6, 0.01))
    bubbles = drawn["bubbles"]
    assert all(drawn["legend"][one["colour"]][0] == one["tags"][0] for one in bubbles)
    places, radii = (
        np.array([(b["x"], b["y"]) for b in bubbles]),
        np.array([b["r"] for b in bubbles]),
    )
    gaps = np.linalg.norm(places[:, None] - places, axis=2) - radii - radii[:, None]
    np.fill_diagonal(gaps, np.inf)
    assert gaps.min() > 0
    assert np.where(families[:, None] == families, gaps, np.inf).min(axis=1).max() < radii.min()
