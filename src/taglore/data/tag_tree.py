"""The parents that a collection states: by a tag's path, such as `a/b`, or by a verdict."""

import re
from collections.abc import Iterable

from taglore.data.vocabulary import TagVocabulary

_STEP = re.compile(r"/| > |::")


class TagTree:
    def __init__(
        self,
        tags: TagVocabulary,
        accepted: Iterable[tuple[int, ...]],
        rejected: Iterable[tuple[int, ...]],
    ) -> None:
        self.parents: dict[int, dict[int, str]] = {}  # of each child, with the reason
        self.children: dict[int, list[int]] = {}
        for child, parent in accepted:
            self._add(child, parent, "accepted")
        unwanted = set(rejected)
        for child in tags.names.str.contains(_STEP.pattern).arg_true():
            name = tags.listed[child]
            starts = (tags.code(name[: step.start()]) for step in [*_STEP.finditer(name)][::-1])
            nearest = next((code for code in starts if code is not None), None)
            if nearest is not None and (child, nearest) not in unwanted:
                self._add(child, nearest, "by its path")

    def under(self, tag: int) -> list[int]:
        """Its children, theirs, and so on."""
        found = dict.fromkeys(queue := list(self.children.get(tag, ())))
        for child in queue:
            new = [one for one in self.children.get(child, ()) if one not in found]
            found |= dict.fromkeys(new)
            queue += new
        return list(found)

    def _add(self, child: int, parent: int, why: str) -> None:
        """A later merge may have made a cycle of what was none."""
        if child != parent and parent not in [*self.under(child), *self.parents.get(child, ())]:
            self.parents.setdefault(child, {})[parent] = why
            self.children.setdefault(parent, []).append(child)
