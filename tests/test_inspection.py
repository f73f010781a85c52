"""`inspect`: sizes, supported jobs, and whether modelling users pays."""

import numpy as np
import planted
import polars as pl
import pytest

import taglore


def test_sizes_and_density_equal_a_count_by_hand():
    taggings = {"item": [1, 1, 1, 2, 3], "tag": list("aabac"), "user": ["u", "v", "u", "u", None]}
    found = taglore.inspect(taglore.Folksonomy(taggings, {"user": ["u", "w"], "item": [1, 2]}))
    assert found.sizes.rows() == [
        ("taggings", "item", 3, 1, 3, pytest.approx(2 / 3)),
        ("taggings", "user", 2, 2, 3, 0.5),
        ("taggings", "tag", 3, 1, 3, pytest.approx(2 / 3)),
        ("interactions", "item", 2, 1, 1, 1),
        ("interactions", "user", 2, 1, 1, 1),
    ]
    assert found.density == pytest.approx({"taggings": 4 / 9, "interactions": 2 / 4})
    assert found.users_pay is None
    assert "too little data to tell" in str(found)


@pytest.mark.parametrize("shape", ["whole", "no users", "one tagger", "no tags", "texts", "ids"])
def test_a_job_is_called_supported_exactly_when_it_works(demo, shape):
    tables = {
        "whole": {"taggings": demo.taggings, "items": demo.items},
        "no users": {"taggings": demo.taggings.drop("user")},
        "one tagger": {"taggings": demo.taggings.with_columns(user=pl.lit("driver-1"))},
        "no tags": {"interactions": demo.interactions},
        "texts": {"items": demo.items},
        "ids": {"items": demo.items.select("item")},
    }
    data = taglore.Folksonomy(**tables[shape])
    calls = {
        "similar": lambda lore: lore.similar("cars-1"),
        "search": lambda lore: lore.search("java"),
        "search for a user": lambda lore: lore.search("java", user="driver-1"),
        "search for a text": lambda lore: lore.search(text="java"),
        "recommend": lambda lore: lore.recommend(items="cars-1"),
        "best": lambda lore: lore.best("java"),
        "audit": lambda lore: lore.audit("cars-1"),
        "suggest": lambda lore: lore.suggest("cars-1"),
        "explain": lambda lore: lore.explain("cars-1"),
        "tidy": lambda lore: lore.synonyms("java"),
        "senses": lambda lore: lore.senses("java"),
        "topics": lambda lore: lore.topics(),
        "interests": lambda lore: lore.interests(),
    }
    found = taglore.inspect(data, check_users=False)
    assert list(found.jobs) == list(calls)
    lore = taglore.fit(data) if shape != "ids" else None
    for job, need in found.jobs.items():
        if need is None:
            assert len(calls[job](lore))
        else:
            assert need in str(found)
            with pytest.raises(taglore.UnsupportedJobError):
                calls[job](lore or taglore.fit(data))


def test_users_pay_where_they_have_their_own_words_and_not_once_shuffled():
    taggings = planted.taggings(12_000, n_items=300, n_users=200)
    shuffled = taggings.with_columns(user=np.random.default_rng(1).permutation(taggings["user"]))
    voiced, voiceless = (taglore.inspect(taglore.Folksonomy(t)) for t in (taggings, shuffled))
    assert (voiced.users_pay, voiceless.users_pay) == (True, False)
    assert "Does modelling users pay? Yes." in str(voiced)


def test_the_command_prints_what_was_skipped_and_keeps_text_inert(cli, write):
    path = write("item,tag,user\n1,a,u\n2,a,v\n3,,u\n", "\x1b[2Jtags.csv")
    printed = cli("inspect", path, "--no-check-users").out
    for expected in ("Read 2 taggings", "no tag, first at line 4", "Supported: similar, search"):
        assert expected in printed
    assert "\x1b" not in printed
    assert "modelling users" not in printed
