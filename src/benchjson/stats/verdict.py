"""The one function that turns two sides' evidence into a verdict."""

import math
from typing import Literal

from msgspec import Struct

from benchjson.stats import doubts, replicated
from benchjson.stats.evidence import Context, Estimate
from benchjson.stats.interval import LARGEST_LOG, Interval, log_ratio
from benchjson.stats.paired import find_pairs, paired_interval
from benchjson.stats.single_run import MeasuredDrift, single_run_interval

Verdict = Literal["FAST", "SLOW", "SAME", "UNSURE", "SKIPPED", "FAILED", "ADDED", "REMOVED"]

SAME_WITHIN = 0.05
SAME_WITHIN_SEPARATE_CPU_RUNS = 0.10

_RUNS_THAT_SHOW_DRIFT = 3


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
    pairs: int | None = None


def judge(
    ref: Estimate, cmp: Estimate, higher_is_better: bool, thresholds: Thresholds, context: Context
) -> Judgement:
    """Judge single, replicated or paired evidence by the best statistic that both sides have."""
    pairs = find_pairs(ref.replicates, cmp.replicates) if ref.replicates else []
    is_replicated = len(ref.replicates) > 1 and len(cmp.replicates) > 1
    on_cpu = ref.behaviour == "cpu"
    preferred = (
        ("median",) if on_cpu and pairs else ("floor", "median") if on_cpu and is_replicated else ()
    )
    for statistic in (*preferred, *ref.statistics):
        if statistic in ref.statistics and statistic in cmp.statistics:
            break
    else:
        measured = ref.statistics and cmp.statistics
        return Judgement("UNSURE", doubts.NO_METRIC if measured else doubts.NO_SAMPLES)

    before, after = ref.statistics[statistic], cmp.statistics[statistic]
    if ref.behaviour == "exact" and min(before, after) == 0:  # no ratio, and no doubt either
        if before == after:
            return Judgement("SAME", None, statistic, 0.0, 0.0, 0.0)
        return Judgement(
            "FAST" if (after > before) == higher_is_better else "SLOW", None, statistic
        )
    if not (0 < before < math.inf and 0 < after < math.inf):
        return Judgement("UNSURE", doubts.NOT_POSITIVE, statistic)
    log_change = math.log(after) - math.log(before)
    change = after / before - 1 if log_change < LARGEST_LOG else math.exp(LARGEST_LOG)
    same_within = thresholds.same_within
    if same_within is None:
        same_within = SAME_WITHIN_SEPARATE_CPU_RUNS if on_cpu and not pairs else SAME_WITHIN

    if len(pairs) > 1:
        by_mean = on_cpu and statistic == "mean"
        times = paired_interval(pairs, cmp.looks, context.rows, same_within, by_mean)
        interval = _in_metric(times, ref, cmp)
        change = math.expm1(min(interval.change, LARGEST_LOG))
    elif flaw := (doubts.FEW_PAIRS if pairs else _flaw(ref) or _flaw(cmp)):
        return Judgement("UNSURE", flaw, statistic, change, pairs=len(pairs) or None)
    elif is_replicated:
        interval = _replicated_interval(ref, cmp, log_change, statistic, context)
    else:
        interval = single_run_interval(ref, cmp, log_change, context)

    low = math.expm1(min(interval.low, LARGEST_LOG))
    high = math.expm1(min(interval.high, LARGEST_LOG))
    found = Judgement("UNSURE", None, statistic, change, low, high, len(pairs) or None)
    excludes_zero = low > 0 or high < 0
    if excludes_zero and abs(change) >= thresholds.min_change:
        found.verdict = "FAST" if (low > 0) == higher_is_better else "SLOW"
    elif -same_within <= low and high <= same_within:
        found.verdict = "SAME"
    else:
        found.reason = doubts.SMALL_CHANGE if excludes_zero else interval.doubt
    return found


def _replicated_interval(
    ref: Estimate, cmp: Estimate, change: float, statistic: str, context: Context
) -> Interval:
    runs = min(len({r.run for r in side.replicates}) for side in (ref, cmp))
    if ref.behaviour == "cpu" and statistic != "mean":
        time_change = log_ratio(ref.work, cmp.work) - change if ref.work else change
        by_floor = statistic == "floor"
        found = replicated.cpu_interval(
            ref.replicates, cmp.replicates, time_change, by_floor, context
        )
        return _in_metric(found, ref, cmp)
    means = ([r.mean for r in side.replicates] for side in (ref, cmp))
    reach = replicated.welch_reach(next(means), next(means), context.rows)
    if runs >= _RUNS_THAT_SHOW_DRIFT:
        return single_run_interval(ref, cmp, change, context, MeasuredDrift(reach, runs))
    interval = single_run_interval(ref, cmp, change, context)
    interval.stretch(change - reach, change + reach, doubts.FEW_REPLICATES)
    return interval


def _in_metric(times: Interval, ref: Estimate, cmp: Estimate) -> Interval:
    """Replicates hold times. A rate is the work done over the time."""
    if not ref.work:
        return times
    work = log_ratio(ref.work, cmp.work)
    return Interval(work - times.change, work - times.high, work - times.low, times.doubt)


def _flaw(side: Estimate) -> str | None:
    if side.samples == 1:
        return None if side.averaged else doubts.ONE_SAMPLE
    if side.noise is not None and not 0 <= side.noise < math.inf:
        return doubts.NO_NOISE
    return None
