"""Drafts, typed queries and other languages, without embeddings."""

from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import taglore
from taglore.models import ITM

CASES = Path(__file__).parents[1] / "cases"
POSTS = {
    "shelf": ("How long does beer keep?", "I would say the shelf life is like 6 months, I think."),
    "wine": ("How long does wine keep?", "I would say an opened bottle is like 6 days, I think."),
    "cork": ("Cap or cork?", "Some breweries cork a bottle. Does beer keep longer, beer for beer?"),
    "hops": ("Growing hops", "Which varieties of hops grow in a cold garden?"),
    "who": ("The Who", "A band."),
    "cafe": ("Café crème", "Un café avec de la crème."),
    "creme": ("Crème brûlée", "Un dessert."),
}


def posts(**tables):
    titles, texts = zip(*POSTS.values(), strict=True)
    return taglore.Folksonomy(items={"item": list(POSTS), "title": titles, "text": texts}, **tables)


@pytest.fixture(scope="module")
def untagged():
    return taglore.fit(posts())


def found(answer):
    return answer.filter(pl.col("basis") != "popular")["item"].to_list()


def labels(answer):
    return {reason["label"] for reasons in answer["because"] for reason in reasons}


def test_texts_alone_can_be_fitted_saved_and_updated(untagged, tmp_path):
    assert repr(untagged).endswith("for similar, search>")
    untagged.save(tmp_path / "m.lore")
    new = taglore.Folksonomy(items={"item": ["mead"], "title": ["Mead"], "text": ["Honey wine."]})
    updated = taglore.load(tmp_path / "m.lore").update(new, mode="add")
    assert found(updated.search(text="honey")) == ["mead"]
    assert not found(updated.forget(items="mead").search(text="honey"))
    with pytest.raises(taglore.UnsupportedJobError, match="Searches by tags need taggings"):
        untagged.search("beer")


def test_an_items_own_title_finds_it_first(demo, demo_lore):
    for question in demo_lore.similar, demo_lore.search:
        answer = question(text=demo.items["title"], n=1)
        assert answer["item"].to_list() == demo.items["item"].to_list()
        assert answer["score"].min() > 0.9


def test_min_score_flags_near_copies_and_nothing_else(demo, demo_lore):
    title, text = demo.items.filter(item="snakes-1")["title", "text"].row(0)
    drafts = [
        f"{title}\n{text}",
        f"Help! {title} {text} Thanks.",
        text,
        "A python of mine",
        "",
        "qq",
    ]
    answer = demo_lore.similar(text=drafts, min_score=0.6)
    assert answer["query", "item"].rows() == [(query, "snakes-1") for query in range(3)]
    assert answer["score"][0] == pytest.approx(1, abs=1e-3)


@pytest.mark.parametrize(
    ("question", "subject"),
    [("similar", "cars-1"), ("search", "java"), ("recommend", "driver-1"), ("best", "coffee")],
)
def test_min_score_cuts_the_list_that_there_would_have_been(demo_lore, question, subject):
    whole = (ask := getattr(demo_lore, question))(subject)
    assert_frame_equal(ask(subject, min_score=whole["score"][3]), whole.head(4))
    assert ask("nobody", on_unknown="fallback", min_score=0.01).is_empty()
    with pytest.raises(taglore.SettingError, match="min_score must be a number from 0 to 1"):
        ask(subject, min_score=80)


def test_a_draft_and_a_query_combine_with_tags_and_a_user(demo_lore):
    for question in demo_lore.similar, demo_lore.search:
        for tag, subject in ("cars", "cars"), ("wildlife", "big-cats"):
            assert question(text="about the jaguar", tags=tag)["item"][0].startswith(subject)
    for user, subject in ("driver-1", "cars"), ("naturalist-1", "big-cats"):
        assert demo_lore.search(text="jaguar", user=user)["item"][0].startswith(subject)


@pytest.mark.parametrize(
    ("typed", "item"),
    [
        ("shelf life", "shelf"),
        ("SHLEF", "shelf"),
        ("varietys", "hops"),
        ("variety", "hops"),
        ("brewereis", "cork"),
        ("cold gar", "hops"),
        ("win", "wine"),
        ("the who", "who"),
        ("creme brulee", "creme"),
        ("how long does beer keep", "shelf"),
    ],
)
def test_a_typed_query_is_forgiven_its_spelling(untagged, typed, item):
    assert found(untagged.search(text=typed))[0] == item


def test_only_the_last_word_is_completed_and_nonsense_finds_nothing(untagged):
    assert found(untagged.search(text="dessert ga")) == ["creme", "hops"]
    assert found(untagged.search(text="ga dessert")) == ["creme"]
    answer = untagged.search(text=["xqzvk", "", None, "?!", "<b>"], n=2)
    assert answer["basis"].to_list() == ["popular"] * 10
    assert not answer["score"].sum()
    assert not labels(answer)


def test_a_typed_query_reads_tags_and_ids_where_there_are_no_titles():
    lore = taglore.fit(taglore.read(CASES / "nested-and-lonely.csv"), "search")
    assert found(lore.search(text=["origam", "lonley"])) == ["lonely"] * 2


def test_reasons_are_words_that_a_visitor_would_recognise(untagged):
    assert labels(untagged.similar("shelf", among=["wine", "cork"])) == {"beer"}
    assert labels(untagged.similar("cafe", among="creme")) == {"crème"}
    assert labels(untagged.search(text="the shlef lif")) == {"shelf", "life"}
    assert labels(untagged.similar(text="gardening", among="hops")) == {"garden"}


def test_a_tag_that_most_items_have_is_a_reason_only_for_want_of_another():
    lore = taglore.fit(taglore.read(CASES / "nested-and-lonely.csv"), "similar")
    assert labels(lore.similar("kites-0", among="kites-1")) == {"kites", "string"}
    assert labels(lore.similar("kites-0", among="garden-1")) == {"blog"}


def test_long_texts_need_no_titles_and_a_title_flags_a_draft_with_another_text(untagged):
    texts = [f"{text} " * 20 for _, text in list(POSTS.values())[:4]]
    lore = taglore.fit(taglore.Folksonomy(items={"item": [*"abcd"], "text": texts}))
    assert lore.similar(text=texts[3], min_score=0.99)["item"].to_list() == ["d"]
    assert found(untagged.similar(text="Growing hops\nPlease advise!", min_score=0.6)) == ["hops"]
    assert not found(untagged.similar(text="How does one file taxes?"))


def test_weights_for_tags_or_for_texts_leave_the_other_kind_of_query_working(demo):
    for similar, search in ("tag_cosine", "tag_likelihood"), ("word_cosine", "bm25"):
        weights = {"similar": {similar: 1}, "search": {search: 1}}
        lore = taglore.fit(demo, list(weights), weights=weights)
        for question in lore.similar, lore.search:
            for asked in (
                {"text": "espresso"},
                {"tags": "espresso"},
                {"text": "qq", "tags": "espresso"},
            ):
                assert found(question(**asked))[0].startswith("coffee")


def test_stop_words_are_a_setting_that_an_update_keeps():
    tags = {"item": ["cafe", "creme"], "tag": ["drink", "food"]}
    lore = taglore.fit(posts(taggings=tags), stop_words=iter(["Crème", "un"]))
    for one in lore, lore.update(posts(taggings=tags), refit=True):
        assert not found(one.similar("cafe", among="creme"))
        assert "creme" not in one.models["labeledlda"].words_
        assert found(one.search(text="would")) != []
    with pytest.raises(taglore.SettingError, match="stop_words must be"):
        taglore.fit(posts(), stop_words="french")


@pytest.mark.parametrize(
    ("text", "tag"),
    [
        ("猫", "宠物"),
        ("我的猫", "宠物"),
        ("Haftpflichtversicherung", "Versicherung"),
        ("Versicherungen", "Versicherung"),
        ("Işık", "lamba"),
        ("IT", "computing"),
        ("ﾎｰﾑ", "bahn"),
    ],
)
def test_inflected_compound_and_unspaced_words_are_understood(text, tag):
    lore = taglore.fit(data := taglore.read(CASES / "words.csv"))
    assert lore.suggest(text=text)["tag", "basis"].row(0) == (tag, "model")
    for question in lore.similar, lore.search:
        assert found(question(text=text))[0] in data.taggings.filter(tag=tag)["item"]


@pytest.mark.parametrize("seed", range(3))
def test_a_row_without_evidence_says_so(seed):
    lore = taglore.fit(taglore.read(CASES / "nested-and-lonely.csv"), seed=seed)
    for answer, n_supported in [
        (lore.similar("lonely"), 0),
        (lore.similar("android-0"), 3),
        (lore.similar(tags="origami"), 1),
        (lore.search("origami"), 1),
    ]:
        assert answer["basis"].to_list() == ["model"] * n_supported + ["popular"] * (
            10 - n_supported
        )
        assert not labels(answer[n_supported:])
    assert lore.suggest("lonely")["basis"].to_list() == ["model"] + ["popular"] * 4


def test_texts_need_a_default_model_with_something_to_read(demo):
    old = taglore.load(Path(__file__).parents[1] / "promises/saved/version-1/default.lore")
    for model in old, ITM(n_sweeps=2).fit(demo):
        for question in model.similar, model.search:
            with pytest.raises(taglore.UnsupportedJobError, match=r"the default model.*refit"):
                question(text="espresso")
    assert found(old.update(old.data, refit=True).search(text="espresso"))[0].startswith("coffee")
    with pytest.raises(taglore.UnsupportedJobError, match="Drafts need titles or texts"):
        taglore.fit(taglore.Folksonomy(demo.taggings), "similar").similar(text="espresso")
