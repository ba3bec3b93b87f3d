"""The interval for a high percentile, which rests on the few slowest samples of each side."""

import math

from benchjson.stats import reasons
from benchjson.stats.evidence import SUITE_ERROR_RATE, Estimate, Interval, critical_t, log_ratio
from benchjson.stats.paired import ROW_ERROR_RATE

PERCENTILES = {"p95": 95, "p99": 99}


def tail_interval(
    ref: Estimate, cmp: Estimate, statistic: str, usual: Interval, rows: int
) -> Interval | None:
    """Order statistics bound each side's percentile, and the `usual` interval adds its drift.

    None if the samples are too few to bound it, and show no change either.
    """
    rate = min(ROW_ERROR_RATE, SUITE_ERROR_RATE / rows)
    if usual.pairs:  # over any number of interim checks, these shares add up to one
        rate /= cmp.checks * (cmp.checks + 1)
    share, sizes = PERCENTILES[statistic] / 100, (len(ref.ordered), len(cmp.ordered))
    # Each side bears half the variance, and a rank's upper tail is longer than a normal one.
    z = critical_t(rate, math.inf) / math.sqrt(2)
    reaches = [z * math.sqrt(size * share * (1 - share)) + 1 for size in sizes]
    unbounded = any(size * share + reach > size for size, reach in zip(sizes, reaches, strict=True))
    bounds = []
    for side, size, reach in zip((ref, cmp), sizes, reaches, strict=True):
        low = math.floor(size * share - reach)
        if unbounded:  # so many that they all top the other side's slowest by chance only rarely
            low = min(low, size - math.ceil(math.log(rate / 2) / math.log(size / sum(sizes))))
        if low < 0:
            return None
        high = size - 1 if unbounded else math.ceil(size * share + reach) - 1
        bounds.append((side.ordered[low], side.ordered[high]))
    (ref_low, ref_high), (cmp_low, cmp_high) = bounds
    change = log_ratio(ref.statistics[statistic], cmp.statistics[statistic])
    below, above = change - log_ratio(ref_high, cmp_low), log_ratio(ref_low, cmp_high) - change
    found = Interval(
        change,
        change - math.hypot(below, usual.margin),
        change + math.hypot(above, usual.margin),
        reasons.FEW_SAMPLES if max(below, above) > usual.margin else usual.reason,
        usual.margin,
        usual.drift,
    )
    if usual.reason == reasons.ONE_TICK:
        found.stretch(0.0, 0.0, reasons.ONE_TICK)
    return None if unbounded and not found.excludes_zero else found
