"""A comparison as a report."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator
from operator import attrgetter
from typing import NamedTuple

from benchjson.analysis.comparison import Comparison, MetricSummary, Row, Winner
from benchjson.errors import some_of
from benchjson.render import units
from benchjson.render.causes import cause_blocks
from benchjson.render.document import (
    Block,
    Bullets,
    Column,
    Fold,
    Grid,
    Heading,
    Line,
    Paragraph,
    Sheet,
    Span,
    View,
    remark_column,
    text_columns,
)
from benchjson.render.labels import (
    axis_columns,
    change_columns,
    device_label,
    metric_label,
    row_label,
    sheet_around_axes,
    verdict_word,
)
from benchjson.render.markdown import markdown_pieces
from benchjson.render.report import Report
from benchjson.render.sharing import sharing_key, state_columns
from benchjson.results.identity import grouped
from benchjson.stats.suite import SuiteShift
from benchjson.stats.verdict import Verdict

_CSV_BEFORE_AXES = ("file", "benchmark", "device", "device_id")
_CSV_AFTER_AXES = (
    *("repeat", "metric", "statistic", "unit", "ref", "ref_noise", "cmp", "cmp_noise"),
    *("change", "low", "high", "verdict", "reason"),
)
_benchmark_of = attrgetter("file", "benchmark", "device", "device_id", "cmp_device")
_device_of = attrgetter("device", "device_id", "cmp_device")

COMMENT_BYTES = 65_000  # GitHub takes 65,536 characters; the rest is for a line of the user's
_SHORTEST_ROW = 40  # bytes of Markdown
_LONGEST_REASON = 300
_SCREENFUL = 20  # rows, among which the worst need no pointing out
_FOLDED = ("SAME", "SKIPPED")
_WHOLE_PAGE = View(verbose=True)
# The order in which rows get what room there is, after those that failed the gate.
_URGENCY = ("FAILED", "SLOW", "FAST", "REMOVED", "ADDED", "UNSURE", "SKIPPED", "SAME")


class ComparisonReport(Report, Comparison):
    def blocks(self, view: View) -> Iterator[Block]:
        rows, title = _most_urgent(self, view.most_rows), f"{self.cmp} against {self.ref}"
        folded = [] if view.verbose or not view.is_page else _unchanged(self, rows)
        yield Heading(1, f"{_verdict(self)}: {title}" if view.is_page else title)
        setting = _Setting.of(rows)
        if line := setting.line():
            yield Paragraph(line)
        if view.is_page:
            yield from summary_blocks(self, view=view, among=len(rows) - len(folded))
        shown = [row for row in rows if row.verdict not in _FOLDED] if folded else rows
        yield from _sections(shown, self, setting, view)
        if self.winners:
            yield Heading(2, "Winners")
            yield _winners(self.winners[: view.most_rows or None], self)
        if folded:
            sections = list(_sections(folded, self, setting, view))
            yield Fold(f"{units.counted(len(folded), 'unchanged row')}: {_tally(folded)}", sections)
        if len(rows) < len(self.rows):
            kept = set(map(id, rows))
            rest = _tally(row for row in self.rows if id(row) not in kept)
            yield Paragraph(f"Left out to fit a GitHub comment: {rest}. --verbose has every row.")
        if not view.is_page:
            yield Heading(2, "Summary")
            yield from summary_blocks(self, view=view, among=len(rows))

    def markdown(self, view: View, color: bool) -> Iterator[str]:
        """Unless verbose, it is as many of the most urgent rows as fit a comment on GitHub."""
        if view.verbose:
            yield from markdown_pieces(self.blocks(view), color)
            return
        most = min(len(self.rows), COMMENT_BYTES // _SHORTEST_ROW)
        while True:
            pieces = markdown_pieces(self.blocks(view._replace(most_rows=most)), color)
            text = "".join(pieces).encode()
            if len(text) <= COMMENT_BYTES or not most:
                break
            most = int(most * 0.97 * COMMENT_BYTES / len(text))
        yield text[:COMMENT_BYTES].decode(errors="ignore")

    def sheet(self) -> Sheet:
        named = ("metric_name",) if len(self.metrics) > 1 else ()
        return sheet_around_axes(self.rows, _CSV_BEFORE_AXES, (*_CSV_AFTER_AXES, *named))


def notes_beside_data(comparison: Comparison) -> list[str]:
    """What the Markdown summary says and a reader of JSON or CSV rows could miss."""
    notes = [_hidden_line(comparison)] if comparison.hidden else []
    notes += _findings(comparison)
    unseen = comparison.least_certain or (not comparison.is_gate and comparison.counts["FAILED"])
    if comparison.passed and unseen:
        notes.append(gate_line(comparison))
    return notes


def _findings(comparison: Comparison) -> list[str]:
    """What no row's verdict shows."""
    several = len(comparison.metrics) > 1
    lines = [_shift_line(m, m.suite_shift, several) for m in comparison.metrics if m.suite_shift]
    if rows := comparison.failed_on_both_sides:
        names = some_of(row_label(row, comparison.files > 1) for row in rows)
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


def gate_line(comparison: Comparison) -> str:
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
    size = "any size" if bound is None else f"up to {units.describe_change(bound, row.unit, 1)}"
    return (
        f"{opening}; {counts['UNSURE']} of {units.counted(sum(counts.values()), 'row')} "
        f"undecided (UNSURE), which could hide a change of {size} "
        f"({_row_name(row, comparison)})"
    )


def _hidden_line(comparison: Comparison) -> str:
    return (
        f"{units.counted(comparison.hidden, 'row')} hidden by --only, --changed or --threshold-diff"
    )


def _verdict(comparison: Comparison) -> str:
    """In a few words."""
    if not comparison.passed:
        return "Failed"
    counts, shift = comparison.counts, comparison.suite_shift
    found = [_count(comparison, v) for v in ("FAILED", "SLOW", "FAST", "UNSURE") if counts[v]]
    found += [f"the suite is {shift.verdict}"] if shift else []
    if not comparison.is_gate:
        return ", ".join(found) or "No change"
    return f"Passed, with {', '.join(found)}" if found else "Passed"


def _tally(rows: Iterable[Row]) -> str:
    return ", ".join(f"{n} {word}" for word, n in Counter(map(verdict_word, rows)).items())


def _most_urgent(comparison: Comparison, most: int | None) -> list[Row]:
    """In their own order."""
    rows = comparison.rows
    if most is None or len(rows) <= most:
        return rows
    order = [*comparison.failed_on, *_URGENCY]
    ranks = [(order.index(row.verdict), -abs(row.change or 0)) for row in rows]
    return [rows[n] for n in sorted(sorted(range(len(rows)), key=ranks.__getitem__)[:most])]


def _unchanged(comparison: Comparison, rows: list[Row]) -> list[Row]:
    """Rows that are to blame, if only together, stay in sight, and so does a lone one."""
    if comparison.suite_shift or set(_FOLDED) & set(comparison.failed_on) or len(rows) == 1:
        return []
    return [row for row in rows if row.verdict in _FOLDED]


class _Setting(NamedTuple):
    """What every row has in common. A field is empty where they differ."""

    device: str
    metric: str
    with_ids: bool  # there are several devices

    @classmethod
    def of(cls, rows: list[Row]) -> "_Setting":
        devices = set(map(_device_of, rows))
        with_ids = len({device_id for _, device_id, _ in devices} - {None}) > 1
        return cls(_device(rows[0], False) if len(devices) == 1 else "", _metric(rows), with_ids)

    def line(self) -> str:
        if not self.metric:
            return self.device and f"On {self.device}"
        return f"Compared by {self.metric}" + (self.device and f" on {self.device}")


def _device(row: Row, with_id: bool) -> str:
    name = device_label(row.device, row.device_id if with_id else None)
    return f"{name}, then {row.cmp_device}" if row.cmp_device else name


def _metric(rows: list[Row]) -> str:
    """Empty unless the rows have just one."""
    metrics = {(row.metric, row.statistic) for row in rows if row.metric and row.statistic}
    is_one = len(metrics) == 1 and len({row.metric_name for row in rows}) == 1
    return metric_label(*metrics.pop()) if is_one else ""


def _sections(
    rows: list[Row], comparison: Comparison, setting: _Setting, view: View
) -> Iterator[Block]:
    def key(own: list[Row]) -> object:
        axes = sharing_key(own[0].benchmark, (row.axes for row in own), own[0].pow2_axes)
        return _device_of(own[0]), axes

    for benchmarks in grouped(grouped(rows, _benchmark_of), key):
        own = [row for benchmark in benchmarks for row in benchmark]
        title, grid = shared_table(own, comparison, view)
        title = title or units.counted(len(benchmarks), "benchmark")
        if not setting.device:
            title += f" on {_device(own[0], setting.with_ids)}"
        if not setting.metric and (metric := _metric(own)):
            title += f" ({metric})"
        yield Heading(2, title)
        yield grid
        for same_file in grouped(own, attrgetter("file")):
            yield from cause_blocks(same_file, is_brief=not (view.is_page or view.verbose))


def shared_table(rows: list[Row], comparison: Comparison, view: View) -> tuple[str, Grid]:
    """What the states have in common, and their table."""
    title, columns = state_columns(
        [row.file for row in rows] if comparison.files > 1 else (),
        [row.benchmark for row in rows],
        [row.axes for row in rows],
        rows[0].pow2_axes,
        [row.repeat for row in rows],
    )
    if not _metric(rows):
        several = len(comparison.metrics) > 1
        labels = [
            metric_label(row.metric, row.statistic) if row.metric else row.metric_name * several
            for row in rows
        ]
        meanings = {(r.metric_name, own) for r, own in zip(rows, labels, strict=True) if r.metric}
        if several and not view.is_page and len(meanings) == len(dict(meanings)):
            title = f"{title} ({'; '.join(sorted(dict(meanings).values()))})".lstrip()
            labels = [row.metric_name for row in rows]
        columns += text_columns({"Metric": labels}) if any(labels) else []
    return title, Grid([*columns, *_figure_columns(rows, view.verbose)])


def _winners(winners: list[Winner], comparison: Comparison) -> Grid:
    pow2 = {axis for winner in winners for axis in winner.pow2_axes}
    unit = {metric.name: _unit(comparison, metric.name) for metric in comparison.metrics}
    axes = axis_columns([winner.axes for winner in winners], pow2)
    if set(axes.get("threads", ())) == {"1"}:
        del axes["threads"]
    names = {"Benchmark": [winner.benchmark for winner in winners]}
    if len({winner.device for winner in winners}) > 1:
        names["Device"] = [winner.device for winner in winners]
    if len({winner.metric_name for winner in winners}) > 1:
        names["Metric"] = [winner.metric_name for winner in winners]
    return Grid(
        [
            *text_columns(names),
            *text_columns(axes, left=False),
            Column("Best", [" or ".join(map(str, w.values)) for w in winners], left=True),
            Column(
                "Against the baseline",
                [units.describe_change(w.change, unit[w.metric_name]) for w in winners],
            ),
        ]
    )


def _unit(comparison: Comparison, metric: str) -> str | None:
    """None unless its rows agree."""
    found = {row.unit for row in comparison.rows if row.metric_name == metric and row.unit}
    return found.pop() if len(found) == 1 else None


def _figure_columns(rows: list[Row], verbose: bool) -> Iterator[Column]:
    ref, cmp = zip(*[units.format_pair(row.ref, row.cmp, row.unit) for row in rows], strict=True)
    yield Column("Ref", ref)
    if verbose:
        yield Column("Ref noise", [units.format_percent(row.ref_noise) for row in rows])
    yield Column("Cmp", cmp)
    if verbose:
        yield Column("Cmp noise", [units.format_percent(row.cmp_noise) for row in rows])
    if verbose and any(row.ref_median for row in rows):
        medians = [units.format_pair(row.ref_median, row.cmp_median, row.unit) for row in rows]
        yield Column("Ref median", [pair[0] for pair in medians])
        yield Column("Cmp median", [pair[1] for pair in medians])
    if verbose and any(row.pairs for row in rows):
        yield Column("Pairs", [str(row.pairs or "") for row in rows])
    yield from change_columns(rows, list(map(verdict_word, rows)))
    yield from remark_column("Reason", [_reason(row, verbose) for row in rows])


def _reason(row: Row, verbose: bool) -> str:
    reason = row.reason or ""
    if not verbose:
        return reason if len(reason) <= _LONGEST_REASON else f"{reason[:_LONGEST_REASON]}..."
    return reason + (f"; about {math.ceil(row.more_seconds)} s more" if row.more_seconds else "")


def summary_blocks(
    comparison: Comparison, with_worst: bool = True, view: View = _WHOLE_PAGE, among: int = 0
) -> Iterator[Block]:
    counts = [
        Span(_count(comparison, verdict), verdict)
        for verdict, count in comparison.counts.items()
        if count or verdict in ("FAST", "SLOW", "SAME", "UNSURE")
    ]
    lines: list[Line] = [[part for count in counts for part in (", ", count)][1:]]
    for metric in comparison.metrics:
        if metric.geomean_change is not None and sum(comparison.counts.values()) > 1:
            direction = "higher" if metric.higher_is_better else "lower"
            which = f" in {metric.name}" if len(comparison.metrics) > 1 else ""
            change = units.describe_change(metric.geomean_change, _unit(comparison, metric.name))
            lines.append(f"Geomean change{which}: {change} ({direction} is better)")
    for row in comparison.beside:
        ref, cmp = units.format_pair(row.ref, row.cmp, row.unit)
        label, change = metric_label(row.metric or ""), units.describe_change(row.change, row.unit)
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
        listed = names if view.verbose or len(names) <= _SCREENFUL else [some_of(names)]
        lines += [f"Only in {side}: {name}" for name in listed]
    lines += _findings(comparison)
    gate = gate_line(comparison)
    yield Bullets([gate, *lines] if view.is_page else [*lines, gate])

    if with_worst and (rows := _worst(comparison, among)):
        names = [_row_name(row, comparison) for row in rows]
        yield Heading(3, "Worst rows")
        yield Grid([*text_columns({"State": names}), *_figure_columns(rows, verbose=False)])
    if comparison.unsure_reasons:
        yield Heading(3, "To settle the UNSURE rows")
        yield Bullets(remedy_lines(comparison))


def remedy_lines(comparison: Comparison) -> list[str]:
    return [
        f"{reason} ({units.counted(count, 'row')}): {comparison.remedies[reason]}"
        for reason, count in Counter(comparison.unsure_reasons).most_common()
    ]


def _worst(comparison: Comparison, among: int) -> list[Row]:
    """Those that would be hard to find `among` so many, or that failed the gate unseen."""
    shown = set(map(id, comparison.rows))

    def is_wanted(row: Row) -> bool:
        is_to_blame = row.verdict in comparison.failed_on
        if id(row) not in shown:
            return is_to_blame
        return among > _SCREENFUL and (is_to_blame or row.verdict != "UNSURE")

    return list(filter(is_wanted, comparison.worst))


def _row_name(row: Row, comparison: Comparison) -> str:
    name = row_label(row, comparison.files > 1)
    return f"{name}, {row.metric_name}" if len(comparison.metrics) > 1 else name
