"""The labelled text collections, and measures of the tags suggested for them."""

import gzip
import html
import re
from dataclasses import dataclass

import numpy as np
import polars as pl
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics import f1_score
from sklearn.multiclass import OneVsRestClassifier
from sklearn.svm import LinearSVC

import taglore
from benchmarks.quality.listeners import positions


@dataclass(frozen=True)
class Texts:
    """Each part has a `text`, as written or as a list of words, and its `tags`."""

    train: pl.DataFrame
    test: pl.DataFrame

    @property
    def tags(self):
        return self.train["tags"].explode().drop_nulls().unique().sort()

    def data(self):
        rows = self.train.with_row_index("item")
        tagged = rows.filter(pl.col("tags").list.len() > 0)
        return taglore.Folksonomy(tagged.select("item", tag="tags"), items=rows["item", "text"])

    def marks(self, part):
        """[text, tag]."""
        pairs = part.with_row_index().explode("tags").drop_nulls()
        pairs = pairs.filter(pl.col("tags").is_in(self.tags.implode()))
        marks = np.zeros((len(part), len(self.tags)), bool)
        marks[pairs["index"], positions(pairs["tags"], self.tags)] = True
        return marks

    def scores(self, answer):
        """[test text, tag]: by their order in an answer, and 0 for those not in it."""
        answer, scores = answer.drop_nulls("tag"), np.zeros((len(self.test), len(self.tags)))
        scores[answer["query"], positions(answer["tag"], self.tags)] = 1 / answer["rank"]
        return scores

    def asking(self, model):
        """Its ranking of the tags, and its choice among them."""
        texts = self.test["text"].to_list()
        ranked, chosen = (self.scores(model.suggest(text=texts, n=n)) for n in (30, None))
        return ranked, chosen > 0

    def measures(self, scores, chosen):
        truth = self.marks(self.test)
        hits = np.take_along_axis(truth, np.argsort(-scores, axis=1, kind="stable"), axis=1)
        hits, sizes = hits[truth.any(axis=1)], truth.sum(axis=1)[truth.any(axis=1)]
        return {
            "R-precision": np.mean(hits.cumsum(axis=1)[np.arange(len(hits)), sizes - 1] / sizes),
            **{f"P@{n}": hits[:, :n].mean() for n in (1, 3, 5)},
            **{
                f"{kind}-F1": f1_score(truth, chosen, average=kind, zero_division=0)
                for kind in ("micro", "macro")
            },
        }


class SVM:
    """One against the rest, on TF-IDF."""

    def __init__(self, texts, cost):
        is_split = texts.train["text"].dtype == pl.List
        options = {"analyzer": list} if is_split else {"stop_words": "english"}
        self.vectorizer = TfidfVectorizer(sublinear_tf=True, **options)
        features = self.vectorizer.fit_transform(texts.train["text"].to_list())
        self.model = OneVsRestClassifier(LinearSVC(C=cost, random_state=0))
        self.model.fit(features, texts.marks(texts.train))

    def margins(self, texts):
        return self.model.decision_function(self.vectorizer.transform(texts))


def reuters(sets):
    """ModApte, on the 90 tags that both parts have."""
    stories = []
    for path in sorted((sets / "reuters21578").glob("reut2-*.sgm*")):
        content = path.read_bytes()
        sgml = (gzip.decompress(content) if path.suffix == ".gz" else content).decode("latin-1")
        for part, story in re.findall(
            r'<REUTERS TOPICS="YES" LEWISSPLIT="(TRAIN|TEST)"(.*?)</REUTERS>', sgml, re.S
        ):
            tags = re.findall("<D>(.*?)</D>", re.search("<TOPICS>.*?</TOPICS>", story)[0])
            text = re.search("<TEXT.*?</TEXT>", story, re.S)[0]
            text = re.sub("<DATELINE>.*?</DATELINE>|<[^>]*>", " ", text, flags=re.S)
            stories.append((part, " ".join(html.unescape(text).split()), sorted(set(tags))))
    rows = pl.DataFrame(stories, schema=["part", "text", "tags"], orient="row")
    train, test = (rows.filter(part=part).drop("part") for part in ("TRAIN", "TEST"))
    shared = list(set(train["tags"].explode().drop_nulls()) & set(test["tags"].explode()))
    kept = pl.col("tags").list.filter(pl.element().is_in(shared))
    return Texts(
        *(p.with_columns(kept).filter(pl.col("tags").list.len() > 0) for p in (train, test))
    )


def mulan(sets, name):
    """With its standard split."""
    parts = (sets / f"mulan-{name}" / f"{name}-{part}.arff" for part in ("train", "test"))
    return Texts(*(sparse_arff(path.read_text(), "TAG_") for path in parts))


def sparse_arff(content, tag_prefix):
    head, _, body = content.partition("@data")
    names = re.findall(r"^@attribute (.*) \S+\s*$", head, re.MULTILINE)
    rows = []
    for line in body.strip().splitlines():
        cells = [(names[int(i)], int(n)) for i, n in re.findall(r"(\d+) (\d+)", line)]
        words = [name for name, n in cells if not name.startswith(tag_prefix) for _ in range(n)]
        tags = [name.removeprefix(tag_prefix) for name, _ in cells if name.startswith(tag_prefix)]
        rows.append((words, tags))
    return pl.DataFrame(rows, dict.fromkeys(("text", "tags"), pl.List(pl.String)), orient="row")
