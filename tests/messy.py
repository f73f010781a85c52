"""A small library of bookmarks whose tags need tidying, in ways that are known."""

import numpy as np
import polars as pl

SHELVES = {  # the broad tag, and its narrow ones
    "programming": ["c", "c++", "c#", "java", "javascript"],
    "drinks": ["whisky", "cocktails", "coffee"],
    "music": ["80s", "90s", "jazz", "free jazz"],
    "software": ["software/android", "software/android/launchers", "backups"],
}
VARIANTS = {"whiskey": "whisky", "cocktail": "cocktails", "javascrpit": "javascript"}
ITEMS_A_TAG = 12


def taggings():
    """Item `jazz-3` has `jazz`, the broad tag and a tag of its own kind, from three people."""
    random, rows = np.random.default_rng(0), []
    variant_of = {kept: variant for variant, kept in VARIANTS.items()}
    for broad, narrow_ones in SHELVES.items():
        for narrow in narrow_ones:
            for number in range(ITEMS_A_TAG):
                spelt = variant_of.get(narrow, narrow) if number < 2 else narrow
                tags = [spelt, broad, f"{broad[0]}{narrow_ones.index(narrow)}"]
                tags += ["jazz"] * (narrow == "free jazz") + ["to-read"] * (number % 4 == 3)
                for user in random.choice(20, 3, replace=False):
                    rows += [(f"u{user}", f"{narrow}-{number}", tag) for tag in tags]
    return pl.DataFrame(rows, ["user", "item", "tag"], orient="row")


def verdicts(*rows):
    """Each is a kind, a tag, the other tag or the item, and a verdict, or else "accept"."""
    frame = []
    for kind, tag, name, verdict, *_ in ((*row, "accept") for row in rows):
        of_item = kind in ("add", "remove")
        frame.append((kind, tag, None if of_item else name, name if of_item else None, verdict))
    schema = dict.fromkeys(("kind", "tag", "other", "item", "verdict"), pl.String)
    return pl.DataFrame(frame, schema, orient="row")


def tags_of(lore, item):
    return set(lore.data.taggings.filter(item=item)["tag"])
