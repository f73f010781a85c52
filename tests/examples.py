"""Running the examples in the README and docs/, by the rules in docs/development.md."""

import io
import json
import re
import shlex
import traceback
from contextlib import redirect_stdout
from pathlib import Path

from starlette.testclient import TestClient

from taglore.storage.journal import Journal
from taglore.web.access import Access
from taglore.web.app import create_app

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
GUIDES = sorted((ROOT / "docs" / "guides").glob("*.md"))  # which need real data

BLOCK = re.compile(r"^```(?P<language>\w+)(?P<title>.*)\n(?P<text>(?s:.*?))^```", re.MULTILINE)
EXAMPLE = {  # the input and the output
    "console": r"(\$ .*\n)((?:(?!\$ ).*\n)*)",
    "pycon": r"(>>> .*\n(?:\.\.\. .*\n)*)((?:(?!>>> ).*\n)*)",
    "http": r"((?:.+\n)+\n)((?:.*\n)*)",
}
NUMBER = r"(?<![\w.-])-?\d+(?:\.\d+)?"


def needs_real_data(text):
    return "$ taglore fit stackexchange" in text


def run_page(page, cli, *, client=None, only=None, refresh=False):
    """Runs the blocks whose text `only` accepts, and returns the names that they defined."""
    names, wrong = {}, []
    runners = {
        "console": lambda source, _: run_command(source, cli),
        "pycon": lambda source, shown: run_python(source, shown, names),
        "http": lambda source, _: run_request(source, client()),
    }

    def run_block(block):
        language, title, text = block.groups()
        if language in ("csv", "markdown"):
            (path := Path(title.strip())).parent.mkdir(exist_ok=True)
            path.write_text(text, "utf-8")
        if language not in EXAMPLE or (only and not only(text)):
            return block[0]
        examples, parts = re.findall(EXAMPLE[language], text), []
        assert "".join(map("".join, examples)) == text, f"Not an example:\n{text}"
        for source, shown in examples:
            got = runners[language](source, shown)
            if not matches(shown, got, title.strip()):
                wrong.append(f"{page.name} shows\n{source}{shown}but the output is\n{got}")
                shown = refreshed(shown, got)
            parts += source, shown
        return f"```{language}{title}\n{''.join(parts)}```"

    rewritten = BLOCK.sub(run_block, page.read_text("utf-8"))
    if wrong and refresh:
        page.write_text(rewritten, "utf-8")
    elif wrong:
        raise AssertionError("\n".join([*wrong, "To rewrite it: pytest -m docs --refresh-docs"]))
    return names


def run_command(source, cli):
    _, program, *arguments = shlex.split(source)
    assert program == "taglore"
    printed = cli(*arguments)
    if "-o" in arguments:
        assert Path(arguments[arguments.index("-o") + 1]).stat().st_size
    return printed.err + printed.out


def run_python(source, shown, names):
    code = compile(re.sub(r"(?m)^.{4}", "", source), "<example>", "single")
    with redirect_stdout(io.StringIO()) as printed:
        try:
            exec(code, names)
        except Exception as error:
            if not shown.startswith("Traceback"):
                raise
            print(
                "Traceback (most recent call last):",
                *traceback.format_exception_only(error),
                sep="\n",
            )
    return printed.getvalue()


def client_of(model, journal):
    """A new server for each request, since a page may write the model between two."""
    Journal(journal, create=True).close()
    app = create_app(Path(model), Access(), journal=Path(journal))
    return TestClient(app, "http://127.0.0.1")


def run_request(source, client):
    method, path, *body = source.split(maxsplit=2)
    return client.request(method, path, json=json.loads(*body) if body else None).text


def matches(shown, got, tolerance=""):
    """`tolerance` is for numbers, as in "±0.02" or "±5%"."""
    pattern, numbers = "", []
    for line in lines_of(shown):
        if line == "...":
            pattern += r"(?:.*\n)*?"
            continue
        for place, part in enumerate(re.split(rf"(\.\.\.|{NUMBER})", line)):
            if part == "...":
                pattern += ".*?"
            elif place % 2 and tolerance:
                pattern += f"({NUMBER})"
                numbers.append(float(part))
            else:
                pattern += re.escape(part)
        pattern += "\n"
    found = re.fullmatch(pattern, "".join(f"{line}\n" for line in lines_of(got)))
    bound, is_relative = float(tolerance.strip("±%") or 0), tolerance.endswith("%")
    return found is not None and all(
        abs(float(actual) - number) <= bound * (abs(number) / 100 if is_relative else 1)
        for actual, number in zip(found.groups(), numbers, strict=True)
    )


def lines_of(output):
    return [" ".join(line.split()) for line in output.rstrip().splitlines()]


def refreshed(shown, got):
    """The output, with each line that the page shortened, and a single gap, left as they were."""
    old = shown.splitlines()
    gaps = [place for place, line in enumerate(old) if line.strip() == "..."]
    shortened = [line for line in old if "..." in line and line.strip() != "..."]
    new = [
        next((short for short in shortened if matches(short, line)), line.rstrip())
        for line in got.rstrip().splitlines()
    ]
    if len(gaps) == 1 and len(new) >= len(old):
        new[gaps[0] : len(new) - len(old) + gaps[0] + 1] = [old[gaps[0]]]
    return "".join(f"{line}\n" for line in new)
