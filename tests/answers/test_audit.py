"""`audit` and `doubtful`, and what `best` says of its own lists."""

from functools import cache

import numpy as np
import planted
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import taglore
from taglore import synthetic
from taglore.models import FFSM, PFSM, LabeledLDA

N_ITEMS, N_FALSE = 400, 12
ITEMS = np.arange(N_ITEMS)
FALSE = {(str(item), f"g{(item + 1) % 5}-0") for item in range(N_FALSE)}


@cache
def collection(evidence):
    """Items are in five groups, which the evidence named shows. The first few have a wrong tag."""
    random, n_own = np.random.default_rng(0), 3 if evidence == "tags" else 1
    pairs = [(str(item), f"g{item % 5}-{own}") for item in ITEMS for own in range(n_own)]
    taggings = pl.DataFrame([*pairs, *sorted(FALSE)], ["item", "tag"], orient="row")
    users = np.repeat(np.arange(300), 20)
    chosen = {"user": users, "item": 5 * random.integers(N_ITEMS // 5, size=len(users)) + users % 5}
    texts = [" ".join(f"w{item % 5}x{w}" for w in random.integers(30, size=20)) for item in ITEMS]
    return taglore.Folksonomy(
        taggings,
        chosen if evidence == "users" else None,
        {"item": ITEMS, "text": texts} if evidence == "text" else None,
    )


@cache
def trained(kind, evidence):
    data = collection(evidence)
    return taglore.fit(data, "audit") if kind is None else kind().fit(data)


@pytest.fixture(
    params=[
        *((None, evidence) for evidence in ("users", "text", "tags")),
        *((FFSM, "users"), (PFSM, "users"), (LabeledLDA, "text")),
    ],
    ids=lambda case: f"{getattr(case[0], '__name__', 'default')} by {case[1]}",
)
def model(request):
    return trained(*request.param)


def test_the_wrong_tags_are_the_most_doubtful(model):
    answer = model.doubtful(N_FALSE)
    assert answer.columns == ["query", "rank", "item", "title", "tag", "score", "because", "basis"]
    assert set(answer["item", "tag"].rows()) == FALSE
    assert answer["score"].is_sorted()
    assert answer["score"].max() < 0.4
    assert answer["because"].list.len().min() > 0


def test_an_audit_lists_the_same_scores_and_survives_saving(model, tmp_path):
    model.save(tmp_path / "m")
    answer = taglore.load(tmp_path / "m").audit([1, "nothing", 0], on_unknown="fallback")
    assert_frame_equal(answer.filter(query=2).drop("query"), model.audit(0).drop("query"))
    assert answer["query"].unique(maintain_order=True).to_list() == [0, 2]
    assert model.audit(0)["tag", "score"][-1].equals(model.doubtful(1, among=0)["tag", "score"])
    assert_frame_equal(model.audit([]), answer.clear())
    with pytest.raises(taglore.UnknownNameError, match="no item 'nothing'"):
        model.audit("nothing")


def test_doubtful_takes_filters(model):
    every = model.doubtful(10**6)
    for filters, kept in [
        ({"tags": ["G1-0", "g2-0"]}, pl.col("tag").is_in(["g1-0", "g2-0"])),
        ({"exclude": [0, 1, "nothing"]}, ~pl.col("item").is_in(["0", "1"])),
        ({"tagged": "g1-0"}, (pl.col("tag") == "g1-0").any().over("item")),
    ]:
        found = model.doubtful(7, **filters)
        assert found["item", "tag"].equals(every.filter(kept)[:7]["item", "tag"])


def test_a_tag_that_nothing_bears_on_is_neutral():
    data = taglore.Folksonomy({"item": [1, 2, 2, 3, 3], "tag": list("axyxy")})
    lore = taglore.fit(data, "audit")
    assert lore.audit(1)["score", "basis"].rows() == [(0.5, "none")]
    assert lore.audit(2)["score"].min() > 0.5


def test_a_tag_that_few_gave_is_trusted_less():
    taggings = planted.taggings(12_000, n_items=400)
    lore = taglore.fit(taglore.Folksonomy(taggings), "audit")
    scores = dict(lore.report()["part", "score"].rows())
    assert scores["blend"] > 2 * scores["baseline"]
    uses = taggings.filter(item=0).group_by("tag").len().join(lore.audit(0), on="tag")
    assert uses.select(pl.corr("len", "score")).item() > 0


def test_the_default_finds_the_best_items_and_ranks_their_popularity():
    sample = synthetic.purchases(n_users=300, n_items=200, n_tags=12, tags_an_item=3)
    answer = taglore.fit(sample.data, "best").best([f"t{tag:02}" for tag in range(12)], n=200)
    found = np.zeros_like(sample.tag_items)
    found[answer["query"], answer["item"].cast(int)] = answer["score"]
    assert synthetic.hit_rate(found, sample.tag_items) > 0.8
    assert found.sum(axis=1) == pytest.approx(1, abs=1e-5)
    assert answer["caution"].is_null().all()
    people = sample.data.interactions.group_by("item").agg(pl.col("user").n_unique())
    ranked = answer.filter(query=0).join(people, on="item").sort("popularity_rank")
    assert ranked["user"].is_sorted(descending=True)
    assert ranked["popularity_rank"].to_list() == list(range(1, len(ranked) + 1))


def test_unstable_and_thin_tags_are_marked():
    whole = collection("users")
    twins = whole.taggings.filter(tag="g0-0").with_columns(tag=pl.lit("twin"))
    rare = pl.DataFrame({"item": ["1", "2"], "tag": ["rare"] * 2})
    data = taglore.Folksonomy(pl.concat([whole.taggings, twins, rare]), whole.interactions)
    answer = PFSM(alpha=1, beta=0.01).fit(data).best(["g2-0", "twin", "rare"], n=1)
    assert answer["caution"].to_list() == [None, "unstable", "thin"]
    assert answer["stability"][0] > 0.8 > 0.6 > answer["stability"][1]
