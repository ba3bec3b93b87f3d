"""A result's tables as Markdown or CSV."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence

from benchjson.analysis.tables import Figure, Run, Table, TableRow, Tables
from benchjson.render import escape, units
from benchjson.render.labels import axis_columns, axis_names, device_label, point_labels
from benchjson.render.table import Column, Sheet, Style, axis_headers, check_size, markdown_table
from benchjson.results import tags
from benchjson.results.model import Scalar
from benchjson.stats.precision import NOISY_IQR, VERY_NOISY_IQR

_TIDY_FIXED = ("file", "benchmark", "device_id", "device", "skipped", "skip_reason")
_CSV_FIXED = ("File", "Benchmark", "Device", "Device Name", "Skipped", "Skip Reason")
_CSV_SUFFIXES = {
    "duration": " (sec)",
    "item_rate": " (elem/sec)",
    "byte_rate": " (bytes/sec)",
    "bytes": " (bytes)",
}


def tables_markdown(report: Run | Tables, style: Style) -> Iterator[str]:
    """Blocks of text, to be joined by blank lines."""
    several_files, file = _has_several_files(report), None
    for table in report.tables:
        if several_files and file != (file := table.file):
            yield f"# {escape.markdown(file)}\n"
        title = f"{table.benchmark} on {device_label(table.device, table.device_id)}"
        yield f"## {escape.markdown(title)}\n"
        rows = table.rows
        check_size(len(rows), len(table.figures))
        columns = [
            Column(escape.markdown(name), list(map(escape.markdown, labels)))
            for name, labels in axis_columns(
                [row.axes for row in rows], table.pow2_axes, True
            ).items()
        ]
        columns += [
            Column(
                escape.markdown(figure.name), [_cell(row.values.get(tag), figure) for row in rows]
            )
            for tag, figure in table.figures.items()
        ]
        if any(remarks := [escape.markdown(_remark(row)) for row in rows]):
            columns.append(Column("Remark", remarks, left=True))
        yield markdown_table(columns or [Column("Remark", ["no figures"] * len(rows))])


def tables_sheet(report: Run | Tables) -> Sheet:
    """In nvbench's columns. Those that share a name are told apart by their tags."""
    figures = _all_figures(report)
    names = {tag: f.name + _CSV_SUFFIXES.get(f.hint or "", "") for tag, f in figures.items()}
    uses = Counter([*names.values(), *_CSV_FIXED])
    headers = [name if uses[name] == 1 else f"{name} [{tag}]" for tag, name in names.items()]
    header, rows = _sheet(report, _CSV_FIXED, headers, ("No", "Yes"))
    return (
        Sheet(header, rows)
        if _has_several_files(report)
        else Sheet(header[1:], (r[1:] for r in rows))
    )


def tidy_sheet(report: Tables) -> Sheet:
    """A row per state and a column per tag, which is the same in every file."""
    headers = [f"tag:{tag}" if tag in _TIDY_FIXED else tag for tag in _all_figures(report)]
    return _sheet(report, _TIDY_FIXED, headers, (False, True))


def _sheet(
    report: Run | Tables, fixed: Sequence[str], headers: list[str], truth: Sequence[object]
) -> Sheet:
    figures = _all_figures(report)
    check_size(sum(len(table.rows) for table in report.tables), len(figures))
    axes = axis_names(row.axes for table in report.tables for row in table.rows)
    return Sheet(
        [*fixed[:4], *axis_headers(axes, [*fixed, *headers]), *fixed[4:], *headers],
        (
            [
                *(table.file, table.benchmark, table.device_id, table.device),
                *map(row.axes.get, axes),
                *(truth[row.skip_reason is not None], row.skip_reason),
                *map(row.values.get, figures),
            ]
            for table in report.tables
            for row in table.rows
        ),
    )


def _all_figures(report: Run | Tables) -> dict[str, Figure]:
    return {tag: figure for table in report.tables for tag, figure in table.figures.items()}


def _has_several_files(report: Run | Tables) -> bool:
    return len({table.file for table in report.tables}) > 1


def table_warnings(tables: list[Table]) -> list[str]:
    """A line for each failure, and one for each level of noise."""
    states = [
        (f"{table.benchmark} {label}", row)
        for table in tables
        for label, row in zip(
            point_labels([r.axes for r in table.rows], table.pow2_axes), table.rows, strict=True
        )
    ]
    lines = [
        f"FAILED {name}{row.skip_reason.removeprefix(tags.FAILURE_PREFIX)}"
        for name, row in states
        if row.skip_reason and tags.is_failure(row.skip_reason)
    ]
    for level, low, high, advice in (
        ("noisy", NOISY_IQR, VERY_NOISY_IQR, "other load on this machine may be showing"),
        ("very noisy", VERY_NOISY_IQR, math.inf, "do not rely on the mean; quieten the machine"),
    ):
        if names := [name for name, row in states if low < (row.relative_iqr or 0) <= high]:
            which = names[0] + (f" and {len(names) - 1} more" if len(names) > 1 else "")
            lines.append(
                f"warning: {which}: {level}, with an IQR over {low:.0%} of the median; {advice}"
            )
    return lines


def _cell(value: Scalar | None, figure: Figure) -> str:
    if value is None or isinstance(value, str):
        return escape.markdown(value or "")
    if figure.hint == "sample_size":
        return f"{value}x"
    unit = tags.UNIT_OF_HINT.get(figure.hint or "")
    if not math.isfinite(value) or (unit is None and isinstance(value, int)):
        return str(value)
    text = units.format_quantity(value, unit)
    return text.replace(" ", "").removesuffix("elem/s") if unit == "items/s" else text


def _remark(row: TableRow) -> str:
    if row.skip_reason:
        failed = tags.is_failure(row.skip_reason)
        return (
            f"FAILED{row.skip_reason.removeprefix(tags.FAILURE_PREFIX)}"
            if failed
            else f"skipped: {row.skip_reason}"
        )
    iqr = row.relative_iqr or 0
    mark = f"{'!!' if iqr > VERY_NOISY_IQR else '!'} IQR {iqr:.0%}" if iqr > NOISY_IQR else ""
    return "; ".join(filter(None, [mark, row.notes]))
