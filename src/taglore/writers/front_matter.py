"""Changing the tags in a note's front matter. Its body, hashtags and all, is left alone."""

import json
import re
from collections.abc import Callable
from functools import partial
from typing import Any

from taglore.writers.changes import Changes, Token, line_ending

_MATTER = re.compile(
    r"(?ms)\A\ufeff?\s*(?P<fence>---+|\+\+\+)[ \t]*\r?\n(?P<fields>.*?)^(?P=fence)"
)
_QUOTED = re.compile(r""""((?:[^"\\]|\\.)*)"|'([^']*)'""")
_PLAIN = re.compile(r"(?i)(?!(?:yes|no|on|off|true|false|null|[yn])$)[^\W\d][\w./+ -]*(?<! )")


def rewritten(text: str, item: str, field: str, separator: str | None, changes: Changes) -> str:
    ending = line_ending(text)
    if not (matter := _MATTER.match(text)):
        if not (added := changes.take_additions(item)):
            return text
        start = len(text) - len(text.lstrip("\ufeff"))
        return f"{text[:start]}---{ending}{field}: {_flow(added)}{ending}---{ending}{text[start:]}"
    (start, end), fields = matter.span("fields"), matter["fields"]
    if matter["fence"] == "+++":
        new = _of_toml(fields, item, field, ending, changes)
    else:
        new = _of_yaml(fields, item, field, ending, separator, changes)
    return text[:start] + new + text[end:]


def _of_toml(fields: str, item: str, field: str, ending: str, changes: Changes) -> str:
    found = re.search(rf"(?im)^\s*{field}\s*=\s*\[((?:{_QUOTED.pattern}|[^\]'\"])*)\]", fields)
    if not found:  # a key after a table's header would belong to that table
        added = changes.take_additions(item)
        return f"{field} = [{', '.join(map(_in_quotes, added))}]{ending}" * bool(added) + fields
    quoted = _QUOTED.finditer(fields, *found.span(1))
    tokens = [Token(*one.span(), one[1] or one[2] or "") for one in quoted]
    new = changes.rewritten(fields, item, tokens, _in_quotes, ", ", empty_at=found.start(1))
    return re.sub(r"\[\s*,\s*\]", "[]", new) if new != fields else new


def _of_yaml(
    fields: str, item: str, field: str, ending: str, separator: str | None, changes: Changes
) -> str:
    import yaml

    try:
        root = yaml.compose(fields, yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError):
        return fields
    if not isinstance(root, yaml.MappingNode | None):
        return fields
    names = field, field.removesuffix("s")
    pairs = (pair for pair in (root.value if root else ()) if str(pair[0].value).lower() in names)
    name, node = next(pairs, (None, None))
    if name is None or node is None or node.value == "":
        if not (added := changes.take_additions(item)):
            return fields
        if name is None:
            return f"{fields}{field}: {_flow(added)}{ending}"
        colon = fields.index(":", name.end_mark.index) + 1
        rest = re.sub(r"""^ *(?:""|'')""", "", fields[colon:])
        return f"{fields[:colon]} {_flow(added)}{rest}"
    if isinstance(node, yaml.ScalarNode):
        return _of_string(fields, item, node, separator, changes)
    tags = [one for one in node.value if isinstance(one, yaml.ScalarNode) and one.value]
    tokens = [Token(t.start_mark.index, t.end_mark.index, t.value.lstrip("#")) for t in tags]
    written = _in_quotes if tags and tags[0].style else _as_scalar
    start = node.start_mark
    if node.flow_style:
        return changes.rewritten(fields, item, tokens, written, ", ", empty_at=start.index + 1)
    if not tokens:
        return fields
    joiner = f"{ending}{' ' * start.column}- "
    new = changes.rewritten(fields, item, tokens, written, joiner)
    if len(new) == len(fields) - (tokens[-1].end - tokens[0].start):  # no tag is left
        return f"{fields[: name.end_mark.index]}: []{fields[tokens[-1].end :]}"
    return new


def _of_string(fields: str, item: str, node: Any, separator: str | None, changes: Changes) -> str:
    start, end = node.start_mark.index + bool(node.style), node.end_mark.index - bool(node.style)
    mark = separator or ("," if "," in node.value else " ")
    pattern = re.compile(
        rf"(?P<sign>#?)(?P<tag>[^\s{re.escape(mark)}](?:[^{re.escape(mark)}]*[^\s{re.escape(mark)}])?)"
    )
    found = list(pattern.finditer(fields, start, end))
    written: Callable[[str], str] = partial("{}{}".format, found[0]["sign"] if found else "")
    tokens = [Token(*one.span(), one["tag"]) for one in found]
    joiner = mark if mark == " " and len(tokens) > 1 else f"{mark.strip() or ','} "
    return changes.rewritten(fields, item, tokens, written, joiner, empty_at=start)


def _flow(tags: list[str]) -> str:
    return f"[{', '.join(map(_as_scalar, tags))}]"


def _as_scalar(tag: str) -> str:
    return tag if _PLAIN.fullmatch(tag) else _in_quotes(tag)


def _in_quotes(tag: str) -> str:
    """JSON's strings are YAML's and TOML's too."""
    return json.dumps(tag, ensure_ascii=False)
