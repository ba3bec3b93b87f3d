"""Intervals for two separate runs with one process each: any nvbench file."""

import math
from collections import Counter
from itertools import pairwise
from typing import NamedTuple

from benchjson.stats import reasons
from benchjson.stats.evidence import (
    SUITE_ERROR_RATE,
    Context,
    Estimate,
    Interval,
    around,
    critical_t,
    log_ratio,
    suite_growth,
)

# Samples say little about the next process, so single runs get an allowance for drift.
GPU_DRIFT = 0.025
GPU_DRIFT_PER_STDEV = 0.5
CPU_DRIFT_PER_STDEV = 6.0
CPU_DRIFT_LEAST = 0.05  # a new process's memory layout alone can do this
CPU_DRIFT_MOST = math.log(1.8)  # the depth of a shared machine's slow periods
# They move a mean far more often than a minimum, so where both are known the minimum decides:
# it must leave even their deepest behind, and the mean need only go half as far.
MINIMUM_DRIFT_MOST = math.log(1.95)

# CUDA events count in steps of up to 1.024 us; the margin covers float32 and jitter.
LARGEST_TICK = 1.024e-6
TICK_MARGIN = 1.05
COMMON_SHARE = 0.08


class MeasuredDrift(NamedTuple):
    """From several separate runs a side, which leave less to allow for."""

    half_width: float  # of Welch's interval across them
    runs: int


def single_run_interval(
    ref: Estimate,
    cmp: Estimate,
    change: float,
    context: Context,
    measured: MeasuredDrift | None = None,
) -> Interval:
    growth = suite_growth(context.rows)
    if ref.averaged or cmp.averaged:  # with the noise unknown, only the widest allowance is safe
        reason = reasons.ONE_PEAK if ref.behaviour == "exact" else reasons.ONE_REPETITION
        return around(change, CPU_DRIFT_MOST * growth, reason, CPU_DRIFT_MOST)
    sampling = _sampling_error(ref, cmp, context.rows)
    if ref.behaviour == cmp.behaviour == "exact":  # no drift, but it may vary between processes
        return around(change, sampling, reasons.FEW_SAMPLES if sampling else reasons.SMALL_CHANGE)
    noise, by_minimum = max(ref.noise or 0.0, cmp.noise or 0.0), False
    if "gpu" in (ref.behaviour, cmp.behaviour):
        drift = max(GPU_DRIFT, GPU_DRIFT_PER_STDEV * noise)
        margin, reason = GPU_DRIFT * growth, reasons.DRIFT
        if drift > margin:
            margin, reason = drift, reasons.NOISY
        if measured:  # runs made one after another still share some drift
            drift = GPU_DRIFT / math.sqrt(measured.runs)
            margin = math.hypot(drift * growth, measured.half_width)
            disagree = measured.half_width > drift * growth
            reason = reasons.FEW_REPLICATES if disagree else reasons.DRIFT
        # Memory-bound kernels keep their time when the clock moves, others their cycles.
        other_view = change + log_ratio(ref.clock_factor, cmp.clock_factor)
        disagreement = reasons.CLOCK_MOVED
    else:
        by_minimum = bool(ref.best and cmp.best)
        drift = max(CPU_DRIFT_PER_STDEV * max(noise, context.typical_noise), CPU_DRIFT_LEAST)
        drift = min(drift, MINIMUM_DRIFT_MOST if by_minimum else CPU_DRIFT_MOST)
        margin, reason = drift * growth, reasons.CPU_DRIFT
        other_view = log_ratio(ref.best, cmp.best, change)
        disagreement = reasons.UNEVEN

    inwards = margin / 2 if by_minimum else margin
    least = max(sampling, measured.half_width) if measured else sampling
    if least > inwards:
        reason = reasons.FEW_SAMPLES if sampling > margin else reason
        margin, inwards = max(margin, least), least
    if abs(other_view - change) > margin / 2:
        reason = disagreement
    low = min(other_view - margin, change - (inwards if change > 0 else margin))
    high = max(other_view + margin, change + (inwards if change < 0 else margin))
    if (low > 0 or high < 0) and (tick := _relative_tick(ref, cmp, context)):
        half_width = max(tick, abs(change))
        low, high = min(low, change - half_width), max(high, change + half_width)
        reason = reasons.ONE_TICK
    return Interval(change, low, high, reason, margin, drift)


def _sampling_error(ref: Estimate, cmp: Estimate, rows: int) -> float:
    if not (ref.samples and cmp.samples):
        return 0.0
    error = math.hypot(
        (ref.noise or 0.0) / math.sqrt(ref.samples), (cmp.noise or 0.0) / math.sqrt(cmp.samples)
    )
    return error * critical_t(SUITE_ERROR_RATE / rows, min(ref.samples, cmp.samples) - 1)


def _relative_tick(ref: Estimate, cmp: Estimate, context: Context) -> float:
    """The timer's step as a log ratio, if samples tie and one step could be the whole change."""
    if not (ref.time and cmp.time):
        return 0.0
    gap = abs(cmp.time - ref.time)
    if gap > LARGEST_TICK * TICK_MARGIN:
        return 0.0
    times = context.sample_times() or ref.levels + cmp.levels
    counts = Counter(times)
    # Coarse timers jitter around their steps, so only the common values show the step.
    levels = sorted(time for time, count in counts.items() if count >= COMMON_SHARE * len(times))
    if len(counts) == len(times) or not levels:
        return 0.0
    tick = min([LARGEST_TICK, *(above - below for below, above in pairwise(levels))])
    return math.log1p(tick / min(ref.time, cmp.time)) if gap <= tick * TICK_MARGIN else 0.0
