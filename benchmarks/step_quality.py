"""False and found steps in histories whose truth is known, beside asv's and ruptures' detectors."""

import argparse
import math
from pathlib import Path
from statistics import NormalDist

import numpy

import benchjson
from benchjson.stats.steps import find_steps

from _processes import SHARED, print_table


def recorded_minima(directory):
    """Logs; a row per workload and a column per run."""
    runs = [
        benchjson.table(path, metric="nv/cpu_only/time/cpu/min")
        for path in sorted(directory.glob("*.json"))
    ]
    return numpy.log([[record["value"] for record in run.to_records()] for run in runs]).T


def gaussian(generator, count, length, autocorrelation=0.0):
    noise = generator.standard_normal((count, length))
    for run in range(1, length):
        fresh = math.sqrt(1 - autocorrelation**2) * noise[:, run]
        noise[:, run] = autocorrelation * noise[:, run - 1] + fresh
    return noise


def resampled(generator, minima, count, length, autocorrelation=0.0):
    """Each series draws from one workload's runs, through a Gaussian copula."""
    shares = numpy.vectorize(NormalDist().cdf)(gaussian(generator, count, length, autocorrelation))
    picks = numpy.minimum(shares * minima.shape[1], minima.shape[1] - 1).astype(int)
    return numpy.sort(minima)[(numpy.arange(count) % len(minima))[:, None], picks]


def stepped(series, place, change, until=None):
    series[:, place:until] += math.log1p(change)
    return series, place


def cases(seed, minima, count):
    generator = numpy.random.default_rng(seed)

    def real(length, autocorrelation=0.0):
        return resampled(generator, minima, count, length, autocorrelation)

    def smooth(length, autocorrelation=0.0):
        return 0.01 * gaussian(generator, count, length, autocorrelation)

    return {
        "No change, 100 runs": (real(100), None),
        "The same, autocorrelation 0.3": (real(100, 0.3), None),
        "No change, 100 runs of 1% noise, autocorrelation 0.3": (smooth(100, 0.3), None),
        "The same, autocorrelation 0.6": (smooth(100, 0.6), None),
        "No change, 12 runs": (real(12), None),
        "No change, 40 runs": (real(40), None),
        "No change, 365 runs": (real(365), None),
        "25% step, 20 + 20 runs": stepped(real(40), 20, 0.25),
        "25% step, 80 + 20 runs": stepped(real(100), 80, 0.25),
        "25% step, 50 + 50 runs": stepped(real(100), 50, 0.25),
        "3% step in 1% noise, 20 + 20 runs": stepped(smooth(40), 20, 0.03),
        "3% step in 1% noise, 80 + 20 runs": stepped(smooth(100), 80, 0.03),
        "Doubled, 6 + 6 runs": stepped(real(12), 6, 1.0),
        "Doubled, 97 + 3 runs": stepped(real(100), 97, 1.0),
        "25% worse for 6 of 60 runs": stepped(real(60), 24, 0.25, until=30),
        "25% worse for 6 of 60 runs of 1% noise": stepped(smooth(60), 24, 0.25, until=30),
    }


def ours(series):
    return [[shift.position for shift in shifts] for shifts in find_steps(series, math.log1p(0.01))]


def asv(series):
    from asv.step_detect import detect_steps

    return [[part[0] for part in detect_steps(numpy.exp(row).tolist())[1:]] for row in series]


def pelt(penalty):
    """ruptures' PELT with a Gaussian kernel, which like ranks is free of scale."""
    import ruptures

    def detect(series):
        search = ruptures.KernelCPD("rbf", min_size=3)
        standard = (series - series.mean(axis=1, keepdims=True)) / series.std(axis=1, keepdims=True)
        return [search.fit_predict(row[:, None], pen=penalty)[:-1] for row in standard]

    return detect


def rate(found, place):
    hits = (
        steps if place is None else [s for s in steps if abs(s - place) <= 3] for steps in found
    )
    return f"{sum(map(bool, hits)) / len(found):.1%}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=SHARED / "data")
    parser.add_argument("--series", type=int, default=3600)
    parser.add_argument("--seed", type=int, default=2027)
    parser.add_argument("--alone", action="store_true", help="leave out the peers")
    args = parser.parse_args()
    detectors = {"bench-report": ours}
    if not args.alone:
        detectors |= {"asv": asv, **{f"ruptures, penalty {p}": pelt(p) for p in (2, 3, 4, 5)}}
    rows = [
        [name, *(rate(detect(series), place) for detect in detectors.values())]
        for name, (series, place) in cases(
            args.seed, recorded_minima(args.data / "noise"), args.series
        ).items()
    ]
    print_table(["Series", *detectors], rows)


if __name__ == "__main__":
    main()
