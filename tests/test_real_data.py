"""The published data sets, where TAGLORE_DATA names a folder of them."""

import json
from pathlib import Path

import examples
import polars as pl
import pytest

import taglore
from taglore.models import ITM
from taglore.models.itm.layout import Plan

LASTFM = "hetrec2011-lastfm-2k"


@pytest.mark.parametrize(
    ("folder", "rows", "n_tagged_items", "a_tag"),
    [
        (LASTFM, (186_479, 92_834, 17_632), 12_523, "español"),
        ("hetrec2011-delicious-2k-subset", (271_417, 0, 0), 56_431, "library"),
        ("ml-latest-small", (3_683 + 22_050, 100_836, 9_742), 9_709, "Sci-Fi"),
        ("citeulike-a", (239_253, 204_986, 0), 13_519, "bioinformatics"),
        ("goodbooks-10k", (999_912 - 6, 184_141, 10_000), 10_000, "to-read"),
        ("mulan-bibtex", (17_762, 0, 4_880 + 2_515), 7_395, "ontology"),
        ("mulan-delicious", (306_317, 0, 12_920 + 3_185), 16_091, ".net"),
        ("yahoo-multilabel", (45_443, 0, 27_903), 27_903, "yahoo_arts:Label1"),
        ("stackexchange-quantumcomputing", (1_553, 1_059, 612), 612, "q#"),
        ("stackexchange-bicycles-meta", (870, 955, 453), 453, "discussion"),
        ("bookmark-exports/bibtexparser", (470, 0, 942), 176, "Entropies"),
    ],
)
@pytest.mark.filterwarnings("ignore::taglore.DataWarning")
def test_a_set_is_read_whole(real_data, folder, rows, n_tagged_items, a_tag):
    data = taglore.read(real_data / folder)
    assert (len(data.taggings), len(data.interactions), len(data.items)) == rows
    assert data.taggings["item"].n_unique() == n_tagged_items
    assert a_tag in data.taggings["tag"]
    expected = {"skipped for a count of 0 or less", "skipped for having no user"}
    assert {skipped.reason for skipped in data.report.skipped} <= expected


def test_one_persons_references_give_useful_answers(real_data):
    lore = taglore.fit(taglore.read(real_data / "bookmark-exports/bibtexparser"))
    untagged = lore.find("Conditional Rényi Entropies")["item"][0]
    assert lore.similar(untagged, n=5)["title"].str.contains("nyi").sum() >= 4
    text = "Security of quantum key distribution with decoy states"
    assert "quantum key distribution" in lore.suggest(text=text)["tag"].str.to_lowercase()


@pytest.mark.docs
@pytest.mark.slow
def test_the_examples_on_real_data_run(real_data, run_page):
    Path(site := "stackexchange-quantumcomputing").symlink_to(real_data / site)
    for page in examples.PAGES:
        run_page(page, only=examples.needs_real_data)
    assert Path("site.lore").exists()


@pytest.mark.slow
def test_last_fm_gets_the_answers_that_a_listener_expects(real_data, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert "Read 186,479 taggings" in cli("fit", real_data / LASTFM, "-o", "fm.lore").err
    rows = json.loads(cli("similar", "fm.lore", "Radiohead", "--format", "json").out)
    assert {"Muse", "Coldplay", "Placebo", "Blur"} <= {row["title"] for row in rows}
    assert all(row["because"][0]["kind"] == "tag" for row in rows)
    lore = taglore.load("fm.lore")
    best = lore.report().drop_nulls("score").sort("score").group_by("job").last()
    assert best.filter(best["job"] != "best")["part"].to_list() == ["blend"] * 8
    assert "Metallica" in lore.best("metal", n=3)["title"]
    assert "heavy metal" in lore.related_tags("metal", n=3)["related"]
    audited = lore.audit(lore.find("Metallica")["item"][0])["tag"].to_list()
    assert audited.index("thrash metal") < 5
    genres = lore.data.taggings.group_by("tag").agg(n=pl.col("item").n_unique())
    genres = genres.filter(pl.col("n") >= 50, pl.col("tag").str.contains("metal"))["tag"]
    *likelier, last = (tag for tag in audited if tag in genres)
    assert (len(likelier), last) == (8, "metalcore")
    assert "Squarepusher" in lore.recommend(items=lore.find("Aphex Twin")["item"][0])["title"]
    assert "jazz" in lore.suggest(lore.find("Miles Davis")["item"][0], user=2)["tag"]
    assert "Miles Davis" in lore.search("jazz")["title"]
    assert any("classical" in tags for tags in lore.senses("piano", n=3)["tags"][1:])


def test_famous_films_stay_out_of_other_genres(real_data):
    data = taglore.read(real_data / "ml-latest-small")
    lore = taglore.fit(data, "search")
    for genre in ("Horror", "Western", "Comedy", "Children"):
        found = lore.search(genre, user=[None, *range(1, 21)])["item"]
        assert found.is_in(data.taggings.filter(tag=genre)["item"].implode()).mean() > 0.9


@pytest.mark.slow
@pytest.mark.parametrize("n_interests", [1, 40])
def test_the_sharded_sampler_fits_as_well_as_the_exact_one(real_data, monkeypatch, n_interests):
    data = taglore.read(real_data / LASTFM)
    model = ITM(
        n_topics=80,
        n_interests=n_interests,
        learn_priors=False,
        n_sweeps=50,
        warm_sweeps=0,
        chains=16,
    )

    def log_joint():
        return model.fit(data).trace_.filter(sweep=50)["log_joint"].mean()

    sharded, exact_plan = log_joint(), Plan.for_size(1)
    monkeypatch.setattr(Plan, "for_size", lambda _: exact_plan)
    exact = log_joint()
    assert sharded != exact
    # Each type of CPU draws other chains, which vary by 0.8%: with 16, this is 3 standard errors.
    assert sharded == pytest.approx(exact, rel=0.01)
