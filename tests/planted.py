"""Collections whose true structure is known."""

from datetime import date, datetime, timedelta

import numpy as np
import polars as pl

import taglore

AISLES = "kettle", "lantern", "saddle", "trowel"


def taggings(n_rows, *, n_topics=5, n_items=100, n_users=60, words=8, seed=0):
    """Item i is about topic i % n_topics. Even and odd users have mostly different words for it."""
    random = np.random.default_rng(seed)
    item, user = random.integers(n_items, size=n_rows), random.integers(n_users, size=n_rows)
    weights = 1 / np.arange(1, words + 1)
    word = random.choice(words, size=n_rows, p=weights / weights.sum())
    voice = np.where(random.random(n_rows) < 0.4, 2, user % 2)
    frame = pl.DataFrame({"item": item, "user": user, "word": word, "voice": voice})
    tag = pl.format("{}-{}-{}", pl.col("item") % n_topics, "voice", "word")
    return frame.select("item", "user", tag=tag)


def mixed_taggings(n_rows, *, n_topics=5, n_interests=1, n_items=200, n_users=100, words=20):
    """Drawn from ITM itself. A tag's name begins with the topic and the interest that own it."""
    random = np.random.default_rng(0)

    def draw(n_groups, n_labels):
        groups, mixes = (
            random.integers(n_groups, size=n_rows),
            random.dirichlet([0.1] * n_labels, n_groups),
        )
        return groups, random.multinomial(1, mixes[groups]).argmax(axis=1)

    (item, topic), (user, interest) = draw(n_items, n_topics), draw(n_users, n_interests)
    weights = 1 / np.arange(1, words + 1)
    word = random.choice(words, size=n_rows, p=weights / weights.sum())
    tag = ["-".join(map(str, parts)) for parts in zip(topic, interest, word, strict=True)]
    return pl.DataFrame({"item": item, "user": user, "tag": tag})


def purity(found, truth):
    """The share that agrees with the truth, when each found label means its commonest truth."""
    counts = pl.DataFrame({"found": found, "truth": truth}).group_by("found", "truth").len()
    return counts.group_by("found").agg(pl.col("len").max())["len"].sum() / len(truth)


def texts(n_texts, *, most_tags=3, n_tags=6, length=30, seed=0):
    """A row an `item`, with `tag` and `text`. t3 writes t3w0 to t3w9, and all any0 to any9."""
    random, rows = np.random.default_rng(seed), []
    for item in range(n_texts):
        tags = random.choice(n_tags, random.integers(1, most_tags + 1), replace=False)
        words = [
            f"any{word}" if random.random() < 0.3 else f"t{tag}w{word}"
            for tag, word in zip(
                random.choice(tags, length), random.integers(10, size=length), strict=True
            )
        ]
        rows.append({"item": item, "tag": [f"t{tag}" for tag in tags], "text": " ".join(words)})
    return pl.DataFrame(rows)


def with_texts(rows):
    return taglore.Folksonomy(rows["item", "tag"], items=rows["item", "text"])


def shop(n_users=240, seed=0):
    """Orders and products. A customer goes through one aisle in order, and rebuys its first item.

    The last item of each aisle is new, and many buy it in the last days.
    """
    random, orders = np.random.default_rng(seed), []
    for user in range(n_users):
        aisle, start = AISLES[user % len(AISLES)], int(random.integers(1, 14))
        days = np.sort(random.uniform(0, 100, 9))
        numbers = [0, *range(start, start + 3), 0, *range(start + 3, start + 6), 0]
        for number, day in zip(numbers, days, strict=True):
            number = 20 if day > 93 and random.random() < 0.5 else number
            orders.append((f"u{user}", f"{aisle}-{number}", datetime(2024, 1, 1) + timedelta(day)))
    products = [
        {
            "item": f"{aisle}-{number}",
            "title": f"{('plain', 'striped', 'deluxe')[number % 3]} {aisle} no. {number}",
            "aisle": aisle,
            "price": number + 0.5,
            "in_stock": number % 4 > 0,
            "brand": None if number == 7 else "abc"[number % 3],
            "added": date(2023, 1, 1 + number),
        }
        for aisle in AISLES
        for number in range(21)
    ]
    return pl.DataFrame(orders, ["user", "item", "time"], orient="row"), pl.DataFrame(products)


def shop_data(orders=None, products=None):
    orders, products = (
        a if a is not None else b for a, b in zip((orders, products), shop(), strict=True)
    )
    return taglore.Folksonomy(products.select("item", tag="aisle"), orders, products)
