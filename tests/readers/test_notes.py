"""Folders of Markdown, feeds and WordPress exports."""

import warnings
from datetime import datetime

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from taglore import DataError, DataWarning, read


@pytest.fixture
def vault(tmp_path):
    def vault(files):
        for name, content in files.items():
            (path := tmp_path / "vault" / name).parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content.encode())
        return tmp_path / "vault"

    return vault


@pytest.mark.parametrize(
    "note",
    [
        "---\ntags: [no, '1.10']\n---\n",
        "---\nTags:\n  - no\n  - 1.10\n  -\n...: x\n---\n",
        "---\ntags: no, 1.10\n---\n",
        "---\ntags: no 1.10\n---\n",
        "---\ntags: #no #1.10\n---\n",
        "---\ntags:\n  - #no\n  - [[1.10]]\n---\n",
        "Title: Rye\nTags: no, 1.10\n\nKnead.",
        "tags:: no\n\n- Knead #[[1.10]]",
        '---\ntags: ["#no", "[[1.10]]"]\n---\nAgain #no.',
        "---\ntags:\ncategories: [no, 1.10]\n---\n",
        '+++\n[taxonomies]\ntags = ["no", "1.10"]\n+++\n',
        '{\n"tags": ["no", "1.10"]\n}\n',
    ],
)
def test_tags_in_front_matter_stay_text(vault, note):
    assert read(vault({"a.md": note})).taggings["tag"].to_list() == ["no", "1.10"]


def test_hashtags_count_only_in_prose(vault):
    note = """# Heading with #first
Bake #rye/dark, **#bold** and #हिंदी। Not #12, a#b, \\#escaped, `a #code` or [[Note#part]].
See [this #link](http://x/#anchor) and http://y/ <span style="color: #fff">#one</span>

```c
#include <x>
```

    #indented

{% highlight c %}
#define X
{% endhighlight %} $$ a #b $$ {.callout #tip}

- a list
    - with #nested_tag

#last #line
"""
    data = read(vault({"a.md": note}))
    found = data.taggings["tag"].to_list()
    assert found == ["first", "rye/dark", "bold", "हिंदी", "nested_tag", "last", "line"]
    assert "#last" not in data.items["text"][0]


def test_each_note_is_an_item_under_its_path(vault):
    folder = vault(
        {
            "food/Rye.md": "---\ndraft: true\n---\nKnead #baking",
            "food/moss/index.md": "No tags here.",
            "_posts/2024-01-31-box-kites.markdown": "---\n---\nFour sticks. #kites",
            "Empty.md": "",
            "Rule.md": "---\nJust a rule above\n---\nand more",
            "README.md": "About this #vault",
            ".obsidian/x.md": "#hidden",
            "attachments/data.csv": "item,tag\n1,a\n",
        }
    )
    data = read(folder)
    assert dict(data.items["item", "title"].rows()) == {
        "food/Rye.md": "Rye",
        "food/moss/index.md": "moss",
        "_posts/2024-01-31-box-kites.markdown": "box kites",
        "Empty.md": "Empty",
        "Rule.md": "Rule",
    }
    assert data.items.filter("draft")["text"].item() == "Knead #baking"
    assert data.items.filter(item="Rule.md")["text"].item().endswith("above\n---\nand more")
    assert data.taggings.filter(tag="kites")["time"].item() == datetime(2024, 1, 31)
    assert data.report.unused_files == ["README.md", "attachments/data.csv"]
    named = read(*(folder / "food").rglob("*.md"))
    assert sorted(named.items["item"]) == ["Rye.md", "moss/index.md"]


def test_a_sites_themes_and_output_are_not_its_posts(vault):
    post = "---\ntags: [a]\n---\n"
    files = "content/a.md", "themes/t/exampleSite/b.md", "archetypes/default.md"
    folder = vault(dict.fromkeys(files, post) | {"hugo.toml": "", "public/index.xml": RSS})
    assert read(folder).items["item"].to_list() == ["content/a.md"]


def test_a_stray_hashtag_does_not_displace_a_sites_categories(vault):
    folder = vault({"a.md": "---\ncategories: [food]\n---\nSo #blessed"})
    assert sorted(read(folder).taggings["tag"]) == ["blessed", "food"]


def test_notes_beside_data_are_its_documentation(vault):
    folder = vault({"tags.csv": "item,tag\n1,a\n", "a.md": "See #this", "b.md": "More."})
    assert read(folder).taggings.rows() == [("1", "a")]


def test_broken_front_matter_is_named_and_the_note_is_kept(vault):
    folder = vault({"a.md": "---\ntitle: A: b\n---\nStill #here", "b.md": "Fine."})
    with pytest.warns(DataWarning, match=r"front matter that is not valid.* in a\.md"):
        assert read(folder).taggings["item", "tag"].rows() == [("a.md", "here")]


def test_an_author_can_be_named_as_the_user(vault):
    folder = vault({"a.md": "---\nauthor: ann\ntags: [x]\nweight: 0\nid: 9\n---\n"})
    assert read(folder, columns={"user": "author"}).taggings.rows() == [("a.md", "x", "ann")]


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.sampled_from([*"[]{}:,#&*!|>'\"\n -", "tags", "title", "date", "a", "---\n"])))
def test_any_front_matter_gives_a_note(vault, pieces):
    folder = vault({"a.md": f"---\n{''.join(pieces)}\n---\nText"})
    with warnings.catch_warnings(action="ignore", category=DataWarning):
        assert read(folder).items["item"].to_list() == ["a.md"]


RSS = """<?xml version="1.0"?><rss version="2.0"><channel><title>Blog</title><item>
<title>Salt &amp; rye</title><link>https://a.example/rye</link>
<description>Knead\x0b it</description>
<pubDate>Wed, 31 Jan 2024 11:00:00 +0100</pubDate><category>a</category><category>b, c</category>
</item></channel></rss>"""
ATOM = """<feed xmlns="http://www.w3.org/2005/Atom"><entry><id>1</id>
<title type="html">Salt &amp;amp; &lt;b>rye&lt;/b></title><link href="https://a.example/rye"/>
<updated>2024-01-31T10:00:00Z</updated><content>Knead  it</content>
<category term="a"/><category term="b-c" label="b, c"/></entry></feed>"""


@pytest.mark.parametrize("feed", [RSS, ATOM])
def test_a_feed(write, feed):
    data, url, time = read(write(feed)), "https://a.example/rye", datetime(2024, 1, 31, 10)
    assert data.items.rows() == [(url, "Salt & rye", "Knead  it", url)]
    assert data.taggings.rows() == [(url, "a", time), (url, "b, c", time)]


def test_episodes_that_share_a_link_stay_apart(write):
    items = "".join(f"<item><title>T</title><link>u</link><guid>{n}</guid></item>" for n in "ab")
    assert read(write(f"<rss><channel>{items}</channel></rss>")).items["item"].to_list() == [*"ab"]


def test_a_feed_that_is_cut_off_or_has_entities_says_so(write):
    with pytest.warns(DataWarning, match="posts may be missing"):
        assert len(read(write(RSS.removesuffix("</channel></rss>") + "<ite")).items) == 1
    with pytest.raises(DataError, match="never expanded"):
        read(
            write(
                '<!DOCTYPE rss [<!ENTITY a "b">]><rss><channel><title>&a;</title></channel></rss>'
            )
        )


def wordpress(*posts):
    items = "".join(
        f"<item><title>T</title><wp:post_id>{number}</wp:post_id><wp:post_type>{kind}</wp:post_type>"
        + "".join(f'<category domain="{domain}">{name}</category>' for domain, name in terms)
        + "</item>"
        for number, (kind, *terms) in enumerate(posts)
    )
    return f'<rss xmlns:wp="http://wordpress.org/export/1.2/"><channel>{items}</channel></rss>'


def test_wordpress_gives_its_posts_tags_or_else_their_categories(write):
    filed = "post", ("category", "Food"), ("category", "Uncategorized")
    menu = "nav_menu_item", ("nav_menu", "Main")
    path = write(wordpress(filed, menu, ("shop_order",), ("post", ("post_tag", "R&amp;amp;B"))))
    data = read(path)
    assert (data.items["item"].to_list(), data.taggings.rows()) == (["0", "3"], [("3", "R&B")])
    assert "left out: 'categories'" in str(data.report)
    assert len(read(path, columns={"tags": "tags+categories"}).taggings) == 2
    assert read(write(wordpress(filed, menu))).taggings.rows() == [("0", "Food")]
