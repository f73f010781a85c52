"""`taglore review`, with its sheet as spreadsheets save it."""

import csv
import io

import pytest
from messy import tags_of

import taglore


@pytest.fixture
def sheet(cli, library_file, tmp_path):
    cli("review", library_file, "-o", path := tmp_path / "review.csv")
    return path


def filled(sheet, answers):
    rows = list(csv.DictReader(io.StringIO(sheet.read_text("utf-8-sig"))))
    return [row | {"verdict": answers.get((row["kind"], row["tag"]), "")} for row in rows]


def save(sheet, rows, encoding="utf-8", **dialect):
    with sheet.open("w", encoding=encoding, errors="replace", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]), **dialect)
        writer.writeheader()
        writer.writerows(rows)


def decided(model):
    return set(taglore.load(model).verdicts()["tag", "other", "verdict"].rows())


@pytest.mark.parametrize(
    "how",
    [
        {},
        {"encoding": "cp1252", "delimiter": ";"},
        {"encoding": "utf-16", "delimiter": "\t"},
        {"encoding": "utf-8-sig", "quoting": csv.QUOTE_ALL},
    ],
    ids=str,
)
def test_a_sheet_is_read_back_however_it_was_saved_and_sorted(cli, library_file, sheet, how):
    rows = filled(sheet, {("merge", "whiskey"): " Yes", ("merge", "cocktail"): "FALSE"})
    save(sheet, [dict(reversed(row.items())) | {"my notes": "é"} for row in rows[::-1]], **how)
    assert "1 to accept, 1 to reject" in cli("review", library_file, sheet).err
    assert decided(library_file) == {
        ("whiskey", "whisky", "accept"),
        ("cocktail", "cocktails", "reject"),
    }


def test_names_that_a_spreadsheet_changes_are_still_understood(cli, write, tmp_path):
    mangled = {"1-2": "02-Jan", "1 2": "12", "東京": "??", "東 京": "? ?", "=a b": "#NAME?"}
    tags = ["1-2", "1-2", "1 2", "東京", "東京", "東 京", "a-b", "a-b", "=a b"]
    data = write("item,tag\n" + "".join(f"{n},{tag}\n" for n, tag in enumerate(tags)))
    cli("fit", data, "-o", model := tmp_path / "m.lore")
    cli("review", model, "-o", sheet := tmp_path / "review.csv")
    rows = filled(sheet, {})
    assert not any(cell.startswith("=") for row in rows for cell in row.values())
    rows = [{key: mangled.get(cell.lstrip("'"), cell) for key, cell in r.items()} for r in rows]
    save(sheet, [row | {"verdict": "y"} for row in rows])
    cli("review", model, sheet)
    assert set(taglore.load(model).data.taggings["tag"]) == {"1-2", "東京", "a-b"}


def test_a_row_may_be_changed_or_typed(cli, library_file, sheet):
    (row,) = (row for row in filled(sheet, {("merge", "whiskey"): "y"}) if row["verdict"])
    typed = dict.fromkeys(row, "") | {"verdict": "y", "kind": "Ignore", "tag": "m0"}
    save(sheet, [row | {"other": "drinks"}, typed])
    cli("review", library_file, sheet)
    assert tags_of(lore := taglore.load(library_file), "whisky-0") == {"drinks", "d0"}
    assert "m0" not in tags_of(lore, "80s-0")


def test_nothing_is_taken_from_a_sheet_with_a_mistake_and_none_is_written_over(
    cli, library_file, sheet
):
    before = library_file.read_bytes()
    assert "has no verdict" in cli("review", library_file, sheet, status=2).err
    cli("review", library_file, "-o", sheet)  # which is still blank
    save(sheet, filled(sheet, {("ignore", "to-read"): "x", ("merge", "whiskey"): "y"}))
    assert "line 2: The verdict 'x' is not" in cli("review", library_file, sheet, status=2).err
    assert "would be lost" in cli("review", library_file, "-o", sheet, status=2).err
    assert library_file.read_bytes() == before


def test_the_lists_have_commands(cli, library_file):
    assert "whiskey" in cli("synonyms", library_file, "whisky").out
    assert "drinks" in cli("broader", library_file, "whisky").out
    assert "whisky" in cli("narrower", library_file, "drinks").out
    assert "jazz-0" in cli("missing", library_file).out
    assert "Replace whiskey by whisky" in cli("proposals", library_file, "--kind", "merge").out


def test_suggest_keeps_to_untagged_items_and_shows_titles(cli, write, tmp_path):
    rows = [f"{n},All about good {tag},{tag}\n" for n, tag in enumerate(["tea", "bike"] * 8)]
    data = write("id,title,tags\n" + "".join(rows) + "new,Where does tea come from,\n")
    cli("fit", data, "-o", model := tmp_path / "m.lore")
    printed = cli("suggest", model, "--untagged", "-n", 1, "--format", "csv").out
    (row,) = csv.DictReader(io.StringIO(printed))
    assert (row["item"], row["title"], row["tag"]) == ("new", "Where does tea come from", "tea")
