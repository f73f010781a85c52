"""`taglore apply` changes the tags in a user's files, and no other byte."""

import re
import shutil
from pathlib import Path

import polars as pl
import pytest
from messy import verdicts

import taglore

DECIDED = verdicts(
    ("merge", "cats", "cat"), ("remove", "dog", "b"), ("add", "pet", "c"), ("ignore", "todo", None)
)
# A file before and after, with each change as ⟦old→new⟧.
FILES = {
    "lists.csv": 'id,title,tags\r\na,"cats, ""x""\r\ny","⟦Cats→cat⟧, dog, todo"\r\n'
    'b,dog,"⟦dog, →⟧cat⟦, cats→⟧"\r\nc,C,⟦→pet⟧\r\n\r\nd,D,pet',
    "semicolons.csv": "id;tags;note\na;⟦cats→cat⟧|dog|todo; x \nb;cat⟦|dog→⟧;\nc;dog⟦→|pet⟧;é\n",
    "rows.tsv": "item\ttag\tuser\na\t⟦cats→cat⟧\tu\na\ttodo\tu\n⟦b\tdog\tu\n→⟧b\tcat\tv\n"
    "c\tdog\tu\n⟦→c\tpet\t\n⟧",
    "python.csv": """id,tags\na,"['⟦cats→cat⟧', 'todo']"\nb,"['cat'⟦, 'dog'→⟧]"\n"""
    """c,"['dog', 'x'⟦→, 'pet'⟧]"\n""",
    "refs.bib": "% cats\n@article{a,\n  title = {On {cats}},\n  keywords = {⟦cats→cat⟧; todo},\n}\n"
    '@book{b, keywords="⟦dog; →⟧cat", note={dog}}\n'
    "@misc{c,\n  ⟦→keywords = {pet},\n  ⟧title = {C}\n}\n",
    "bookmarks.html": "<!DOCTYPE NETSCAPE-Bookmark-file-1>\n<DL><p>\n"
    '<DT><A HREF="a" TAGS="⟦cats→cat⟧,r&amp;d,todo">cats</A>\n<DD>dog\n'
    '<DT><A HREF="b" ADD_DATE="1" tags="cat⟦,dog→⟧">B</A>\n'
    '<DT><A HREF="c"⟦→ TAGS="pet"⟧>C</A>\n</DL><p>\n',
}
NOTES = [
    "---\ntitle: cats # cats\ntags: [⟦cats→cat⟧, x⟦, dog→⟧⟦→, pet⟧]  # dog\n---\ncats and a dog\n",
    "---\r\ntags:\r\n  - ⟦dog\r\n  - →⟧x\r\n  - ⟦cats→cat\r\n  - pet⟧\r\nyear: 2020\r\n---\r\n",
    '---\nTags: "⟦cats, dog→cat, pet⟧"\n---\n',
    '+++\ntags = ["⟦cats→cat⟧", "⟦dog→pet⟧"]\n[extra]\ndog = "cats"\n+++\n',
    "---\ntitle: T\n⟦→tags: [pet]\n⟧---\nText\n",
    "⟦→---\ntags: [pet]\n---\n⟧# No front matter\n",
]


def version(text, group):
    return re.sub(r"(?s)⟦(.*?)→(.*?)⟧", lambda change: change[group], text)


@pytest.fixture
def decide(tmp_path):
    def decide(source, rows=DECIDED):
        lore = taglore.fit(taglore.read(source), "tidy").decide(rows, on_unknown="fallback")
        lore.save(model := tmp_path / "m.lore")
        return model

    return decide


@pytest.fixture
def source(write):
    return write(version(FILES["lists.csv"], 1))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("name", FILES)
def test_only_the_tags_change(cli, decide, write, name, encoding):
    old, new = (version(FILES[name], group).encode(encoding) for group in (1, 2))
    path = write(old, name)
    assert cli("apply", decide(path), path, "--write").out == ""
    assert path.with_stem(f"{path.stem}.tidy").read_bytes() == new
    assert path.read_bytes() == old


@pytest.mark.parametrize("note", NOTES)
def test_only_the_tags_of_a_note_change(cli, decide, write, tmp_path, note):
    write(other := "---\ntags: [cat, dog, pet]\n---\n", "notes/other.md")
    write(b"\x89PNG\0", "notes/picture.png")
    folder = write(version(note, 1), "notes/n.md").parent
    (item,) = (one for one in taglore.read(folder).items["item"] if not one.startswith("other"))
    model = decide(folder, DECIDED.with_columns(pl.col("item").replace(["b", "c"], item)))
    cli("apply", model, folder, "--write")
    assert {path.name: path.read_bytes() for path in (tmp_path / "notes.tidy").iterdir()} == {
        "n.md": version(note, 2).encode(),
        "other.md": other.encode(),
        "picture.png": b"\x89PNG\0",
    }


def test_by_default_it_shows_a_diff_and_writes_nothing(cli, decide, source, tmp_path):
    model = decide(source)
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    printed = cli("apply", model, source)
    assert '-b,dog,"dog, cat, cats"\n' in printed.out
    assert '+b,dog,"cat"\n' in printed.out
    assert "Nothing was written" in printed.err
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_in_place_it_keeps_every_backup_and_then_has_nothing_to_do(cli, decide, source, write):
    model, old, earlier = decide(source), source.read_bytes(), write("earlier", "tags.csv.bak")
    source.chmod(0o600)
    cli("apply", model, source, "--in-place")
    assert source.read_bytes() == version(FILES["lists.csv"], 2).encode()
    backup = source.with_name("tags.csv.2.bak")
    assert (earlier.read_text(), backup.read_bytes()) == ("earlier", old)
    assert source.stat().st_mode == backup.stat().st_mode == 0o100600
    cli("update", model, source)
    assert "nothing to change" in cli("apply", model, source, "--in-place").err


def test_a_changed_source_and_a_copy_that_exists_are_refused(cli, decide, source, write):
    model, mine = decide(source), write("mine", "mine.csv")
    for target in mine, source, model:
        assert "there already" in cli("apply", model, source, "--to", target, status=2).err
    write(edited := source.read_bytes() + b"\r\ne,E,cats\r\n")
    assert "not as the model read it" in cli("apply", model, source, "--in-place", status=2).err
    assert (source.read_bytes(), mine.read_text()) == (edited, "mine")
    cli("update", model, source)
    cli("apply", model, source, "--in-place")
    assert source.read_bytes().endswith(b"e,E,cat\r\n")


def test_what_a_file_cannot_hold_is_left_in_the_table(cli, decide, write):
    path = write(old := "id,tags\na,x|cats\nb,x|dog\nc,x|y\n")
    model = decide(path, verdicts(("merge", "cats", "big|small"), ("remove", "y", "c")))
    cli("apply", model, path, "--in-place")
    tags = taglore.read(path).taggings.filter(item="a")["tag"]
    assert set(tags) in ({"x", "cats"}, {"x", "big|small"})
    assert path.read_text().endswith(old[old.index("b,x|dog") :].replace("x|y", "x"))


def test_any_other_source_gets_a_table_of_changes(cli, decide, tmp_path):
    rows = pl.DataFrame({"item": list("abbcd"), "tag": ["cats", "cats", "dog", "dog", "pet"]})
    rows.write_parquet(path := tmp_path / "tags.parquet")
    model = decide(path, pl.concat([DECIDED, verdicts(("parent", "cat", "pet"))]))
    for given in [], [path, "--in-place"]:
        cli("apply", model, *given, "-o", table := tmp_path / "changes.csv")
        assert set(pl.read_csv(table).drop("title").rows()) == {
            ("a", "merge", "cats", "cat"),
            ("b", "merge", "cats", "cat"),
            ("b", "remove", "dog", None),
            ("c", "add", "pet", None),
            (None, "parent", "cat", "pet"),
        }


@pytest.mark.parametrize(
    "name",
    [
        "bookmark-exports/bibtexparser/messy_bibfile.bib",
        "bookmark-exports/shaarli-netscape-parser/firefox_nested.htm",
        "bookmark-exports/shaarli-netscape-parser/chromium_nested.htm",
        "bookmark-exports/shaarli-netscape-parser/delicious.htm",
        "bookmark-exports/shaarli-netscape-parser/shaarli.htm",
        "bookmark-exports/wallabag/ril_export.html",
        "ml-latest-small/movies.csv",
        "ml-latest-small/tags.csv",
    ],
)
@pytest.mark.slow
def test_a_real_export_changes_and_keeps_its_other_lines(cli, decide, real_data, tmp_path, name):
    path = Path(shutil.copy(real_data / name, tmp_path))
    old, cells = path.read_bytes(), taglore.read(path).taggings["item", "tag"].unique()
    plain = cells.sort(pl.all())
    if "chromium" in name:  # where folders are the tags, unless there are others
        plain = plain.filter(((pl.len() > 1) & ~pl.col("tag").str.contains(",").any()).over("item"))
    common, *_, rare = plain["tag"].value_counts().sort("count", "tag", descending=True)["tag"]
    first, last = plain.filter(tag=rare)["item"][0], plain["item"][-1]
    rows = verdicts(("merge", common, "renamed"), ("remove", rare, first), ("add", "added", last))
    model = decide(path, rows)
    assert cli("apply", model, path, "--in-place").out == ""
    wanted = {(item, "renamed" if tag == common else tag) for item, tag in cells.rows()}
    wanted = wanted - {(first, rare)} | {(last, "added")}
    assert set(taglore.read(path).taggings["item", "tag"].rows()) == wanted
    before, after = (set(text.splitlines(keepends=True)) for text in (old, path.read_bytes()))
    names = common.lower().encode(), rare.lower().encode(), last.encode()
    if "chromium" not in name:
        assert sum(not any(one in line.lower() for one in names) for line in before - after) <= 1
    assert path.with_name(f"{path.name}.bak").read_bytes() == old
