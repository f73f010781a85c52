"""The Labeled LDA paper's sections 4 to 6 on Reuters: topics, word credit and snippets."""

import re

import numpy as np
import polars as pl
from sklearn.metrics.pairwise import cosine_similarity

import taglore
from benchmarks.quality import texts
from benchmarks.store import DEFAULT, result
from taglore.models import LDA, LabeledLDA

N_TAGS, N_JOINED, WINDOW, WORDS_A_STORY = 20, 500, 15, 80


def run(options):
    whole = texts.reuters(options.folder)
    counts = whole.train["tags"].explode().value_counts().sort("count", "tags", descending=True)
    tags = counts["tags"].head(N_TAGS).to_list()
    kept = pl.col("tags").list.filter(pl.element().is_in(tags))
    train = whole.train.with_columns(kept).filter(pl.col("tags").list.len() > 0)
    # A story counts as having one tag only if it has no other, common or not.
    single = whole.test.filter(pl.col("tags").list.len() == 1, pl.col("tags").list[0].is_in(tags))
    collection = texts.Texts(train, single)
    joined = list(_joined(single))
    asked = {"text": [text for text, _ in joined], "tags": [list(spans) for _, spans in joined]}
    if options.models or options.peers:
        model = options.fit_model(LabeledLDA, collection.data())
    if options.peers:
        yield from _missed_tags(collection, model, tags, options.seeds())
        svm = texts.SVM(collection, cost=1)
        credit = _svm_credit(svm, collection, joined, model.explain(**asked))
        yield result("SVM", _measures(credit, _svm_snippets(svm, collection, joined), joined))
    ours = {"`LabeledLDA()`": model} if options.models else {}
    ours |= {DEFAULT: options.fit(collection.data(), "explain")} if options.default else {}
    for name, explainer in ours.items():
        credit, snippets = explainer.explain(**asked), _snippets(explainer, joined)
        yield result(name, _measures(credit, snippets, joined))


def _measures(credit, snippets, joined):
    inside = _inside(snippets, joined)
    return {
        "words credited rightly": np.mean(_inside(credit, joined)),
        "share of a snippet in its story": np.mean(inside),
        "snippets wholly in it": np.mean(inside == 1),
    }


def _missed_tags(collection, labeled, tags, seeds):
    """Each of plain LDA's topics is matched to the tag whose words are nearest by cosine."""
    words = labeled.explain(list(range(len(collection.train)))).drop_nulls()
    tokens = words.select(item="query", tag=pl.col("word").str.to_lowercase())
    data = taglore.Folksonomy(tokens.filter(pl.col("tag").is_in(labeled.words_)))
    for seed in seeds:
        plain = LDA(n_topics=N_TAGS, n_sweeps=300, seed=seed).fit(data)
        columns = pl.Series(plain.tags_).cast(pl.Enum(labeled.words_)).to_physical()
        nearest = cosine_similarity(plain.topic_tags_, labeled.tag_words_[:, columns]).argmax(
            axis=1
        )
        matched = [labeled.tags_[tag] for tag in nearest]
        several = (f"{tag} ({matched.count(tag)})" for tag in tags if matched.count(tag) > 1)
        missed = (tag for tag in tags if tag not in matched)
        found = {"tags with several topics": " ".join(several), "tags with none": " ".join(missed)}
        yield result("LDA", found, case="topics", run=seed)


def _joined(single):
    """Texts of three stories with different tags, and each tag's span in them."""
    random, by_tag = np.random.default_rng(0), {}
    for text, (tag,) in single.rows():
        if len(words := text.split()) >= 2 * WINDOW:
            by_tag.setdefault(tag, []).append(" ".join(words[:WORDS_A_STORY]))
    usable = sorted(tag for tag, stories in by_tag.items() if len(stories) >= 5)
    for _ in range(N_JOINED):
        text, spans = "", {}
        for tag in random.choice(usable, 3, replace=False).tolist():
            story = by_tag[tag][random.integers(len(by_tag[tag]))]
            text, spans[tag] = f"{text}{story} ", (len(text), len(text) + len(story))
        yield text, spans


def _snippets(explainer, joined):
    """Asked as a user would, without the text's other tags."""
    asked = [(query, tag, text) for query, (text, spans) in enumerate(joined) for tag in spans]
    queries, tags, passages = zip(*asked, strict=True)
    return explainer.snippet(tags, text=passages, words=WINDOW).with_columns(
        query=pl.Series(queries)
    )


def _svm_credit(svm, collection, joined, words):
    """A word goes to that one of the text's tags whose classifier weighs it most."""
    tags, columns = collection.tags.to_list(), svm.vectorizer.vocabulary_
    weights = dict(zip(tags, (one.coef_[0] for one in svm.model.estimators_), strict=True))
    chosen = [
        max(joined[query][1], key=lambda tag: weights[tag][column] if column is not None else 0)
        for query, word in words["query", "word"].rows()
        for column in [columns.get(word.lower())]
    ]
    return words.with_columns(tag=pl.Series(chosen))


def _svm_snippets(svm, collection, joined):
    """Each window is scored as a text of its own."""
    rows, tags = [], collection.tags.to_list()
    for query, (text, spans) in enumerate(joined):
        words = [match.span() for match in re.finditer(r"\w+(?:'\w+)*", text)]
        windows = [(a[0], b[1]) for a, b in zip(words, words[WINDOW - 1 :], strict=False)]
        best = svm.margins([text[start:end] for start, end in windows]).argmax(axis=0)
        rows += [(query, tag, *windows[best[tags.index(tag)]]) for tag in spans]
    return pl.DataFrame(rows, schema=["query", "tag", "start", "end"], orient="row")


def _inside(answer, joined):
    """The share of each row's characters that lie in its tag's story."""
    rows = answer.select("query", "tag", "start", "end").rows()
    spans = np.array([(start, end, *joined[query][1][tag]) for query, tag, start, end in rows]).T
    overlap = np.minimum(spans[1], spans[3]) - np.maximum(spans[0], spans[2])
    return np.maximum(overlap, 0) / (spans[1] - spans[0])
