"""Which encoder a fit uses, how much of each text it reads, and the vectors that it gives."""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.linalg import norm
from numpy.typing import NDArray

from taglore.data.lexicon import listed_stop_words
from taglore.data.matrices import slices
from taglore.data.terms import spelled_words
from taglore.data.tokenizer import without_markup
from taglore.errors import DataError, SettingError
from taglore.readers.encoder import Encoder
from taglore.runtime.executor import in_threads
from taglore.runtime.progress import log, progress_bar
from taglore.runtime.runtime import Runtime

Vectors = NDArray[np.float16]  # rows of unit length, or zeros

ENGLISH = "Xenova/all-MiniLM-L6-v2"
MULTILINGUAL = "ibm-granite/granite-embedding-107m-multilingual"
MOST_TOKENS = 256  # of a text

_AUTO_LENGTHS = (MOST_TOKENS, 128, 64, 32)
_AUTO_TOKENS = 1_000_000  # in all: a minute or two on two cores
_SAMPLED_TEXTS, _SAMPLED_WORDS = 300, 5000
_TEXTS_AT_ONCE = 64
# Two copies of a model must agree on this text, apart from what another CPU does to 8-bit sums.
_PROBE, _ROUNDING = "A short text about music and the sea.", 0.2
_ENGLISH_FROM = 0.7  # the share of words that are whole tokens. English texts have about 0.95.
_LETTERS_READ = 20_000  # of a text, which is ample for its first tokens and their markup
_WORDS_JUDGED, _FEWEST_JUDGED = 60, 4
_STOP_WORDS, _FEW_STOP_WORDS = set(listed_stop_words("english")), 0.15
_VOWEL = re.compile(r"[aeiouy]|[^a-z]", re.IGNORECASE)
_WORD, _LATIN = re.compile(r"[^\W\d_]+"), re.compile("[a-zA-Z]")


class Choice(NamedTuple):
    encoder: Encoder
    most_tokens: int
    together: bool = False  # whether a block of texts may share the encoder's runs


def chosen(setting: str, texts: Sequence[str]) -> Choice | None:
    """A model that is named must work. With "auto", one line says why there is none."""
    if setting != "auto":
        return Choice(Encoder(setting), MOST_TOKENS)
    sample = _plain(texts[:: len(texts) // _SAMPLED_TEXTS + 1])
    try:
        encoder = Encoder(ENGLISH)
        lengths = np.array([encoder.n_tokens(text) + 2 for text in sample])
        affordable = (
            n for n in _AUTO_LENGTHS if np.minimum(lengths, n).mean() * len(texts) <= _AUTO_TOKENS
        )
        is_english = _is_english(encoder, sample)
        if (most_tokens := next(affordable, None)) is not None:
            return Choice(encoder if is_english else Encoder(MULTILINGUAL), most_tokens)
        name = ENGLISH if is_english else MULTILINGUAL
        cause = f"{len(texts):,} texts would take long. To embed them, set embeddings to {name}."
    except (DataError, SettingError) as error:
        cause = str(error)
    log.warning("Going on without embeddings. %s", cause)
    return None


def for_names(setting: str, *, required: bool, quiet: bool) -> Choice | None:
    """For tags alone. Their names are too short to show a language, so "auto" takes English."""
    try:
        encoder = Encoder(ENGLISH if setting == "auto" else setting)
        return Choice(encoder, _AUTO_LENGTHS[-1], together=True)
    except (DataError, SettingError) as error:
        if required and setting != "auto":
            raise
        if not quiet:
            log.warning("Going on without embeddings. %s", error)
        return None


def embedded(
    choice: Choice, texts: Sequence[str], known: Mapping[str, Vectors], runtime: Runtime, what: str
) -> Vectors:
    """A row for each text. Those that are `known` are not embedded again."""
    found, new = dict(known), [text for text in dict.fromkeys(texts) if text and text not in known]
    if new:
        label = f"Embedding {what}"
        with progress_bar(f"{label:38}", runtime.progress, what, time_left=True) as bar:
            bar.expect(len(new))
            for block, vectors in _in_blocks(choice, new, runtime):
                found |= zip(block, vectors, strict=True)
                bar.advance(len(block))
    return rows_for(texts, found, choice.encoder.size)


def _in_blocks(
    choice: Choice, texts: list[str], runtime: Runtime
) -> Iterator[tuple[list[str], Vectors]]:
    """Some texts at a time, with their vectors. What no worker has embedded is embedded here."""
    left = blocks = list(slices(texts, _TEXTS_AT_ONCE))
    if runtime.cluster is not None:
        left = []
        for block, found in zip(blocks, runtime.map(_OnWorker(choice), blocks), strict=True):
            if not isinstance(found, str):
                yield block, found
                continue
            if not left:
                log.warning("A worker cannot embed, so this process does. %s", found)
            left.append(block)
    yield from zip(
        left, in_threads(partial(_vectors_of, choice), left, runtime.threads), strict=True
    )


class _OnWorker:
    """From texts to their vectors, or to why there are none. The worker loads the model itself."""

    def __init__(self, choice: Choice) -> None:
        self._source, self._how = choice.encoder.source, choice[1:]
        self._expected = choice.encoder.encode(_PROBE, MOST_TOKENS)

    def __call__(self, texts: list[str]) -> Vectors | str:
        return self._choice if isinstance(self._choice, str) else _vectors_of(self._choice, texts)

    @cached_property
    def _choice(self) -> Choice | str:
        try:
            encoder = Encoder(self._source)
        except (DataError, SettingError) as error:
            return str(error)
        found, expected = encoder.encode(_PROBE, MOST_TOKENS), self._expected
        if len(found) != len(expected) or norm(found - expected) > _ROUNDING * norm(expected):
            return f"Its copy of {self._source} is another model."
        return Choice(encoder, *self._how)


def _vectors_of(choice: Choice, texts: list[str]) -> Vectors:
    """Zeros for a text that the model cannot read, and would only place at random."""
    encoder, texts = choice.encoder, _plain(texts)
    vectors = np.zeros((len(texts), encoder.size), np.float32)
    readable = [place for place, text in enumerate(texts) if _is_readable(encoder, text)]
    for places in slices(readable, len(texts) if choice.together else 1):
        vectors[places] = encoder.encode_together([texts[p] for p in places], choice.most_tokens)
    lengths = np.sqrt(np.square(vectors).sum(axis=1, keepdims=True))
    return (vectors / np.maximum(lengths, 1e-9)).astype(np.float16)


def rows_for(texts: Sequence[str], known: Mapping[str, Vectors], size: int) -> Vectors:
    absent = np.zeros(size, np.float16)
    return np.array([known.get(text, absent) for text in texts], np.float16).reshape(-1, size)


def vector_of(choice: Choice, text: str) -> Vectors:
    return _vectors_of(choice, [text])[0]


def _is_readable(encoder: Encoder, text: str) -> bool:
    """By its first words."""
    words, is_english = _WORD.findall(text)[:_WORDS_JUDGED], encoder.source == ENGLISH
    if 2 * len(_LATIN.findall(letters := "".join(words))) < len(letters):
        return not is_english
    sizes = [encoder.n_tokens(word) for word in words]
    if is_english and len(words) >= _FEWEST_JUDGED:
        n_stop_words = sum(word.lower() in _STOP_WORDS for word in words)
        if 2 * sizes.count(1) < len(words) and n_stop_words < _FEW_STOP_WORDS * len(words):
            return False
    return any(map(_may_be_a_word, words, sizes))


def _may_be_a_word(word: str, n_tokens: int) -> bool:
    is_pronounceable = word.isupper() or bool(_VOWEL.search(word))
    return n_tokens == 1 or (is_pronounceable and n_tokens <= max(len(word) // 2, 2))


def _plain(texts: Sequence[str]) -> list[str]:
    return without_markup([text[:_LETTERS_READ] for text in texts])


def _is_english(encoder: Encoder, sample: list[str]) -> bool:
    words = spelled_words(pl.Series(sample, dtype=pl.String))["word"]
    words = words.filter(words.str.contains(r"^\p{L}{2,}$"))
    words = words.gather_every(len(words) // _SAMPLED_WORDS + 1)
    return sum(encoder.n_tokens(word) == 1 for word in words) >= _ENGLISH_FROM * len(words)
