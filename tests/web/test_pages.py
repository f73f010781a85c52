import csv
import html
import re
import shlex
from urllib.parse import urlsplit

import pytest

import taglore
from taglore import models
from taglore.web.api import QUESTIONS

STARTS = [
    "/",
    "/find?text=a",
    "/text?text=beans",
    "/topic?id=0",
    "/interest?id=0",
    "/search?tags=a",
    "/search?text=beans",
    "/browse?kind=item&order=name",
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
    "ContentITM": alone(models.ContentITM),
    "LDA on words": alone(models.LDA, tokens="words"),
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


@pytest.mark.filterwarnings("ignore:Without its rows")
@pytest.mark.parametrize("kind", ["default", "HDPITM", "HybridPLSA"])
def test_every_link_leads_to_a_page_without_the_rows(kind, client_for, demo, demo_lore, tmp_path):
    (KINDS[kind](demo) if KINDS[kind] else demo_lore).save(tmp_path / "m.lore", rows=False)
    client = client_for(tmp_path / "m.lore", journal=tmp_path / "events.db")
    failed = {address for address, page in crawl(client).items() if page.is_error}
    assert failed <= {"/interest?id=0"}
    assert "that they have not had" not in client.get("/user?id=driver-1").text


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
    assert '<a href="/tag?id=jaguar">' in response.text
    assert '<a href="/user?id=driver-1">' in client.get("/user?id=drivr-1").text
    assert '<a href="/item?id=snakes-1">' in client.get("/item?id=ball+pyhton").text
    assert '<a href="/doubtful?tags=jaguar&amp;' in client.get("/doubtful?tags=jagaur").text


@pytest.mark.parametrize(
    ("address", "message"),
    [
        ("/topic?id=abc", "“id” must be a whole number."),
        ("/user", "“id” is missing."),
        ("/doubtful?n=2000", "“n” must be at most 1,000."),
        ("/doubtful?below=x", "“below” must be a number."),
        ("/browse?page=0", "“page” must be at least 1."),
        ("/browse?kind=x", "“kind” must be 'item', 'tag' or 'user'."),
        ("/browse?kind=tag&topic=1", "There is no list of tags by topic."),
        ("/browse?kind=item&topic=1&tag=java", "not by tag and topic."),
        ("/find?text=" + "a" * 501, "“text” may have at most 500 characters."),
        ("/review?kind=x", "“kind” must be 'merge', "),
    ],
    ids=lambda given: given[:30],
)
def test_a_mistake_in_an_address_is_told_in_plain_words(client, address, message):
    response = client.get(address)
    assert response.status_code == 422
    assert message in html.unescape(response.text)
    assert not re.search("Input should|Field required|Unprocessable", response.text)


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


def words_on(client, address):
    return " ".join(html.unescape(re.sub("<[^>]*>", " ", client.get(address).text)).split())


def test_likes_are_counted_out_of_ratings(client_for, tmp_path):
    ratings = {"user": [*"abccc"], "item": [*"xxxyz"], "rating": [5, 4, 1, 2, 1]}
    data = taglore.Folksonomy({"item": [*"xyz"], "tag": ["t"] * 3}, ratings)
    models.LDA(n_sweeps=2).fit(data).save(tmp_path / "m.lore")
    client = client_for(tmp_path / "m.lore")
    assert "liked by 2 of 3 users" in words_on(client, "/item?id=x")
    assert "liked by 0 of 1" in words_on(client, "/item?id=y")
    assert "liked 0 of 3 items" in words_on(client, "/user?id=c")
    assert "x liked by 2 of 3" in words_on(client, "/tag?id=t")
    assert "c 0 of 3" in words_on(client, "/browse?kind=user")


def test_the_home_page_opens_with_each_jobs_verdict(client, demo_lore):
    top, _, rest = client.get("/").text.partition("<h2>Topics")
    groups = [one.partition("</h3>") for one in top.split("<h3>")[1:]]
    blends = demo_lore.report().filter(part="blend").drop_nulls("verdict")
    assert {verdict.lower(): jobs.count("<li>") for verdict, _, jobs in groups} == dict(
        blends["verdict"].value_counts().rows()
    )
    assert "@" not in top
    for metric in blends.drop_nulls("score")["metric"]:
        assert f"<b>{metric}</b> is " in rest


def test_only_doubted_tags_are_doubtful_and_following_one_shows_it(client, demo_lore):
    def followed(address):
        return re.findall(r'href="(/item[^"]*)"', html.unescape(client.get(address).text))

    scores = demo_lore.doubtful(1000, tags="jaguar")["score"]
    assert len(followed("/doubtful?tags=jaguar")) == (scores < 0.5).sum() < len(scores)
    assert len(followed("/doubtful?tags=jaguar&below=1")) == len(scores)
    assert len(client.get("/doubtful.csv?tags=jaguar").text.splitlines()) == 1 + len(scores)
    for address in followed("/doubtful?below=1&n=12"):
        unfolded = re.sub("(?s)<details>.*?</details>", "", client.get(address).text)
        tag = address.partition("&tag=")[2]
        assert f'aria-current="true"><div><a class="tag" href="/tag?id={tag}"' in unfolded


def test_a_search_marks_what_moved_and_survives_an_unknown_name(client, demo_lore):
    usual = demo_lore.search("jaguar", n=200)["item"].to_list()
    own = demo_lore.search("jaguar", user="driver-1", n=15)["item"]
    ranks = [(rank, usual.index(item) + 1) for rank, item in enumerate(own, start=1)]
    moves = [f"{'▲' if new < old else '▼'} from {old}" for new, old in ranks if new != old]
    assert re.findall(r"[▲▼][^<]*", client.get("/search?tags=jaguar&user=driver-1").text) == moves
    assert moves
    page = html.unescape(client.get("/search?tags=jaguar&user=drivr-1").text)
    assert re.findall(r'href="/item\?id=([^"]*)"', page)[0] == usual[0]
    assert 'href="/search?text=&tags=jaguar&user=driver-1"' in page
    page = html.unescape(client.get("/search?tags=cars,jagaur").text)
    assert 'href="/search?text=&tags=cars%2C+jaguar&user="' in page


def test_every_example_on_the_api_page_works(client_for, hostile_file, tmp_path):
    with client_for(hostile_file, tmp_path / "site.db", token="open-sesame") as client:
        bearer = {"authorization": "Bearer open-sesame"}
        page = client.get("/api", headers=bearer).text
        links = re.findall(r'href="(/api/v1/(\w+)[^"]*)"><code>', page)
        assert [name for _, name in links] == [question.name for question in QUESTIONS]
        for address, name in links:
            rows = client.get(html.unescape(address), headers=bearer).json()["rows"]
            assert rows or name in ("synonyms", "broader", "narrower", "verdicts")
        commands = re.findall("(?s)<pre><code>(.*?)</code>", page)
        assert len(commands) == 4
        for command in commands:
            typed = html.unescape(command).replace("\\\n", "")
            _, address, *options = shlex.split(typed.replace("$TAGLORE_TOKEN", "open-sesame"))
            given = list(zip(options[::2], options[1::2], strict=True))
            headers = dict(value.split(": ") for flag, value in given if flag == "-H")
            body = dict(given).get("-d")
            answer = client.request(
                "POST" if body else "GET", address, content=body, headers=headers
            )
            assert answer.json().get("stored") == 1 or len(answer.json()["rows"]) == 2
