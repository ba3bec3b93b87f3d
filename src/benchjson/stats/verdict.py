"""The one function that turns two sides' evidence into a verdict."""

import math
from typing import Literal

from msgspec import Struct

from benchjson.stats import doubts
from benchjson.stats.evidence import Context, Estimate
from benchjson.stats.intervals import paired_interval, single_run_interval, widen_by_replicates

Verdict = Literal["FAST", "SLOW", "SAME", "UNSURE", "SKIPPED", "FAILED", "ADDED", "REMOVED"]

SAME_WITHIN = 0.05
SAME_WITHIN_SEPARATE_CPU_RUNS = 0.10

_LARGEST_LOG = 700.0  # exp() overflows just above


class Thresholds(Struct, frozen=True):
    """Fractions, not percent."""

    min_change: float = 0.01
    same_within: float | None = None  # None: the default for this kind of evidence


class Judgement(Struct, gc=False):
    """`change`, `low` and `high` are cmp / ref - 1."""

    verdict: Verdict
    reason: str | None = None
    statistic: str | None = None
    change: float | None = None
    low: float | None = None
    high: float | None = None


def judge(
    ref: Estimate, cmp: Estimate, higher_is_better: bool, thresholds: Thresholds, context: Context
) -> Judgement:
    """Judge single, replicated or paired evidence by the best statistic that both sides have."""
    for statistic in ref.statistics:
        if statistic in cmp.statistics:
            break
    else:
        measured = ref.statistics and cmp.statistics
        return Judgement("UNSURE", doubts.NO_METRIC if measured else doubts.NO_SAMPLES)

    before, after = ref.statistics[statistic], cmp.statistics[statistic]
    if not (0 < before < math.inf and 0 < after < math.inf):
        return Judgement("UNSURE", doubts.NOT_POSITIVE, statistic)
    log_change = math.log(after) - math.log(before)
    change = min(after / before, math.exp(_LARGEST_LOG)) - 1

    same_within = SAME_WITHIN
    interval = paired_interval(ref, cmp, context.rows) if ref.replicates else None
    if interval:
        change = math.expm1(interval.change)
    elif flaw := _flaw(ref) or _flaw(cmp):
        return Judgement("UNSURE", flaw, statistic, change)
    else:
        interval = single_run_interval(ref, cmp, log_change, context)
        if ref.replicates:
            interval = widen_by_replicates(interval, ref, cmp, context.rows)
        if ref.behaviour == "cpu":
            same_within = SAME_WITHIN_SEPARATE_CPU_RUNS
    if thresholds.same_within is not None:
        same_within = thresholds.same_within

    low = math.expm1(min(interval.low, _LARGEST_LOG))
    high = math.expm1(min(interval.high, _LARGEST_LOG))
    excludes_zero = low > 0 or high < 0
    if excludes_zero and abs(change) >= thresholds.min_change:
        better = (low > 0) == higher_is_better
        return Judgement("FAST" if better else "SLOW", None, statistic, change, low, high)
    if -same_within <= low and high <= same_within:
        return Judgement("SAME", None, statistic, change, low, high)
    reason = doubts.SMALL_CHANGE if excludes_zero else interval.doubt
    return Judgement("UNSURE", reason, statistic, change, low, high)


def _flaw(side: Estimate) -> str | None:
    if side.samples == 1:
        return doubts.ONE_SAMPLE
    if side.noise is not None and not 0 <= side.noise < math.inf:
        return doubts.NO_NOISE
    return None
