"""Run the benchmarks, and print each as a Markdown table."""

import argparse
import importlib
from pathlib import Path

from benchmarks.common import LASTFM

BENCHMARKS = {
    "similar": "precision of similar items on Last.fm, beside LSA, TF-IDF and tomotopy",
    "new_items": "the same for items that were not trained on",
    "search": "search with and without the user, on held-out posts of Last.fm and Delicious",
    "recommend": "recommendations on Last.fm and CiteULike-a, beside tuned ALS, EASE and tag kNN",
    "cold_start": "the same for newcomers with few items, and for items with no interactions",
    "alpha": "hybrid PLSA's quality against its weight",
    "recommend_speed": "hybrid PLSA's iteration beside NMF's, and the default's fit beside ALS's",
    "suggest": "tags for a text on Bibtex, Reuters and Delicious, beside one-vs-rest SVMs",
    "posts": "tags for a user and an item on Last.fm, beside BLL+MP",
    "labeled_speed": "Labeled LDA's sweeps and new texts, beside tomotopy and MALLET",
    "yahoo": "the Labeled LDA paper's Table 3, on three of its sets",
    "credit": "the Labeled LDA paper's topics and snippets, on Reuters",
    "best": "the best items for a tag on generated data, and the scoring paper's Figures 3 and 4",
    "audit": "planted false tags on Last.fm, beside a neighbour vote, and that paper's Figure 5",
    "rankings": "that paper's rankings on MovieLens and Goodbooks, and its tag graph",
    "scoring_speed": "FFSM's, PFSM's and CPFSM's sweeps, beside implicit and tomotopy",
    "tagger_cap": "similar items with prolific taggers capped",
    "recovery": "the ITM paper's Figures 3, 4 and 8, on its generated data",
    "retrieval": "the ITM paper's Figures 5 and 9, on Last.fm",
    "speed": "LDA and ITM sweeps, beside tomotopy and MALLET",
    "hdp": "HDP's speed and held-out likelihood, beside tomotopy",
    "exactness": "the sharded samplers' log joint, beside the exact chain's",
    "reading": "ten million CSV rows, beside Polars alone",
    "serving": "the HTTP API on Last.fm, with 16 clients on the same machine",
    "size": "peak memory at the ITM paper's largest shape, and growth with ten times the data",
    "updating": "an update by the last 5% of Last.fm, and twenty in a row, beside a full fit",
    "scale": "1, 10 and 50 million triples, on two threads and on two Dask workers",
    "estimates": "the estimates of memory, beside the peaks",
    "latency": "the default fit, the command line's start-up, and one question",
}

parser = argparse.ArgumentParser(
    prog="python -m benchmarks",
    formatter_class=argparse.RawDescriptionHelpFormatter,
    epilog="\n".join(f"{name:16} {what}" for name, what in BENCHMARKS.items()),
)
parser.add_argument("names", nargs="*", help="which to run; by default all")
parser.add_argument("--data", type=Path, required=True, help="the folder that holds the data sets")
options = parser.parse_args()
if unknown := set(options.names) - set(BENCHMARKS):
    parser.error(f"no such benchmark: {', '.join(sorted(unknown))}")
if not (options.data / LASTFM).is_dir():
    parser.error(f"there is no folder {options.data / LASTFM}")

for name in options.names or BENCHMARKS:
    print(f"\n## {name}: {BENCHMARKS[name]}\n", flush=True)
    importlib.import_module(f"benchmarks.{name}").run(options.data)
