"""From matched states to verdicts."""

import heapq
import math
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from functools import partial
from typing import get_args

from msgspec import Struct

from benchjson.analysis.comparison import Comparison, Row
from benchjson.analysis.devices import DeviceChoice
from benchjson.analysis.matching import FilePair, Match, match_states
from benchjson.analysis.metrics import Metric, is_better_when_higher
from benchjson.analysis.observations import (
    Observation,
    Observations,
    check_metric_is_recorded,
    file_warnings,
)
from benchjson.errors import NothingToCompareError
from benchjson.results import tags
from benchjson.results.discovery import printable_path
from benchjson.results.selection import Selection, listing
from benchjson.stats import doubts
from benchjson.stats.evidence import Context, Estimate
from benchjson.stats.verdict import Thresholds, Verdict, judge

VERDICTS: tuple[Verdict, ...] = get_args(Verdict)
_UNCHANGED = ("SAME", "UNSURE", "SKIPPED")
_WORST_SHOWN: dict[Verdict, int] = {"FAILED": 5, "SLOW": 5, "UNSURE": 3}


class Rules(Struct):
    metric: Metric
    higher_is_better: bool | None  # None: as the metric implies
    thresholds: Callable[[str], Thresholds]  # by benchmark name
    fail_on: Collection[Verdict]
    selection: Selection
    devices: DeviceChoice
    changed_only: bool = False
    hide_below: float = 0.0


def compare_pairs(
    ref_label: str, cmp_label: str, pairs: list[FilePair], rules: Rules, warnings: list[str]
) -> Comparison:
    files = [side for pair in pairs for side in (pair.ref, pair.cmp) if side]
    matches = [match_states(pair, rules.devices, warnings) for pair in pairs]
    # Counted before filtering, so that a row's verdict is the same however it is selected.
    contested = sum(
        1 for found in matches for m in found if m.ref and m.cmp and m.ref.timed and m.cmp.timed
    )
    if rules.selection.scopes:
        rules.selection.check_all_used([_identity(m) for found in matches for m in found])
        matches = [[m for m in found if rules.selection.holds(*_identity(m))] for found in matches]
    if not any(m.ref and m.cmp for found in matches for m in found):
        raise NothingToCompareError(_nothing_shared(ref_label, cmp_label, pairs, matches))
    check_metric_is_recorded(rules.metric, files)

    higher_is_better = rules.higher_is_better
    if higher_is_better is None:
        higher_is_better = any(is_better_when_higher(*h) for f in files for h in f.hints.items())
    rows = [
        _row(pair, match, rules, higher_is_better, max(contested, 1))
        for pair, found in zip(pairs, matches, strict=True)
        for match in found
    ]
    if rules.metric.name != "time" and not any(r.statistic or r.verdict == "FAILED" for r in rows):
        raise NothingToCompareError(
            f"no selected state records the metric {rules.metric.name!r} on both sides; "
            "choose another --metric"
        )

    by_verdict: dict[Verdict, list[Row]] = {verdict: [] for verdict in VERDICTS}
    for row in rows:
        by_verdict[row.verdict].append(row)
    shown = [row for row in rows if _is_shown(row, rules)]
    failed_on = [
        verdict for verdict in VERDICTS if verdict in rules.fail_on and by_verdict[verdict]
    ]
    unfinished = sorted({printable_path(file.path) for file in files if file.unfinished})
    return Comparison(
        rows=shown,
        counts={verdict: len(group) for verdict, group in by_verdict.items()},
        geomean_change=_geomean_change(rows),
        passed=not (failed_on or (unfinished and rules.fail_on)),
        unfinished=unfinished,
        failed_on=failed_on,
        unsure_reasons=dict(Counter(str(row.reason) for row in by_verdict["UNSURE"])),
        hidden=len(rows) - len(shown),
        worst=_worst(by_verdict, higher_is_better),
        higher_is_better=higher_is_better,
        ref=ref_label,
        cmp=cmp_label,
        files=len(pairs),
        only_in_ref=[pair.name for pair in pairs if not pair.cmp],
        only_in_cmp=[pair.name for pair in pairs if not pair.ref],
        warnings=list(dict.fromkeys(warnings + file_warnings(files))),
    )


def _identity(match: Match) -> tuple[str, int, dict[str, str | int | float]]:
    state = match.state
    return state.benchmark, state.benchmark_index, state.axes


def _row(pair: FilePair, match: Match, rules: Rules, higher_is_better: bool, rows: int) -> Row:
    ref, cmp, state = match.ref, match.cmp, match.state
    home = pair.ref if ref else pair.cmp
    assert home is not None
    row = Row(pair.name, state.benchmark, home.device_name(state.device_id), state.axes)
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


def _is_shown(row: Row, rules: Rules) -> bool:
    if rules.changed_only and row.verdict in _UNCHANGED:
        return False
    return row.change is None or abs(row.change) >= rules.hide_below


def _geomean_change(rows: list[Row]) -> float | None:
    logs = [math.log1p(r.change) for r in rows if r.change is not None and r.change > -1]
    return math.expm1(math.fsum(logs) / len(logs)) if logs else None


def _worst(by_verdict: dict[Verdict, list[Row]], higher_is_better: bool) -> list[Row]:
    def harm(row: Row) -> float:
        if row.change is None:
            return -math.inf
        return -row.change if higher_is_better else row.change

    return [
        row
        for verdict, count in _WORST_SHOWN.items()
        for row in heapq.nlargest(count, by_verdict[verdict], key=harm)
    ]


def _nothing_shared(
    ref_label: str, cmp_label: str, pairs: list[FilePair], matches: list[list[Match]]
) -> str:
    if not any(pair.ref and pair.cmp for pair in pairs):
        return (
            f"no file has the same relative path on both sides; {ref_label} holds: "
            f"{listing(p.name for p in pairs if p.ref)}; {cmp_label} holds: "
            f"{listing(p.name for p in pairs if p.cmp)}; rename them, or name two files"
        )
    sides = [(pair, m) for pair, found in zip(pairs, matches, strict=True) for m in found]
    ref_holds = _holdings([(pair.ref, m.ref) for pair, m in sides if pair.ref and m.ref])
    cmp_holds = _holdings([(pair.cmp, m.cmp) for pair, m in sides if pair.cmp and m.cmp])
    return (
        f"no state is on both sides; {ref_label} holds: {ref_holds}; "
        f"{cmp_label} holds: {cmp_holds}; run the same benchmarks and axis values on both"
    )


def _holdings(states: list[tuple[Observations, Observation]]) -> str:
    values: dict[str, dict[str, list[object]]] = {}
    for file, state in states:
        axes = values.setdefault(f"{state.benchmark} on {file.device_name(state.device_id)}", {})
        for name, value in state.axes.items():
            axes.setdefault(name, []).append(value)
    return listing(
        " ".join([label, *(f"{name}=[{listing(found)}]" for name, found in axes.items())])
        for label, axes in values.items()
    )
