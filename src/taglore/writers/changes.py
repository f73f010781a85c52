"""What the accepted verdicts do to one item's tags, and to a list of them in some text."""

from collections.abc import Callable, Collection, Sequence
from itertools import pairwise
from typing import NamedTuple

from taglore.data import verdicts
from taglore.data.encoded import Encoded
from taglore.data.verdicts import ADD, MERGE, REMOVE
from taglore.data.vocabulary import address_key, tag_key


class Token(NamedTuple):
    """Where a tag stands in a text, with any quotes around it."""

    start: int
    end: int
    tag: str


class Changes:
    """An ignored tag is not among them: its owner still wants to know what is to be read."""

    def __init__(self, data: Encoded, spared: Collection[str] = ()) -> None:
        self._rules, self._spared = data.tag_rules, set(map(address_key, spared))
        merges, removals, additions = (
            verdicts.listed(data.verdicts, k) for k in (MERGE, REMOVE, ADD)
        )
        self._merged = {self.key(one.tag) for one in merges}
        self._removed = {
            (address_key(one.item or ""), self._rules.key(one.tag)) for one in removals
        }
        self._to_add: dict[str, list[str]] = {}
        for one in (one for one in additions if one.was_added):
            item = address_key(one.item or "")
            self._to_add.setdefault(item, []).append(self._rules.merged(one.tag))

    def key(self, tag: str) -> str:
        return tag_key(tag, self._rules.fold_case)

    def of(self, item: str, tag: str) -> str | None:
        """The tag as it should be, or None if it should go."""
        if (item := address_key(item)) in self._spared:
            return tag
        if (item, self._rules.key(tag)) in self._removed:
            return None
        return self._rules.merged(tag) if self.key(tag) in self._merged else tag

    def take_additions(self, item: str) -> list[str]:
        """Each is given out once, though the item may have several rows or files."""
        return [] if (item := address_key(item)) in self._spared else self._to_add.pop(item, [])

    def rewritten(
        self,
        text: str,
        item: str,
        tokens: Sequence[Token],
        written: Callable[[str], str],
        joiner: str,
        *,
        may_add: bool = True,
        empty_at: int | None = None,
    ) -> str:
        """The text with its list changed. `joiner` is for a list that shows none of its own."""
        gaps = [text[a.end : b.start] for a, b in pairwise(tokens)]
        joiner = gaps[0] if gaps else joiner
        results = [self.of(item, token.tag) for token in tokens]
        present = {self.key(t.tag) for t, new in zip(tokens, results, strict=True) if new == t.tag}
        pieces: list[tuple[str, str]] = []
        for gap, token, new in zip([joiner, *gaps], tokens, results, strict=False):
            if new == token.tag:
                pieces.append((gap, text[token.start : token.end]))
            elif new is not None and self.key(new) not in present:
                present.add(self.key(new))
                pieces.append((gap, written(new)))
        pieces += [(joiner, written(tag)) for tag in (self.take_additions(item) if may_add else ())]
        start = end = len(text.rstrip()) if empty_at is None else empty_at
        if tokens:
            start, end = tokens[0].start, tokens[-1].end
        listed = "".join(gap * bool(place) + tag for place, (gap, tag) in enumerate(pieces))
        return text[:start] + listed + text[end:]


def line_starts(text: str) -> list[int]:
    """By line number from 1, and with the text's end last."""
    ending = "\n" if "\n" in text else "\r"
    starts = [0, 0]
    for line in text.split(ending):
        starts.append(min(starts[-1] + len(line) + 1, len(text)))
    return starts


def line_ending(text: str) -> str:
    return next((ending for ending in ("\r\n", "\n", "\r") if ending in text), "\n")


def spliced(text: str, edits: list[tuple[int, int, str]]) -> str:
    pieces, done = list[str](), 0
    for start, end, new in sorted(edits, key=lambda edit: edit[:2]):
        pieces += text[done:start], new
        done = max(done, end)
    return "".join(pieces) + text[done:]
