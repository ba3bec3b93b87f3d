"""A comparison as Markdown or CSV."""

from collections import Counter
from collections.abc import Iterator
from itertools import groupby
from operator import attrgetter

from benchjson.analysis.comparison import Comparison, Row, Winner
from benchjson.render import escape, units
from benchjson.render.color import paint_verdict
from benchjson.render.labels import (
    axis_columns,
    device_label,
    metric_label,
    sheet_around_axes,
    state_label,
)
from benchjson.render.table import Column, Paint, Sheet, Style, markdown_table
from benchjson.stats.doubts import REMEDIES

_CSV_BEFORE_AXES = ("file", "benchmark", "device", "device_id")
_CSV_AFTER_AXES = (
    *("repeat", "metric", "statistic", "unit", "ref", "ref_noise", "cmp", "cmp_noise"),
    *("change", "low", "high", "verdict", "reason"),
)
_table_of = attrgetter("file", "benchmark", "device", "device_id", "cmp_device")


def comparison_markdown(comparison: Comparison, style: Style) -> Iterator[str]:
    """Blocks of text, to be joined by blank lines."""
    paint = paint_verdict if style.color else None
    several_files = comparison.files > 1
    yield f"# {escape.markdown(comparison.cmp)} against {escape.markdown(comparison.ref)}\n"
    for _, group in groupby(comparison.rows, _table_of):
        rows = list(group)
        yield from _section(rows, several_files, paint)
    if comparison.winners:
        yield "# Winners\n"
        yield _winners(comparison.winners)
    yield "# Summary\n"
    yield from summary_markdown(comparison, paint)


def comparison_sheet(comparison: Comparison) -> Sheet:
    return sheet_around_axes(comparison.rows, _CSV_BEFORE_AXES, _CSV_AFTER_AXES)


def notes_beside_data(comparison: Comparison) -> list[str]:
    """What the Markdown summary says and a reader of JSON or CSV rows could miss."""
    notes = [_hidden_line(comparison)] if comparison.hidden else []
    if comparison.passed and (unsure := _unsure_line(comparison)):
        notes.append(f"passed with {unsure}")
    return notes


def _unsure_line(comparison: Comparison) -> str | None:
    """What a pass leaves open, as plain text."""
    worst = next((row for row in comparison.worst if row.verdict == "UNSURE"), None)
    if worst is None:
        return None
    state = _state_name(worst, comparison.files > 1)
    figures = f"{units.format_change(worst.change)} {units.format_interval(worst.low, worst.high)}"
    count = units.counted(comparison.counts["UNSURE"], "UNSURE row")
    return f"{count}; the worst is {state}: {figures.strip() or worst.reason}"


def _hidden_line(comparison: Comparison) -> str:
    return f"{units.counted(comparison.hidden, 'row')} hidden by --changed or --threshold-diff"


def _section(rows: list[Row], several_files: bool, paint: Paint | None) -> Iterator[str]:
    first = rows[0]
    device = device_label(first.device, first.device_id)
    title = f"{first.file}: {first.benchmark}" if several_files else first.benchmark
    title += f" on {device}" + (f", then {first.cmp_device}" if first.cmp_device else "")

    columns = [
        Column(escape.markdown(name), list(map(escape.markdown, labels)))
        for name, labels in axis_columns([row.axes for row in rows], first.pow2_axes).items()
    ]
    if any(row.repeat > 1 for row in rows):
        columns.append(Column("Repeat", [f"#{row.repeat}" for row in rows]))
    metrics = {(row.metric, row.statistic) for row in rows if row.metric and row.statistic}
    if len(metrics) > 1:
        labels = [metric_label(row.metric or "", row.statistic) for row in rows]
        columns.append(Column("Metric", list(map(escape.markdown, labels)), left=True))
    elif metrics:
        title += f" ({metric_label(*metrics.pop())})"
    yield f"## {escape.markdown(title)}\n"
    yield markdown_table([*columns, *_figure_columns(rows, paint, noise=True)])


def _figure_columns(rows: list[Row], paint: Paint | None, noise: bool) -> Iterator[Column]:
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
    yield Column("Change", [units.format_change(row.change) for row in rows])
    yield Column("Interval", [units.format_interval(row.low, row.high) for row in rows])
    paints = [paint] * len(rows) if paint else None
    yield Column("Verdict", [row.verdict for row in rows], left=True, paints=paints)
    if any(row.reason for row in rows):
        yield Column("Reason", [escape.markdown(row.reason or "") for row in rows], left=True)


def _winners(winners: list[Winner]) -> str:
    pow2 = {axis for winner in winners for axis in winner.pow2_axes}
    texts = {"Benchmark": [winner.benchmark for winner in winners]}
    if len({winner.device for winner in winners}) > 1:
        texts["Device"] = [winner.device for winner in winners]
    columns = [*texts.items(), *axis_columns([winner.axes for winner in winners], pow2).items()]
    columns.append(("Best", [" or ".join(map(str, winner.values)) for winner in winners]))
    return markdown_table(
        [
            *(
                Column(escape.markdown(name), list(map(escape.markdown, cells)), left=True)
                for name, cells in columns
            ),
            Column("Against the baseline", [units.format_change(w.change) for w in winners]),
        ]
    )


def summary_markdown(
    comparison: Comparison, paint: Paint | None, with_worst: bool = True
) -> Iterator[str]:
    several_files = comparison.files > 1
    counts = [
        (paint or str)(f"{count} {verdict}")
        for verdict, count in comparison.counts.items()
        if count or verdict in ("FAST", "SLOW", "SAME", "UNSURE")
    ]
    lines = [", ".join(counts)]
    if comparison.geomean_change is not None:
        direction = "higher" if comparison.higher_is_better else "lower"
        change = units.format_change(comparison.geomean_change)
        lines.append(f"Geomean change: {change} ({direction} is better)")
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
        lines += [f"Only in {side}: {escape.markdown(name)}" for name in names]
    if not comparison.passed:
        causes = [f"{comparison.counts[verdict]} {verdict}" for verdict in comparison.failed_on]
        causes += [f"{escape.markdown(path)} is unfinished" for path in comparison.unfinished]
        lines.append(f"Gate failed: {', '.join(causes)}")
    elif unsure := _unsure_line(comparison):
        lines.append(f"Gate passed with {escape.markdown(unsure)}")
    else:
        lines.append("Gate passed")
    yield "".join(f"- {line}\n" for line in lines)

    if with_worst and (rows := comparison.worst):
        names = [escape.markdown(_state_name(row, several_files)) for row in rows]
        yield "Worst rows:\n"
        yield markdown_table(
            [Column("State", names, left=True), *_figure_columns(rows, paint, noise=False)]
        )
    if comparison.unsure_reasons:
        yield "To settle the UNSURE rows:\n"
        yield "".join(
            f"- {reason} ({units.counted(count, 'row')}): {REMEDIES[reason]}\n"
            for reason, count in Counter(comparison.unsure_reasons).most_common()
        )


def _state_name(row: Row, with_file: bool) -> str:
    name = f"{row.benchmark} [{row.device_id}]" if row.device_id else row.benchmark
    return state_label(row.file if with_file else None, name, row.axes, row.pow2_axes, row.repeat)
