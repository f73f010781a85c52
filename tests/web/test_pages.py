import csv
import html
import re
from urllib.parse import urlsplit

import pytest

import taglore
from taglore import models

STARTS = [
    "/",
    "/find?text=a",
    "/text?text=beans",
    "/topic?id=0",
    "/interest?id=0",
    "/search?tags=a",
    "/search?text=beans",
]


def crawl(client):
    """A few pages of each kind, by their links."""
    waiting, seen = list(STARTS), {}
    while waiting:
        address = waiting.pop(0)
        alike = [one for one in seen if urlsplit(one).path == urlsplit(address).path]
        if address not in seen and len(alike) < 4:
            seen[address] = response = client.get(address)
            waiting += map(html.unescape, re.findall(r'href="(/[^"]*)"', response.text))
    return seen


def one_row(_):
    return taglore.fit(taglore.Folksonomy({"item": ["x"], "tag": ["a"]}))


def only(*tables):
    return lambda demo: taglore.fit(taglore.Folksonomy(**{t: getattr(demo, t) for t in tables}))


def alone(model, **settings):
    return lambda demo: model(n_sweeps=5, **settings).fit(demo)


KINDS = {
    "default": None,
    "one row": one_row,
    "interactions": only("interactions"),
    "texts": only("items"),
    "one job": lambda demo: taglore.fit(demo, "audit"),
    **{m.__name__: alone(m) for m in (models.LDA, models.HDPITM, models.HybridPLSA, models.FFSM)},
    "ITM with one interest": alone(models.ITM, n_interests=1, n_topics=2),
    "LabeledLDA": alone(models.LabeledLDA),
}


@pytest.mark.parametrize("kind", KINDS)
def test_every_link_leads_to_a_page_whatever_the_model(kind, client, client_for, demo, tmp_path):
    if train := KINDS[kind]:
        train(demo).save(tmp_path / "m.lore")
        client = client_for(tmp_path / "m.lore")
    pages = crawl(client)
    failed = {address: page.status_code for address, page in pages.items() if page.is_error}
    assert failed.keys() <= {"/topic?id=0", "/interest?id=0"}
    assert set(failed.values()) <= {409}
    item = next(page.text for address, page in pages.items() if address.startswith("/item"))
    assert bool(re.search("Fit again|this data has none", item)) == (train not in (None, one_row))


def test_a_page_shows_the_answers_that_python_gives(client, demo_lore):
    def linked(address, kind):
        return re.findall(rf'href="/{kind}\?id=([^"]*)"', client.get(address).text)

    assert linked("/item?id=cars-1", "item")[:10] == demo_lore.similar("cars-1")["item"].to_list()
    assert linked("/topic?id=3", "item") == demo_lore.topics(12)["items"][3].to_list()
    itm = demo_lore.models["itm"]
    assert str(itm.item_topics_[itm.items_.index("cars-1")].argmax()) in linked(
        "/item?id=cars-1", "topic"
    )
    interest = itm.user_interests_[itm.users_.index("driver-1")].argmax()
    assert linked("/user?id=driver-1", "interest")[0] == str(interest)


def test_an_unknown_name_gets_the_nearest(client):
    response = client.get("/tag?id=jagaur")
    assert response.status_code == 404
    assert "Nearest: &#39;jaguar" in response.text


def test_the_download_is_safe_in_a_spreadsheet(client_for, hostile_file, hostile):
    response = client_for(hostile_file).get("/doubtful.csv", params={"tags": hostile["tag"]})
    rows = list(csv.DictReader(response.content.decode("utf-8-sig").splitlines()))
    assert {row["tag"] for row in rows} == {f"'{hostile['tag']}"}


def test_words_find_items_on_the_pages_and_in_the_api(client, demo_lore):
    def linked(address):
        return re.findall(r'href="/item\?id=([^"]*)"', client.get(address).text)

    found = demo_lore.search(text="expresso", tags="coffee")["item"].to_list()
    assert linked("/search?text=expresso&tags=coffee")[:10] == found
    assert linked("/find?text=gearbox")[0].startswith("cars")  # which is in no title
    assert linked("/text?text=Caring+for+ball+pythons")[0] == "snakes-1"
    asked = {"text": ["Caring for ball pythons", "tea"], "min_score": 0.6}
    for answer in (
        client.get("/api/v1/similar", params=asked),
        client.post("/api/v1/similar", json=asked),
    ):
        assert [row["item"] for row in answer.json()["rows"]] == ["snakes-1"]
    assert client.get("/api/v1/search?text=a&min_score=2").status_code == 422
    page = client.get("/search", params={"text": '"><script>'}).text
    assert "no evidence" in page
    assert '"><script>' not in page
