"""Run benchmarks and store their results, check them quickly, or remake the docs' tables."""

import argparse
import importlib
import os
import sys
import time
from pathlib import Path

from benchmarks import pages, papers, quality, quick, scale, speed, store
from benchmarks.common import LASTFM, Options

GROUPS = {name: group for group in (quality, speed, scale, papers) for name in group.BENCHMARKS}
USAGE = """python -m benchmarks [NAME ...]        run, store the results, and remake the tables
       python -m benchmarks quick [NAME ...]  compare the first seed with its stored results
       python -m benchmarks tables            remake the tables"""


def main():
    command, names, options = _arguments()
    if command == "quick":
        return _check(names, options)
    for name in names:
        rows = []
        for row in _rows(name, options):
            print(
                ", ".join(f"{k}: {v}" for k, v in row.items() if v and k != "machine"), flush=True
            )
            rows.append(row)
        store.save(name, rows, keep_others=not (options.default and options.peers))
    for page in pages.write():
        print(f"Rewrote {page.relative_to(pages.ROOT)}.")
    return 0


def _arguments():
    parser = argparse.ArgumentParser(
        usage=USAGE,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        epilog="\n".join(f"{name:16} {group.BENCHMARKS[name]}" for name, group in GROUPS.items()),
    )
    parser.add_argument("names", nargs="*", metavar="NAME", help="by default all")
    parser.add_argument("--data", help="the folder of the data sets; by default $TAGLORE_DATA")
    only = parser.add_mutually_exclusive_group()
    only.add_argument("--default-only", action="store_true", help="only taglore.fit's scores")
    only.add_argument("--peers-only", action="store_true", help="only the peers' scores")
    parser.add_argument("--threads", type=int, help="for taglore's fits in the quality benchmarks")
    parser.add_argument("--cache", type=Path, help="keeps the models of query_speed and serving")
    given = parser.parse_intermixed_args()

    command = given.names.pop(0) if given.names[:1] in (["quick"], ["tables"]) else "run"
    if command == "tables":
        return command, [], None
    is_quick = command == "quick"
    known = quick.BENCHMARKS if is_quick or given.default_only or given.peers_only else GROUPS
    if unknown := [name for name in given.names if name not in known]:
        parser.error(f"{', '.join(unknown)} is not among {', '.join(known)}")
    if is_quick and given.peers_only:
        parser.error("quick runs no peers")
    folder = Path(given.data or os.environ.get("TAGLORE_DATA", ""))
    if not (folder / LASTFM).is_dir():
        parser.error(f"there is no folder {folder / LASTFM}; give --data")
    options = Options(
        folder,
        default=not given.peers_only,
        models=not (given.default_only or given.peers_only),
        peers=not (given.default_only or is_quick),
        quick=is_quick,
        threads=given.threads,
        cache=given.cache,
    )
    return command, given.names or list(known), options


def _rows(name, options):
    print(f"\n{name}: {GROUPS[name].BENCHMARKS[name]}", flush=True)
    started = time.process_time()
    yield from importlib.import_module(f"{GROUPS[name].__name__}.{name}").run(options)
    print(f"{name} took {time.process_time() - started:.0f} s of this process's CPU time.")


def _check(names, options):
    failures = []
    for name in names:
        for line, passes in quick.compare(_rows(name, options), store.load(name)):
            print("ok  " if passes else "FAIL", line, flush=True)
            failures += [] if passes else [f"{name}: {line}"]
    print(f"\n{len(failures)} failed.", *failures, sep="\n")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
