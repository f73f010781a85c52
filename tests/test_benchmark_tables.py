"""The docs' tables are those that the stored results give, and `quick` notices a fall."""

import sys

import pytest
from examples import ROOT

sys.path.append(str(ROOT))

from benchmarks import pages, quick, store
from benchmarks.store import DEFAULT, Results, result


@pytest.mark.parametrize("page", pages.paths(), ids=lambda page: page.name)
def test_a_page_shows_the_stored_results(page):
    text = page.read_text("utf-8")
    assert text == pages.remade(text), "Run `python -m benchmarks tables`."


@pytest.mark.parametrize("group", ["quality", "speed", "scale"])
def test_no_table_of_figures_is_typed_in(group):
    text = (ROOT / "docs" / f"benchmarks-{group}.md").read_text("utf-8")
    assert "| --- |" in text
    assert "| --- |" not in pages.TABLE.sub("", text)


def test_times_are_medians_from_one_machine():
    rows = [result("a", {"ms": ms}, run=run) for run, ms in enumerate((1, 5, 30))]
    assert Results(rows).median("ms") == 5
    rows[0]["machine"] = "another"
    with pytest.raises(ValueError, match="one machine"):
        pages.timing_table(Results(rows), ["ms"], [["5"]])


def test_a_partial_run_replaces_only_its_methods(tmp_path, monkeypatch):
    monkeypatch.setattr(store, "FOLDER", tmp_path)
    store.save("b", [result(DEFAULT, {"F1": 0.1}, run="mean of 3"), result("peer", {"F1": 0.2})])
    new = [result(DEFAULT, {"F1": f1}, run=seed) for seed, f1 in enumerate((0.25, 0.75))]
    store.save("b", new, keep_others=True)
    means = [(method, found.mean("F1")) for method, found in store.load("b").by("method")]
    assert means == [(DEFAULT, 0.5), ("peer", 0.2)]


@pytest.mark.parametrize(
    ("measured", "passes"),
    [
        ([{"F1": 0.6}], True),
        ([{"F1": 0.496}], True),
        ([{"F1": 0.494}], False),
        ([{"F1": float("nan")}], False),
        ([{"never stored": 0.5}], False),
        ([], False),
    ],
)
def test_quick_fails_on_a_fall_of_over_one_percent(measured, passes):
    stored = Results([result(DEFAULT, {"F1": f1}, run=seed) for seed, f1 in enumerate((0.5, 0.9))])
    lines = quick.compare([result(DEFAULT, measures) for measures in measured], stored)
    assert [verdict for _, verdict in lines] == [passes]


@pytest.mark.parametrize("name", quick.BENCHMARKS)
def test_quick_has_a_stored_seed_to_compare_with(name):
    assert store.load(name).where(method=DEFAULT, run=0)
