"""Events over HTTP: what they do to the next answer, and who may send them."""

import sqlite3
from contextlib import closing

import pytest

import taglore

EVENTS = "/api/v1/events"
TEAPOT = {
    "item": "teapot",
    "title": "Zorblax teapot",
    "tags": ["Kettle", "china"],
    "attributes": {"price": 30, "In Stock": True, "brand": "z", "added": "2024-06-01"},
}


@pytest.fixture
def journal(tmp_path):
    return tmp_path / "site.db"


@pytest.fixture
def live(client_for, shop_file, journal):
    """It writes through one worker, and reads through another."""
    with client_for(shop_file, journal) as writer, client_for(shop_file, journal) as reader:

        def send(*events, status=200):
            response = writer.post(EVENTS, json={"events": events})
            assert response.status_code == status, response.text
            return response.json()

        def ask(question, column="item", **arguments):
            response = reader.post(f"/api/v1/{question}", json=arguments)
            assert response.status_code == 200, response.text
            return [row[column] for row in response.json()["rows"]]

        ask.send, ask.refresh, ask.writer = send, reader.app.state.model.refresh, writer
        yield ask


def count(items, aisle):
    return sum(item.startswith(aisle) for item in items)


def test_a_users_list_moves_and_nobody_elses(live, shop):
    live.send(*({"user": "u0", "item": f"saddle-{number}"} for number in (4, 5, 6)))
    clicks = ["saddle-4", "saddle-5", "saddle-6"]
    assert live("recommend", user="u0") == shop.recommend("u0", recent=clicks)["item"].to_list()
    assert live("recommend", user="u4") == shop.recommend("u4")["item"].to_list()


def test_a_new_user_is_known_at_once(live):
    live.send({"user": 77, "item": "trowel-3"}, {"user": "lost", "item": "unheard of"})
    assert count(live("recommend", user=77), "trowel") == 10
    assert "trowel-3" not in live("recommend", user=77, n=99)
    assert "trowel-3" in live("recommend", user=77, n=99, repeats=True)
    assert set(live("recommend", "basis", user="lost")) == {"popular"}
    assert count(live("search", tags="saddle", user=77), "saddle") == 10


def test_a_sold_out_item_goes_and_comes_back(live):
    asked = {
        "recommend": {"user": "u0"},
        "best": {"tag": "kettle"},
        "similar": {"item": "kettle-5"},
    }
    for question, arguments in asked.items():
        first, *rest = live(question, **arguments, where="in_stock")
        live.send({"item": first, "attributes": {"in_stock": False}})
        assert live(question, **arguments, where="in_stock")[: len(rest)] == rest
        live.send({"item": first, "attributes": {"in_stock": "yes", "brand": None}})
        assert live(question, **arguments, where="in_stock and brand is null")[0] == first


def test_a_new_item_is_found_by_its_tags_and_its_text(live):
    live.send(TEAPOT)
    for question, arguments in [
        ("search", {"tags": "china"}),
        ("search", {"text": "zorblax"}),
        ("search", {"text": "teapots zorb"}),
        ("similar", {"text": "Zorblax teapot"}),
        ("similar", {"tags": "china"}),
        ("recommend", {"tags": "china"}),
        ("recommend", {"where": "price > 25 and added > 2024-01-01 and 'china' in tags"}),
        ("find", {"text": "zorblax"}),
    ]:
        assert live(question, "title", **arguments)[0] == "Zorblax teapot", arguments
    assert "teapot" in live("search", tags="kettle", n=22)
    assert "teapot" not in live("search", tags="saddle", n=21)
    assert live("search", "because", tags="china")[0] == [
        {"kind": "tag", "id": "china", "label": "china"}
    ]
    assert live("best", tag="china") == []
    assert count(live("best", tag="kettle", diversity=0.5), "kettle") == 10
    assert live("doubtful", where="price > 25") == []


def test_a_new_item_can_be_asked_about_clicked_and_recommended(live):
    live.send({"item": "new", "title": "striped saddle", "tags": ["saddle"]})
    assert count(live("similar", item="new"), "saddle") == 10
    assert "new" in live("similar", item="saddle-4", n=21, diversity=0.1)
    assert "new" in live("recommend", user="u2", n=20)
    assert "new" not in live("recommend", user="u0")
    live.send({"user": "u0", "item": "new"}, {"user": "u0", "item": "new"})
    assert count(live("recommend", user="u0"), "saddle") >= 2
    reasons = live("recommend", "because", recent=["new"])
    assert {one["id"] for row in reasons for one in row if one["kind"] == "item"} == {"new"}
    assert "new" not in live("recommend", user="u0", n=99)


def test_a_tagging_and_a_title_reach_an_old_item(live):
    live.send({"item": "trowel-1", "user": "u0", "tags": ["sale"], "title": "dibber"})
    assert live("search", "title", tags="sale")[0] == "dibber"
    assert live("search", text="dibber")[0] == "trowel-1"
    assert live("recommend", tagged="sale") == ["trowel-1"]
    assert "trowel-1" not in live("recommend", user="u0", n=99)


def test_an_event_counts_once_through_retries_and_updates(live, cli, shop, shop_file, journal):
    click = {
        "id": "e1",
        "user": "ann",
        "item": "teapot",
        "count": 2,
        "time": "2024-04-11T10:00+02:00",
    }
    assert live.send(TEAPOT, click, click) == {"stored": 2, "duplicates": 1, "forgotten": 0}
    assert "2 new events" in cli("update", shop_file, "--journal", journal).err
    assert live.send(click)["duplicates"] == 1
    live.send(
        {"user": "ann", "item": "saddle-1"}, {"item": "teapot", "attributes": {"price": 25.5}}
    )
    for _ in range(2):  # with the old model, and then with the new
        assert not {"teapot", "saddle-1"} & set(live("recommend", user="ann", n=99))
        assert live("search", tags="china", where="price = 25.5") == ["teapot"]
        live.refresh()
    assert "2 new events" in cli("update", shop_file, "--journal", journal).err
    assert "No row has changed" in cli("update", shop_file, "--journal", journal).err
    data = taglore.load(shop_file).data
    own = data.interactions.filter(user="ann")
    assert own["item", "count"].rows() == [("teapot", 2), ("saddle-1", None)]
    assert str(own["time"][0]) == "2024-04-11 08:00:00"
    assert len(data.interactions) == len(shop.data.interactions) + 2
    assert sorted(data.taggings.filter(item="teapot")["tag"]) == ["china", "kettle"]
    assert data.items.filter(item="teapot")["title", "price", "in_stock"].rows() == [
        ("Zorblax teapot", 25.5, True)
    ]


def test_an_event_that_an_export_has_too_is_not_doubled(live, shop, journal):
    user, item, time = shop.data.interactions.row(0)
    live.send({"user": user, "item": item, "time": time.isoformat()}, {"user": user, "item": item})
    updated = shop.update(shop.data, journal=journal)
    assert len(updated.data.interactions) == len(shop.data.interactions) + 1


@pytest.mark.parametrize("is_told", [True, False])
def test_forgetting_erases_events_and_refuses_later_ones(live, cli, shop_file, journal, is_told):
    live.send(*({"user": user, "item": "kettle-1"} for user in ["zoe.private", "bob"] * 300))
    how = ("--journal", journal) if is_told else ("--on-unknown", "fallback")
    cli("forget", shop_file, "--user", "zoe.private", *how)
    if not is_told:
        live.refresh()
    assert not any(b"zoe.private" in file.read_bytes() for file in journal.parent.glob("site.db*"))
    live.writer.app.state.model.refresh()
    assert live.send({"user": "zoe.private", "item": "kettle-2"})["forgotten"] == 1
    assert live.writer.get("/api/v1/recommend?user=zoe.private").status_code == 404
    assert "300 new events" in cli("update", shop_file, "--journal", journal).err


@pytest.mark.parametrize(
    ("event", "message"),
    [
        ({"user": "u0"}, "events[1].item: Field required"),
        ({"item": " ", "user": "u0"}, "events[1].item"),
        ({"item": "a", "user": True}, "events[1].user"),
        ({"item": "a"}, "events[1]: It needs a user, tags"),
        ({"item": "a", "price": 3}, "events[1].price: there is no such argument"),
        ({"item": "a", "user": "b", "count": 0}, "events[1].count"),
        ({"item": "a", "user": "b", "time": "soon"}, "events[1].time"),
        ({"item": "a", "user": "b", "time": "0001-01-01T00:00+05:00"}, "the year is not"),
        ({"item": "a", "user": "b", "rating": 3}, "The model has no ratings"),
        ({"item": "a", "attributes": {"prise": 3}}, "no column 'prise'. Nearest: 'price'"),
        ({"item": "a", "attributes": {"price": "ask"}}, "'price' holds numbers"),
        ({"item": "a", "attributes": {"title": "A"}}, "beside the attributes"),
    ],
)
def test_one_bad_event_is_named_and_none_is_stored(live, journal, event, message):
    assert (
        message
        in live.send({"user": "ann", "item": "kettle-1"}, event, status=422)["error"]["message"]
    )
    with closing(sqlite3.connect(journal)) as db:
        assert db.execute("SELECT count(*) FROM events").fetchone() == (0,)


def test_a_bare_event_or_list_will_do_but_not_broken_text(live):
    event, post = {"user": "ann", "item": "kettle-1"}, live.writer.post
    assert [post(EVENTS, json=body).json()["stored"] for body in (event, [event] * 2, [])] == [
        1,
        2,
        0,
    ]
    for field in "user", "title":
        body = f'{{"item": "a", "{field}": "\\ud800"}}'
        assert (
            post(EVENTS, content=body, headers={"content-type": "application/json"}).status_code
            == 422
        )


def test_without_a_journal_nothing_is_written(client):
    response = client.post(EVENTS, json={"user": "ann", "item": "cars-1"})
    assert (response.status_code, "--journal" in response.text) == (409, True)


def test_a_write_needs_the_token_and_never_comes_from_another_site(client_for, shop_file, journal):
    token, friend = {"authorization": "Bearer sesame-123"}, "https://shop.example"
    with client_for(shop_file, journal, token="sesame-123", origins=(friend,)) as client:

        def status(headers):
            body = '{"user": "ann", "item": "kettle-1"}'
            return client.post(
                EVENTS, content=body, headers={"content-type": "application/json"} | headers
            ).status_code

        assert status({}) == 401
        for origin in friend, "null", "http://127.0.0.1:9":
            assert status(token | {"origin": origin}) == 403
        assert status(token | {"sec-fetch-site": "same-site"}) == 403
        assert status(token | {"content-type": "text/plain"}) == 400
        assert client.get("/api/v1/recommend?user=ann", headers=token).status_code == 404
        assert status(token) == status(token | {"origin": "http://127.0.0.1"}) == 200


def test_rules_are_the_same_in_an_address_and_a_body(client_for, shop, shop_file):
    client, rules = client_for(shop_file), {"where": "price < 15", "diversity": 0.3, "offset": 1}
    rules |= {"user": "u0", "recent": ["saddle-4", "saddle-5"], "repeats": True}
    wanted = shop.recommend(**rules, max_per={"brand": 2})["rank", "item"].rows()
    for response in (
        client.get("/api/v1/recommend", params=rules | {"max_per": "brand:2"}),
        client.post("/api/v1/recommend", json=rules | {"max_per": {"brand": 2}}),
    ):
        assert [(row["rank"], row["item"]) for row in response.json()["rows"]] == wanted
    for query in "max_per=brand", "where=prise<3", "offset=49999":
        assert client.get(f"/api/v1/recommend?{query}").status_code == 422
