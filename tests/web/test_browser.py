"""The explorer in the system's Chromium. A console error or an outside request fails a test."""

import shutil
from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect, sync_playwright

CHROMIUM = shutil.which("chromium")
pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="chromium is not on the PATH")


@pytest.fixture(scope="module")
def address(running, hostile_file):
    with running("serve", hostile_file, "--host", "127.0.0.1") as (_, address):
        yield address


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        only_loopback = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=[only_loopback])


@pytest.fixture
def page(browser, address):
    page, faults = browser.new_page(base_url=address), []
    page.on("console", lambda message: message.type == "error" and faults.append(message.text))
    page.on("pageerror", lambda error: faults.append(error))
    page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
    page.on("request", lambda request: request.url.startswith(address) or faults.append(request))
    page.goto("/")
    yield page
    page.close()
    assert faults == []


def section(page, title):
    return page.locator("section", has=page.get_by_role("heading", name=title))


def follow(page, link, kind):
    link.first.click()
    expect(page.locator(".kind")).to_contain_text(kind)
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    assert page.locator("main img, main script, main [onload], [href^=javascript]").count() == 0


@pytest.mark.parametrize("width", [1280, 360])
def test_clicking_through_every_page(page, width):
    page.set_viewport_size({"width": width, "height": 800})
    follow(page, page.locator(".map a"), "Topic")
    follow(page, page.get_by_role("link", name="Interest"), "Interest")
    follow(page, section(page, "Users").get_by_role("link"), "User")
    follow(page, section(page, "Recommended").get_by_role("link"), "Item")
    assert page.locator("mark").count() > 3
    follow(page, section(page, "Its tags, by trust").get_by_role("link"), "Tag")
    follow(page, page.locator(".graph a text"), "Tag")
    follow(page, page.get_by_role("link", name="Search by it"), "Search")
    page.get_by_label("As user").fill("barista-1")
    page.keyboard.press("Enter")
    expect(section(page, "For user barista-1").locator("li")).to_have_count(15)
    for name, kind in ("Browse", "Browse"), ("API", "API"), ("Doubtful", "Audit"):
        follow(page, page.get_by_role("link", name=name, exact=True), kind)
    with page.expect_download() as download:
        page.get_by_role("link", name="Download CSV").click()
    assert len(download.value.path().read_text().splitlines()) == 51


@pytest.mark.parametrize("repeats", [1, 500])
def test_a_pasted_text_gets_tags_and_highlights(page, repeats):
    follow(page, page.get_by_role("link", name="Try a text"), "Draft")
    page.get_by_label("Paste a text").fill("</textarea> Roasting beans for espresso. " * repeats)
    page.get_by_role("button", name="Suggest tags").click()
    expect(section(page, "Suggested tags")).to_contain_text("coffee")
    expect(page.locator("mark").first).to_have_text("Roasting")
    assert ("Roasting" in page.url) == (repeats == 1)


def test_finding_as_you_type_by_keyboard_alone(page):
    page.keyboard.press("/")
    page.keyboard.type("ball pyth")
    expect(page.locator("#matches a")).to_have_text(["Caring for a ball python"])
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    expect(page.locator("h1")).to_have_text("Caring for a ball python")


@pytest.mark.parametrize(("kind", "shown"), [("item", "title"), ("tag", "tag"), ("user", "user")])
def test_markup_shows_as_text(page, hostile, kind, shown):
    page.get_by_role("searchbox").fill(hostile[shown])
    follow(page, page.locator("#matches").get_by_role("link", name=hostile[shown]), kind.title())
    expect(page.locator("h1")).to_have_text(hostile[shown])
    assert page.url.endswith(urlencode({"id": hostile[kind]}))
    if kind == "item":
        expect(page.locator(".facts")).to_contain_text(hostile["url"])
        expect(page.locator(".marked")).to_contain_text("<script>alert(5)</script>")


def test_the_theme_follows_the_system_and_then_the_switch(page):
    def background():
        return page.evaluate("getComputedStyle(document.body).backgroundColor")

    light = background()
    page.emulate_media(color_scheme="dark")
    assert background() != light
    page.get_by_label("Switch between light and dark").click()
    page.reload()
    assert background() == light


def test_proposals_are_reviewed_by_keyboard(browser, running, library_file, tmp_path):
    arguments = "--host", "127.0.0.1", "--journal", tmp_path / "site.db"
    with running("serve", library_file, *arguments) as (_, address):
        page = browser.new_page(base_url=address)
        page.goto("/review?kind=merge")
        rows = page.locator(".review > li")
        for key in "ararkuj":
            page.keyboard.press(key)
        for row, verdict in zip(rows.all(), ("accept", "", "reject"), strict=True):
            expect(row).to_have_attribute("data-verdict", verdict)
        expect(rows.last).to_be_focused()
        page.wait_for_load_state("networkidle")
        stored = page.request.get("/api/v1/verdicts").json()["rows"]
        assert [(row["tag"], row["verdict"]) for row in stored] == [
            ("javascrpit", "accept"),
            ("whiskey", "reject"),
        ]
        page.get_by_role("link", name="The tag tree").click()
        expect(page.get_by_role("link", name="whisky", exact=True)).to_be_hidden()
        page.locator("summary", has_text="drinks").locator(".aside").last.click()
        follow(page, page.get_by_role("link", name="whisky", exact=True), "Tag")
        page.close()
