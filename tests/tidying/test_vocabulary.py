"""Synonyms, broader tags and personal tags."""

from graphlib import TopologicalSorter

import messy
import planted
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import taglore
from taglore.data import spelling

QUESTIONS = "synonyms", "broader", "narrower"


def tidy(tags, **how):
    """Each tag is on items of its own, and the first on most."""
    rows = [(f"{tag}-{n}", tag) for tag in tags for n in range(9 if tag == tags[0] else 2)]
    return taglore.fit(taglore.Folksonomy(pl.DataFrame(rows, ["item", "tag"], orient="row")), **how)


def merges(lore):
    return dict(lore.proposals(kinds="merge")["tag", "other"].rows())


@pytest.mark.parametrize(
    ("one", "other", "relation"),
    [
        ("Hip-Hop", "hiphop", spelling.WRITTEN),
        ("rock & roll", "rock n roll", spelling.WRITTEN),
        ("1980s", "80's", spelling.WRITTEN),
        ("libraries", "library", spelling.PLURAL),
        ("humour", "humor", spelling.REGIONAL),
        ("visualisation", "visualization", spelling.REGIONAL),
        ("fiction historical", "historical fiction", spelling.ORDER),
        ("jazz music", "jazz", spelling.FILLER),
        ("entanglment", "entanglement", spelling.TYPO),
        ("js", "javascript", spelling.INITIALS),
        ("ya", "young adult", spelling.INITIALS),
        ("favs", "favourites", spelling.CLIPPED),
        ("c", "c++", spelling.DIFFERENT),
        ("c#", "c++", spelling.DIFFERENT),
        ("80s", "90s", spelling.DIFFERENT),
        ("python 2.7", "python 27", spelling.DIFFERENT),
        ("world war ii", "world war iii", spelling.DIFFERENT),
        ("hard rock", "rock", spelling.NARROWER),
        ("cat", "car", None),
    ],
)
def test_how_two_names_differ(one, other, relation):
    names = spelling.name_of(one), spelling.name_of(other)
    assert spelling.relation(*names) == spelling.relation(*names[::-1]) == relation


def test_variants_merge_into_the_most_used_form_and_near_names_stay_apart(library):
    assert merges(library) == messy.VARIANTS
    assert (library.synonyms(["c", "c++", "80s", "java"])["score"] < 0.5).all()
    (best,) = library.synonyms("whisky", 1).to_dicts()
    assert (best["synonym"], best["because"][0]["label"]) == ("whiskey", "differs by spelling")
    assert merges(tidy(["whiskey", "whisky"])) == {"whisky": "whiskey"}


def test_three_spellings_go_straight_to_one():
    assert merges(tidy(["hip hop", "hip-hop", "hiphop"])) == dict.fromkeys(
        ["hip-hop", "hiphop"], "hip hop"
    )


def test_meaning_finds_abbreviations_and_tells_them_from_other_words(minilm):
    pairs = {"js": "javascript", "favs": "favourites", "movies": "films"}
    lore = tidy([*pairs.values(), *pairs, "java", "json", "fables"], embeddings=minilm)
    assert dict(lore.synonyms(list(pairs), 1)["tag", "synonym"].rows()) == pairs
    assert (lore.synonyms(["java", "json", "fables"])["score"] < 0.5).all()


def test_parents_come_from_items_names_and_paths(library):
    expected = {
        "whisky": "drinks",
        "c#": "programming",
        "free jazz": "jazz",
        "software/android/launchers": "software/android",
    }
    best = library.broader(list(expected), 1)
    assert dict(best["tag", "broader"].rows()) == expected
    assert best["score"].to_list()[-1] == 1 > max(best["score"][:-1])
    assert {"80s", "90s", "jazz"} <= set(library.narrower("music")["narrower"])
    assert "software/android" not in library.proposals(kinds="parent")["tag"]


@pytest.mark.parametrize("seed", range(3))
def test_broader_tags_form_no_cycle_and_narrower_mirrors_them(seed):
    noise = planted.taggings(1500, seed=seed).cast(pl.String)
    rows = pl.concat([messy.taggings(), noise], how="diagonal")
    lore = taglore.fit(taglore.Folksonomy(rows), "tidy")
    tags = lore.data.taggings["tag"].unique()
    up = lore.broader(tags, 1000)["tag", "broader", "score"]
    down = lore.narrower(tags, 1000)["narrower", "tag", "score"]
    parents = {tag: list(own["broader"]) for (tag,), own in up.group_by("tag")}
    assert len([*TopologicalSorter(parents).static_order()]) > 50
    assert set(down.rows()) <= set(up.rows())
    assert set(up.filter(pl.col("score") > 0.5).rows()) <= set(down.rows())


def test_a_search_finds_a_paths_children_and_accepted_ones():
    rows = {"item": list("abcdef"), "tag": ["os", "os/android", "os/android/x", "ios", "tea", "os"]}
    lore = taglore.fit(taglore.Folksonomy(rows))

    def found(lore):
        return set(lore.search("os").filter(basis="model")["item"])

    assert found(lore) == set("abcf")
    assert found(lore.decide(messy.verdicts(("parent", "ios", "os")))) == set("abcdf")
    assert found(lore.decide(messy.verdicts(("parent", "os/android", "os", "reject")))) == set("af")


def test_personal_tags_are_told_from_subjects():
    personal = ["to-read", "owned", "seen live", "In Netflix queue", "read-in-2015", "My Favorites"]
    subjects = ["reading", "live", "queue", "to kill a mockingbird", "toronto", "star wars", "todd"]
    proposed = tidy([*subjects, *personal], jobs="tidy").proposals(kinds="ignore")
    assert set(proposed["tag"]) == set(personal)


def test_a_personal_tag_is_no_reason_and_is_not_related_doubtful_or_missing(library):
    items = library.data.taggings.filter(tag="to-read")["item"].unique()
    answers = [
        library.similar(items, n=30)["because"],
        library.recommend(["u0", "u1", "u2"], n=30)["because"],
        library.related_tags(["music", "drinks"], n=100)["related"],
        library.doubtful(10**4)["tag"],
        library.missing(10**4)["tag"],
    ]
    for answer in answers:
        assert len(answer)
        assert "to-read" not in str(answer.to_list())
    assert "to-read" in library.audit(items[0])["tag"]


@pytest.mark.parametrize("question", QUESTIONS)
def test_batches_unknown_tags_and_saving(library, library_file, question):
    ask, tags = getattr(library, question), ["jazz", "software/android"]
    singles = [ask(tag).with_columns(query=pl.lit(n, pl.Int64)) for n, tag in enumerate(tags)]
    assert_frame_equal(answer := ask(tags), pl.concat(singles))
    assert set(answer["query"]) == {0, 1}
    assert all(one["score"].is_sorted(descending=True) for one in singles)
    assert_frame_equal(getattr(taglore.load(library_file), question)(tags), answer)
    assert_frame_equal(ask("nothing", on_unknown="fallback"), answer.clear())
    with pytest.raises(taglore.UnknownNameError, match="Nearest: 'jazz'"):
        ask("jaz")
    with pytest.raises(taglore.SettingError, match=r"^n must"):
        ask("jazz", 0)


def test_one_row_has_nothing_to_propose():
    lore = taglore.fit(taglore.Folksonomy({"item": [1], "tag": ["x"]}))
    answers = lore.proposals(), lore.missing(), *(getattr(lore, one)("x") for one in QUESTIONS)
    assert [len(answer) for answer in answers] == [0] * 5
