"""Long lists: every one can be read to its end, by size or by name."""

import html
import re
from urllib.parse import unquote_plus

import pytest

import taglore

N_ITEMS = 300


@pytest.fixture(scope="module")
def many(client_for, tmp_path_factory):
    """Item 0 has every user, and user 0 and the tag "all" have every item."""
    ids = [*range(N_ITEMS)]
    titles = [f"{'Éa“zb'[n % 5]}{'y' * (n % 5 == 2)} thing {n}" for n in ids]
    taggings = {
        "item": ids * 2,
        "tag": ["all"] * N_ITEMS + [f"t{n}" for n in ids],
        "user": [0] * 600,
    }
    data = taglore.Folksonomy(
        taggings, {"item": [0] * N_ITEMS, "user": ids}, {"item": ids, "title": titles}
    )
    path = tmp_path_factory.mktemp("many") / "m.lore"
    taglore.models.LDA(n_topics=1, n_sweeps=2).fit(data).save(path)
    return client_for(path)


def target(page, label):
    found = re.search(rf'<a href="([^"]*)"[^>]*>{label}</a>', page)
    return found and html.unescape(found[1])


def listed(page):
    return [unquote_plus(name) for name in re.findall(r'<li><a href="/\w+\?id=([^"]*)"', page)]


def read_through(client, address):
    names = []
    while address:
        names += listed(page := client.get(address).text)
        address = target(page, "Next")
    return names


@pytest.mark.parametrize(
    ("address", "label"),
    [
        ("/item?id=0", "All 300 users"),
        ("/tag?id=all", "All 300 items"),
        ("/user?id=0", "All 300 items"),
        ("/user?id=0", "All 301 tags"),
        ("/topic?id=0", "All 300 items"),
        ("/find?text=thing", "All 300 items"),
    ],
)
def test_a_list_that_is_cut_short_leads_to_the_whole(many, address, label):
    whole = target(many.get(address).text, label)
    names = read_through(many, whole)
    assert len(names) == len(set(names)) == int(label.split()[1])
    by_name = read_through(many, target(many.get(whole).text, "Order by name"))
    assert sorted(by_name) == sorted(names)


def test_matches_say_how_many_there_are(many):
    assert "30 of 300 matches" in many.get("/find?text=thing").text
    assert "5 of 300" in many.get("/find?text=thing&brief=true").text


def test_names_are_in_a_readers_order_and_a_letter_leads_to_its_page(many):
    assert read_through(many, "/browse?kind=user&order=name") == [str(n) for n in range(N_ITEMS)]
    names = read_through(many, "/browse?kind=item&order=name")
    assert [int(name) % 5 for name in names[::60]] == [1, 4, 0, 2, 3]  # a, b, É, “y, z
    first = many.get("/browse?kind=item&order=name").text
    assert [target(first, letter)[-1] for letter in "ABEYZ"] == [*"11223"]
    last = many.get(target(first, "Last")).text
    assert listed(last) == names[240:]
    assert listed(many.get(target(last, "First")).text) == names[:120]


def test_the_box_find_and_the_command_line_match_alike(client, demo_lore, demo_file, cli):
    for text in "bal pyhton", "jagaur", "le-mans":
        found = demo_lore.find(text, n=5)["item"].to_list()
        box = client.get("/find", params={"text": text, "brief": True}).text
        assert re.findall(r'href="/item\?id=([^"]*)"', box) == found != []
        assert found[0] in cli("find", demo_file, text).out
    assert listed(client.get("/find?text=wildlfie").text)[0] == "wildlife"
    assert listed(client.get("/find?text=ball+python").text)[:2] == ["snakes-1", "python"]


def test_of_equally_close_matches_the_better_known_comes_first(client_for, tmp_path):
    taggings = {"item": [*"abcc"], "tag": ["rock", "rock", "rock", "beatles"], "user": [*"uuuu"]}
    items = {"item": [*"abc"], "title": ["Rock", "Other", "The Beatles"]}
    data = taglore.Folksonomy(taggings, {"item": [*"cc"], "user": [*"vw"]}, items)
    taglore.models.LDA(n_sweeps=2).fit(data).save(tmp_path / "m.lore")
    client = client_for(tmp_path / "m.lore")
    assert listed(client.get("/find?text=beatels").text) == ["c", "beatles"]
    assert listed(client.get("/find?text=rock").text) == ["rock", "a"]
