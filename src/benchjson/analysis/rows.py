"""One matched state becomes one row."""

import math
from collections.abc import Callable, Collection, Sequence
from functools import partial

from msgspec import Struct

from benchjson.analysis.comparison import Row
from benchjson.analysis.devices import DeviceChoice
from benchjson.analysis.matching import FilePair, Match
from benchjson.analysis.metrics import Metric
from benchjson.analysis.observations import Observation
from benchjson.results import tags
from benchjson.results.selection import Selection
from benchjson.stats import doubts
from benchjson.stats.evidence import Context, Estimate
from benchjson.stats.verdict import Thresholds, Verdict, judge


class Rules(Struct):
    metric: Metric
    higher_is_better: bool | None  # None: as the metric implies
    thresholds: Callable[[str], Thresholds]  # by benchmark name
    fail_on: Collection[Verdict]
    selection: Selection
    devices: DeviceChoice
    changed_only: bool = False
    hide_below: float = 0.0


def judge_row(pair: FilePair, match: Match, rules: Rules, higher_is_better: bool, rows: int) -> Row:
    ref, cmp, state = match.ref, match.cmp, match.state
    home = pair.ref if ref else pair.cmp
    assert home is not None
    row = Row(pair.name, state.benchmark, home.device_name(state.device_id), dict(state.axes))
    row.device_id, row.repeat, row.pow2_axes = state.device_id, match.repeat, state.pow2_axes

    source = _shared_source(ref, cmp)
    before = ref.estimates.get(source) if ref and source else None
    after = cmp.estimates.get(source) if cmp and source else None
    if source:
        hint = home.hints.get(source) or (pair.cmp.hints.get(source) if pair.cmp else None)
        row.metric, row.unit = source, tags.UNIT_OF_HINT.get(hint or "")

    if not (ref and cmp):
        row.verdict, row.reason = "REMOVED" if ref else "ADDED", state.skip_reason
    else:
        assert pair.ref and pair.cmp
        if (name := pair.cmp.device_name(cmp.device_id)) != row.device:
            row.cmp_device = name
        outcome = _one_side_failed(ref, cmp) if pair.interleaved else None
        if outcome := outcome or _outcome_without_judging(ref, cmp, before, after):
            row.verdict, row.reason = outcome
        else:
            assert source and before and after
            noise = max(pair.ref.typical_noise[source], pair.cmp.typical_noise[source])
            context = Context(rows, noise, pair.same_machine, partial(_sample_times, ref, cmp))
            thresholds = rules.thresholds(state.benchmark)
            found = judge(before, after, higher_is_better, thresholds, context)
            row.verdict, row.reason, row.statistic = found.verdict, found.reason, found.statistic
            row.change, row.low, row.high = found.change, found.low, found.high
            row.pairs = found.pairs
            if row.statistic == "floor":
                row.ref_median, row.cmp_median = (
                    e.statistics.get("median") for e in (before, after)
                )
    row.ref, row.ref_noise = _figures(before, row.statistic)
    row.cmp, row.cmp_noise = _figures(after, row.statistic)
    return row


def _shared_source(ref: Observation | None, cmp: Observation | None) -> str | None:
    """The most preferred source on both sides; else any, to show what one side measured."""
    if ref and cmp:
        for source in ref.estimates:
            if source in cmp.estimates:
                return source
    return next((source for side in (ref, cmp) if side for source in side.estimates), None)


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
            return "UNSURE", doubts.NO_SAMPLES
        return (
            "SKIPPED",
            f"{'both' if ref.skip_reason == cmp.skip_reason else 'cmp'}: {cmp.skip_reason}",
        )
    if ref.skip_reason is not None:
        return "SKIPPED", f"ref: {ref.skip_reason}"
    if not ref_measured:
        return "UNSURE", doubts.NO_SAMPLES
    if not _has_samples(cmp, after):
        return "FAILED", doubts.NO_SAMPLES
    return None if before and after else ("UNSURE", doubts.NO_METRIC)


def _has_samples(state: Observation, estimate: Estimate | None) -> bool:
    return bool(estimate.statistics) if estimate else state.timed


def _figures(estimate: Estimate | None, statistic: str | None) -> tuple[float | None, float | None]:
    if not (estimate and estimate.statistics):
        return None, None
    value = estimate.statistics[statistic or next(iter(estimate.statistics))]
    noise = estimate.noise
    return (
        value if math.isfinite(value) else None,
        noise if noise is not None and math.isfinite(noise) else None,
    )


def _sample_times(ref: Observation, cmp: Observation) -> Sequence[float]:
    if not (ref.sidecar and ref.sidecar.path and cmp.sidecar and cmp.sidecar.path):
        return ()
    return [*ref.sidecar.read().tolist(), *cmp.sidecar.read().tolist()]
