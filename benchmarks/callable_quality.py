"""How well `benchjson.ab` judges two functions, and how long it and `benchjson.measure` take."""

import argparse
import statistics
import time
from collections import Counter

import library

import benchjson

from _load import bursty_load
from _processes import print_table


def made(name, extra):
    library.EXTRA = extra
    return library.make(name)


def timed(function, *arguments):
    start = time.perf_counter()
    return function(*arguments), time.perf_counter() - start


def row(extra, runs):
    """Each side is built anew, so the two never share their data."""
    names = list(library.SIZES) * runs
    found, seconds = zip(
        *(timed(benchjson.ab, made(n, 0), made(n, extra)) for n in names), strict=True
    )
    counts = Counter(one.rows[0].verdict for one in found)
    verdicts = [counts[verdict] for verdict in ("FAST", "SLOW", "SAME", "UNSURE")]
    return [
        f"{extra:.0%}",
        *verdicts,
        f"{statistics.mean(seconds):.2f} s, at most {max(seconds):.2f}",
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=10, help="of each workload, for each change")
    parser.add_argument("--load", action="store_true", help="with a bursty load on every core")
    args = parser.parse_args()
    with bursty_load(args.load):
        seconds = [timed(benchjson.measure, made(name, 0))[1] for name in library.SIZES]
        print(f"measure: {statistics.median(seconds):.2f} s, at most {max(seconds):.2f}\n")
        header = ["More work", "FAST", "SLOW", "SAME", "UNSURE", "Time"]
        print_table(header, (row(extra, args.runs) for extra in (0, 0.03)))


if __name__ == "__main__":
    main()
