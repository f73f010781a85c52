"""Showing `explain`'s answer in its text."""

from itertools import pairwise
from typing import Any

Word = dict[str, Any]  # a row of the answer

_CLEAR_CREDIT, _STANDING_OUT = 0.6, 1.5


def clearly_credited(rows: list[Word]) -> list[Word]:
    """Many tags share the credit out, so the words that stand out in their text count too."""
    usual, best = sorted(row["score"] for row in rows)[len(rows) // 3], dict[str, float]()
    for row in rows:
        best[row["tag"]] = max(best.get(row["tag"], 0), row["score"])
    least = {tag: max((usual + score) / 2, _STANDING_OUT * usual) for tag, score in best.items()}
    highest = max(best.values())
    return [row for row in rows if row["score"] >= min(least[row["tag"]], _CLEAR_CREDIT, highest)]


def credited_pieces(text: str, words: list[Word]) -> list[tuple[str, Word | None]]:
    """The whole text, as the words and what lies between them.

    Words that overlap, as in scripts without spaces, join up or give way to the earlier.
    """
    edges, owners = [0], list[Word]()
    for word in words:
        if owners and word["start"] <= edges[-1] and owners[-1]["tag"] == word["tag"]:
            edges[-1] = word["end"]
        else:
            edges += [max(word["start"], edges[-1]), word["end"]]
            owners.append(word)
    return [
        (text[start:end], owners[place // 2] if place % 2 else None)
        for place, (start, end) in enumerate(pairwise([*edges, len(text)]))
    ]
