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
    @book{b, title = "Another", keywords = "x; y"}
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


def test_bibtex_comments_hide_entries_and_fields_and_spare_values(write):
    content = """% @book{old, title = {Old}, keywords = {gone}}
    @book{a, title = {5% more}, % was: 3%, see {b
      % keywords = {draft},
      keywords = "10% off, kept"}
    @book(b, title = {7% less}, keywords = {x})"""
    data = read(write(content))
    assert data.taggings["tag"].to_list() == ["10% off", "kept", "x"]
    assert data.items["title"].to_list() == ["5% more", "7% less"]


def test_bibsonomy_separates_keywords_with_spaces(write):
    entry = "@book{a, keywords = {web css}, biburl = {https://www.bibsonomy.org/bibtex/1}}"
    assert read(write(entry)).taggings["tag"].to_list() == ["web", "css"]


@pytest.mark.parametrize(
    ("keywords", "tags"),
    [
        (["Models, Animal; Moss", "Walls, Stone"], ["Models, Animal", "Moss", "Walls, Stone"]),
        (["moss, walls", "kites"], ["moss", "walls", "kites"]),
    ],
)
def test_csl_json_has_one_separator(write, keywords, tags):
    works = [{"id": k, "type": "book", "title": "T", "keyword": k} for k in keywords]
    assert read(write(json.dumps(works))).taggings["tag"].to_list() == tags


def test_ris_records_without_an_end_or_with_one_id(write):
    first = "Provider: x\n\nTY  - JOUR\nID  - 1\nT1  - Moss\nKW  - a\nb\n\n"
    data = read(write(first + "TY  - BOOK\nID  - 1\nTI  - Kites\nKW  - c; d\n"))
    assert data.items["item", "title"].rows() == [("1", "Moss"), ("1 (line 9)", "Kites")]
    assert data.taggings["tag"].to_list() == [*"abcd"]


def test_chromes_own_file_has_its_folders_as_tags(write):
    page = {"name": "Rye", "url": URL, "date_added": "13244515200000000"}
    bar = {"name": "Leiste", "children": [{"name": "Bread", "children": [page]}]}
    data = read(write(json.dumps({"roots": {"bookmark_bar": bar}, "version": 1})))
    assert data.taggings.rows() == [(URL, "Bread", DAY)]


def test_karakeeps_notes_are_items_and_its_lists_are_not(write):
    note = {"createdAt": 1600041600, "title": None, "tags": ["a"], "note": None}
    note["content"] = {"type": "text", "text": "Buy rye"}
    data = read(write(json.dumps({"bookmarks": [note], "lists": [{"id": "1", "name": "Mine"}]})))
    assert data.items["item", "text"].rows() == [("note 1600041600", "Buy rye")]


def test_a_named_column_leaves_the_rest_of_a_service_as_it_is(write):
    content = json.dumps([PINBOARD | {"tags": "css web", "who": "ann"}])
    data = read(write(content), columns={"user": "who"})
    assert data.taggings["item", "tag", "user"].rows() == [(URL, "css", "ann"), (URL, "web", "ann")]


def marks(*addresses):
    links = "".join(f'<DT><A HREF="{address}" TAGS="a">Page</A>' for address in addresses)
    return f"<!DOCTYPE NETSCAPE-Bookmark-file-1><DL>{links}</DL>"


def test_an_address_has_its_most_used_spelling_and_the_others_still_resolve(write):
    page, others = "https://a.example/p/", [f"https://a.example/p{end}" for end in ("?id=1", "#b")]
    spellings = page, page, "https://a.example/p", f"{page}?utm_source=x&fbclid=1"
    with warnings.catch_warnings(action="ignore", category=DataWarning):
        lore = taglore.fit(read(write(marks(*spellings, *others))), "similar")
        assert sorted(lore.data.items["item"]) == sorted([page, *others])
        assert set(lore.similar(spellings[3])["item"]) == set(others)
        later = read(write(marks(f"{page}?gclid=2")))
        assert len(lore.update(later, mode="add").data.items) == 3
        assert len(lore.forget(items=spellings[2]).update(later, mode="add").data.items) == 2


def test_two_spellings_stay_apart_in_a_table_that_is_not_of_bookmarks(write):
    data = read(write("user,item\nann,https://a.example/p\nann,https://a.example/p/\n"))
    assert data.interactions["item"].n_unique() == 2


def test_links_within_collections_are_the_items(write):
    link = {"url": URL, "name": "Rye", "tags": [{"name": "bread"}]}
    data = read(write(json.dumps({"collections": [{"id": 1, "name": "Mine", "links": [link]}]})))
    assert data.taggings.rows() == [(URL, "bread")]
