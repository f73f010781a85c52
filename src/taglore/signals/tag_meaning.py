"""The meaning of the tags' names, which needs no texts."""

from functools import cached_property

import numpy as np

from taglore.data import matrices, terms
from taglore.data.matrices import Positions, Scores
from taglore.data.needs import TAGGINGS, TEXTS
from taglore.ranking.scorer import Batch, DenseScorer
from taglore.signals import encoding
from taglore.signals.embeddings import Embeddings, centred, mean_of
from taglore.signals.encoding import Vectors
from taglore.signals.fitting import FitContext
from taglore.signals.signal import Signal, State

_MOST_EMBEDDED = 5000  # of the most used tags, which take a few seconds


class TagMeaning(Signal, DenseScorer):
    """The cosine of two names' embeddings, less their mean."""

    id, label, needs = "tag_meaning", "names' meaning", (TAGGINGS,)

    @classmethod
    def fit(cls, context: FitContext) -> State | None:
        if context.parent:  # a split has the same tags
            return context.parent.states[cls.id] if context.parent.has_signal(cls) else None
        catalog, setting, earlier = context.catalog, context.config.embeddings, context.earlier
        tags = np.sort(np.argsort(-catalog.tag_sizes, kind="stable")[:_MOST_EMBEDDED])
        if context.has_signal(Embeddings):  # which has embedded them already
            state = context.signal(Embeddings).state
            return {"encoder": state["encoder"], "tags": tags, "vectors": state["tags"][tags]}
        before = earlier.signal(cls) if earlier and earlier.has_signal(cls) else None
        if setting is None or (context.update and not before):
            return None
        source = before.state["encoder"] if before else setting
        phrases = [terms.phrase_of(name) for name in catalog.data.tags.names.gather(tags)]
        known = before.by_phrase() if before else {}
        is_needed = set(phrases) - known.keys()
        quiet = not before and bool(TEXTS.is_met(catalog))  # their fit has noted a missing encoder
        if is_needed and (choice := encoding.for_names(source, required=not before, quiet=quiet)):
            source = choice.encoder.source
            vectors = encoding.embedded(choice, phrases, known, context.runtime, "tags")
        elif before:  # new tags wait for an update that has the encoder
            vectors = encoding.rows_for(phrases, known, before.state["vectors"].shape[1])
        else:
            return None
        return {"encoder": source, "tags": tags, "vectors": vectors}

    def by_phrase(self) -> dict[str, Vectors]:
        names = self.catalog.data.tags.names.gather(self.state["tags"])
        rows = zip(map(terms.phrase_of, names), self.state["vectors"], strict=True)
        return {phrase: row for phrase, row in rows if row.any()}

    def score_all(self, batch: Batch) -> Scores:
        return self.cosines(np.array([query.tags[0] for query in batch]))

    def cosines(self, tags: Positions) -> Scores:
        """[tag given, tag]; 0 where a name has no vector."""
        found = np.zeros((len(tags), len(self.catalog.data.tags)), np.float32)
        found[:, self.state["tags"]] = matrices.cosines(self.vectors(tags), self._rows[:-1])
        return found

    def vectors(self, tags: Positions) -> Scores:
        """As `matrices.whole_rows` gives them."""
        return self._rows[self._places[tags]]

    @cached_property
    def _rows(self) -> Scores:
        """With a last one of zeros."""
        vectors = self.state["vectors"]
        return np.pad(centred(vectors, mean_of(vectors)), ((0, 1), (0, 0)))

    @cached_property
    def _places(self) -> Positions:
        places = np.full(len(self.catalog.data.tags), -1)
        places[self.state["tags"]] = np.arange(len(self.state["tags"]))
        return places
