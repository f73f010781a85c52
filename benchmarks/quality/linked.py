"""nDCG@10 of related questions, drafts and typed queries, judged by the links that people made."""

from itertools import combinations, product

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer

from benchmarks.quality import sites
from benchmarks.quality.listeners import best_columns
from benchmarks.quality.text_peers import WITHOUT_EMBEDDINGS, bm25, minilm, tf_idf
from benchmarks.quality.tuning import described
from benchmarks.store import DEFAULT, result

NDCG, AGREEMENT = "nDCG@10", "shared with other seeds"
MIXES = (0.1, 0.2, 0.35, 0.5, 0.75, 1, 1.5, 2)
# The first source has weight 1, and the others the best of `MIXES` on the test questions.
PEERS = {
    "linked": ("TF-IDF", "TF-IDF + tags", "MiniLM", "MiniLM + TF-IDF", "MiniLM + TF-IDF + tags"),
    "typed": ("TF-IDF", "BM25", "MiniLM", "MiniLM + TF-IDF"),
    "drafts": ("TF-IDF", "BM25", "MiniLM", "MiniLM + TF-IDF"),
}
_DISCOUNTS = 1 / np.log2(np.arange(10) + 2)


class Questions:
    """Some items of a site to ask about, which are either trained on or drafts."""

    def __init__(self, train, asked, job="similar"):
        self.train, self.are_drafts, self.job = train, asked is not train, job
        known, links = set(train.items["item"]), asked.linked()
        has_answer = [bool(links.get(item, set()) & known) for item in asked.items["item"]]
        self.asked = asked.keeping(asked.items["item"].filter(has_answer))
        self.truth = [links[item] & known for item in self.asked.items["item"]]

    def asking(self, lore):
        ask = getattr(lore, self.job)
        answer = ask(text=self.asked.texts()) if self.are_drafts else ask(self.asked.items["item"])
        return answer.group_by("query", maintain_order=True).agg("item")["item"].to_list()

    def sources(self):
        """[question, item] by each kind of evidence."""
        texts, queries = self.train.plain_texts(), self.asked.plain_texts()
        of_texts, of_queries = tf_idf(texts, queries)
        found = {
            "TF-IDF": (of_queries @ of_texts.T).toarray(),
            "MiniLM": minilm(queries) @ minilm(texts).T,
        }
        if self.are_drafts:
            return found | {"BM25": bm25(texts, queries)}
        tags = TfidfVectorizer(analyzer=list).fit(self.train.items["tags"].to_list())
        own, every = (tags.transform(s.items["tags"].to_list()) for s in (self.asked, self.train))
        return found | {"tags": (own @ every.T).toarray()}

    def lists(self, scores):
        items = self.train.items["item"].to_numpy()
        top = np.argpartition(-scores, 11, axis=1)[:, :11]
        order = best_columns(np.take_along_axis(scores, top, axis=1), 11)
        best = items[np.take_along_axis(top, order, axis=1)].tolist()
        pairs = zip(best, self.asked.items["item"], strict=True)
        return [[item for item in row if item != own][:10] for row, own in pairs]

    def gains(self, lists):
        return [
            _DISCOUNTS @ [item in right for item in row] / _DISCOUNTS[: len(right)].sum()
            for row, right in zip(lists, self.truth, strict=True)
        ]


def run(options):
    pooled = [sites.stack_exchange(options.folder / name) for name in sites.TESTED.values()]
    yield from _measured(options, "three sites", "linked", [Questions(s, s) for s in pooled], 3)
    yield from _measured(options, "three sites", "drafts", [Questions(*s.drafts()) for s in pooled])
    typed = [Questions(old, new.titles(), "search") for old, new in map(sites.Site.drafts, pooled)]
    yield from _measured(options, "three sites", "typed", typed)
    if not options.quick:
        travel = Questions(*sites.travel(options.folder).drafts())
        yield from _measured(options, "travel titles", "drafts", [travel])


def _measured(options, data, case, parts, n_seeds=1):
    """Only the tags' and users' signals draw random numbers, so texts have one seed."""

    def ndcg(lists):
        return np.concatenate([p.gains(own) for p, own in zip(parts, lists, strict=True)]).mean()

    sources = [part.sources() for part in parts] if options.peers else []
    for name in PEERS[case] if options.peers else ():
        first, *others = name.split(" + ")
        tried = []
        for weights in product(MIXES, repeat=len(others)):
            mix = dict(zip(others, weights, strict=True))
            scores = (own[first] + sum(w * own[n] for n, w in mix.items()) for own in sources)
            tried.append((ndcg(map(Questions.lists, parts, scores)), described(mix)))
        score, setting = max(tried)
        yield result(name, {NDCG: score}, data=data, case=case, setting=setting)
    for name, embeddings in {DEFAULT: "auto", WITHOUT_EMBEDDINGS: None}.items():
        by_seed = [
            [
                part.asking(options.fit(part.train.data(), part.job, seed, embeddings=embeddings))
                for part in parts
            ]
            for seed in options.seeds(n_seeds * options.default)
        ]
        spread = {AGREEMENT: _agreement(by_seed)} if len(by_seed) > 1 else {}
        for seed, lists in enumerate(by_seed):
            yield result(name, {NDCG: ndcg(lists)} | spread, data=data, case=case, run=seed)


def _agreement(by_seed):
    """The mean share of a list that is in another seed's."""
    lists = [[set(row) for part in parts for row in part] for parts in by_seed]
    pairs = (pair for two in combinations(lists, 2) for pair in zip(*two, strict=True))
    return np.mean([len(one & other) / len(one) for one, other in pairs])
