"""The guides run on the real data, print what they show, and come to their conclusions."""

from functools import partial
from pathlib import Path

import pytest
from examples import GUIDES, client_of

import taglore

pytestmark = [pytest.mark.docs, pytest.mark.slow]


@pytest.fixture
def follow(real_data, run_page):
    for folder in real_data.iterdir():
        Path(folder.name).symlink_to(folder)
    return lambda name, **how: run_page(next(page for page in GUIDES if page.stem == name), **how)


def test_a_site_owner_gets_sensible_tags_and_snippets(follow):
    follow("site-owner")
    lore = taglore.load("qc.lore")
    text = (
        "<p>I am writing a program in Q# with Visual Studio, and it compiles without warnings.</p>"
        "<p>How many oracle calls does Grover's search need to find one of two marked elements?</p>"
    )
    assert {"q#", "grovers-algorithm"} <= set(lore.suggest(text=text)["tag"])
    first, second = lore.snippet(["q#", "grovers-algorithm"], text=text, words=8)["snippet"]
    assert "Q#" in first
    assert "Grover's search" in second


def test_a_shop_gets_lists_that_follow_its_events_and_its_rules(follow):
    follow("shop", client=partial(client_of, "shop.lore", "shop.db"))
    lore = taglore.load("shop.lore")
    teacups = {"22697", "22699"}
    assert teacups <= set(lore.recommend("new-customer")["item"])
    assert not teacups & set(lore.recommend("new-customer", where="not sold_out")["item"])


def test_an_analyst_gets_good_recommendations_and_best_films_that_differ_by_genre(follow, cli):
    names = follow("analyst")
    assert "goes with ¡Three Amigos! (1986)" in cli("recommend", "movies.lore", 1).out
    default, popularity = names["figures"].query("metric == 'nDCG@10'").itertuples()
    assert default.low > popularity.high
    published = taglore.evaluate(names["data"], "recommend", default=False).filter(metric="nDCG@10")
    assert published["method"].to_list() == ["HybridPLSA", "popularity"]
    assert default.low > published["high"].max()
    lists = [names["lore"].best(tag, n=10**6) for tag in ("sci-fi", "adventure")]
    best, popular = (
        [set(films.sort(order)["title"][:6]) for films in lists]
        for order in ("rank", "popularity_rank")
    )
    assert "Alien (1979)" in best[0]
    assert len(best[0] & best[1]) <= 1 < 3 <= len(popular[0] & popular[1])


def test_a_researcher_finds_that_itm_guesses_tags_better_than_lda(follow):
    names = follow("researcher")
    similar, suggest = names["of_itm"].iter_rows(named=True)
    assert abs(similar["gain"]) < 0.01 < suggest["gain_low"]
    lda, itm = (perplexity for *_, perplexity in names["rows"])
    assert itm < 0.8 * lda


def test_a_librarian_gets_one_spelling_and_more_keywords_in_their_own_file(follow):
    follow("librarian")
    old, new = (taglore.read(f"library.bib{end}").taggings for end in (".bak", ""))
    assert "entropies" in old["tag"].str.to_lowercase()
    assert "entropies" not in new["tag"].str.to_lowercase()
    assert new["item"].n_unique() > old["item"].n_unique() + 10
    assert "Entropy" not in taglore.load("library.lore").proposals(kinds="merge")["tag"]
