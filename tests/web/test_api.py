import asyncio
import inspect
import json
import re
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import taglore
from taglore.web import api, routes
from taglore.web.api import QUESTIONS

ASKED = {
    "similar": {"item": "cars-1", "n": 3, "exclude": ["cars-2"], "tagged": ["cars"]},
    "search": {"tags": ["jaguar", "history"], "user": "driver-1"},
    "recommend": {"items": ["cars-1", "coffee-1"], "tags": ["travel"]},
    "best": {"tag": "wildlife", "reasons": False},
    "audit": {"item": ["cars-1", "nothing", "cars-2"], "on_unknown": "fallback"},
    "doubtful": {"n": 4},
    "suggest": {"text": "Roasting beans for espresso", "n": None},
    "explain": {"item": "cars-1"},
    "snippet": {"tag": "jaguar", "item": "cars-1", "words": 4},
    "senses": {"tag": "java"},
    "related_tags": {"tag": "coffee"},
    "synonyms": {"tag": ["coffee", "java"]},
    "broader": {"tag": "espresso"},
    "narrower": {"tag": "coffee", "n": 2},
    "missing": {"n": 4},
    "proposals": {"n": 4, "kinds": ["add", "parent"]},
    "verdicts": {},
    "find": {"text": "ball python"},
    "topics": {"n": 2},
    "topic_terms": {"n": 2},
    "top_words": {"tag": ["coffee", "cars"], "n": 2},
    "interests": {},
    "report": {},
}


def error_of(response):
    return response.status_code, response.json()["error"]["type"]


def test_every_question_of_lore_has_a_route():
    methods = {name for name, _ in inspect.getmembers(taglore.Lore, inspect.isfunction)}
    changing = {"save", "update", "forget", "decide"}
    served = {question.name for question in QUESTIONS}
    assert {name for name in methods - changing if name[0] != "_"} == served == ASKED.keys()


@pytest.mark.parametrize("question", ASKED)
def test_a_route_gives_the_answer_that_python_does(client, demo_lore, question):
    asked, path = ASKED[question], f"/api/v1/{question}"
    answer = getattr(demo_lore, question)(**asked)
    expected = json.loads(answer.write_json())
    in_address = {name: "null" if value is None else value for name, value in asked.items()}
    assert client.get(path, params=in_address).json() == {"rows": expected}
    assert client.post(path, json=asked).json() == {"rows": expected}
    schemas = client.get("/api/v1/openapi.json").json()["components"]["schemas"]
    assert list(schemas[f"{question.title().replace('_', '')}Row"]["properties"]) == answer.columns


def test_a_batch_equals_the_single_calls(client):
    def items(**asked):
        return [row["item"] for row in client.post("/api/v1/search", json=asked).json()["rows"]]

    singles = items(tags="java", user="driver-1") + items(tags=["python", "code"])
    assert items(tags=[["java"], ["python", "code"]], user=["driver-1", None]) == singles


def test_an_id_may_be_an_address(client_for, hostile_file, hostile):
    rows = client_for(hostile_file).get("/api/v1/similar", params={"item": hostile["item"]}).json()
    assert rows["rows"][0]["source"] == hostile["item"]


@pytest.mark.parametrize(
    ("question", "asked", "status", "message"),
    [
        ("similar", {"item": "cars-11"}, 404, "Nearest"),
        ("similar", {}, 422, "takes an item"),
        ("similar", {"item": "cars-1", "m": 3}, 422, "m: there is no such argument"),
        ("similar", {"item": True}, 422, "item: "),
        ("similar", {"item": "cars-1", "n": 1001}, 422, "n: .* 1000"),
        ("similar", {"item": ["cars-1"] * 1001}, 422, "limit of 1,000"),
        ("similar", {"item": ["cars-1"] * 100, "n": 1000}, 422, "limit of 50,000 rows"),
        ("search", {"tags": ["java"] * 1001}, 422, "limit of 1,000 entries"),
        ("snippet", {"tag": ["java"] * 100, "text": "a " * 20_000}, 422, "Repeated for each"),
        ("suggest", {"text": {f"w{n}": 100_000 for n in range(99)}}, 422, "limit of 2 MiB"),
        ("suggest", {"text": "a" * 2**21}, 413, "limit of 2 MiB"),
        ("best", [], 422, "must be a JSON object"),
        ("nothing", {}, 404, "nothing at this address"),
        ("health", {}, 405, "Not Allowed"),
    ],
)
def test_a_mistake_is_json_with_its_status(client, question, asked, status, message):
    response = client.post(f"/api/v1/{question}", json=asked)
    assert response.status_code == status
    assert re.search(message, response.json()["error"]["message"])


def test_bodies_that_are_broken_or_do_not_state_their_size(client):
    def post(content):
        headers = {"content-type": "application/json"}
        return client.post("/api/v1/suggest", content=content, headers=headers).status_code

    assert [post(body) for body in (b"{", b"\xff", b"[" * 10**5)] == [400] * 3
    assert client.post("/api/v1/suggest", data={"item": "cars-1"}).status_code == 400
    assert post(iter([b" " * 2**20] * 3)) == 413
    assert post(rb'{"item": "\ud83d"}') == 404


LARGE = {
    "a batch": ("similar", "POST", "/api/v1/similar", {"json": {"item": ["cars-1"] * 1000}}),
    "a batch in an address": ("audit", "GET", "/api/v1/audit?" + "item=cars-1&" * 1000, {}),
    "many rows": ("best", "POST", "/api/v1/best", {"json": {"tag": ["java"] * 9, "n": 1000}}),
    "a long text": ("explain", "POST", "/api/v1/explain", {"json": {"text": "car " * 10**5}}),
    "counted words": ("suggest", "POST", "/api/v1/suggest", {"json": {"text": {"car": 10**5}}}),
    "a pasted text": ("explain", "POST", "/text", {"data": {"text": "car " * 10**5}}),
    "a long page": ("doubtful", "GET", "/doubtful?n=1000", {}),
    "a download": ("doubtful", "GET", "/doubtful.csv?n=50000", {}),
}


@pytest.mark.parametrize("large", LARGE)
def test_small_questions_are_answered_while_large_ones_run(client, large, monkeypatch):
    question, method, path, content = LARGE[large]
    ask, in_thread, n_large = getattr(taglore.Lore, question), api.in_thread, 8
    queued, running, released = threading.Semaphore(0), threading.Event(), threading.Event()

    def blocked(*given, **options):
        if options.get("item") != "cars-2" and given[1:] != ("cars-2",):
            running.set()
            released.wait()
            raise taglore.UnknownNameError("Released.")
        return ask(*given, **options)

    async def counted(*arguments, **options):
        asyncio.get_running_loop().call_soon(queued.release)  # once the work is in its queue
        return await in_thread(*arguments, **options)

    monkeypatch.setattr(taglore.Lore, question, blocked)
    for module in api, routes:
        monkeypatch.setattr(module, "in_thread", counted)
    with client, ThreadPoolExecutor(n_large + 1) as threads:
        try:
            for _ in range(n_large):
                threads.submit(client.request, method, path, **content)
                assert queued.acquire(timeout=60)
            assert running.wait(60)
            for small in "/api/v1/find?text=java", "/api/v1/similar?item=cars-2", "/item?id=cars-2":
                assert threads.submit(client.get, small).result(60).status_code == 200
        finally:
            released.set()


def test_a_monitor_may_ask_for_the_head_alone(client):
    assert client.head("/api/v1/health").status_code == 200


def test_a_job_that_the_model_lacks(client_for, demo, tmp_path):
    taglore.models.LDA(n_topics=3, n_sweeps=5).fit(demo).save(tmp_path / "lda.lore")
    response = client_for(tmp_path / "lda.lore").get("/api/v1/best?tag=java")
    assert error_of(response) == (409, "UnsupportedJobError")
