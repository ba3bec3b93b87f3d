"""From matched states to a comparison: its rows, its counts and its gate."""

import heapq
import math
from collections import Counter
from collections.abc import Sequence
from functools import partial
from typing import Any

from msgspec.structs import replace

from benchjson.analysis.comparison import Comparison, Row
from benchjson.analysis.matching import Match, MatchedPair, either, match_pair, nothing_shared
from benchjson.analysis.rules import VERDICTS, Rules
from benchjson.errors import NothingToCompareError, Warnings
from benchjson.paths import printable_path
from benchjson.results import tags
from benchjson.results.headline import headline, shared_headline
from benchjson.results.identity import StateKey
from benchjson.results.metrics import is_better_when_higher
from benchjson.results.model import Result
from benchjson.results.observations import Observation, check_files, observe
from benchjson.results.pairs import FilePair
from benchjson.stats import reasons
from benchjson.stats.evidence import Context, Estimate
from benchjson.stats.verdict import Verdict, judge

_UNCHANGED = ("SAME", "UNSURE", "SKIPPED")
_WORST_SHOWN: dict[Verdict, int] = {"FAILED": 5, "SLOW": 5, "UNSURE": 3}


def compare_pairs(
    ref: str, cmp: str, pairs: list[MatchedPair], rules: Rules, warnings: Warnings
) -> Comparison:
    """`ref` and `cmp` name the sides."""

    def selected_matches(pair: MatchedPair) -> list[Match]:
        if not rules.selection.scopes:
            return pair.matches()
        return [
            match for match in pair.matches() if rules.selection.holds(*either(match).filtered_by)
        ]

    files = [side for pair in pairs for side in (pair.ref, pair.cmp) if side]
    if rules.selection.scopes:
        rules.selection.check_all_used(
            [either(m).filtered_by for pair in pairs for m in pair.matches()]
        )
    if not any(all(match) for pair in pairs for match in selected_matches(pair)):
        matches = [match for pair in pairs for match in selected_matches(pair)]
        raise NothingToCompareError(nothing_shared(ref, cmp, pairs, matches))
    for text in (text for pair in pairs for text in pair.warnings):
        warnings.add("unlike sides", text)
    check_files(rules.metric, files, warnings)
    higher_is_better = rules.higher_is_better
    if higher_is_better is None:
        sources = {source for file in files for source in file.units.items()}
        higher_is_better = any(is_better_when_higher(*source) for source in sources)
    # Counted before filtering, so that a row's verdict is the same however it is selected.
    count = max(sum(pair.rows for pair in pairs), 1)
    rows: list[Row] = []
    for pair in pairs:
        rows += [judge_row(pair, m, rules, higher_is_better, count) for m in selected_matches(pair)]
        pair.packed = []  # so that the rows can reuse the memory
    if rules.metric.name != "time" and not any(map(_decides_anything, rows)):
        raise NothingToCompareError(
            f"no selected state records the metric {rules.metric.name!r} on both sides; "
            "choose another --metric"
        )
    by_verdict: dict[Verdict, list[Row]] = {verdict: [] for verdict in VERDICTS}
    for row in rows:
        by_verdict[row.verdict].append(row)
    failed_on = [verdict for verdict in rules.fail_on if by_verdict[verdict]]
    unfinished = sorted({printable_path(file.path) for file in files if file.unfinished})
    return Comparison(
        rows=rows,
        counts={verdict: len(group) for verdict, group in by_verdict.items()},
        geomean_change=_geomean_change(rows),
        passed=not (failed_on or (unfinished and rules.fail_on)),
        unfinished=unfinished,
        failed_on=failed_on,
        unsure_reasons=dict(Counter(str(row.reason) for row in by_verdict["UNSURE"])),
        hidden=0,
        worst=_worst(by_verdict, higher_is_better),
        higher_is_better=higher_is_better,
        ref=printable_path(ref),
        cmp=printable_path(cmp),
        files=len(pairs),
        only_in_ref=[pair.name for pair in pairs if not pair.cmp],
        only_in_cmp=[pair.name for pair in pairs if not pair.ref],
        warnings=warnings.texts(),
    )


def compare_results(
    ref: Result[Any], cmp: Result[Any], name: str, rules: Rules, warnings: Warnings
) -> Comparison:
    """Two results in memory, judged as their files would be if cmp's were called `name`."""
    before = observe(rules.metric, "every source", "ref", ref)
    pair = FilePair(name, before, observe(rules.metric, "every source", "cmp", cmp))
    return compare_pairs("ref", "cmp", [match_pair(rules, pair)], rules, warnings)


def hide_rows(comparison: Comparison, rules: Rules) -> Comparison:
    shown = [row for row in comparison.rows if _is_shown(row, rules)]
    return replace(comparison, rows=shown, hidden=len(comparison.rows) - len(shown))


def _decides_anything(row: Row) -> bool:
    if row.verdict == "UNSURE":
        return row.reason not in (reasons.NO_METRIC, reasons.NO_SAMPLES)
    return row.verdict in ("FAST", "SLOW", "SAME", "FAILED")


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


def open_rows(rules: Rules, exhaust: bool, ref: Result[Any], cmp: Result[Any]) -> set[StateKey]:
    """An interim check: the rows that further pairs could settle, or with `exhaust` narrow."""
    rows = compare_results(ref, cmp, "", rules, Warnings()).rows
    return {row.key for row in rows if row.pairs and (exhaust or row.verdict == "UNSURE")}
