"""What LDA and ITM learn, and how they are trained."""

import numpy as np
import planted
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from scipy.spatial.distance import jensenshannon

import taglore
from taglore.models import ITM, LDA
from taglore.runtime import loop

both = pytest.mark.parametrize("kind", [LDA, ITM])


@pytest.fixture(scope="module")
def data():
    return taglore.Folksonomy(planted.taggings(4000))


@both
def test_planted_topics_are_found(kind, data):
    model = kind(n_topics=8).fit(data)
    truth = [int(item) % 5 for item in model.items_]
    assert planted.purity(model.item_topics_.argmax(axis=1), truth) == 1
    for tags in model.topics(3).filter(pl.col("share") > 0.1)["tags"]:
        assert len({tag[0] for tag in tags}) == 1


def test_planted_interests_are_found():
    data = taglore.Folksonomy(planted.taggings(4000, n_topics=1))
    model = ITM(n_topics=1, n_interests=2).fit(data)
    truth = [int(user) % 2 for user in model.users_]
    assert planted.purity(model.user_interests_.argmax(axis=1), truth) == 1
    voices = [{tag[2] for tag in tags} - {"2"} for tags in model.interests(5)["tags"]]
    assert sorted(voices, key=min) == [{"0"}, {"1"}]


def test_priors_are_learned_from_the_data():
    random = np.random.default_rng(0)
    item_topics, topic_tags = random.dirichlet([0.2] * 6, 300), random.dirichlet([0.05] * 200, 6)
    items, tags = np.nonzero(counts := random.multinomial(80, item_topics @ topic_tags))
    frame = {"item": items.repeat(counts[items, tags]), "tag": tags.repeat(counts[items, tags])}
    model = LDA(n_topics=6, alpha=2, eta=1, n_sweeps=400).fit(taglore.Folksonomy(frame))
    assert model.alpha_ == pytest.approx(0.2, rel=0.3)
    assert model.eta_ * len(model.tags_) == pytest.approx(0.05 * 200, rel=0.3)


def test_fixed_priors_stay(data):
    model = ITM(alpha=0.3, beta=0.2, eta=0.05, learn_priors=False, n_sweeps=30).fit(data)
    assert (model.alpha_, model.beta_, model.eta_) == (0.3, 0.2, 0.05)


def test_itm_with_one_interest_is_lda(data):
    itm, lda = ITM(n_interests=1, n_sweeps=20).fit(data), LDA(n_sweeps=20).fit(data)
    np.testing.assert_array_equal(itm.item_topics_, lda.item_topics_)
    assert itm.user_interests_.shape == (60, 1)


def test_a_warm_start_is_lda_at_first(data):
    itm = ITM(n_sweeps=30, warm_sweeps=20).fit(data).trace_
    lda = LDA(n_sweeps=30).fit(data).trace_
    assert itm["beta"].is_null().to_list() == [True, True, False]
    assert itm["log_joint"][:2].to_list() == lda["log_joint"][:2].to_list()
    assert ITM(n_sweeps=30, warm_sweeps=0).fit(data).trace_["beta"].null_count() == 0


@both
@pytest.mark.parametrize(("n_sweeps", "traced"), [(1, [1]), (4, [4]), (23, [10, 20, 23])])
def test_a_given_number_of_sweeps_is_exact(kind, data, n_sweeps, traced):
    model = kind(n_sweeps=n_sweeps).fit(data)
    assert model.trace_["sweep"].to_list() == traced
    assert (model.n_sweeps_, model.converged_) == (n_sweeps, None)


def test_training_stops_when_the_log_joint_is_level(data):
    model = LDA(n_topics=5).fit(data)
    trace = model.trace_["log_joint"]
    assert model.converged_
    assert 200 <= model.n_sweeps_ < 1000
    assert trace[-1] > trace[0]
    assert trace[-1] == pytest.approx(trace[-10], rel=0.01)


def test_a_falling_log_joint_is_not_level():
    """Where tags are vague, η takes hundreds of sweeps to grow from its start."""
    assert LDA(n_topics=10).fit(taglore.synthetic.bookmarks(ambiguity=1).data).eta_ > 0.5


def test_reaching_the_limit_is_not_called_convergence(data, monkeypatch):
    monkeypatch.setattr(loop, "SWEEP_LIMIT", 30)
    model = LDA(average_last=5).fit(data)
    assert (model.n_sweeps_, model.converged_) == (35, False)


def item_counts(model):
    counts = np.zeros(model.item_topics_.shape)
    tokens = model.assignments()
    np.add.at(counts, ([model.items_.index(item) for item in tokens["item"]], tokens["topic"]), 1)
    return counts


@both
def test_item_topics_are_the_mean_of_the_last_sweeps(kind, demo):
    settings = {"n_topics": 12, "learn_priors": False} | ({"warm_sweeps": 3} if kind is ITM else {})
    counts = [item_counts(kind(n_sweeps=n, **settings).fit(demo)) for n in (10, 15, 20)]
    for average_last, states in (1, counts[2:]), (11, counts):
        smoothed = np.mean(states, axis=0) + 0.1
        model = kind(n_sweeps=20, average_last=average_last, **settings).fit(demo)
        np.testing.assert_allclose(model.item_topics_, smoothed / smoothed.sum(axis=1)[:, None])


def test_assignments_are_the_taggings_with_damped_counts():
    frame = {
        "item": [1, 1, 2, 2],
        "tag": list("abab"),
        "user": ["u", None, "u", "v"],
        "count": [1, 3, 4, 1000],
    }
    model = ITM(n_sweeps=5).fit(taglore.Folksonomy(frame))
    tokens = model.assignments().group_by("item", "tag", "user").len().sort("item", "tag")
    assert tokens.rows() == [
        ("1", "a", "u", 1),
        ("1", "b", None, 2),
        ("2", "a", "u", 3),
        ("2", "b", "v", 10),
    ]
    assert model.users_ == ["u", "v", None]


@both
def test_similarity_is_one_minus_the_jensen_shannon_divergence(kind, demo):
    model = kind(n_sweeps=30).fit(demo)
    mixes = dict(zip(model.items_, model.item_topics_, strict=True))
    answer = model.similar("cars-1", n=1000)
    expected = [1 - jensenshannon(mixes["cars-1"], mixes[i], base=2) ** 2 for i in answer["item"]]
    assert answer["score"].to_list() == pytest.approx(expected, abs=1e-5)


def test_chains_differ_and_their_answers_are_averaged(demo):
    settings = {"n_sweeps": 30, "average_last": 1, "learn_priors": False}
    model = LDA(chains=3, **settings).fit(demo)
    assert_frame_equal(model.assignments(), LDA(**settings).fit(demo).assignments())
    divergences = []
    for chain in range(3):
        tokens = model.assignments(chain)
        of_item = (tokens.filter(item=item)["topic"] for item in ("cars-1", "cars-2"))
        mixes = (np.bincount(topics, minlength=model.n_topics_) + 0.1 for topics in of_item)
        divergences.append(jensenshannon(*mixes, base=2) ** 2)
    assert len(set(divergences)) == 3
    score = model.similar("cars-1", among=["cars-2"])["score"].item()
    assert score == pytest.approx(1 - np.mean(divergences), abs=1e-5)


@both
@pytest.mark.parametrize("prior", [1e-9, 1e6])
@pytest.mark.parametrize("n_rows", [300, 21_000])
def test_extreme_priors_give_distributions(kind, prior, n_rows):
    data = taglore.Folksonomy(planted.taggings(n_rows))
    model = kind(n_topics=9, alpha=prior, eta=prior, learn_priors=False, n_sweeps=20).fit(data)
    for matrix in (model.item_topics_, model.topic_tags_):
        np.testing.assert_allclose(matrix.sum(axis=1), 1)
    assert model.assignments()["topic"].max() < 9
    assert model.trace_["log_joint"].is_finite().all()
    assert model.similar(0)["score"].is_finite().all()


def test_an_item_with_more_tokens_than_sixteen_bits_hold():
    frame = {"item": [0] * 70_000 + [1], "tag": ["a"] * 70_001}
    model = LDA(n_topics=1, n_sweeps=10).fit(taglore.Folksonomy(frame))
    assert model._posterior.topics.summed_counts.ravel().tolist() == [70_000, 1]


@pytest.mark.parametrize(
    "setting",
    [
        {"n_topics": 0},
        {"n_topics": 2.5},
        {"n_topics": 10**6},
        {"n_interests": -1},
        {"alpha": 0},
        {"beta": None},
        {"eta": float("nan")},
        {"n_sweeps": 0},
        {"n_sweeps": 10, "average_last": 11},
        {"chains": 0},
        {"seed": -1},
        {"threads": 0},
        {"learn_priors": "yes"},
        {"tolerance": -1},
    ],
    ids=str,
)
def test_a_bad_setting_is_named_by_fit(setting, data):
    model = ITM(**setting)
    with pytest.raises(taglore.SettingError, match=next(iter(setting))):
        model.fit(data)


@both
def test_asking_before_fit_is_a_clear_error(kind, tmp_path):
    model = kind()
    for ask in (lambda: model.similar("1"), model.topics, lambda: model.save(tmp_path / "m")):
        with pytest.raises(taglore.NotFittedError, match="call fit"):
            ask()
    assert not hasattr(model, "item_topics_")


@both
def test_a_second_fit_starts_afresh(kind, data, demo):
    refitted = kind(n_sweeps=10).fit(demo).fit(data)
    assert_frame_equal(refitted.assignments(), kind(n_sweeps=10).fit(data).assignments())


def test_a_model_needs_taggings():
    with pytest.raises(taglore.UnsupportedJobError, match="needs taggings"):
        LDA().fit(taglore.Folksonomy(interactions={"user": [1], "item": [1]}))
    with pytest.raises(taglore.DataError, match="Expected a Folksonomy"):
        LDA().fit("tags.csv")


@pytest.mark.parametrize(("progress", "shown"), [(True, True), (None, False)])
def test_the_progress_bar_goes_to_stderr(data, capsys, progress, shown):
    LDA(n_sweeps=7, progress=progress).fit(data)
    printed = capsys.readouterr()
    assert (printed.out, "7/7" in printed.err) == ("", shown)


def test_the_likelihood_of_new_taggings_is_the_sum_over_topics_and_interests(data):
    model = ITM(n_topics=5, n_interests=3, n_sweeps=30).fit(data)
    tokens = model.assignments()
    theta = np.full((3, 5, len(model.tags_)), model.eta_)
    tags = [model.tags_.index(tag) for tag in tokens["tag"]]
    np.add.at(theta, (tokens["interest"], tokens["topic"], tags), 1)
    theta /= theta.sum(axis=2, keepdims=True)
    item, user, tag = model.items_[7], model.users_[4], model.tags_[9]
    rows = [(item, user, tag), (item, "new", tag), (item, None, tag), ("new", user, tag)]
    rows = pl.DataFrame([*rows, (item, user, "new")], ["item", "user", "tag"], orient="row")
    known, stranger, nobody, *rest = model.log_likelihood(taglore.Folksonomy(rows))[
        "log_likelihood"
    ]
    assert np.exp(known) == pytest.approx(
        model.user_interests_[4] @ theta[:, :, 9] @ model.item_topics_[7]
    )
    assert stranger == nobody != known
    assert rest == [None, None]
