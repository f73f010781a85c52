import html
import re

import pytest

from taglore.web.access import Access

TOKEN = 'open;"sesame'


@pytest.mark.parametrize(
    ("host", "locally", "widely"),
    [
        *(
            (host, True, True)
            for host in ("localhost:8000", "LOCALHOST.", "[::1]:80", "mine.example")
        ),
        ("192.0.2.7:8000", False, True),
        *(
            (host, False, False)
            for host in ("", "evil.example", "127.0.0.1.evil.example", "localhost@x")
        ),
    ],
)
def test_which_hosts_are_admitted(host, locally, widely):
    local, wide = (Access(address, hosts=("Mine.example",)) for address in ("127.0.0.1", "0.0.0.0"))
    assert (local.allows_host(host), wide.allows_host(host)) == (locally, widely)


@pytest.mark.parametrize("path", ["/", "/api/v1/health", "/static/style.css"])
def test_a_strange_host_is_refused(client, path):
    response = client.get(path, headers={"host": "evil.example"})
    assert response.status_code == 400
    assert "--allow-host" in response.text


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--host", "0.0.0.0"], "other machines could read"),
        (["--host", ""], "other machines could read"),
        (["--token", "short"], "8 or more"),
        (["--token", TOKEN, "--no-token"], "not both"),
        (["--host", "0.0.0.0", "--no-token"], "no model file"),
        (["--host", "0.0.0.0", "--token", TOKEN], "no model file"),
    ],
)
def test_another_address_needs_a_token_or_an_opt_out(cli, tmp_path, options, message):
    # Without a model, nothing is ever bound.
    assert message in cli("serve", tmp_path / "absent.lore", *options, status=2).err


def test_a_token_guards_all_but_health(client_for, demo_file):
    client = client_for(demo_file, token=TOKEN)
    for path in "/", "/api/v1/topics", "/api/v1/openapi.json", "/doubtful.csv", "/?token=wrong":
        assert client.get(path).status_code == 401
        assert client.get(path, headers={"authorization": "Bearer wrong"}).status_code == 401
        assert client.get(path, headers={"authorization": f"Bearer {TOKEN}"}).status_code == 200
    assert client.get("/api/v1/health").json()["status"] == "ok"
    signed_in = client.get("/tag", params={"id": "java", "token": TOKEN})
    assert (signed_in.status_code, signed_in.url.query) == (200, b"id=java")
    assert client.get("/").status_code == 200


def test_the_form_says_when_a_token_is_wrong_and_leads_on_to_the_link(client_for, demo_file):
    def submitted(page, token):
        action = re.search(r'action="([^"]*)" method="post"', page.text)[1]
        address = html.unescape(re.search(r'name="next" value="([^"]*)"', page.text)[1])
        return client.post(action, data={"next": address, "token": token})

    client, wrong = client_for(demo_file, token=TOKEN), "not this server's token"
    asked = client.get("/search?tags=java&user=driver-1")
    refused = submitted(asked, "wrong")
    assert (refused.status_code, wrong in asked.text, wrong in refused.text) == (401, False, True)
    assert wrong in client.get("/?token=wrong").text
    assert wrong in client.get("/api/v1/topics", headers={"authorization": "Bearer x"}).text
    opened = submitted(refused, TOKEN)
    assert (opened.status_code, opened.url.raw_path) == (200, b"/search?tags=java&user=driver-1")


@pytest.mark.parametrize("address", ["//elsewhere.example", "/\\elsewhere.example", "/\t/x", "a:b"])
def test_signing_in_leads_to_no_other_site(client_for, demo_file, address):
    form = {"token": TOKEN, "next": address}
    answer = client_for(demo_file, token=TOKEN).post("/sign-in", data=form, follow_redirects=False)
    assert re.fullmatch(r"/[\w%][\w%./:]*", answer.headers["location"])


def test_two_servers_on_one_host_keep_their_sign_ins(client_for, demo_file):
    first, second = (client_for(demo_file, token=token) for token in (TOKEN, "another-one"))
    first.get("/", params={"token": TOKEN})
    second.cookies = first.cookies
    assert second.get("/").status_code == 401
    second.get("/", params={"token": "another-one"})
    first.cookies = second.cookies
    assert (first.get("/").status_code, second.get("/").status_code) == (200, 200)
    second.cookies = {"taglore_token": "another-one"}  # as a program may set it
    assert second.get("/").status_code == 200


def test_other_sites_may_call_only_if_named(client, client_for, demo_file):
    headers = {"origin": "https://mine.example", "access-control-request-method": "POST"}
    allowing = client_for(demo_file, token=TOKEN, origins=("https://mine.example",))
    allowed = [
        one.options("/api/v1/best", headers=headers).headers.get("access-control-allow-origin")
        for one in (client, allowing)
    ]
    assert allowed == [None, "https://mine.example"]
