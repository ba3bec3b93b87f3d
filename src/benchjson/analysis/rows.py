"""One matched state becomes one row."""

import math
from collections.abc import Sequence
from functools import partial

from benchjson.analysis.comparison import Row
from benchjson.analysis.matching import Match, MatchedPair, either
from benchjson.analysis.rules import Rules
from benchjson.results import tags
from benchjson.results.headline import headline, shared_headline
from benchjson.results.observations import Observation
from benchjson.stats import reasons
from benchjson.stats.evidence import Context, Estimate
from benchjson.stats.verdict import Verdict, judge


def judge_row(
    pair: MatchedPair, match: Match, rules: Rules, higher_is_better: bool, rows: int
) -> Row:
    (ref, cmp), state = match, either(match)
    row = Row(pair.name, state.benchmark, state.device, state.axes)
    row.device_id, row.repeat, row.pow2_axes = state.device_id, state.repeat, state.pow2_axes
    before, after = _shared_source(ref, cmp)
    if shown := before or after:
        row.metric, row.unit = shown.source, shown.unit or (after and after.unit) or None
    if not (ref and cmp):
        row.verdict, row.reason = "REMOVED" if ref else "ADDED", state.skip_reason
    else:
        assert pair.ref and pair.cmp
        if cmp.device != row.device:
            row.cmp_device = cmp.device
        a, b = pair.ref.info, pair.cmp.info
        two_sides = a and b and a.run == b.run and a.side != b.side  # of one bench-ab
        outcome = _one_side_failed(ref, cmp) if two_sides else None
        if outcome := outcome or _outcome_without_judging(ref, cmp, before, after):
            row.verdict, row.reason = outcome
        elif before and after and (statistic := shared_headline(before, after)):
            # Only then did the two runs' probes do the same work on the same kind of CPU.
            same_machine = bool(a and b and a.cpu == b.cpu and a.python == b.python)
            noise, thresholds = pair.typical_noise[before.source], rules.thresholds(row.benchmark)
            context = Context(rows, noise, same_machine, partial(_sample_times, ref, cmp))
            found = judge(before, after, statistic, higher_is_better, thresholds, context)
            row.verdict, row.reason, row.statistic = found.verdict, found.reason, statistic
            row.change, row.low, row.high = found.change, found.low, found.high
            row.pairs = found.pairs
            if statistic == "floor":
                row.ref_median = before.statistics.get("median")
                row.cmp_median = after.statistics.get("median")
        else:
            row.reason = reasons.NO_METRIC
    row.ref, row.ref_noise = _figures(before, row.statistic)
    row.cmp, row.cmp_noise = _figures(after, row.statistic)
    if shown and row.statistic is None and (row.ref or row.cmp):
        row.statistic = headline(shown if shown.statistics or not after else after)
    return row


def _shared_source(
    ref: Observation | None, cmp: Observation | None
) -> tuple[Estimate | None, Estimate | None]:
    """The most preferred source on both sides; else any, to show what one side measured."""
    ours, theirs = ref.estimates if ref else (), cmp.estimates if cmp else ()
    for before in ours:
        for after in theirs:
            if before.source == after.source:
                return before, after
    return (ours[0], None) if ours else (None, theirs[0] if theirs else None)


def _one_side_failed(ref: Observation, cmp: Observation) -> tuple[Verdict, str] | None:
    """bench-ab runs today's benchmarks on both sides: cmp must cope, and ref may predate them."""
    if cmp.skip_reason and tags.is_failure(cmp.skip_reason):
        return "FAILED", cmp.skip_reason
    if tags.is_failure(ref.skip_reason) and cmp.skip_reason is None:
        return "ADDED", f"ref: {ref.skip_reason}"
    return None


def _outcome_without_judging(
    ref: Observation, cmp: Observation, before: Estimate | None, after: Estimate | None
) -> tuple[Verdict, str] | None:
    ref_measured = ref.skip_reason is None and _has_samples(ref, before)
    if cmp.skip_reason is not None:
        if not tags.is_failure(cmp.skip_reason):
            return "SKIPPED", f"{'both' if ref.skip_reason else 'cmp'}: {cmp.skip_reason}"
        if ref_measured:
            return "FAILED", cmp.skip_reason
        if ref.skip_reason is None:
            return "UNSURE", reasons.NO_SAMPLES
        return (
            "SKIPPED",
            f"{'both' if ref.skip_reason == cmp.skip_reason else 'cmp'}: {cmp.skip_reason}",
        )
    if ref.skip_reason is not None:
        return "SKIPPED", f"ref: {ref.skip_reason}"
    if not ref_measured:
        return "UNSURE", reasons.NO_SAMPLES
    return None if _has_samples(cmp, after) else ("FAILED", reasons.NO_SAMPLES)


def _has_samples(state: Observation, estimate: Estimate | None) -> bool:
    return bool(estimate.statistics) if estimate else state.timed


def _figures(estimate: Estimate | None, statistic: str | None) -> tuple[float | None, float | None]:
    if not (estimate and estimate.statistics):
        return None, None
    value = estimate.statistics[statistic or headline(estimate)]
    noise = estimate.noise
    return (
        value if math.isfinite(value) else None,
        noise if noise is not None and math.isfinite(noise) else None,
    )


def _sample_times(ref: Observation, cmp: Observation) -> Sequence[float]:
    if not (ref.sidecar and ref.sidecar.path and cmp.sidecar and cmp.sidecar.path):
        return ()
    return [*ref.sidecar.read().tolist(), *cmp.sidecar.read().tolist()]
