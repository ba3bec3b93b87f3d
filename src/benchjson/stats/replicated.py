"""Intervals for two separate runs that each measured a state in several processes."""

import math
from collections.abc import Sequence
from itertools import compress

from benchjson.stats import reasons
from benchjson.stats.evidence import (
    SUITE_ERROR_RATE,
    Context,
    Interval,
    Replicate,
    around,
    critical_t,
    log_ratio,
    mean_and_variance,
    suite_growth,
)
from benchjson.stats.single_run import CPU_DRIFT_LEAST, CPU_DRIFT_MOST, CPU_DRIFT_PER_STDEV
from benchjson.stats.summary import median

Side = Sequence[Replicate]

FLOOR_DRIFT = 0.06  # a lucky memory layout can be worth this
MEDIAN_DRIFT = 0.08
# A floor that only one process reached may not come back.
GAP_WEIGHT = 1.25
_LARGEST_THIRD_GAP = 0.03
_USUAL_PROCESSES = 5
_PROCESSES_THAT_SHOW_NOISE = 10
_SAME_SPEED = 0.025

# More than this outgrows a core's own cache. Where the size is unknown: the time to go through it.
_CORE_CACHE_BYTES = 6 << 20
_CORE_CACHE_SECONDS = 100e-6
_SHARED_CACHE_SENSITIVITY = 1.5  # code may feel it more than the probe's plain copy does
_LEAST_MEAN_SHIFT = 0.10


def cpu_interval(ref: Side, cmp: Side, change: float, by_floor: bool, context: Context) -> Interval:
    """`change` is of the pooled floors, or else of the pooled medians."""
    growth = suite_growth(context.rows)
    if by_floor:
        spread = GAP_WEIGHT * math.hypot(_floor_gap(ref), _floor_gap(cmp)) * growth
        drift = FLOOR_DRIFT
    else:
        spread = welch_half_width([r.median for r in ref], [r.median for r in cmp], context.rows)
        drift = max(_median_drift(ref), _median_drift(cmp))
    half_width = math.hypot(drift * growth, spread)
    reason = reasons.FEW_REPLICATES if spread > drift * growth / 2 else reasons.DRIFT
    interval = around(change, half_width, reason, drift)
    if context.same_machine:
        _allow_for_the_machine(interval, ref, cmp, half_width, by_floor)
    _allow_for_slow_calls(interval, ref, cmp)
    return interval


def at_usual_speed(core_probes: Sequence[float | None]) -> list[bool]:
    """Which processes count towards the floor: not those that ran in a period of higher clocks."""
    known = sorted(filter(None, core_probes))

    def company(probe: float) -> int:
        return sum(abs(log_ratio(probe, other)) <= _SAME_SPEED for other in known)

    # Of equals, the fastest. Never a slow minority, or the floor would lie above the median.
    usual = max(known[: len(known) // 2 + 1], key=company, default=None)
    return [log_ratio(usual, probe) >= -_SAME_SPEED for probe in core_probes]


def welch_half_width(ref: Sequence[float], cmp: Sequence[float], rows: int) -> float:
    """Half the width of Welch's interval on the logs of one figure per process."""
    parts = [
        (mean_and_variance([math.log(x) for x in side])[1] / len(side), len(side) - 1)
        for side in (ref, cmp)
    ]
    variance = sum(part for part, _ in parts)
    if variance < 1e-30:
        return 0.0
    freedom = variance**2 / sum(part**2 / own_freedom for part, own_freedom in parts)
    return critical_t(SUITE_ERROR_RATE / rows, freedom) * math.sqrt(variance)


def _median_drift(side: Side) -> float:
    """Many processes that agree show a quiet machine, as one process's samples do."""
    if len(side) < _PROCESSES_THAT_SHOW_NOISE:
        return MEDIAN_DRIFT
    noise = math.sqrt(mean_and_variance([math.log(r.median) for r in side])[1])
    return min(max(CPU_DRIFT_PER_STDEV * noise, CPU_DRIFT_LEAST), MEDIAN_DRIFT)


def _floor(replicate: Replicate) -> float:
    return replicate.floor or replicate.median


def _usual(side: Side) -> list[Replicate]:
    """The processes that count towards the floor, best first."""
    return sorted(compress(side, at_usual_speed([r.core_probe for r in side])), key=_floor)


def _floor_gap(side: Side) -> float:
    best, *rest = _usual(side)
    gaps = [log_ratio(_floor(best), _floor(other)) for other in rest[:2]]
    # The best two may agree by chance. The third shows that, unless it met a slow period.
    gaps[1:] = [min(gap, _LARGEST_THIRD_GAP) for gap in gaps[1:]]
    # A process that was left out may have done better even without its higher clock.
    gaps += [
        log_ratio(_floor(r), _floor(best)) - log_ratio(r.core_probe, best.core_probe)
        for r in side
        if _floor(r) < _floor(best)
    ]
    return max(gaps) * max(1.0, _USUAL_PROCESSES / len(side))


def _allow_for_the_machine(
    interval: Interval, ref: Side, cmp: Side, half_width: float, by_floor: bool
) -> None:
    """Code may follow the machine's speed fully or not at all, so the interval holds both."""
    best_ref, best_cmp = _usual(ref)[0], _usual(cmp)[0]
    # A probe speaks for its own process, and a file's floor may have come from others.
    own = log_ratio(_floor(best_ref), _floor(best_cmp))
    probed = own if by_floor and abs(own - interval.change) > half_width / 2 else interval.change
    net = probed - log_ratio(best_ref.core_probe, best_cmp.core_probe)
    reason = (
        reasons.MACHINE_MOVED if abs(net - interval.change) > half_width / 4 else interval.reason
    )
    interval.stretch(net - half_width, net + half_width, reason)

    # The shared cache's speed moves too often to widen every row, so it only stops an alarm.
    if interval.excludes_zero and any(map(_may_need_shared_cache, (ref, cmp))):
        shifts = [
            _SHARED_CACHE_SENSITIVITY
            * log_ratio(
                pick([r.memory_probe or 0 for r in ref]), pick([r.memory_probe or 0 for r in cmp])
            )
            for pick in (min, median)
        ]
        low, high = (
            interval.change - max(shifts) - half_width,
            interval.change - min(shifts) + half_width,
        )
        interval.stretch(low, high, reasons.MACHINE_MOVED)


def _may_need_shared_cache(side: Side) -> bool:
    if sizes := [r.working_set for r in side if r.working_set]:
        return median(sizes) > _CORE_CACHE_BYTES
    return _floor(side[0]) > _CORE_CACHE_SECONDS


def _allow_for_slow_calls(interval: Interval, ref: Side, cmp: Side) -> None:
    """Floors and medians are blind to a change in a few calls. The mean is not."""
    ref_means, cmp_means = ([math.log(r.mean) for r in side] for side in (ref, cmp))
    ref_noise = 3 * math.sqrt(mean_and_variance(ref_means)[1])
    usual = (
        median(cmp_means) - median(ref_means),
        min(max(ref_noise, _LEAST_MEAN_SHIFT), CPU_DRIFT_MOST),
    )
    pooled = log_ratio(pooled_mean(ref), pooled_mean(cmp)), CPU_DRIFT_MOST
    for shift, allowance in (usual, pooled):
        # A noisy ref must not take back a slowdown that the floor shows.
        if abs(shift - interval.change) > allowance and interval.low <= 0:
            interval.stretch(shift - _LEAST_MEAN_SHIFT * (shift < 0), shift, reasons.UNEVEN)


def pooled_mean(side: Side) -> float:
    return sum(r.mean * r.samples for r in side) / sum(r.samples for r in side)
