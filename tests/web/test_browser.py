"""The explorer in the system's Chromium. A console error or an outside request fails a test."""

import shutil
from urllib.parse import urlencode

import pytest
from axe_playwright_python.sync_playwright import Axe
from explorer import CLIPPED_LABELS, COLOURED_TAGS, LONG_NAMES, PAGES
from playwright.sync_api import expect, sync_playwright

CHROMIUM = shutil.which("chromium")
pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="chromium is not on the PATH")
TWO_SUBJECTS = (
    "Roasting coffee beans for espresso. " * 4 + "The engine and gearbox of the cars. " * 4
)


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
    follow(page, page.locator(".graph a text" if width > 640 else ".for-graph a"), "Tag")
    follow(page, page.get_by_role("link", name="Search by it"), "Search")
    page.get_by_label("As user").fill("barista-1")
    page.keyboard.press("Enter")
    expect(section(page, "For user barista-1").locator("li")).to_have_count(15)
    for name, kind in ("Browse", "Browse"), ("API", "API"), ("Doubtful", "Audit"):
        follow(page, page.get_by_role("link", name=name, exact=True), kind)
    page.get_by_label("Trust below").fill("1")
    page.get_by_label("At most").fill("7")
    with page.expect_download() as download:
        page.get_by_role("button", name="Download CSV").click()
    assert len(download.value.path().read_text().splitlines()) == 8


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
    page.keyboard.type("on")
    expect(page.get_by_role("searchbox")).to_have_value("ball python")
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


def test_a_tag_singles_out_its_words_by_keyboard_and_by_touch(browser, address):
    def coloured():
        return set(page.locator("mark").evaluate_all(COLOURED_TAGS))

    page = browser.new_page(base_url=address, has_touch=True)
    page.goto("/text?" + urlencode({"text": TWO_SUBJECTS}))
    buttons, every = page.locator(".legend button"), coloured()
    first, second = (buttons.nth(n).get_attribute("value") for n in (0, 1))
    assert {first, second} <= every
    buttons.first.press("Enter")
    assert coloured() == {first}
    buttons.nth(1).tap()
    assert coloured() == {second}
    expect(page.get_by_role("button", pressed=True)).to_have_text(second)
    page.locator("mark.chosen:not(.unsure)").first.tap()
    assert coloured() == every
    page.close()


def test_a_coloured_word_has_just_the_colour_of_its_tag_in_the_legend(page):
    page.goto("/item?id=cars-2")
    fills = "all => all.map(one => [one.value ?? one.title, getComputedStyle(one).backgroundColor])"
    legend, words = (page.locator(one).evaluate_all(fills) for one in (".legend > *", "mark"))
    coloured = [word for word in words if word[1] != "rgba(0, 0, 0, 0)"]
    assert 0 < len(coloured) < len(words)
    assert all(word in legend for word in coloured)


def test_on_a_phone_the_menu_is_spaced_and_tags_stay_near_a_long_text(page):
    page.set_viewport_size({"width": 320, "height": 640})
    text = "Why is <Z> zero?\n\tI use List<Bean> &amp; espresso.\n" * 60
    page.goto("/text?" + urlencode({"text": text}))
    assert page.locator(".text").inner_text().strip() == text.strip()
    assert page.locator(".text").bounding_box()["height"] < 640
    assert section(page, "Suggested tags").bounding_box()["y"] < 640
    boxes = [link.bounding_box() for link in page.locator("header nav a").all()]
    assert all(box["width"] > 80 and box["height"] > 30 for box in boxes)


def test_labels_fit_their_bubbles_and_their_graph(browser, running, long_names_file):
    with running("serve", long_names_file, "--host", "127.0.0.1") as (_, address):
        page = browser.new_page(base_url=address)
        for path in "/", "/tag?id=" + LONG_NAMES[0]:
            page.goto(path)
            assert page.locator("svg a text").count() > 12
            assert page.evaluate(CLIPPED_LABELS) == []
        page.close()


@pytest.mark.slow
@pytest.mark.parametrize(("scheme", "width"), [("light", 1280), ("dark", 320)])
def test_axe_finds_no_fault_on_any_page(browser, running, demo_file, tmp_path, scheme, width):
    arguments = "--host", "127.0.0.1", "--journal", tmp_path / "site.db", "--token", "open-sesame"
    with running("serve", demo_file, *arguments) as (_, address):
        size = {"width": width, "height": 800}
        page, faults = browser.new_page(base_url=address, color_scheme=scheme, viewport=size), {}
        for path in "/?token=wrong", "/?token=open-sesame", *PAGES:
            page.goto(path)
            faults[path] = [one["id"] for one in Axe().run(page).response["violations"]]
            assert page.evaluate("document.documentElement.scrollWidth <= innerWidth"), path
        page.close()
    assert {path: found for path, found in faults.items() if found} == {}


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
        page.locator(".tree > li", has_text="drinks").locator("summary").first.click()
        follow(page, page.get_by_role("link", name="whisky", exact=True), "Tag")
        page.close()
