"""Words for the home page: what each job does for a collection's owner, and how it was measured."""

from itertools import groupby
from operator import itemgetter

import polars as pl

from taglore.evaluation.verdicts import GOOD, ROUGH, TOO_LITTLE
from taglore.web.charts import Row

# By the labels in `report`. A job that is not here goes by its label.
_JOBS = {
    "similar": "Finding similar items",
    "search": "Searching by tags",
    "search for a user": "Searching by tags, for one user",
    "recommend": "Recommending to a user",
    "recommend for a newcomer": "Recommending to a newcomer",
    "recommend after clicks": "Recommending after a few clicks",
    "recommend with repeats": "Recommending, with repeats",
    "best": "Picking a tag's best items",
    "audit": "Spotting a wrong tag",
    "suggest from text": "Tagging a new text",
    "suggest from text for a user": "Tagging a text as its author would",
    "suggest for an item": "Adding tags to an item",
    "suggest for a user and item": "Tagging an item as a user would",
}
_VERDICTS = {
    GOOD: "Clearly better than a simple rule, such as showing what is popular.",
    ROUGH: "Often wrong, or not clearly better than a simple rule. Check before you rely on these.",
    TOO_LITTLE: "These could not be tested well. They may be good all the same.",
}
_METRICS = {
    "precision": "the share of the first {} answers that are right",
    "recall": "the share of the right answers that are among the first {}",
    "nDCG": "how high the right answers come among the first {}, where 1 is perfect",
}


def verdicts(report: pl.DataFrame) -> list[Row]:
    """Each verdict that was given, with its meaning and its jobs."""
    blends = report.filter(part="blend")
    return [
        {"verdict": verdict, "meaning": meaning, "jobs": [_JOBS.get(job, job) for job in jobs]}
        for verdict, meaning in _VERDICTS.items()
        if (jobs := blends.filter(verdict=verdict)["job"].to_list())
    ]


def measurements(report: pl.DataFrame) -> list[Row]:
    """The jobs that have a held-out score."""
    found = []
    for job, rows in groupby(report.drop_nulls("score").to_dicts(), itemgetter("job")):
        parts = {row["part"]: row for row in rows}
        found.append(
            parts["blend"] | {"name": _JOBS.get(job, job), "baseline": parts["baseline"]["score"]}
        )
    return found


def metric_meanings(measured: list[Row]) -> dict[str, str]:
    """For those metrics that are used."""
    split = {row["metric"]: row["metric"].partition("@") for row in measured}
    return {
        metric: "how often the first answer is right" if n == "1" else _METRICS[name].format(n)
        for metric, (name, _, n) in split.items()
        if name in _METRICS
    }
