"""The one function that turns two sides' evidence into a verdict."""

import math
from operator import attrgetter
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from benchjson.stats import reasons, replicated
from benchjson.stats.evidence import (
    LARGEST_LOG,
    Context,
    Estimate,
    Interval,
    around_with_care,
    log_ratio,
)
from benchjson.stats.paired import find_pairs, paired_interval, pairs_to_settle
from benchjson.stats.single_run import MeasuredDrift, single_run_interval
from benchjson.stats.tails import tail_interval

Verdict = Literal["FAST", "SLOW", "SAME", "UNSURE", "SKIPPED", "FAILED", "ADDED", "REMOVED"]

SAME_WITHIN = 0.05
SAME_WITHIN_PAIRS = 0.02
SAME_WITHIN_SEPARATE_CPU_RUNS = 0.10

_RUNS_THAT_SHOW_DRIFT = 3
_REPLICATES_THAT_SHOW_SPREAD = 5


class Thresholds(Struct, frozen=True):
    """Fractions, not percent."""

    min_change: float = 0.01
    same_within: float | None = None  # None: the default for this kind of evidence


class Judgement(Struct, gc=False):
    """`change`, `low` and `high` are cmp / ref - 1."""

    verdict: Verdict
    reason: str | None = None
    change: float | None = None
    low: float | None = None
    high: float | None = None
    pairs: int | None = None
    interval: Interval | None = None  # the same in logs
    more_pairs: int | None = None  # that would probably settle it
    statistic: str | None = None  # only if it is not the one that was asked for


def judge(
    ref: Estimate,
    cmp: Estimate,
    statistic: str,
    higher_is_better: bool,
    thresholds: Thresholds,
    context: Context,
) -> Judgement:
    """Judge single, replicated or paired evidence by a statistic that both sides have."""
    found = _judge(ref, cmp, statistic, higher_is_better, thresholds, context)
    if ref.quartile_noise is None and cmp.quartile_noise is None:
        return found
    if found.verdict == "SLOW" or found.pairs or not found.interval:
        return found
    # A few stalls have set the stdev, and may have moved the mean. The quartiles know better.
    steadier = "median" if statistic == "mean" else statistic
    if not (steadier in ref.statistics and steadier in cmp.statistics):
        return found
    ref, cmp = (
        side if side.quartile_noise is None else replace(side, noise=side.quartile_noise)
        for side in (ref, cmp)
    )
    second = _judge(ref, cmp, steadier, higher_is_better, thresholds, context)
    if second.interval and second.interval.holds(found.interval.change):
        if second.verdict == "SLOW" or found.verdict == "UNSURE":
            return replace(second, change=found.change)
    elif second.verdict == "SLOW":  # rare slow calls count too, so nothing else overrules the mean
        return replace(second, statistic=steadier)
    return found


def _judge(
    ref: Estimate,
    cmp: Estimate,
    statistic: str,
    higher_is_better: bool,
    thresholds: Thresholds,
    context: Context,
) -> Judgement:
    pairs = find_pairs(ref.replicates, cmp.replicates) if ref.replicates else []
    on_cpu = ref.behaviour == "cpu"
    before, after = ref.statistics[statistic], cmp.statistics[statistic]
    least, is_steady = min(before, after), not (ref.noise or cmp.noise)
    # No ratio, and no doubt either.
    if ref.behaviour == "exact" and (least == 0 or (least < 0 and is_steady)):
        if before == after:
            return Judgement("SAME", None, 0.0, 0.0, 0.0)
        return Judgement("FAST" if (after > before) == higher_is_better else "SLOW")
    if not (0 < before < math.inf and 0 < after < math.inf):
        return Judgement("UNSURE", reasons.NOT_POSITIVE)
    log_change = math.log(after) - math.log(before)
    change = after / before - 1 if log_change < LARGEST_LOG else math.exp(LARGEST_LOG)
    same_within = thresholds.same_within
    if same_within is None and pairs:
        same_within = min(SAME_WITHIN_PAIRS + cmp.luck, SAME_WITHIN)
    elif same_within is None:
        same_within = SAME_WITHIN_SEPARATE_CPU_RUNS if on_cpu else SAME_WITHIN

    if len(pairs) > 1:
        by_mean = on_cpu and statistic == "mean"
        times = paired_interval(pairs, cmp.checks, context.rows, same_within, by_mean, cmp.luck)
        interval = _in_metric(times, ref, cmp)
        change = math.expm1(min(interval.change, LARGEST_LOG))
    elif flaw := (reasons.FEW_PAIRS if pairs else _flaw(ref) or _flaw(cmp)):
        return Judgement("UNSURE", flaw, change, pairs=len(pairs) or None)
    elif ref.replicated and cmp.replicated:
        interval = _replicated_interval(ref, cmp, log_change, statistic, context)
    else:
        interval = single_run_interval(ref, cmp, log_change, context)

    if ref.ordered and cmp.ordered:
        change = after / before - 1
        if not (tail := tail_interval(ref, cmp, statistic, interval, context.rows)):
            return Judgement("UNSURE", reasons.FEW_SAMPLES, change, pairs=len(pairs) or None)
        interval = tail

    low = math.expm1(min(interval.low, LARGEST_LOG))
    high = math.expm1(min(interval.high, LARGEST_LOG))
    found = Judgement("UNSURE", None, change, low, high, len(pairs) or None, interval)
    excludes_zero = low > 0 or high < 0
    if excludes_zero and abs(change) >= thresholds.min_change:
        found.verdict = "FAST" if (low > 0) == higher_is_better else "SLOW"
    elif -same_within <= low and high <= same_within:
        found.verdict = "SAME"
    else:
        found.reason = reasons.SMALL_CHANGE if excludes_zero else interval.reason
    if found.reason in (reasons.FEW_PAIRS, reasons.PAIRS_VARY):
        found.more_pairs = pairs_to_settle(interval, thresholds.min_change, same_within)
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
    figure = attrgetter("median" if statistic == "median" else "mean")
    before, after = (list(map(figure, side.replicates)) for side in (ref, cmp))
    half_width = replicated.welch_half_width(before, after, context.rows)
    if runs >= _RUNS_THAT_SHOW_DRIFT:
        return single_run_interval(ref, cmp, change, context, MeasuredDrift(half_width, runs))
    if ref.behaviour == "gpu" and min(len(before), len(after)) >= _REPLICATES_THAT_SHOW_SPREAD:
        # The samples' noise only stands in for how far processes differ, which is now known.
        ref, cmp = (replace(side, noise=0.0) for side in (ref, cmp))
    interval = single_run_interval(ref, cmp, change, context)
    own = replicated.welch_half_width(before, after, 1) if ref.behaviour == "gpu" else half_width
    spread = around_with_care(change, own, half_width, reasons.FEW_REPLICATES)
    interval.stretch(spread.low, spread.high, spread.reason)
    return interval


def _in_metric(times: Interval, ref: Estimate, cmp: Estimate) -> Interval:
    """Replicates hold times. A rate is the work done over the time."""
    if not ref.work:
        return times
    work = log_ratio(ref.work, cmp.work)
    return replace(times, change=work - times.change, low=work - times.high, high=work - times.low)


def _flaw(side: Estimate) -> str | None:
    if side.samples == 1:
        return None if side.averaged else reasons.ONE_SAMPLE
    if side.noise is not None and not 0 <= side.noise < math.inf:
        return reasons.NO_NOISE
    return None
