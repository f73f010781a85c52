"""The exams whose answers are tags."""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy.sparse import csr_array
from scipy.special import expit

from taglore.answers.audit import Auditor
from taglore.answers.catalog import Catalog
from taglore.answers.ranking import Scores
from taglore.answers.suggest import Drafts, Suggester
from taglore.data import matrices
from taglore.data.lexicon import has_texts, items_with_text
from taglore.evaluation.exams import HELD_OUT_SHARE, MOST_CASES, Case, Exam, Splits
from taglore.models import LabeledLDA
from taglore.models.itm.models import TopicModel
from taglore.validation import splits
from taglore.validation.contamination import planted_cells
from taglore.validation.posts import Post, posts_of


def suggest(given: Splits) -> Iterator[Exam]:
    if given.has_posts:
        train, held_out = given.pairs("taggings", "suggest")
        posts = posts_of(held_out, MOST_CASES, given.random())
        yield _tag_exam("suggest for a user and item", train, posts, TopicModel)
    else:
        train, held_out = given.hidden_tags("suggest")
        posts = posts_of(held_out, MOST_CASES, given.random(), by_user=False)
        posts = [post for post in posts if train.item_sizes[post.item]]
        yield _tag_exam("suggest for an item", train, posts, TopicModel, new_only=True)
    if has_texts(given.data):
        if not given.by_time:
            share = HELD_OUT_SHARE
            rest, held_out = splits.by_text(given.data, share, MOST_CASES, given.random(1))
            train = Catalog(rest)
        with_text = set(items_with_text(given.data))
        posts = posts_of(held_out, len(given.data.items), given.random(), by_user=False)
        posts = [p for p in posts if p.item in with_text and not train.item_sizes[p.item]]
        if has_texts(train.data):
            yield _tag_exam("suggest from text", train, posts[:MOST_CASES], LabeledLDA)


def audit(given: Splits) -> Iterator[Exam]:
    """The right answer is the false tag, so the least trusted comes first."""
    data, false = planted_cells(given.data, HELD_OUT_SHARE, MOST_CASES, given.random(1))
    train, nothing = Catalog(data), np.empty(0, np.intp)
    counts, rarity = train.tag_counts, 2 - train.tag_popularity
    cases = [
        Case(item, item, np.array([tag]), nothing, among=matrices.row_of(counts, item)[0])
        for item, tag in false.iter_rows()
    ]

    def doubts(auditor: Auditor, items: Sequence[int]) -> Scores:
        cells = expit(-auditor.log_odds), counts.indices, counts.indptr
        return csr_array(cells, counts.shape)[list(items)].toarray().astype(np.float32)

    baseline = "rarest tag", lambda _: rarity
    yield Exam("audit", "audit", train, cases, train.tag_sizes > 0, doubts, baseline)


def _tag_exam(
    name: str,
    train: Catalog,
    posts: list[Post],
    models: type,
    *,
    new_only: bool = False,
) -> Exam:
    cases = []
    for user, item, tags in posts:
        barred = matrices.row_of(train.tag_counts, item)[0] if new_only else np.empty(0, np.intp)
        if len(wanted := np.setdiff1d(tags, barred)):
            cases.append(Case((item, user), item if user is None else user, wanted, barred))
    everything, baseline = np.ones(len(train.data.tags), np.bool_), train.tag_popularity
    popular = "popularity", lambda _: baseline
    return Exam(name, "suggest", train, cases, everything, _suggesting, popular, models)


def _suggesting(suggester: Suggester, asked: Sequence[tuple[int, int | None]]) -> Scores:
    items, users = zip(*asked, strict=True)
    return suggester.scores(Drafts.of(suggester.lexicon, items, users))[0]
