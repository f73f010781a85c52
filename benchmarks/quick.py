"""Comparing a run of the first seed with that seed's stored results."""

from benchmarks import store

BENCHMARKS = (
    *("similar", "new_items", "tagger_cap", "search", "recommend", "cold_start", "best", "audit"),
    *("suggest", "linked", "site_tags", "posts", "credit", "yahoo", "updates", "next_items"),
    *("vocabulary", "judged_tags"),
)
GREATEST_FALL = 0.01
_NOT_SCORES = (
    *("standard error", "shared with other seeds", "tokens left", "one update, %"),
    *("low", "high", "right", "wrong", "posts", "pairs", "pairs proposed as merges"),
)


def compare(rows, stored):
    """A line of text for each score, and whether it passes.

    A score that was never stored fails, and so does a stored one of `taglore.fit` that is missing.
    """
    before = {store.key(row): row for row in stored.where(run=0).rows}
    for row in rows:
        old = before.pop(store.key(row), {})
        for measure in (name for name in row if name not in (*store.LABELS, *_NOT_SCORES)):
            name, now = _name(row, measure), float(row[measure])
            if measure not in old:
                yield f"{name}: {now:.4f}, with no stored result", False
                continue
            then = float(old[measure])
            change = now / then - 1
            yield f"{name}: {then:.4f} to {now:.4f} ({change:+.1%})", change >= -GREATEST_FALL
    for row in before.values():
        if row["method"] == store.DEFAULT:
            yield f"{_name(row)}: stored, but not measured", False


def _name(row, measure=""):
    return ", ".join(filter(None, (*store.key(row), measure)))
