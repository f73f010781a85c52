"""How the names of two tags are related, by their letters alone."""

import re
import unicodedata
from functools import lru_cache
from typing import NamedTuple

from rapidfuzz.distance import OSA

from taglore.data.tokenizer import normalised

# A sign that ends a word tells it from another, as in c, c++ and c#. So does a dot between digits.
_WORD = re.compile(r"[^\W_]+(?:(?<=\d)\.\d+)*[+#]*|[^\w\s!-/:-@\[-`{-~‘’“”–—]")
_JOINERS = {"and", "n", "the"}
_FILLERS = {"book", "movy", "film", "music", "genre", "related", "stuff"}  # as stems
_NEGATIONS = "non", "no", "not", "anti", "un"
_PLURALS = (("ies", "y"), ("ches", "ch"), ("shes", "sh"), ("sses", "ss"), ("xes", "x"), ("s", ""))
_NOT_PLURAL = re.compile(r"(?:ss|us|is|os|ics|news|blues|windows|rails|https|series|states)$")
_REGIONAL = (  # British, and the American form
    (r"(?<=\w{3})our", "or"),
    (r"(?<=\w{3}[iy])s(?=e|ing|ation)", "z"),
    (r"(?<=\w{2}[bt])re$", "er"),
    (r"ogue$", "og"),
    (r"(?<=\w{3})ence$", "ense"),
    (r"(?<=\w{3})ll(?=ed|ing|er)", "l"),
    (r"(?<=\w)[ao]e(?=\w{2})", "e"),
    (r"(?<=\w{3})mme$", "m"),
    (r"(?<=\w{3})(?:ey|ie)$", "y"),
)
_ENDING = re.compile(
    r"(?<=\w{3})(?:ation|ing|ed|al|ic|ism|ist|er|ly|y|e|ion|ment|ous|ive|ful|an)+$"
)
_DECADE = re.compile(r"^(?:19(?=[2-9]0s)|20(?=[01]0s))")
_SHORTEST_WITH_A_TYPO, _MOST_INITIALS = 5, 6

# The kinds of relation, which are also the reasons that users see.
WRITTEN, PLURAL, REGIONAL, ORDER = "spacing or marks", "a plural", "spelling", "word order"
FILLER, TYPO, FORM = "an empty word", "one letter", "word form"
INITIALS, CLIPPED = "abbreviation", "a shortened word"
DIFFERENT, NARROWER = "a number or sign", "a further word"


class Name(NamedTuple):
    words: tuple[str, ...]
    singulars: tuple[str, ...]
    stems: tuple[str, ...]  # singular, in American spelling, and without "and"
    marks: tuple[str, ...]  # the numbers and signs

    @property
    def key(self) -> str:
        """The same for all names that differ only in spelling or in an empty word."""
        return "".join(_telling(self.stems))


@lru_cache(2**17)
def name_of(tag: str) -> Name:
    text = re.sub(r"['’](?=s\b)|(?<=\w)['’](?=\w\w)", "", unicodedata.normalize("NFKC", tag))
    text = text.replace("&", " and ")
    words = tuple(_DECADE.sub("", normalised(word)) for word in _WORD.findall(text)) or (tag,)
    singulars = tuple(map(_singular, words))
    stems = tuple(_american(word) for word in singulars if word not in _JOINERS) or singulars
    marks = tuple(re.findall(r"\d+|[^\w\s.]+|\b[ivx]{2,4}\b", " ".join(words).replace(".0", "")))
    return Name(words, singulars, stems, marks)


def relation(one: Name, other: Name) -> str | None:
    """The closest that holds. `DIFFERENT` and `NARROWER` speak against their meaning the same."""
    if "".join(one.words) == "".join(other.words):
        return WRITTEN if one.marks == other.marks else DIFFERENT
    if one.marks != other.marks:
        return DIFFERENT
    written = sorted(("".join(one.words), "".join(other.words)), key=len)
    if "".join(one.singulars) == "".join(other.singulars) or written[0] + "s" == written[1]:
        return PLURAL
    if "".join(one.stems) == "".join(other.stems):
        return WRITTEN if _JOINERS & ({*one.words} ^ {*other.words}) else REGIONAL
    if sorted(one.stems) == sorted(other.stems):
        return ORDER
    if one.key == other.key:
        return NARROWER if "and" in (*one.words[-2:], *other.words[-2:]) else FILLER
    short, long = sorted((one, other), key=lambda name: len(name.key))
    if set(short.stems) <= set(long.stems) or set(_telling(short.stems)) <= set(long.stems):
        return NARROWER
    own, theirs = differing_words(short, long)
    a, b = "".join(own), "".join(theirs)
    is_slip = len(b) >= _SHORTEST_WITH_A_TYPO and a[:1] == b[:1] and OSA.distance(a, b) == 1
    if [_ENDING.sub("", word) for word in own] == [_ENDING.sub("", word) for word in theirs]:
        return TYPO if is_slip and a[-3:] == b[-3:] else FORM
    return TYPO if is_slip else _abbreviation(own, theirs)


def differing_words(one: Name, other: Name) -> tuple[list[str], list[str]]:
    own, theirs = _telling(one.stems), _telling(other.stems)
    return [w for w in own if w not in theirs], [w for w in theirs if w not in own]


def ends_with(name: Name, head: Name) -> bool:
    """Whether it is a kind of `head` by its name, as "hard rock" and "synthpop" are."""
    if head.key == name.key or not name.key.endswith(head.key) or denies(name, head):
        return False
    is_whole = _telling(name.stems)[-len(own := _telling(head.stems)) :] == own
    return is_whole or min(len(head.key), len(name.key) - len(head.key)) >= 3


def implies(name: Name, other: Name) -> bool:
    """Whether an item with the one tag gains nothing from the other."""
    kind = relation(name, other)
    is_within = kind == NARROWER and len(other.key) < len(name.key)
    return is_within or kind not in (None, DIFFERENT, NARROWER) or ends_with(name, other)


def denies(name: Name, other: Name) -> bool:
    return name.key.endswith(other.key) and name.key.removesuffix(other.key) in _NEGATIONS


def _telling(stems: tuple[str, ...]) -> tuple[str, ...]:
    """Without a last word such as "music" in "jazz music"."""
    return stems[:-1] if len(stems) > 1 and stems[-1] in _FILLERS else stems


def _abbreviation(short: list[str], long: list[str]) -> str | None:
    a, b = "".join(short), "".join(long)
    if len(a) < 2 or not a.isascii() or a[0] != b[:1] or 3 * len(a) > 2 * len(b):
        return None
    if len(long) > 1:
        return INITIALS if _begins_each(a, long) else None
    if b.startswith(a):
        return CLIPPED
    letters = iter(b)
    is_skeleton = len(a) <= 4 and not set(a[1:]) & set("aeiou")  # as in js and mgmt
    return INITIALS if is_skeleton and all(letter in letters for letter in a) else None


def _begins_each(letters: str, words: list[str]) -> bool:
    """Whether they are the first few of each word in turn, as in "ya" and "scifi"."""
    if not (letters and words):
        return not (letters or words)
    starts = (n for n in range(1, 6) if words[0].startswith(letters[:n]) and n <= len(letters))
    return len(words) <= _MOST_INITIALS and any(
        _begins_each(letters[n:], words[1:]) for n in starts
    )


def _singular(word: str) -> str:
    if len(word) < 4 or not word.isalpha() or _NOT_PLURAL.search(word):
        return word.removesuffix("s") if re.fullmatch(r"\w{3,}(?:[dt]o|eo)s", word) else word
    return next((word.removesuffix(end) + new for end, new in _PLURALS if word.endswith(end)), word)


def _american(word: str) -> str:
    for british, american in _REGIONAL:
        word = re.sub(british, american, word)
    return word
