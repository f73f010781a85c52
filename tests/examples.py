"""The code blocks in the README and docs/."""

import doctest
import re
import shlex
from pathlib import Path

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
GUIDES = sorted((ROOT / "docs" / "guides").glob("*.md"))  # which need real data


def blocks(page):
    """Each one's language, title and text."""
    return re.findall(r"^```(\w+)([^\n]*)\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


def needs_real_data(text):
    return "$ taglore fit hetrec" in text


def run_commands(text, cli):
    for command, shown in re.findall(r"^\$ taglore (.*)\n((?:[^$].*\n)*)", text, re.MULTILINE):
        # Figures vary a little from one CPU to another; the heading does not.
        assert cli(*shlex.split(command)).out.startswith(shown.partition("\n")[0])


def run_python(text, names, checker=None):
    """Returns the names, with those that it defined."""
    example = doctest.DocTestParser().get_doctest(text, names, "the example", None, 0)
    runner = doctest.DocTestRunner(checker, optionflags=doctest.ELLIPSIS)
    assert runner.run(example, clear_globs=False).failed == 0
    return example.globs
