"""How long training and questions take. Run these on an idle machine."""

BENCHMARKS = {
    "query_speed": "one recommend and one similar beside ALS's, and at ten times the data",
    "serving": "the HTTP API with 16 clients, and small requests beside large batches",
    "fit_speed": "the default fit of Last.fm, beside one ALS and one LDA; and compilation",
    "latency": "the command line's start-up, and each question",
    "update_speed": "an update by the last 5% of Last.fm, beside a full fit",
    "reading": "ten million CSV rows, beside Polars alone",
    "lda_speed": "LDA and ITM sweeps, beside tomotopy and MALLET",
    "lda_text": "LDA on Reuters and arXiv, to the held-out perplexity of tomotopy and MALLET",
    "hdp_speed": "HDP's speed and held-out likelihood, beside tomotopy",
    "recommend_speed": "hybrid PLSA's iteration beside NMF's, and the default's fit beside ALS's",
    "labeled_speed": "Labeled LDA's sweeps and new texts, beside tomotopy and MALLET",
    "scoring_speed": "FFSM's, PFSM's and CPFSM's sweeps, beside implicit and tomotopy",
}
