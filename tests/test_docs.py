"""The examples in the README and docs/ run, and print what they show."""

import re
import shutil
from functools import partial

import pytest
from examples import GUIDES, PAGES, client_of, matches, needs_real_data

RUNNABLE = [page for page in PAGES if re.search("```(pycon|console|http)", page.read_text())]


@pytest.mark.docs
@pytest.mark.parametrize("page", RUNNABLE, ids=lambda page: page.name)
def test_examples_run(page, run_page, demo_file):
    shutil.copy(demo_file, "demo.lore")
    run_page(
        page,
        client=partial(client_of, "demo.lore", "site.db"),
        only=lambda text: not needs_real_data(text),
    )


@pytest.mark.parametrize(
    ("shown", "tolerance", "is_match"),
    [
        ("Top\n1 a 0.50\n2 b 100", "", True),
        ("Top\n...\n2 ... 100", "", True),
        ("Top\n1 a 0.51\n2 b 100", "±0.02", True),
        ("Top\n1 a 0.51\n2 b 103", "±5%", True),
        ("", "", False),
        ("Top", "", False),
        ("Top ...", "", False),
        ("Top\n1 a 0.51\n2 b 100", "", False),
        ("Top\n1 a 0.53\n2 b 100", "±0.02", False),
        ("Top\n1 a -0.50\n2 b 100", "±0.02", False),
        ("Top\n1 a 0.50\n2 b 110", "±5%", False),
        ("Top\n1 b 0.50\n2 a 100", "±5%", False),
    ],
)
def test_the_whole_output_is_compared(shown, tolerance, is_match):
    assert matches(shown, "Top\n  1  a  0.50\n  2  b  100\n", tolerance) == is_match


def test_an_outdated_output_fails_until_it_is_refreshed(run_page, write):
    text = (
        "Text.\n```pycon\n>>> print(*'abcd', 'e f', sep='\\n')\na\n{}\n...\ne ...\n>>> 1\n{}```\n"
    )
    page = write(text.format("x", ""), "page.md")
    with pytest.raises(AssertionError, match="but the output is"):
        run_page(page, refresh=False)
    run_page(page, refresh=True)
    assert page.read_text() == text.format("b", "1\n")


@pytest.mark.parametrize("page", PAGES + GUIDES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    def exists(target, anchor):
        path = page.parent / target if target else page
        return path.exists() and (not anchor or anchor in anchors(path))

    links = re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text())
    assert [link for link in links if not exists(*link)] == []


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}
