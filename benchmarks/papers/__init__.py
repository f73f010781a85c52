"""The papers' experiments, rerun."""

BENCHMARKS = {
    "recovery": "the ITM paper's Figures 3, 4 and 8, on its generated data",
    "retrieval": "the ITM paper's Figures 5 and 9, on Last.fm",
    "alpha": "hybrid PLSA's quality against its weight",
    "credit": "the Labeled LDA paper's topics and snippets, on Reuters",
    "yahoo": "the Labeled LDA paper's Table 3, on three of its sets",
    "purchases": "the scoring paper's Figures 3 and 4, on its generated data",
    "false_tags": "the scoring paper's Figure 5, on Last.fm",
    "relevance": "the same on MovieLens, against the tag genome's survey",
    "rankings": "the scoring paper's rankings on MovieLens and Goodbooks, and its tag graph",
}
