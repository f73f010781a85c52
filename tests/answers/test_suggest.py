"""Tags for items and users. Texts are in `test_text_contract.py`."""

from datetime import datetime

import planted
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import taglore
from taglore.models import HDPITM, ITM, LDA

TAGGINGS = planted.taggings(12_000, n_items=1500, n_users=200)


@pytest.fixture(scope="module", params=["default", "ITM", "HDPITM"])
def model(request):
    trainers = {
        "default": lambda data: taglore.fit(data, "suggest"),
        "ITM": ITM(n_topics=5, n_interests=2, n_sweeps=200, chains=3).fit,
        "HDPITM": HDPITM(n_sweeps=200, chains=2).fit,
    }
    return trainers[request.param](taglore.Folksonomy(TAGGINGS))


def test_each_user_is_answered_in_their_own_words(model):
    answer = model.suggest(range(40), user=range(40), n=3)
    topic, voice = (answer["tag"].str.split("-").list.get(i).cast(int) for i in (0, 1))
    assert (topic == answer["query"] % 5).mean() > 0.9
    assert (voice == answer["query"] % 2).sum() > 4 * (voice == 1 - answer["query"] % 2).sum()


@pytest.mark.parametrize("n", [3, None])
def test_a_batch_equals_the_single_calls_and_survives_saving(model, n, tmp_path):
    items, users = [1, 2, None, 1], [5, None, 6, 6]
    singles = [
        model.suggest(item, user=user, n=n).with_columns(query=pl.lit(i, pl.Int64))
        for i, (item, user) in enumerate(zip(items, users, strict=True))
    ]
    model.save(tmp_path / "model.lore")
    batch = taglore.load(tmp_path / "model.lore").suggest(items, user=users, n=n)
    assert_frame_equal(batch, pl.concat(singles), check_exact=True)


def test_new_only_leaves_out_the_items_tags_and_nothing_else(model):
    own, every = set(TAGGINGS.filter(item=7)["tag"]), model.suggest(7, n=10**6)["tag"]
    assert every.n_unique() == len(every) == TAGGINGS["tag"].n_unique()
    new = model.suggest(7, n=10**6, new_only=True)["tag"].to_list()
    in_order = sorted if isinstance(model, taglore.Lore) else list  # which favours specific tags
    assert in_order(new) == in_order(tag for tag in every if tag not in own)


def test_an_unknown_name_raises_or_is_passed_over(model):
    with pytest.raises(taglore.UnknownNameError, match="no user 'x'"):
        model.suggest(1, user="x")
    answer = model.suggest([1, "x", "x", 1], user=["x", 1, "x", 1], n=1, on_unknown="fallback")
    assert answer["basis"].to_list() == ["partial", "partial", "popular", "model"]
    assert answer["score"][0] == model.suggest(1)["score"][0]


@pytest.mark.parametrize("kind", [LDA, ITM])
def test_a_topic_models_scores_are_a_distribution(kind):
    model = kind(n_topics=5, n_sweeps=20, chains=2).fit(taglore.Folksonomy(TAGGINGS))
    sums = model.suggest([1, 2], user=[None, 3], n=10**6)["query", "score"].group_by("query").sum()
    assert sums["score"].to_list() == pytest.approx([1, 1], abs=1e-4)


@pytest.mark.parametrize("recent", ["to do", "later"])
def test_a_recent_habit_comes_before_an_old_one(recent):
    tags = ["to do"] * 3 + ["later"] * 3 + ["other"]
    taggings = {
        "item": list(range(7)),
        "user": ["ann"] * 6 + ["bob"],
        "tag": tags,
        "time": [datetime(2024 if tag == recent else 2020, 1, 1) for tag in tags],
    }
    assert taglore.fit(taglore.Folksonomy(taggings)).suggest(user="ann")["tag"][0] == recent


def test_a_text_combines_with_a_user_or_an_item(demo_lore):
    text = "The cat hunts its prey in the forest"
    expert, casual = (
        demo_lore.suggest(text=text, user=f"naturalist-{number}", n=6)["tag"] for number in (2, 1)
    )
    assert ("felidae" in expert, "animals" in casual) == (True, True)
    plain, changed = (demo_lore.suggest("cars-1", text=t, n=10**6) for t in (None, text))
    assert changed.filter(tag="wildlife")["rank"][0] < plain.filter(tag="wildlife")["rank"][0]


def test_a_rare_tag_is_earned_by_its_name(demo_lore):
    credit = demo_lore.explain(text="prey leopard forest", tags=["leopard", "wildlife"])
    assert credit.filter(word="leopard")["tag"][0] == "leopard"


def test_a_shared_word_goes_with_its_neighbours():
    lore = taglore.fit(planted.with_texts(planted.texts(200)), "explain")
    text = " any1 ".join(["t1w1 " * 12, "t1w2 " * 12 + "t2w1 " * 12, "t2w2 " * 12])
    assert lore.explain(text=text).filter(word="any1")["tag"].to_list() == ["t1", "t2"]


def test_held_out_tags_are_not_known_by_their_names():
    words = [f"w{item}" for item in range(600)]
    rows = {"item": range(600), "tag": [[word, "x"] for word in words], "text": words}
    report = taglore.fit(planted.with_texts(pl.DataFrame(rows)), "suggest").report()
    assert report.filter(job="suggest from text", part="name")["score"][0] < 0.05


def test_labeled_lda_alone_refuses_a_user(demo, tmp_path):
    taglore.models.LabeledLDA(n_sweeps=1).fit(demo).save(tmp_path / "m")
    with pytest.raises(taglore.UnsupportedJobError, match="knows no users"):
        taglore.load(tmp_path / "m").suggest(text="espresso", user="driver-1")


def test_the_blend_is_learned_and_beats_its_baseline():
    report = taglore.fit(taglore.Folksonomy(TAGGINGS), "suggest").report()
    assert set(report["job"]) == {"suggest for an item", "suggest for a user and item"}
    for _, rows in report.group_by("job"):
        scores = dict(rows["part", "score"].rows())
        assert scores["blend"] > 2 * scores["baseline"]


@pytest.mark.slow
def test_the_blend_does_not_depend_on_how_many_posts_fit_in_a_batch(demo, monkeypatch):
    def answers():
        return taglore.fit(demo, "suggest").suggest(
            ["big-cats-1", "big-cats-1", None],
            user=[None, "driver-1", "driver-1"],
            text=[None, None, "Roasting beans for espresso"],
        )

    usual = answers()
    monkeypatch.setattr("taglore.answers.suggest._SCORES_AT_ONCE", 1)
    assert_frame_equal(answers(), usual, check_exact=True)


def test_where_nobody_posts_an_items_own_tags_come_first(demo):
    data = taglore.Folksonomy(demo.taggings["item", "tag"].unique(maintain_order=True))
    own = set(data.taggings.filter(item="cars-1")["tag"])
    assert set(taglore.fit(data, "suggest").suggest("cars-1", n=len(own))["tag"]) == own


def test_a_text_needs_texts_to_have_been_learned(demo):
    lore = taglore.fit(taglore.Folksonomy(demo.taggings), "suggest")
    for ask in lore.suggest, lore.explain:
        with pytest.raises(taglore.UnsupportedJobError, match="text column"):
            ask(text="espresso")


def test_titles_suggest_tags_only_where_they_foretell_them():
    kinds = ["tea", "mug", "spoon"] * 20
    taggings = {"item": range(60), "tag": kinds}
    for names, basis in (kinds, "model"), (sorted(kinds), "popular"):
        titles = [f"{name} no{number}" for number, name in enumerate([*names, "tea"])]
        data = taglore.Folksonomy(taggings, items={"item": range(61), "title": titles})
        answer = taglore.fit(data, "suggest").suggest(60, n=1)
        assert answer["basis"][0] == basis
        assert (answer["tag"][0] == "tea") == (basis == "model")


def test_an_absent_tag_may_have_no_signal_to_explain_it(demo):
    weights = {"suggest": {"user_tags": 1, "item_tags": 1}}
    lore = taglore.fit(demo, "suggest", embeddings=None, weights=weights)
    assert len(lore.suggest("cars-1", user="driver-1", new_only=True, n=1)) == 1
