"""What every model, and the default, must do for every question that ranks items.

A new model is a line in `TRAINERS`, and a new question a line in `QUESTIONS`.
"""

from dataclasses import dataclass
from functools import cache, partial

import numpy as np
import pandas as pd
import planted
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import taglore
from taglore.models import CPFSM, FFSM, HDP, HDPITM, ITM, LDA, PFSM, ContentITM, HybridPLSA
from taglore.models.itm.layout import Plan

TRAINERS = {
    "default": taglore.fit,
    "LDA": lambda data, **how: LDA(n_sweeps=40, **how).fit(data),
    "ITM": lambda data, **how: ITM(n_sweeps=40, chains=2, **how).fit(data),
    "ContentITM": lambda data, **how: ContentITM(n_sweeps=40, chains=2, **how).fit(data),
    "HDP": lambda data, **how: HDP(n_sweeps=40, **how).fit(data),
    "HDPITM": lambda data, **how: HDPITM(n_sweeps=50, chains=2, **how).fit(data),
    "HybridPLSA": lambda data, **how: HybridPLSA(chains=2, **how).fit(data),
    "FFSM": lambda data, **how: FFSM(max_item_tags=20, n_sweeps=10, **how).fit(data),
    "PFSM": lambda data, **how: PFSM(max_item_tags=20, n_sweeps=20, **how).fit(data),
    "CPFSM": lambda data, **how: CPFSM(max_item_tags=20, max_tags=30, n_sweeps=20, **how).fit(data),
}
SCORING = ("FFSM", "PFSM", "CPFSM")


@dataclass(frozen=True)
class Question:
    method: str
    argument: str  # which takes one value, or if it is plural a list
    subjects: tuple[str, str, str]  # three unlike things to ask about, in the demo
    echoes: dict  # the columns that repeat what was asked, for the first of them
    n_eligible: int
    extras: tuple[str, ...] = ()  # columns

    def put_to(self, model, asked, **options):
        if self.argument.endswith("s") and not isinstance(asked, str):
            asked = [[one] for one in asked]
        return getattr(model, self.method)(**{self.argument: asked}, **options)


QUESTIONS = [
    Question("similar", "item", ("cars-1", "coffee-2", "snakes-3"), {"source": "cars-1"}, 51),
    Question("similar", "tags", ("cars", "espresso", "venom"), {"source": None}, 52),
    Question("search", "tags", ("cars", "espresso", "venom"), {}, 52),
    Question(
        "recommend", "user", ("keeper-1", "analyst-1", "traveller-1"), {"user": "keeper-1"}, 43
    ),
    Question("recommend", "items", ("cars-1", "coffee-2", "snakes-3"), {"user": None}, 51),
    Question("recommend", "tags", ("cars", "espresso", "venom"), {"user": None}, 52),
    Question(
        "best",
        "tag",
        ("java", "wildlife", "cars"),
        {"tag": "java"},
        12,
        ("popularity_rank", "stability", "caution"),
    ),
]
CASES = [
    (name, question)
    for name in TRAINERS
    for question in QUESTIONS
    if hasattr(getattr(taglore.models, name, taglore.Lore), question.method)
]


@cache
def trained(name, *, backwards=False):
    data = taglore.demo_data()
    if backwards:
        tables = data.taggings, data.interactions, data.items
        data = taglore.Folksonomy(*(table.reverse() for table in tables))
    return TRAINERS[name](data)


def pytest_generate_tests(metafunc):
    if "question" in metafunc.fixturenames:
        ids = [f"{name}: {question.method} by {question.argument}" for name, question in CASES]
        metafunc.parametrize(("name", "question"), CASES, ids=ids)
    elif "name" in metafunc.fixturenames:
        metafunc.parametrize("name", TRAINERS)


@pytest.fixture
def ask(name, question):
    return partial(question.put_to, trained(name))


@pytest.fixture
def ask_first(ask, question):
    return partial(ask, question.subjects[0])


def test_reasons_may_be_left_out(ask_first):
    without = ask_first(reasons=False)
    assert without["because"].list.len().max() == 0
    assert_frame_equal(without.drop("because"), ask_first().drop("because"))
    with pytest.raises(taglore.SettingError, match="reasons must be"):
        ask_first(reasons="no")


def test_an_answer_is_ranked_named_and_explained(name, ask_first, question, demo):
    answer = ask_first()
    assert answer.columns == [
        "query",
        "rank",
        *question.echoes,
        "item",
        "title",
        "score",
        "because",
        "basis",
        *question.extras,
    ]
    assert answer["rank"].to_list() == list(range(1, 11))
    assert answer["score"].is_sorted(descending=True)
    assert answer["score"].is_between(0, 1).all()
    assert set(answer.select("query", *question.echoes).rows()) == {(0, *question.echoes.values())}
    # Hybrid PLSA gives no chance at all to an item outside the query's topics.
    n_scored = int((answer["score"] > 0).sum()) if name == "HybridPLSA" else 10
    assert answer["basis"].to_list() == ["model"] * n_scored + ["popular"] * (10 - n_scored)
    assert set(answer.select("item", "title").rows()) <= set(
        demo.items.select("item", "title").rows()
    )
    assert list(answer["because"][0][0]) == ["kind", "id", "label"]


def test_n_is_met_as_far_as_items_go(ask_first, question):
    everything = ask_first(n=10**9)
    assert everything["item"].n_unique() == len(everything) == question.n_eligible
    assert_frame_equal(ask_first(n=3), everything.head(3))


def test_different_questions_get_different_answers(ask, question):
    assert len({ask(subject)["item"][0] for subject in question.subjects}) == 3


@pytest.mark.parametrize("container", [list, tuple, np.array, pl.Series, pd.Series])
def test_a_batch_equals_the_single_calls(ask, question, container):
    subjects = [*question.subjects, question.subjects[0]]
    singles = [ask(s).with_columns(query=pl.lit(i, pl.Int64)) for i, s in enumerate(subjects)]
    assert_frame_equal(ask(container(subjects)), pl.concat(singles), check_exact=True)


def test_lists_zip_and_single_values_broadcast(ask, ask_first, question):
    for subjects in list(question.subjects), question.subjects[0]:
        first, second = (
            answer[-2:] for answer in ask(subjects, n=[5, 5, 5]).partition_by("query")[:2]
        )
        among = [first["item"].to_list(), second["item"].to_list()[:1], []]
        expected = [(query, item) for query, items in enumerate(among) for item in items]
        assert ask(subjects, among=among)["query", "item"].rows() == expected
    assert ask_first(n=[1, 2])["query"].to_list() == [0, 1, 1]
    with pytest.raises(taglore.SettingError, match="equally long"):
        ask(list(question.subjects[:2]), among=among)


def test_an_empty_answer_keeps_its_columns(name, ask_first, question):
    assert_frame_equal(ask_first(among=[]), ask_first().clear())
    if not question.argument.endswith("s"):  # or else an empty list is one query
        assert_frame_equal(question.put_to(trained(name), []), ask_first().clear())


def test_filters_leave_exactly_the_eligible(ask_first, demo):
    ranking = ask_first(n=100)["item"].to_list()

    def with_tag(tag):
        return set(demo.taggings.filter(tag=tag)["item"])

    for filters, eligible in [
        ({"among": [*ranking[-12:], "unknown", 7]}, set(ranking[-12:])),
        ({"exclude": [*ranking[:5], "unknown"]}, set(ranking[5:])),
        ({"exclude": ranking[0]}, set(ranking[1:])),
        ({"tagged": " JAVA"}, with_tag("java")),
        ({"tagged": ["java", "coffee"]}, with_tag("java") & with_tag("coffee")),
        ({"among": ranking[:4], "exclude": ranking[1:]}, {ranking[0]}),
    ]:
        assert ask_first(**filters)["item"].to_list() == [i for i in ranking if i in eligible][:10]


def test_an_unknown_name_lists_the_nearest(ask, ask_first, question):
    with pytest.raises(taglore.UnknownNameError, match=f"Nearest: .*{question.subjects[1]}"):
        ask(question.subjects[1] + "x")
    with pytest.raises(taglore.UnknownNameError, match=r"no tag 'jagaur'\. Nearest: 'jaguar'"):
        ask_first(tagged="jagaur")


def test_a_fallback_keeps_its_place_and_is_marked(ask, question):
    first, second, _ = question.subjects
    answer = ask([first, "nothing", None, second], n=2, on_unknown="fallback")
    assert answer["query"].to_list() == [0, 0, 1, 1, 2, 2, 3, 3]
    assert answer["basis"].gather_every(2).to_list() == ["model", "popular", "popular", "model"]
    assert_frame_equal(answer.tail(2).drop("query"), ask(second, n=2).drop("query"))
    assert ask(first, tagged="nothing", on_unknown="fallback").is_empty()


@pytest.mark.parametrize("argument", [{"n": 0}, {"n": 1.5}, {"on_unknown": "guess"}], ids=str)
def test_a_bad_argument_is_named(ask_first, argument):
    with pytest.raises(taglore.SettingError, match=f"^{next(iter(argument))} must"):
        ask_first(**argument)


def test_a_saved_model_gives_the_same_answers(name, question, demo, tmp_path):
    trained(name).save(tmp_path / "model.lore")
    lore = taglore.load(tmp_path / "model.lore")
    assert isinstance(lore, taglore.Lore)
    before, after = (question.put_to(m, question.subjects) for m in (trained(name), lore))
    assert_frame_equal(before, after, check_exact=True)
    if name not in SCORING:
        assert_frame_equal(lore.topics(), trained(name).topics())
    for table in ("taggings", "interactions", "items"):
        assert_frame_equal(getattr(lore.data, table), getattr(demo, table))


@pytest.mark.parametrize(
    "trainer", [pytest.param(n, marks=[pytest.mark.slow] * (n == "default")) for n in TRAINERS]
)
def test_the_model_file_is_the_same_at_any_thread_count(trainer, tmp_path, monkeypatch):
    size, plans, for_size = 4000 if trainer in SCORING else 70_000, [], Plan.for_size
    monkeypatch.setattr(Plan, "for_size", lambda n: plans.append(for_size(n)) or plans[-1])
    data = taglore.Folksonomy(planted.taggings(size, n_items=300, n_users=size // 80, words=40))

    def content(**how):
        TRAINERS[trainer](data, **how).save(tmp_path / "model.lore")
        return (tmp_path / "model.lore").read_bytes()

    assert content(threads=1) == content(threads=3) != content(threads=3, seed=1)
    if trainer not in (*SCORING, "HybridPLSA"):  # which do not use the sharded sampler
        assert max(plan.shards for plan in plans) > 1


def test_the_order_of_rows_makes_no_difference(name, question):
    models = trained(name), trained(name, backwards=True)
    answers = (question.put_to(model, question.subjects[0]) for model in models)
    assert_frame_equal(*answers, check_exact=True)


@pytest.mark.parametrize(
    "taggings",
    [
        {"item": [1, 2, 3, 4], "tag": ["x"] * 4, "user": ["u"] * 4},
        {"item": [1, 2, 3, 4], "tag": list("wxyz")},
        {"item": [1], "tag": ["x"]},
    ],
    ids=["one tag and user", "nothing shared", "one row"],
)
def test_tiny_collections_work(name, taggings):
    n_items = len(taggings["item"])
    if name in (*SCORING, "default"):
        chosen = {"user": ["u"] * n_items, "item": taggings["item"]}
        model = TRAINERS[name](taglore.Folksonomy(taggings, chosen))
        assert model.best("x")["score"].sum() == pytest.approx(1)
        assert model.doubtful()["score"].to_list() == pytest.approx([0.5] * n_items)
    if name in SCORING:
        return
    model = TRAINERS[name](taglore.Folksonomy(taggings))
    assert len(model.search("x")) == n_items
    assert model.topics()["share"].sum() == pytest.approx(1)
    if name != "HybridPLSA":
        answer = model.similar(1)
        assert sorted(answer["item"]) == [str(item) for item in taggings["item"][1:]]
        assert answer["score"].is_finite().all()
        assert len(model.similar(tags="x")) == n_items
        assert model.senses("x")["share"].to_list() == [1]
    if name == "HybridPLSA" or (name == "default" and "user" in taggings):
        assert model.recommend(items=1)["score"].is_finite().sum() == n_items - 1


def test_ids_come_back_as_given(name):
    ids = ["007", "7", "NA", "null", "1234567890123456789", " padded ", "a/b?c=d"]
    taggings = {"item": ids, "tag": ["x"] * len(ids)}
    if name in SCORING:
        model = TRAINERS[name](taglore.Folksonomy(taggings | {"user": ids}))
        assert set(model.best("x")["item"]) == set(ids)
        assert model.audit(7)["item"].to_list() == model.preferences(7)["user"].to_list() == ["7"]
        return
    model = TRAINERS[name](taglore.Folksonomy(taggings))
    assert set(model.search("x")["item"]) == set(ids)
    if name == "HybridPLSA":
        assert set(model.recommend(items=7)["item"]) == set(ids) - {"7"}
        return
    assert set(model.similar(7)["item"]) == set(ids) - {"7"}
    assert model.similar(1234567890123456789)["source"][0] == ids[4]
