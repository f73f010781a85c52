"""The explorer in the system's Firefox, which Marionette drives since Playwright needs its own."""

import shutil
import subprocess
from urllib.parse import urlencode

import pytest
from explorer import CLIPPED_LABELS, COLOURED_TAGS, LONG_NAMES, PAGES
from marionette_driver import By, Wait
from marionette_driver.keys import Keys
from marionette_driver.marionette import Marionette

FIREFOX = shutil.which("firefox-esr") or shutil.which("firefox")
pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not FIREFOX, reason="firefox is not on the PATH"),
]


@pytest.fixture(scope="module")
def firefox(tmp_path_factory):
    profile = tmp_path_factory.mktemp("firefox")
    (profile / "user.js").write_text(
        'user_pref("marionette.port", 0);\nuser_pref("network.dns.disabled", true);\n'
    )
    command = [FIREFOX, "--headless", "--marionette", "--no-remote", "--profile", profile]
    with subprocess.Popen(command) as process:
        try:
            port = profile / "MarionetteActivePort"
            wait_for(lambda: port.exists() and port.read_text())
            browser = Marionette("127.0.0.1", int(port.read_text()))
            browser.start_session()
            yield browser
            browser.delete_session()
        finally:
            process.terminate()


@pytest.fixture(scope="module")
def address(running, demo_file, tmp_path_factory):
    journal = tmp_path_factory.mktemp("journal") / "site.db"
    with running("serve", demo_file, "--host", "127.0.0.1", "--journal", journal) as (_, address):
        yield address


def find(firefox, selector):
    return wait_for(lambda: firefox.find_elements(By.CSS_SELECTOR, selector))[0]


def press(firefox, *keys):
    firefox.actions.sequence("key", "keyboard").send_keys("".join(keys)).perform()


def wait_for(is_so):
    return Wait(None, timeout=60).until(lambda _: is_so())


@pytest.mark.parametrize("width", [1280, 500])  # its window gets no narrower
def test_every_page_fits_and_runs_its_script(firefox, address, width):
    firefox.set_window_rect(width=width, height=800)
    for path in "/", *PAGES:
        firefox.navigate(address + path)
        assert find(firefox, "#theme").is_displayed(), path
        assert firefox.execute_script("return document.documentElement.scrollWidth <= innerWidth")


def test_labels_fit(firefox, running, long_names_file):
    firefox.set_window_rect(width=1280, height=800)
    with running("serve", long_names_file, "--host", "127.0.0.1") as (_, address):
        for path in "/", "/tag?id=" + LONG_NAMES[0]:
            firefox.navigate(address + path)
            assert find(firefox, "svg a text").is_displayed()
            assert firefox.execute_script(f"return ({CLIPPED_LABELS})()") == []


def test_typing_goes_on_after_down_and_a_tag_singles_out_its_words(firefox, address):
    firefox.navigate(address)
    press(firefox, "/ball py")
    find(firefox, '#matches [href$="snakes-1"]')
    press(firefox, Keys.ARROW_DOWN, "thon", Keys.ENTER)
    wait_for(lambda: firefox.get_url().endswith("/find?text=ball+python"))
    find(firefox, "main .index a").click()
    (button := find(firefox, ".legend button")).send_keys(Keys.ENTER)
    coloured = f'return ({COLOURED_TAGS})([...document.querySelectorAll("mark")])'
    assert set(firefox.execute_script(coloured)) == {button.text}


def test_a_pasted_text_is_shown_as_it_is(firefox, address):
    text = "Why is <Z> zero?\n    I use List<Bean> for espresso."
    firefox.navigate(f"{address}/text?{urlencode({'text': text})}")
    assert find(firefox, ".text").get_property("innerText") == text


def test_a_verdict_is_stored(firefox, address):
    firefox.navigate(f"{address}/review")
    press(firefox, "r")
    wait_for(lambda: find(firefox, ".review > li").get_attribute("data-verdict"))
    firefox.refresh()
    assert find(firefox, "section + section [data-verdict=reject]").is_displayed()


def test_signing_in_leads_to_the_link_that_was_opened(firefox, running, demo_file):
    with running("serve", demo_file, "--host", "127.0.0.1", "--token", "open-sesame") as (
        _,
        address,
    ):
        firefox.navigate(f"{address}/tag?id=java")
        find(firefox, "[name=token]").send_keys("wrong", Keys.ENTER)
        assert "not this server's token" in find(firefox, "[role=alert]").text
        find(firefox, "[name=token]").send_keys("open-sesame", Keys.ENTER)
        assert find(firefox, ".senses").is_displayed()
        assert firefox.get_url() == f"{address}/tag?id=java"
