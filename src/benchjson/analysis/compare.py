"""From matched states to a comparison: its rows, its counts and its gate."""

import contextlib
import copy
import heapq
import math
from collections import Counter
from collections.abc import Sequence
from functools import partial
from itertools import chain
from operator import attrgetter
from typing import Any, NamedTuple

from msgspec.structs import replace

from benchjson.analysis.comparison import Comparison, MetricSummary, Row
from benchjson.analysis.direction import check_unknown_direction, direction_of
from benchjson.analysis.gpu_rows import check_method, longer_elapsed_time
from benchjson.analysis.matching import (
    Match,
    MatchedPair,
    either,
    lacked_gpu,
    match_pair,
    nothing_shared,
)
from benchjson.analysis.memory_rows import judge_memory
from benchjson.analysis.rules import VERDICTS, Rules
from benchjson.errors import NothingToCompareError, UsageError, Warnings, some_of
from benchjson.paths import printable_path
from benchjson.results import tags
from benchjson.results.headline import headline, shared_headline
from benchjson.results.identity import StateKey, grouped
from benchjson.results.metrics import Metric, parse_metric
from benchjson.results.model import NO_GPU_NAME, Result
from benchjson.results.observations import Observation, Observations, check_files, observe_each
from benchjson.results.pairs import FilePair
from benchjson.stats import reasons
from benchjson.stats.evidence import CALIBRATION_ROWS, Context, Estimate
from benchjson.stats.suite import Suite
from benchjson.stats.verdict import Verdict, judge

_ALARMING_RATIO = 1.25
_WIDE = 0.1  # an interval that reaches this far could hide a change that anyone would mind
_UNCHANGED = ("SAME", "UNSURE", "SKIPPED")
_WORST_SHOWN: dict[Verdict, int] = {"FAILED": 5, "SLOW": 5, "UNSURE": 3}


class _Judged(NamedTuple):
    """One metric."""

    summary: MetricSummary
    rows: list[Row]
    failed_on_both_sides: list[Row]


def compare_pairs(
    ref: str, cmp: str, by_metric: list[list[MatchedPair]], rules: Rules, warnings: Warnings
) -> Comparison:
    """`ref` and `cmp` name the sides. Each of the rules' metrics has the same pairs of files."""
    pairs = by_metric[0]
    if rules.selection.scopes:
        rules.selection.check_all_used(
            [either(m).filtered_by for pair in pairs for m in pair.matches()]
        )
    if not any(all(match) for pair in pairs for match in _selected(pair, rules)):
        matches = [match for pair in pairs for match in _selected(pair, rules)]
        raise NothingToCompareError(nothing_shared(ref, cmp, pairs, matches))
    for text in (text for pair in pairs for text in pair.warnings):
        warnings.add("unlike sides", text)
    rules.check_patterns((either(m).benchmark for pair in pairs for m in pair.matches()), warnings)
    # Counted before filtering, so that a row's verdict is the same however it is selected.
    count = max(sum(pair.rows for own in by_metric for pair in own), 1)
    judged = [
        _judge_metric(metric, own, rules, count, warnings)
        for metric, own in zip(rules.metrics, by_metric, strict=True)
    ]
    metrics = [one.summary for one in judged]
    rows = list(chain.from_iterable(zip(*(one.rows for one in judged), strict=True)))
    by_verdict: dict[Verdict, list[Row]] = {verdict: [] for verdict in VERDICTS}
    for row in rows:
        by_verdict[row.verdict].append(row)
    shifts = [metric.suite_shift for metric in metrics if metric.suite_shift]
    found = {verdict for verdict, group in by_verdict.items() if group}
    found |= {shift.verdict for shift in shifts}
    files = _files(pairs)
    harnesses = {file.harness for file in files}
    failed_on = [verdict for verdict in rules.fail_on if verdict in found]
    unsure_reasons = dict(Counter(str(row.reason) for row in by_verdict["UNSURE"]))
    unfinished = sorted({printable_path(file.path) for file in files if file.unfinished})
    signs = {metric.name: -1 if metric.higher_is_better else 1 for metric in metrics}
    return Comparison(
        rows=rows,
        counts={verdict: len(group) for verdict, group in by_verdict.items()},
        geomean_change=metrics[0].geomean_change,
        passed=not (failed_on or (unfinished and rules.fail_on)),
        unfinished=unfinished,
        failed_on=failed_on,
        unsure_reasons=unsure_reasons,
        hidden=0,
        worst=_worst(by_verdict, signs),
        higher_is_better=metrics[0].higher_is_better,
        ref=printable_path(ref),
        cmp=printable_path(cmp),
        files=len(pairs),
        only_in_ref=[pair.name for pair in pairs if not pair.cmp],
        only_in_cmp=[pair.name for pair in pairs if not pair.ref],
        warnings=warnings.texts(),
        suite_shift=max(shifts, key=lambda shift: shift.verdict == "SLOW", default=None),
        least_certain=_least_certain(by_verdict["UNSURE"], signs),
        failed_on_both_sides=judged[0].failed_on_both_sides,
        remedies={reason: _remedy(reason, harnesses, rules) for reason in unsure_reasons},
        metrics=metrics,
        is_gate=rules.is_gate,
    )


def _remedy(reason: str, harnesses: set[str], rules: Rules) -> str:
    text = reasons.remedy(reason, harnesses)
    for metric in rules.metrics:  # it has just been tried
        text = text.removesuffix(f", or try --metric {metric.name}")
    return text


def _selected(pair: MatchedPair, rules: Rules) -> list[Match]:
    if not rules.selection.scopes:
        return pair.matches()
    return [match for match in pair.matches() if rules.selection.holds(*either(match).filtered_by)]


def _files(pairs: list[MatchedPair]) -> list[Observations]:
    return [side for pair in pairs for side in (pair.ref, pair.cmp) if side]


def _judge_metric(
    metric: Metric, pairs: list[MatchedPair], rules: Rules, count: int, warnings: Warnings
) -> _Judged:
    """`count` rows, of all the metrics, share the error rate."""
    check_files(metric, _files(pairs), warnings)
    direction = direction_of(rules, pairs)
    suite, rows, failed_on_both_sides = Suite(bool(direction)), list[Row](), []
    for pair in pairs:
        for match in _selected(pair, rules):
            rows.append(row := _judge_row(pair, match, rules, suite, count, warnings))
            row.metric_name = metric.name
            if row.verdict == "SKIPPED" and all(
                s and tags.is_failure(s.skip_reason) for s in match
            ):
                failed_on_both_sides.append(row)
        pair.packed = []  # so that the rows can reuse the memory
    if not suite.rows:
        raise NothingToCompareError(_nothing_measured(metric.name, rows))
    shift = suite.shift()
    # One row in a dozen is a share of every metric's rows, or each would be another chance.
    is_few = shift and shift.shifted * CALIBRATION_ROWS < shift.rows * len(rules.metrics)
    if shift and shift.change is None and is_few:
        shift = None
    counts = dict(Counter(map(attrgetter("verdict"), rows)))
    if direction is None:
        found = set(counts) | ({shift.verdict} if shift else set())
        check_unknown_direction(metric.name, found, {f.harness for f in _files(pairs)}, warnings)
    is_size = {unit for file in _files(pairs) for unit in file.units.values()} == {"B"}
    summary = MetricSummary(
        metric.name, bool(direction), _geomean_change(rows), shift, counts, is_size
    )
    return _Judged(summary, rows, failed_on_both_sides)


def compare_results(
    ref: Result[Any], cmp: Result[Any], name: str, rules: Rules, warnings: Warnings
) -> Comparison:
    """Two results in memory, judged as their files would be if cmp's were called `name`."""
    before = observe_each(rules.metrics, "every source", "ref", ref)
    after = observe_each(rules.metrics, "every source", "cmp", cmp)
    pairs = [[match_pair(rules, FilePair(name, a, b))] for a, b in zip(before, after, strict=True)]
    return compare_pairs("ref", "cmp", pairs, rules, warnings)


def other_figures(
    ref: Result[Any], cmp: Result[Any], names: Sequence[str], rules: Rules
) -> list[Row]:
    """The rows of those metrics that both sides have, and that the gate does not judge."""
    rows = []
    for metric in (metric for metric in map(parse_metric, names) if metric not in rules.metrics):
        own = copy.copy(rules)
        own.metrics, own.higher_is_better = [metric], None
        with contextlib.suppress(UsageError, NothingToCompareError):
            rows += compare_results(ref, cmp, "", own, Warnings()).rows
    return [row for row in rows if row.change is not None]


def hide_rows(comparison: Comparison, rules: Rules) -> Comparison:
    shown = [row for row in comparison.rows if _is_shown(row, rules)]
    return replace(comparison, rows=shown, hidden=len(comparison.rows) - len(shown))


def _nothing_measured(metric: str, rows: list[Row]) -> str:
    shared = [row for row in rows if row.verdict not in ("ADDED", "REMOVED")]
    if any(row.verdict == "UNSURE" and row.reason == reasons.NO_METRIC for row in shared):
        return (
            f"no selected state records the metric {metric!r} on both sides; "
            "choose another --metric"
        )
    causes = some_of(
        f"{len(own)} {own[0].verdict}, such as {own[0].benchmark} ({own[0].reason})"
        for own in grouped(shared, attrgetter("verdict", "reason"))
    )
    return f"no state was measured on both sides: {causes}; see to that, and run them again"


def _least_certain(unsure: list[Row], signs: dict[str, int]) -> Row | None:
    def hidden(row: Row) -> float:
        if row.low is None or row.high is None:
            return math.inf
        return -row.low if signs[row.metric_name] < 0 else row.high

    return max(unsure, key=hidden, default=None)


def _is_shown(row: Row, rules: Rules) -> bool:
    if row.verdict not in rules.only or (rules.changed_only and row.verdict in _UNCHANGED):
        return False
    return row.change is None or abs(row.change) >= rules.hide_below


def _geomean_change(rows: list[Row]) -> float | None:
    logs = [math.log1p(r.change) for r in rows if r.change is not None and r.change > -1]
    return math.expm1(math.fsum(logs) / len(logs)) if logs else None


def _worst(by_verdict: dict[Verdict, list[Row]], signs: dict[str, int]) -> list[Row]:
    """`signs` are -1 for the metrics that are better when higher."""

    def harm(row: Row) -> float:
        if row.change is None:
            return -math.inf
        return signs[row.metric_name] * row.change

    return [
        row
        for verdict, count in _WORST_SHOWN.items()
        for row in heapq.nlargest(count, by_verdict[verdict], key=harm)
    ]


def _judge_row(
    pair: MatchedPair, match: Match, rules: Rules, suite: Suite, rows: int, warnings: Warnings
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
            check_method(pair, before, after, rules, warnings)
            longer = longer_elapsed_time(ref, cmp, before.source, rules, thresholds, context)
            if longer and longer.is_slow:
                own = judge(before, after, statistic, suite.higher_is_better, thresholds, context)
                if own.verdict != "SLOW":
                    before, after, row.metric = longer.ref, longer.cmp, longer.ref.source
            if before.source == tags.CALL_MEMORY:
                found = judge_memory((ref, cmp), before, after, suite, thresholds, context)
            else:
                found = suite.judge(before, after, statistic, thresholds, context)
            if longer and found.verdict in ("SAME", "FAST"):
                found = replace(found, verdict="UNSURE", reason=reasons.ELAPSED_GREW)
            statistic = found.statistic or statistic
            row.verdict, row.reason, row.statistic = found.verdict, found.reason, statistic
            row.change, row.low, row.high = found.change, found.low, found.high
            row.pairs, row.more_pairs = found.pairs, found.more_pairs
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
        return "ADDED", f"ref{(ref.skip_reason or '').removeprefix(tags.FAILURE_PREFIX)}"
    return None


def _outcome_without_judging(
    ref: Observation, cmp: Observation, before: Estimate | None, after: Estimate | None
) -> tuple[Verdict, str] | None:
    ref_measured = ref.skip_reason is None and _has_samples(ref, before)
    if cmp.skip_reason is not None:
        if not tags.is_failure(cmp.skip_reason):
            on_gpu = before and before.behaviour == "gpu"
            if ref_measured and lacked_gpu(cmp) and (on_gpu or cmp.device == NO_GPU_NAME):
                return "FAILED", f"cmp has no GPU: {cmp.skip_reason}"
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
    if ref.exit_codes != cmp.exit_codes:
        return "FAILED", f"exit status {cmp.exit_codes}, but {ref.exit_codes} in ref"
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
    before, after = (state.sidecar and state.sidecar.checked() for state in (ref, cmp))
    if not (before and before.path and after and after.path):
        return ()
    return [*before.read().tolist(), *after.read().tolist()]


def open_rows(
    rules: Rules, exhaust: bool, ref: Result[Any], cmp: Result[Any]
) -> dict[StateKey, int]:
    """An interim check: the rows that further pairs could settle, or with `exhaust` narrow.

    Each has about how many it needs.
    """
    rows = compare_results(ref, cmp, "", rules, Warnings()).rows

    def is_open(row: Row) -> bool:
        # A row that is SAME so far, but looks as if it had changed, may yet prove it.
        limits = rules.thresholds(row.benchmark)
        looks_changed = limits.same_within is None and abs(row.change or 0) >= limits.min_change
        return row.verdict == "UNSURE" or (row.verdict == "SAME" and looks_changed)

    needs: dict[StateKey, int] = {}
    for row in (row for row in rows if row.pairs and (exhaust or is_open(row))):
        need = 0 if exhaust else row.more_pairs or row.pairs or 0
        if max(row.high or 0, -(row.low or 0)) > _WIDE:  # worth narrowing, if it never settles
            need = min(need, (row.pairs or 0) // 2)
        needs[row.key] = max(needs.get(row.key, 0), need)
    return needs


def alarming_rows(rules: Rules, ref: Result[Any], cmp: Result[Any]) -> dict[StateKey, int]:
    """The undecided rows that look far worse than a pair's luck could make them."""
    found = compare_results(ref, cmp, "", rules, Warnings())

    def ratio(row: Row) -> float:
        own = max(1 + (row.change or 0), 1e-9)
        return 1 / own if found.is_better_when_higher(row) else own

    undecided = (row for row in found.rows if row.pairs and row.verdict == "UNSURE")
    return {row.key: 0 for row in undecided if ratio(row) > _ALARMING_RATIO}
