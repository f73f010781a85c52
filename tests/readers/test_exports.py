"""People's own bookmarks and references."""

import json
import warnings
from datetime import datetime

import pytest

import taglore
from taglore import DataWarning, read

URL, DAY = "https://a.example/?x=1&copy=2", datetime(2020, 9, 14)
PINBOARD = {
    "href": URL,
    "description": "A & B",
    "extended": "Notes",
    "time": "2020-09-14T00:00:00Z",
}
ATTRIBUTES = " ".join(f'{name}="{value}"'.replace("&", "&amp;") for name, value in PINBOARD.items())
EXPORTS = {
    "netscape": f"""<!DOCTYPE NETSCAPE-Bookmark-file-1><DL><p>
        <DT><A HREF="{URL}" ADD_DATE="1600041600" TAGS="css,web">A &amp; B</A>
        <DD>Notes</DL><p>""",
    "pocket html": f"""<html><title>Pocket Export</title><ul><li>
        <a href="{URL.replace("&", "&amp;")}" time_added="1600041600" tags="css,web">A & B</a>""",
    "pocket csv": f"title,url,time_added,tags,status\nA & B,{URL},1600041600,css|web,unread\n",
    "raindrop": "id,title,note,excerpt,url,folder,tags,created\n"
    f'9,A & B,Notes,,{URL},Unsorted,"css, web",2020-09-14T00:00:00.000Z\n',
    "raindrop folders": f"title,url,folder,tags,created\nA & B,{URL},css / web,,2020-09-14\n",
    "pinboard json": json.dumps([PINBOARD | {"tags": "css web"}]),
    "pinboard xml": f"<?xml version='1.0'?><posts><post tag='css  web' {ATTRIBUTES} /></posts>",
}


@pytest.mark.parametrize("name", EXPORTS)
def test_a_bookmark_from_each_service(write, name):
    data = read(write(EXPORTS[name], "export"))
    assert data.taggings.rows() == [(URL, "css", DAY), (URL, "web", DAY)]
    assert data.items["item", "title", "url"].rows() == [(URL, "A & B", URL)]
    assert ("Notes" in data.items.row(0)) == ("Notes" in EXPORTS[name])


def test_folders_count_where_a_bookmark_has_no_tags(write):
    content = """<!DOCTYPE NETSCAPE-Bookmark-file-1><H1>Bookmarks</H1><DL><p>
    <DT><H3 PERSONAL_TOOLBAR_FOLDER="true">Leiste</H3><DL><p>
      <DT><A HREF="place:sort=8">Most visited</A>
      <DT><H3>Food</H3><DD>About the folder<DL><p>
        <DT><H3>Bread</H3><DL><p>
          <DT><A HREF="1">Rye <script></A>
          <DD>See <a href="elsewhere">this</a> too
          <DT><A HREF="2" TAGS="sourdough">Starter</A>
        </DL><p>
        <DT><A HREF="3">Soup</A>
      </DL><p>
      <DT><A HREF="4">Loose</A>
    </DL><p></DL>"""
    data = read(write(content))
    assert data.taggings["item", "tag"].rows() == [
        ("1", "Food"),
        ("1", "Bread"),
        ("2", "sourdough"),
        ("3", "Food"),
    ]
    assert data.items["text"].to_list() == ["See this too", None, None, None]
    assert data.items["title"][0] == "Rye <script>"


def test_bibtex(write):
    content = r"""Anything may stand between entries.
    @string{qp = "quantum"}
    @article{a, Title = {{On R{\'{e}}nyi's} bound}, Keywords = {entropy; codes, linear},
      abstract = {It saves 5% of {\em all}
        bits.}, doi = {10.1/a\_b}}
    @book{b, title = "Other", keywords = qp}
    @misc{broken, title = {Never closed
    @book{b, title = "Another", keywords = "x, y"}
    """
    with pytest.warns(DataWarning, match="1 row skipped for being a broken entry, first at line 7"):
        data = read(write(content))
    assert data.taggings["item", "tag"].rows() == [
        *(("a", "entropy"), ("a", "codes, linear")),
        *(("b", "quantum"), ("b (2)", "x"), ("b (2)", "y")),
    ]
    assert data.items.row(0) == (
        "a",
        "On Rényi's bound",
        "It saves 5% of all bits.",
        "https://doi.org/10.1/a_b",
    )


@pytest.mark.parametrize(
    ("names", "users"),
    [
        (["ann.html", "bob.json"], ["ann", "bob"]),
        (["ann/export", "bob/export"], ["ann", "bob"]),
        (["ann/part_000000.csv", "bob.json"], ["ann", "bob"]),
    ],
)
def test_each_export_is_one_user(write, tmp_path, names, users):
    paths = [
        write(EXPORTS[e], n) for e, n in zip(("pocket csv", "pinboard json"), names, strict=True)
    ]
    for given in paths, tmp_path:
        assert read(given).taggings["user"].unique().sort().to_list() == users
    assert "user" not in read(paths, user_per_file=False).taggings


def test_pockets_parts_are_one_persons(write):
    paths = [write(EXPORTS["pocket csv"], f"pocket/part_00000{n}.csv") for n in (0, 1)]
    assert "user" not in read(paths[0].parent).taggings


def test_other_files_are_users_only_when_asked(write):
    paths = [write("item,tag\n1,a\n", name) for name in ("ann.csv", "bob.csv")]
    assert "user" not in read(paths).taggings
    assert read(paths, user_per_file=True).taggings["user"].to_list() == ["ann", "bob"]


def bookmarks(demo, n_tagged):
    """The demo's pages with titles for text, of which only some have tags."""
    tags = dict(demo.taggings.group_by("item").agg("tag").iter_rows())
    return "<!DOCTYPE NETSCAPE-Bookmark-file-1><DL>" + "".join(
        f'<DT><A HREF="{page["item"]}" TAGS="{",".join(tags[page["item"]][:3]) * (n < n_tagged)}">'
        f"{page['text']}</A>"
        for n, page in enumerate(demo.items.iter_rows(named=True))
    )


def test_twenty_bookmarks_give_answers_and_a_warning(write, demo):
    with pytest.warns(DataWarning, match="only 20 items"):
        lore = taglore.fit(read(write(bookmarks(demo, 20))))
    assert len(lore.suggest(text=demo.items["text"][0], n=2)) == 2
    with warnings.catch_warnings(action="error"):
        taglore.fit(read(write(bookmarks(demo, 52))), "similar")


@pytest.mark.parametrize("n_tagged", [0, 20])
def test_an_untagged_bookmark_is_similar_by_its_words(write, demo, tmp_path, n_tagged):
    taglore.fit(read(write(bookmarks(demo, n_tagged))), "similar").save(tmp_path / "b.lore")
    items = demo.items["item"][20:]
    found = taglore.load(tmp_path / "b.lore").similar(items, n=1)
    subjects = [column.str.replace(r"-\d+", "") for column in (items, found["item"])]
    assert (subjects[0] == subjects[1]).mean() > 0.6
    assert {reasons[0]["kind"] for reasons in found["because"] if len(reasons)} == {"word"}


def test_bibtex_joins_pieces_and_macros(write):
    content = r"""@string{ml = "learning"}
    @String{both = ML # ", c#"}
    @article{a, title = "On " # ml # { in {C#}}, keywords = both # ", ai"}"""
    data = read(write(content))
    assert data.taggings["tag"].to_list() == ["learning", "c#", "ai"]
    assert data.items["title"].to_list() == ["On learning in C#"]


def test_bibtex_macros_cannot_grow_without_bound(write):
    doubling = "".join(f"@string{{m{n + 1} = m{n} # m{n}}}\n" for n in range(60))
    with pytest.raises(taglore.DataError, match="long"):
        read(write('@string{m0 = "x"}\n' + doubling + "@misc{a, keywords = m60}"))
