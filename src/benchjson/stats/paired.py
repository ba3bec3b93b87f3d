"""Intervals for two sides that were measured interleaved, in fresh pairs of processes."""

import math
from collections.abc import Sequence

from benchjson.stats import reasons
from benchjson.stats.evidence import (
    SUITE_ERROR_RATE,
    Interval,
    Replicate,
    around_with_care,
    critical_t,
    log_ratio,
    mean_and_variance,
)
from benchjson.stats.replicated import pooled_mean
from benchjson.stats.summary import IQR_PER_STDEV, median, quartiles

Pair = tuple[Replicate, Replicate]

ROW_ERROR_RATE = 0.01  # the most for any row, however few there are
FIRST_CHECK = 6  # pairs
_CHECK_SPACING = 1.5
# Each interim check spends this share of the error rate that is left, so any number of them
# stays within it.
_SHARE_PER_CHECK = 0.15
_TRIMMED = 0.15  # of the pairs at each end, since an interruption or a layout can ruin one
_TOTALS_WITHIN = 0.05  # they hold every interruption, so they cannot be held to less
_MOST_PAIRS_FORETOLD = 10_000
_ERROR_OF_MEDIAN = math.sqrt(math.pi / 2)  # times that of a mean
_LUCK_PER_STDEV = 2.5


def pairs_at_check(check: int) -> int:
    return round(FIRST_CHECK * _CHECK_SPACING ** (check - 1))


def checks_made(pairs: int) -> int:
    """Stopping between two interim checks is paid for as the later one."""
    check = 1
    while pairs_at_check(check) < pairs:
        check += 1
    return check


def paired_change(ref_turns: Sequence[float], cmp_turns: Sequence[float]) -> float:
    """One pair's log ratio, from the figures of turns that were taken side by side."""
    return median([log_ratio(*turn) for turn in zip(ref_turns, cmp_turns, strict=True)])


def error_of_pair(ref_turns: Sequence[float], cmp_turns: Sequence[float]) -> float:
    """The standard error of `paired_change`, by the scatter of the turns."""
    ratios = list(map(log_ratio, ref_turns, cmp_turns))
    return _ERROR_OF_MEDIAN * _robust_stdev(ratios) / math.sqrt(len(ratios)) if ratios else 0.0


def luck_of_fixed_inputs(changes: Sequence[float], errors: Sequence[float]) -> float:
    """What the inputs' place in memory may be worth, from each pair's change and its error.

    Where moving a call's temporaries changes its time, the place of its inputs will have too.
    Scatter that the machine's noise explains counts for less.
    """
    scatter, noise = _robust_stdev(changes), sum(e * e for e in errors) / len(errors)
    return max(scatter, _LUCK_PER_STDEV * math.sqrt(max(scatter**2 - noise, 0.0)))


def _robust_stdev(values: Sequence[float]) -> float:
    q1, _, q3 = quartiles(sorted(values))
    return (q3 - q1) / IQR_PER_STDEV


def find_pairs(ref: Sequence[Replicate], cmp: Sequence[Replicate]) -> list[Pair]:
    partners = {(r.run, r.pair): r for r in ref}
    pairs = [
        (partners[r.run, r.pair], r)
        for r in cmp
        if r.pair is not None and (r.run, r.pair) in partners
    ]
    # A file against itself has the same marks, but nothing was interleaved.
    return [(a, b) for a, b in pairs if a.side != b.side]


def paired_interval(
    pairs: list[Pair],
    checks: int,
    rows: int,
    same_within: float,
    by_mean: bool = False,
    luck: float = 0.0,
) -> Interval:
    """A t-interval across at least two pairs, wider by the `luck` that they all share."""
    rate = min(ROW_ERROR_RATE, SUITE_ERROR_RATE / rows)
    rate *= _SHARE_PER_CHECK * (1 - _SHARE_PER_CHECK) ** (min(max(checks, 1), 40) - 1)
    ratios = [log_ratio(a.paired or a.median, b.paired or b.median) for a, b in pairs]
    typical = _t_interval(ratios, rate, luck, _TRIMMED)

    # The median hides rare slow calls, so the total times get a say.
    totals = _t_interval([log_ratio(a.mean, b.mean) for a, b in pairs], rate, luck)
    tolerance = math.log1p(max(same_within, _TOTALS_WITHIN))
    if by_mean or (typical.low <= 0 and totals.low > 0 and totals.change > tolerance):
        return totals
    ref, cmp = zip(*pairs, strict=True)
    total_change = log_ratio(pooled_mean(ref), pooled_mean(cmp))
    # By the calmer side, so that a side's own slow calls cannot excuse themselves.
    calm = min(
        mean_and_variance([log_ratio(r.median, r.mean) for r in side])[1] for side in (ref, cmp)
    )
    allowance = max(tolerance, 3 * math.sqrt(2 * calm / len(pairs)))
    if (
        abs(total_change) > allowance
        and typical.low <= 0
        and (total_change > 0 or typical.high >= 0)
    ):
        typical.stretch(min(total_change * 1.1, 0), total_change, reasons.UNEVEN)
    return typical


def pairs_to_settle(interval: Interval, min_change: float, same_within: float) -> int:
    """How many more would probably give a verdict, if the change stays what it is."""
    assert interval.pairs
    size, have = abs(interval.change), len(interval.pairs)
    own = interval.high - size if interval.change > 0 else -interval.low - size
    enough = _pairs_to_narrow(
        have, (math.log1p(same_within) - size) / (own or 1e-9), ROW_ERROR_RATE
    )
    if size >= math.log1p(min_change):
        rate = ROW_ERROR_RATE * _SHARE_PER_CHECK
        enough = min(enough, _pairs_to_narrow(have, size / (interval.margin or 1e-9), rate))
    # Half as many again, since exactly enough would settle it only half of the time.
    return max(math.ceil(min(max(1.5 * enough, FIRST_CHECK), _MOST_PAIRS_FORETOLD)) - have, 1)


def _pairs_to_narrow(have: int, share: float, rate: float) -> float:
    """For an interval to keep that `share` of its width. With few, most of that is Student's t."""

    def width(pairs: float) -> float:
        return critical_t(rate, pairs - 1) / math.sqrt(pairs)

    enough, wanted = float(have), share * width(have)
    while enough < _MOST_PAIRS_FORETOLD and width(enough) > wanted:
        enough *= 1.1
    return enough


def _t_interval(ratios: list[float], rate: float, luck: float, trimmed: float = 0.0) -> Interval:
    """Tukey and McLaughlin's, around the trimmed mean."""
    ordered, cut = sorted(ratios), int(trimmed * len(ratios))
    kept = ordered[cut : len(ordered) - cut]
    squares = mean_and_variance([kept[0]] * cut + kept + [kept[-1]] * cut)[1] * (len(ratios) - 1)
    error = math.sqrt(squares / len(kept) / (len(kept) - 1))
    own, shared = (luck + error * critical_t(r, len(kept) - 1) for r in (ROW_ERROR_RATE, rate))
    reason = reasons.FEW_PAIRS if len(ratios) < FIRST_CHECK else reasons.PAIRS_VARY
    reason = reasons.ONE_PROCESS if luck > own / 2 and len(ratios) >= FIRST_CHECK else reason
    interval = around_with_care(sum(kept) / len(kept), own, shared, reason)
    interval.pairs, interval.drift = ratios, luck
    return interval
