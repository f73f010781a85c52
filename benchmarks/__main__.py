"""Run the benchmarks, and print each as a Markdown table."""

import argparse
import importlib
from pathlib import Path

BENCHMARKS = {
    "similar": "precision of similar items on Last.fm, beside LSA, TF-IDF and tomotopy",
    "speed": "LDA and ITM sweeps, beside tomotopy and MALLET",
    "exactness": "the sharded samplers' log joint, beside the exact chain's",
    "size": "peak memory at the ITM paper's largest shape, and growth with ten times the data",
    "latency": "the default fit, the command line's start-up, and one question",
}

parser = argparse.ArgumentParser(
    prog="python -m benchmarks",
    formatter_class=argparse.RawDescriptionHelpFormatter,
    epilog="\n".join(f"{name:10} {what}" for name, what in BENCHMARKS.items()),
)
parser.add_argument("names", nargs="*", help="which to run; by default all")
parser.add_argument("--data", type=Path, required=True, help="holds hetrec2011-lastfm-2k/")
options = parser.parse_args()
if unknown := set(options.names) - set(BENCHMARKS):
    parser.error(f"no such benchmark: {', '.join(sorted(unknown))}")
lastfm = options.data / "hetrec2011-lastfm-2k"
if not lastfm.is_dir():
    parser.error(f"there is no folder {lastfm}")

for name in options.names or BENCHMARKS:
    print(f"\n## {name}: {BENCHMARKS[name]}\n", flush=True)
    importlib.import_module(f"benchmarks.{name}").run(lastfm)
