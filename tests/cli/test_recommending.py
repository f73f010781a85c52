"""`taglore recommend`, and answers that are written in parts."""

import json

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import taglore
from taglore.cli import output


def test_a_user_gets_titles_and_reasons(cli, demo_file, demo_lore):
    lines = cli("recommend", demo_file, "driver-1", "-n", 2).out.splitlines()
    best = demo_lore.recommend("driver-1").row(0, named=True)
    assert lines[0] == "Recommended for user driver-1"
    assert best["title"] in lines[2]
    assert f"goes with {best['because'][0]['label']}" in lines[2]


def test_a_newcomer_is_given_by_titles_and_tags(cli, demo_file, demo_lore):
    asked = "recommend", demo_file, "--item", "caring for a ball python", "--tag", "espresso"
    rows = json.loads(cli(*asked, "--tagged", "java", "--format", "json").out)
    assert rows == demo_lore.recommend(items="snakes-1", tags="espresso", tagged="java").to_dicts()
    assert "someone who likes Caring for a ball python (snakes-1); espresso" in cli(*asked).out


def test_popular_items_are_called_so(cli, demo_file):
    assert cli("recommend", demo_file).out.startswith("The popular items")
    assert "Nearest: 'driver-1'" in cli("recommend", demo_file, "drivr-1", status=2).err
    printed = cli("recommend", demo_file, "drivr-1", "--on-unknown", "fallback").out
    assert printed.startswith("Nothing is known about user drivr-1")


@pytest.mark.parametrize("form", ["table", "csv", "json"])
@pytest.mark.parametrize("command", ["recommend", "similar", "search"])
def test_parts_join_up(cli, demo_file, monkeypatch, command, form):
    arguments = command, demo_file, "--all", "-n", 2, "--format", form
    whole = cli(*arguments).out
    monkeypatch.setattr(output, "_ROWS_AT_ONCE", 30)
    assert cli(*arguments).out == whole


def test_all_holds_only_a_part_at_a_time(cli, demo_file, demo_lore, demo, monkeypatch, tmp_path):
    expected = demo_lore.recommend(demo.interactions["user"].unique().sort())
    sizes, recommend = [], taglore.Lore.recommend

    def counting(lore, users, **options):
        sizes.append(len(users))
        return recommend(lore, users, **options)

    monkeypatch.setattr(output, "_ROWS_AT_ONCE", 80)
    monkeypatch.setattr(taglore.Lore, "recommend", counting)
    assert "980 rows" in cli("recommend", demo_file, "--all", "-o", tmp_path / "all.parquet").err
    assert max(sizes) == 8
    written = pl.read_parquet(tmp_path / "all.parquet")
    assert written["query"].to_list() == expected["query"].to_list()
    assert_frame_equal(written.drop("query"), expected.drop("query"), check_row_order=False)


def test_fit_trains_one_job_or_hybrid_plsa(cli, demo, write, tmp_path):
    data, model = write(demo.taggings.write_csv()), tmp_path / "model.lore"
    assert "Try: taglore recommend" in cli("fit", data, "-o", model, "--job", "recommend").err
    assert "trained only for recommend" in cli("similar", model, "cars-1", status=2).err
    settings = "--alpha", 0.8, "--n-topics", 6, "--n-sweeps", 30
    assert (
        "30 sweeps with 6" in cli("fit", data, "-o", model, "--model", "HybridPLSA", *settings).err
    )
    assert taglore.load(model).models["hybridplsa"].alpha == 0.8
    assert "goes with" in cli("recommend", model, "driver-1").out
    assert "Topic" in cli("topics", model).out
    assert "setting of --model" in cli("fit", data, "-o", model, "--alpha", 1, status=2).err
