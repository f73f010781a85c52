"""Verdicts over HTTP, which wait in the journal for the next update."""

import polars as pl
import pytest
from messy import tags_of

DECIDE = "/api/v1/decide"
MERGE = {"kind": "merge", "tag": "whiskey", "other": "whisky"}


@pytest.fixture
def server(client_for, library_file, tmp_path):
    with client_for(library_file, tmp_path / "site.db") as client:

        def decide(*verdicts, status=200, **how):
            response = client.post(DECIDE, json={"verdicts": verdicts}, **how)
            assert response.status_code == status, response.text
            return response.text

        client.decide = decide
        client.rows = lambda question: client.get(f"/api/v1/{question}").json()["rows"]
        yield client


def test_a_verdict_counts_at_once_and_is_taken_in_once(server, library, tmp_path):
    shown = server.rows("proposals")
    server.decide(*(row | {"verdict": "accept"} for row in shown if row["kind"] == "merge"))
    server.decide(MERGE | {"verdict": "undo"}, shown[0] | {"verdict": "reject"})
    left = [(row["kind"], row["tag"]) for row in server.rows("proposals")]
    assert len(left) == len(shown) - 3
    assert ("merge", "whiskey") in left
    lore = library.update(journal=tmp_path / "site.db")
    assert lore.verdicts().to_dicts() == server.rows("verdicts")
    assert "cocktails" in tags_of(lore, "cocktails-0")
    assert "whiskey" in tags_of(lore, "whisky-0")
    undone = lore.decide(lore.verdicts().with_columns(verdict=pl.lit("undo")))
    assert undone.update(journal=tmp_path / "site.db").verdicts().is_empty()


def test_none_is_stored_if_one_is_bad_or_another_site_sends_it(server, client_for, library_file):
    good = MERGE | {"verdict": "accept"}
    assert "Nearest: 'whisky'" in server.decide(good, good | {"tag": "wisky"}, status=404)
    edges = ("c", "c#"), ("c#", "c")
    circle = [good | {"kind": "parent", "tag": tag, "other": other} for tag, other in edges]
    assert "circle" in server.decide(good, *circle, status=422)
    server.decide(good, status=403, headers={"origin": "https://elsewhere.example"})
    assert server.rows("verdicts") == []
    read_only = client_for(library_file)
    assert read_only.post(DECIDE, json={"verdicts": [good]}).status_code == 409
    assert "--journal FILE" in read_only.get("/review").text


def test_forgetting_an_item_erases_its_verdicts_from_the_journal(server, library, tmp_path):
    server.decide({"kind": "add", "tag": "jazz", "item": "jazz-0", "verdict": "accept"})
    lore = library.forget(items="jazz-0", journal=tmp_path / "site.db")
    assert server.rows("verdicts") == []
    assert lore.update(journal=tmp_path / "site.db").verdicts().is_empty()


def test_the_tree_follows_verdicts_and_survives_one_against_a_proposal(server):
    def place(tag):
        return server.get("/tree").text.find(f"<bdi>{tag}</bdi>")

    assert place("programming") < place("c#") < place("music") < place("jazz") < place("free jazz")
    server.decide({"kind": "parent", "tag": "music", "other": "free jazz", "verdict": "accept"})
    assert 0 < place("free jazz") < place("music") < place("80s")
