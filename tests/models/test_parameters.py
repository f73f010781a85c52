"""The papers' parameters and inputs: raw counts, vector priors, and what can be read back."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import taglore
from taglore import synthetic
from taglore.models import CPFSM, FFSM, HDP, HDPITM, ITM, LDA, PFSM, HybridPLSA, LabeledLDA

TAGGINGS = {"item": list("aabc"), "tag": list("xyxy"), "count": [40, 1, 3, 2.4]}
INTERACTIONS = {
    "user": list("pppqq"),
    "item": list("aabbc"),
    "count": [30, 4, 1, 9, 2],
    "rating": [5, 4, 4, 4.5, 1],
}
COUNTED = taglore.Folksonomy(TAGGINGS, INTERACTIONS)
Y = {"raw": [[34, 1, 0], [0, 9, 0]], "ratings": [[4.5, 4, 0], [0, 4.5, 1]]}  # [user, item]


def reloaded(model, folder):
    model.save(folder / "model.lore")
    return taglore.load(folder / "model.lore")


def test_raw_counts_are_tokens_and_outlast_saving_and_updates(tmp_path):
    assert len(LDA(n_sweeps=5).fit(COUNTED).assignments()) == 6 + 1 + 2 + 2
    lore = reloaded(LDA(counts="raw", n_sweeps=5).fit(COUNTED), tmp_path)
    assert len(lore.models["lda"].assignments()) == 40 + 1 + 3 + 2
    added = taglore.Folksonomy({"item": ["c"], "tag": ["x"], "count": [10]})
    assert len(lore.update(added, mode="add").models["lda"].assignments()) == 56


@pytest.mark.parametrize("counts", Y)
def test_the_papers_matrix_can_be_given(counts):
    wanted = np.array(Y[counts])
    tokens = PFSM(counts=counts, n_sweeps=5).fit(COUNTED).assignments()
    sizes = tokens.group_by("user", "item").len().sort("user", "item")["len"]
    assert sizes.to_list() == np.rint(wanted[wanted > 0]).tolist()

    one_topic = HybridPLSA(counts=counts, n_topics=1, alpha=1, n_sweeps=5).fit(COUNTED)
    assert one_topic.topic_items_[0] == pytest.approx(wanted.sum(axis=0) / wanted.sum())

    settings = {"missing_weight": 0.2, "regularization": 0.01, "n_sweeps": 30, "chains": 1}
    model = FFSM(counts=counts, **settings).fit(COUNTED)
    theta, phi = model.user_factors_.toarray(), model.item_factors_.toarray()
    errors = np.where(wanted > 0, 1, 0.2) * (wanted - theta @ phi) ** 2
    objective = errors.sum() + 0.01 * (np.sum(theta**2) + np.sum(phi**2))
    assert model.trace_["objective"][-1] == pytest.approx(objective, rel=1e-3)


def test_counts_are_checked(demo):
    with pytest.raises(taglore.SettingError, match="counts must be one of"):
        LDA(counts="log").fit(demo)
    with pytest.raises(taglore.UnsupportedJobError, match="rating column"):
        PFSM(counts="ratings").fit(demo)


def test_the_sparse_theta_gives_the_likelihood(demo):
    model = ITM(n_topics=5, n_interests=3, n_sweeps=40, eta={"java": 2.0}).fit(demo)
    stored = model.interest_topic_tags_.toarray()
    theta = np.where(stored > 0, stored, model.eta_ / model.interest_topic_totals_[..., None])
    assert theta.sum(axis=2) == pytest.approx(1)
    assert model.eta_[model.tags_.index("java")] == pytest.approx(200 * model.eta_.min())
    rows = model.log_likelihood(demo).filter(pl.col("tag").is_in(["java", "cars"])).head(40)
    for item, tag, user, log in rows["item", "tag", "user", "log_likelihood"].rows():
        psi = model.user_interests_[model.users_.index(user)]
        phi = model.item_topics_[model.items_.index(item)]
        assert np.exp(log) == pytest.approx(psi @ theta[..., model.tags_.index(tag)] @ phi)
    scores = dict(model.suggest(item, user=user, n=1000)["tag", "score"].rows())
    assert [scores[one] for one in model.tags_] == pytest.approx(
        phi @ (psi @ theta.swapaxes(0, 1)), rel=1e-4
    )


@pytest.mark.parametrize("kind", [LDA, HybridPLSA])
def test_a_topics_terms_have_their_weights(kind, demo):
    model = kind(n_topics=4, n_sweeps=40).fit(demo)
    terms = model.topic_terms(1000).group_by("topic", maintain_order=True).agg("term", "score")
    assert terms["score"].list.sum().to_list() == pytest.approx([1] * 4, abs=0.05)
    assert terms["term"].list.first().equals(model.topics(1)["tags"].list.first())
    assert model.coherence(3)["terms"].equals(terms["term"].list.head(3))


def test_global_weights_follow_the_sizes_and_growth_can_end_at_the_cap(demo):
    model = HDPITM(n_sweeps=100).fit(demo)
    assert len(model.interest_weights_) == model.n_interests_
    assert 0.8 < model.topic_weights_.sum() <= 1 + 1e-9
    assert np.corrcoef(model.topic_weights_, model.topics()["share"])[0, 1] > 0.5
    capped = HDP(n_topics=2, max_topics=4, grow_sweeps=300, tolerance=0.5, average_last=5)
    assert capped.fit(demo).n_sweeps_ == 405
    assert replace(capped, stop_at_cap=True).fit(demo).n_sweeps_ < 200


@pytest.mark.parametrize(
    ("model", "vectors"),
    [
        (ITM(n_topics=3, n_interests=2), {"alpha": [0.1] * 3, "beta": np.full(2, 0.1), "eta": {}}),
        (LabeledLDA(), {"alpha": {"java": 1}, "eta": {"coffee": 0.2}}),
        (PFSM(alpha=0.5, beta=0.5), {"alpha": {"java": 0.5}, "beta": [0.5] * 52}),
    ],
    ids=["ITM", "LabeledLDA", "PFSM"],
)
def test_an_even_vector_is_the_same_as_its_number(model, vectors, demo):
    plain, even = (replace(model, n_sweeps=9, **given).fit(demo) for given in ({}, vectors))
    assert_frame_equal(plain.assignments(), even.assignments())
    assert_frame_equal(plain.trace_, even.trace_)


def test_a_heavy_prior_draws_tokens_and_stays_with_its_name(demo, tmp_path):
    model = LDA(alpha=[0.01, 500, 0.01], learn_priors=False, n_sweeps=40).fit(demo)
    assert model.alpha_ == pytest.approx([0.01, 500, 0.01])
    assert model.item_topics_[:, 1].min() > 0.7
    for kind in LabeledLDA, PFSM:
        plain, heavy = (kind(alpha=a, n_sweeps=20).fit(demo) for a in (0.5, {"java": 50}))
        added = taglore.Folksonomy({"item": ["cars-1"], "tag": ["a"]})  # which sorts first
        (updated,) = reloaded(heavy, tmp_path).update(added, mode="add").models.values()
        sizes = [(one.assignments()["tag"] == "java").sum() for one in (plain, heavy, updated)]
        assert 2 * sizes[0] < min(sizes[1:])


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (LDA(n_topics=3, alpha=[1, 2]), "alpha must be one number or 3, not 2"),
        (LDA(eta={"jaav": 1}), "eta names 'jaav'"),
        (LDA(alpha=[1, 0]), "Each of alpha must be a number from"),
        (LDA(alpha={"java": 1}), "Each of alpha must be a number"),
        (HDP(alpha=[1, 2]), "alpha must be a number"),
        (CPFSM(mean_strength=0), "mean_strength must be"),
        (LabeledLDA(inference="vb"), "inference must be one of"),
    ],
)
def test_bad_priors_name_the_cause(model, message, demo):
    with pytest.raises(taglore.SettingError, match=message):
        model.fit(demo)


def test_cpfsm_gives_its_normal_and_takes_a_prior_mean(tmp_path):
    data = synthetic.purchases("D2", n_users=80, n_items=40, n_tags=5, tags_an_item=2).data
    model = CPFSM(n_sweeps=60, max_tags=4).fit(data)
    model = reloaded(model, tmp_path).models["cpfsm"]
    assert model.user_logits_.mean(axis=0) == pytest.approx(model.mean_, abs=0.1)
    assert np.linalg.eigvalsh(model.covariance_).min() > 0
    tags = [model.tags_.index(tag) for tag in model.correlated_tags_]
    centred = model.user_logits_ - model.user_logits_.mean(axis=1, keepdims=True)
    assert np.corrcoef(centred[:, :4].ravel(), model.user_tags_[:, tags].ravel())[0, 1] > 0.8
    pinned = CPFSM(n_sweeps=20, prior_mean={"t3": 2}, mean_strength=1e8).fit(data)
    assert pinned.mean_ == pytest.approx(
        [2 * (t == "t3") for t in pinned.correlated_tags_], abs=0.01
    )


@pytest.mark.parametrize("kind", [HybridPLSA, FFSM, PFSM, CPFSM])
def test_held_out_interactions_have_the_models_probability(kind, demo):
    model = kind(n_sweeps=20, chains=1).fit(demo)
    held = {"user": ["driver-1", "stranger", "driver-1"], "item": ["cars-2", "cars-2", "new"]}
    logs = model.log_likelihood(held)["log_likelihood"].to_list()
    names = ("user_topics_", "topic_items_") if kind is HybridPLSA else ("user_tags_", "tag_items_")
    theta, phi = (getattr(model, name) for name in names)
    prob = (theta[model.users_.index("driver-1")] @ phi)[model.items_.index("cars-2")]
    assert logs == [pytest.approx(np.log(prob), rel=1e-3), None, None]
    assert model.perplexity(held) == pytest.approx(1 / prob, rel=1e-3)
    with pytest.raises(taglore.DataError, match="None of these rows"):
        model.score({"user": ["stranger"], "item": ["new"]})
