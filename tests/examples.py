"""The code blocks in the README and docs/."""

import re
import shlex
from pathlib import Path

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page):
    """Each one's language, title and text."""
    return re.findall(r"^```(\w+)([^\n]*)\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


def needs_real_data(text):
    return "$ taglore fit hetrec" in text


def run_commands(text, cli):
    for command, shown in re.findall(r"^\$ taglore (.*)\n((?:[^$].*\n)*)", text, re.MULTILINE):
        # Figures vary a little from one CPU to another; the heading does not.
        assert cli(*shlex.split(command)).out.startswith(shown.partition("\n")[0])
