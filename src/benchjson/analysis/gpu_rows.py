"""What a GPU row needs beyond its verdict: like methods, and a look at the elapsed time."""

from typing import NamedTuple

from msgspec.structs import replace

from benchjson.analysis.matching import MatchedPair
from benchjson.analysis.rules import Rules
from benchjson.errors import MethodMismatchError, Warnings
from benchjson.results import tags
from benchjson.results.headline import shared_headline
from benchjson.results.observations import Observation
from benchjson.stats.evidence import Context, Estimate
from benchjson.stats.verdict import SAME_WITHIN, Thresholds, judge

# Events differ by this much between processes; a synchronization costs more.
_LEAST_LONGER = 2e-6


class Longer(NamedTuple):
    """The elapsed times of a row."""

    ref: Estimate
    cmp: Estimate
    is_slow: bool  # or else it only may be


def check_method(
    pair: MatchedPair, ref: Estimate, cmp: Estimate, rules: Rules, warnings: Warnings
) -> None:
    """A gentler flush takes up to a quarter off a time, which would hide a regression."""
    if not (ref.flush and pair.ref and pair.cmp):
        return
    if ref.flush != cmp.flush:
        text = (
            f"the timing method changed: {pair.ref.path} was measured with --flush {ref.flush} and "
            f"{pair.cmp.path} with --flush {cmp.flush}"
        )
        remedy = f"bench-run --flush {ref.flush} restores the earlier method"
        if not rules.ignore_devices:
            raise MethodMismatchError(
                f"{text}; measure both alike ({remedy}), or pass --ignore-devices to compare anyway"
            )
        warnings.add("unlike sides", f"{text}; {remedy}")
    elif (pair.ref.harness == "nvbench") != (pair.cmp.harness == "nvbench"):
        warnings.add(
            "unlike sides",
            "the timing method changed: nvbench's times include the events' own overhead, and "
            "benchjson's do not; no flag restores it, so measure both sides with one tool",
        )


def longer_elapsed_time(
    ref: Observation,
    cmp: Observation,
    source: str,
    rules: Rules,
    thresholds: Thresholds,
    context: Context,
) -> Longer | None:
    """Kernel time leaves out the gaps between kernels, so it cannot see a new wait.

    None unless the time between the events got worse, or may have.
    """
    if source not in tags.ELAPSED:
        return None
    before, after = (
        next((e for e in state.estimates if e.source == tags.ELAPSED[source]), None)
        for state in (ref, cmp)
    )
    if not (before and after and (statistic := shared_headline(before, after))):
        return None
    # It is the row's second chance of a false alarm.
    context, is_rate = replace(context, rows=2 * context.rows), source != tags.KERNEL
    found = judge(before, after, statistic, is_rate, thresholds, context)
    harm = (found.change or 0.0) * (-1 if is_rate else 1)
    value = before.statistics[statistic]
    if not harm * (before.work / value if before.work else value) > _LEAST_LONGER:
        return None
    tolerance = SAME_WITHIN if thresholds.same_within is None else thresholds.same_within
    is_slow = found.verdict == "SLOW"
    return Longer(before, after, is_slow) if is_slow or harm > tolerance else None
