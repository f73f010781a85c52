"""How time and memory grow with the data. Run these on an idle machine."""

BENCHMARKS = {
    "size": "peak memory at the ITM paper's largest shape",
    "growth": "each published model's sweep at ten times the data",
    "fit_growth": "the default fit and its questions at ten times the data",
    "large_fit": "the default fit of 10 million triples, and its questions",
    "triples": "5, 20 and 50 million triples, on two threads and scanned by Dask workers",
    "shards": "a sweep's work by the number of shards",
    "estimates": "the estimates of memory, beside the peaks",
}
