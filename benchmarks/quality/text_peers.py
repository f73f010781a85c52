"""What a few lines of other libraries make of texts."""

from concurrent.futures import ThreadPoolExecutor
from functools import cache

import numpy as np
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.preprocessing import normalize

from taglore.readers.encoder import Encoder
from taglore.signals.encoding import ENGLISH

WITHOUT_EMBEDDINGS = "`taglore.fit(embeddings=None)`"

_encoder = cache(lambda: Encoder(ENGLISH))
_vector = cache(lambda text: _encoder().encode(text, 256))


def minilm(texts):
    """The 8-bit file, with mean pooling of the first 256 tokens."""
    _encoder()
    with ThreadPoolExecutor(2) as pool:
        return normalize(np.array(list(pool.map(_vector, texts))))


def tf_idf(texts, queries, **options):
    """The vectors of both."""
    options = options or {"stop_words": "english"}
    vectorizer = TfidfVectorizer(sublinear_tf=True, **options)
    return vectorizer.fit_transform(texts), vectorizer.transform(queries)


def bm25(texts, queries, k1=1.2, b=0.75):
    """[query, text]."""
    vectorizer = CountVectorizer(stop_words="english")
    counts = vectorizer.fit_transform(texts).astype(float)
    sizes, lengths = np.bincount(counts.indices), counts.sum(axis=1).A1
    damping = np.repeat(k1 * (1 - b + b * lengths / lengths.mean()), np.diff(counts.indptr))
    counts.data *= np.log((len(texts) + 1) / (sizes + 0.5))[counts.indices] / (
        counts.data + damping
    )
    return (vectorizer.transform(queries).sign() @ counts.T).toarray()
