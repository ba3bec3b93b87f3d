"""A comparison as a report."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import groupby
from operator import attrgetter

from benchjson.analysis.comparison import Comparison, MetricSummary, Row, Winner
from benchjson.errors import some_of
from benchjson.render import units
from benchjson.render.causes import cause_blocks
from benchjson.render.document import (
    Block,
    Bullets,
    Column,
    Grid,
    Heading,
    Line,
    Paragraph,
    Sheet,
    Span,
    repeat_column,
    text_columns,
)
from benchjson.render.labels import (
    axis_columns,
    change_columns,
    device_label,
    metric_label,
    sheet_around_axes,
    state_label,
    verdict_word,
)
from benchjson.render.report import Report
from benchjson.stats.suite import SuiteShift
from benchjson.stats.verdict import Verdict

_CSV_BEFORE_AXES = ("file", "benchmark", "device", "device_id")
_CSV_AFTER_AXES = (
    *("repeat", "metric", "statistic", "unit", "ref", "ref_noise", "cmp", "cmp_noise"),
    *("change", "low", "high", "verdict", "reason"),
)
_table_of = attrgetter("file", "benchmark", "device", "device_id", "cmp_device")


class ComparisonReport(Report, Comparison):
    def blocks(self, split_axes: bool = False) -> Iterator[Block]:
        yield Heading(1, f"{self.cmp} against {self.ref}")
        for _, group in groupby(self.rows, _table_of):
            yield from _section(list(group), self)
        if self.winners:
            yield Heading(1, "Winners")
            yield _winners(self.winners)
        yield Heading(1, "Summary")
        yield from summary_blocks(self)

    def sheet(self) -> Sheet:
        named = ("metric_name",) if len(self.metrics) > 1 else ()
        return sheet_around_axes(self.rows, _CSV_BEFORE_AXES, (*_CSV_AFTER_AXES, *named))


def notes_beside_data(comparison: Comparison) -> list[str]:
    """What the Markdown summary says and a reader of JSON or CSV rows could miss."""
    notes = [_hidden_line(comparison)] if comparison.hidden else []
    notes += _findings(comparison)
    unseen = comparison.least_certain or (not comparison.is_gate and comparison.counts["FAILED"])
    if comparison.passed and unseen:
        notes.append(_gate_line(comparison))
    return notes


def _findings(comparison: Comparison) -> list[str]:
    """What no row's verdict shows."""
    several = len(comparison.metrics) > 1
    lines = [_shift_line(m, m.suite_shift, several) for m in comparison.metrics if m.suite_shift]
    if rows := comparison.failed_on_both_sides:
        names = some_of(_state_name(row, comparison.files > 1) for row in rows)
        lines.append(f"{units.counted(len(rows), 'state')} failed on both sides: {names}")
    return lines


def _shift_line(metric: MetricSummary, shift: SuiteShift, named: bool) -> str:
    if shift.change is None:
        cause = f"{shift.shifted} of {shift.rows} rows moved further than drift explains"
    else:
        change = units.format_change(shift.change)
        cause = f"{shift.rows} rows moved by {change} together, which drift does not explain"
    if metric.is_size:
        return (
            f"The suite as a whole shows {_words([metric], shift.verdict)} {metric.name}: {cause}"
        )
    return (
        f"The suite as a whole is {shift.verdict}{f' in {metric.name}' if named else ''}: {cause}"
    )


def _words(metrics: list[MetricSummary], verdict: Verdict) -> str:
    """What the rows of these metrics call a verdict."""

    def word(metric: MetricSummary) -> str:
        if not (metric.is_size and verdict in ("FAST", "SLOW")):
            return verdict
        return "MORE" if (verdict == "FAST") == metric.higher_is_better else "LESS"

    return " or ".join(dict.fromkeys(map(word, metrics))) or verdict


def _count(comparison: Comparison, verdict: Verdict) -> str:
    metrics = [metric for metric in comparison.metrics if metric.counts.get(verdict)]
    return f"{comparison.counts[verdict]} {_words(metrics or comparison.metrics[:1], verdict)}"


def _gate_line(comparison: Comparison) -> str:
    counts, shift, row = comparison.counts, comparison.suite_shift, comparison.least_certain

    def named(verdicts: Iterable[Verdict]) -> list[str]:
        return [
            _count(comparison, verdict) if counts[verdict] else f"the suite is {verdict}"
            for verdict in verdicts
            if counts[verdict] or (shift and shift.verdict == verdict)
        ]

    if not comparison.passed:
        unfinished = [f"{path} is unfinished" for path in comparison.unfinished]
        return f"Gate failed: {', '.join(named(comparison.failed_on) + unfinished)}"
    if not comparison.is_gate:
        failed = f"{_count(comparison, 'FAILED')}, but this" if counts["FAILED"] else "This"
        return f"{failed} is no gate; --fail-on makes it one"
    if row is None:
        return "Gate passed"
    allowed = ", ".join(named(("SLOW", "FAILED")))
    opening = f"Allowed by --fail-on: {allowed}" if allowed else "No regression was shown"
    bound = row.low if comparison.is_better_when_higher(row) else row.high
    size = "any size" if bound is None else f"up to {units.format_change(bound, 1)}"
    return (
        f"{opening}; {counts['UNSURE']} of {units.counted(sum(counts.values()), 'row')} "
        f"undecided (UNSURE), which could hide a change of {size} "
        f"({_row_name(row, comparison)})"
    )


def _hidden_line(comparison: Comparison) -> str:
    return f"{units.counted(comparison.hidden, 'row')} hidden by --changed or --threshold-diff"


def _section(rows: list[Row], comparison: Comparison) -> Iterator[Block]:
    first, several_files = rows[0], comparison.files > 1
    device = device_label(first.device, first.device_id)
    title = f"{first.file}: {first.benchmark}" if several_files else first.benchmark
    title += f" on {device}" + (f", then {first.cmp_device}" if first.cmp_device else "")
    columns = text_columns(axis_columns([row.axes for row in rows], first.pow2_axes), left=False)
    columns += repeat_column([row.repeat for row in rows])
    metrics = {(row.metric, row.statistic) for row in rows if row.metric and row.statistic}
    if len(metrics) > 1 or len(comparison.metrics) > 1:
        several = len(comparison.metrics) > 1
        labels = [
            metric_label(row.metric, row.statistic) if row.metric else row.metric_name * several
            for row in rows
        ]
        columns.append(Column("Metric", labels, left=True))
    elif metrics:
        title += f" ({metric_label(*metrics.pop())})"
    yield Heading(2, title)
    yield Grid([*columns, *_figure_columns(rows, noise=True)])
    yield from cause_blocks(rows)


def _winners(winners: list[Winner]) -> Grid:
    pow2 = {axis for winner in winners for axis in winner.pow2_axes}
    names = {"Benchmark": [winner.benchmark for winner in winners]}
    if len({winner.device for winner in winners}) > 1:
        names["Device"] = [winner.device for winner in winners]
    if len({winner.metric_name for winner in winners}) > 1:
        names["Metric"] = [winner.metric_name for winner in winners]
    return Grid(
        [
            *text_columns(names),
            *text_columns(axis_columns([winner.axes for winner in winners], pow2)),
            Column("Best", [" or ".join(map(str, w.values)) for w in winners], left=True),
            Column("Against the baseline", [units.format_change(w.change) for w in winners]),
        ]
    )


def _figure_columns(rows: list[Row], noise: bool) -> Iterator[Column]:
    ref, cmp = zip(*[units.format_pair(row.ref, row.cmp, row.unit) for row in rows], strict=True)
    yield Column("Ref", ref)
    if noise:
        yield Column("Ref noise", [units.format_percent(row.ref_noise) for row in rows])
    yield Column("Cmp", cmp)
    if noise:
        yield Column("Cmp noise", [units.format_percent(row.cmp_noise) for row in rows])
    if noise and any(row.ref_median for row in rows):
        medians = [units.format_pair(row.ref_median, row.cmp_median, row.unit) for row in rows]
        yield Column("Ref median", [pair[0] for pair in medians])
        yield Column("Cmp median", [pair[1] for pair in medians])
    if noise and any(row.pairs for row in rows):
        yield Column("Pairs", [str(row.pairs or "") for row in rows])
    yield from change_columns(rows, list(map(verdict_word, rows)))
    if any(row.reason for row in rows):
        yield Column("Reason", list(map(_reason, rows)), left=True)


def _reason(row: Row) -> str:
    further = f"; about {math.ceil(row.more_seconds)} s more" if row.more_seconds else ""
    return (row.reason or "") + further


def summary_blocks(comparison: Comparison, with_worst: bool = True) -> Iterator[Block]:
    counts = [
        Span(_count(comparison, verdict), verdict)
        for verdict, count in comparison.counts.items()
        if count or verdict in ("FAST", "SLOW", "SAME", "UNSURE")
    ]
    lines: list[Line] = [[part for count in counts for part in (", ", count)][1:]]
    for metric in comparison.metrics:
        if metric.geomean_change is not None:
            direction = "higher" if metric.higher_is_better else "lower"
            which = f" in {metric.name}" if len(comparison.metrics) > 1 else ""
            change = units.format_change(metric.geomean_change)
            lines.append(f"Geomean change{which}: {change} ({direction} is better)")
    for row in comparison.beside:
        ref, cmp = units.format_pair(row.ref, row.cmp, row.unit)
        label, change = metric_label(row.metric or ""), units.format_change(row.change)
        lines.append(f"{label[0].upper()}{label[1:]}: {ref}, then {cmp} ({change})")
    if (test := comparison.self_test) and test.rows:
        lines.append(
            f"Self-test: {units.counted(test.false_alarms, 'false alarm')} "
            f"in {units.counted(test.rows, 'row')}; "
            f"in this time the machine resolves a change of {units.format_percent(test.resolves)} "
            f"in the typical row, and {units.format_percent(test.resolves_worst)} in the worst"
        )
    if comparison.hidden:
        lines.append(_hidden_line(comparison))
    for side, names in (("ref", comparison.only_in_ref), ("cmp", comparison.only_in_cmp)):
        lines += [f"Only in {side}: {name}" for name in names]
    yield Bullets([*lines, *_findings(comparison), _gate_line(comparison)])

    if with_worst and (rows := comparison.worst):
        names = [_row_name(row, comparison) for row in rows]
        yield Paragraph("Worst rows:")
        yield Grid([Column("State", names, left=True), *_figure_columns(rows, noise=False)])
    if comparison.unsure_reasons:
        yield Paragraph("To settle the UNSURE rows:")
        yield Bullets(
            [
                f"{reason} ({units.counted(count, 'row')}): {comparison.remedies[reason]}"
                for reason, count in Counter(comparison.unsure_reasons).most_common()
            ]
        )


def _row_name(row: Row, comparison: Comparison) -> str:
    name = _state_name(row, comparison.files > 1)
    return f"{name}, {row.metric_name}" if len(comparison.metrics) > 1 else name


def _state_name(row: Row, with_file: bool) -> str:
    name = f"{row.benchmark} [{row.device_id}]" if row.device_id else row.benchmark
    return state_label(row.file if with_file else None, name, row.axes, row.pow2_axes, row.repeat)
