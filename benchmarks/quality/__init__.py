"""How good the answers are, beside peers that are tuned on validation data."""

BENCHMARKS = {
    "similar": "similar items on Last.fm, beside LSA with shared taggers",
    "linked": "related questions and drafts on Q&A sites, beside MiniLM with TF-IDF",
    "content": "ContentITM on those links, beside ITM and LDA, and added to the default",
    "new_items": "the same for items that were not trained on",
    "tagger_cap": "similar items with prolific taggers capped",
    "search": "search with and without the user, beside query likelihood with user kNN",
    "recommend": "recommendations on Last.fm and CiteULike-a, beside EASE with tags and ALS",
    "cold_start": "the same for newcomers with few items, and for items with no interactions",
    "next_items": "what comes next on MovieLens and in a shop, beside sequential rules and EASE",
    "diversity": "the same lists with `diversity`",
    "best": "the best items for a tag, on generated data",
    "audit": "planted false tags on Last.fm, beside a neighbour vote",
    "judged_tags": "tags that people judged wrong or added, beside counting and MiniLM",
    "vocabulary": "synonyms and broader tags, beside MiniLM and subsumption",
    "suggest": "tags for a text on Bibtex, Reuters and Delicious, beside one-vs-rest SVMs",
    "site_tags": "tags for a site's latest texts, beside ridge on MiniLM or letter n-grams",
    "posts": "tags for a user and an item on Last.fm, MovieLens and Delicious, beside BLL+MP",
    "updates": "one update and twenty in a row, beside a full fit",
    "exactness": "the sharded samplers' log joint, beside the exact chain's",
}
