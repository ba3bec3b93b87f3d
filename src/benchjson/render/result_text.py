"""A result's tables as Markdown or CSV."""

import math
from collections import Counter
from collections.abc import Iterator

from benchjson.analysis.tables import NOISY_IQR, VERY_NOISY_IQR, Figure, Table, TableRow
from benchjson.render import escape, units
from benchjson.render.labels import axis_columns, axis_names, device_label, point_labels
from benchjson.render.table import Column, axis_headers, csv_table, markdown_table
from benchjson.results import tags
from benchjson.results.model import Scalar

_CSV_FIXED = ("Benchmark", "Device", "Device Name", "Skipped", "Skip Reason")
_CSV_SUFFIXES = {
    "duration": " (sec)",
    "item_rate": " (elem/sec)",
    "byte_rate": " (bytes/sec)",
    "bytes": " (bytes)",
}


def tables_markdown(tables: list[Table]) -> Iterator[str]:
    """Blocks of text, to be joined by blank lines."""
    for table in tables:
        title = f"{table.benchmark} on {device_label(table.device, table.device_id)}"
        yield f"## {escape.markdown(title)}\n"
        rows = table.rows
        columns = [
            Column(escape.markdown(name), list(map(escape.markdown, labels)))
            for name, labels in axis_columns([row.axes for row in rows], table.pow2_axes).items()
        ]
        columns += [
            Column(
                escape.markdown(figure.name), [_cell(row.values.get(tag), figure) for row in rows]
            )
            for tag, figure in table.figures.items()
        ]
        if any(remarks := [escape.markdown(_remark(row)) for row in rows]):
            columns.append(Column("Remark", remarks, left=True))
        yield markdown_table(columns)


def tables_csv(tables: list[Table]) -> str:
    """One table of raw values. Columns that share a name are told apart by their tags."""
    figures = {tag: figure for table in tables for tag, figure in table.figures.items()}
    names = {tag: f.name + _CSV_SUFFIXES.get(f.hint or "", "") for tag, f in figures.items()}
    uses = Counter([*names.values(), *_CSV_FIXED])
    headers = [name if uses[name] == 1 else f"{name} [{tag}]" for tag, name in names.items()]
    axes = axis_names(row.axes for table in tables for row in table.rows)
    return csv_table(
        [*_CSV_FIXED[:3], *axis_headers(axes, [*_CSV_FIXED, *headers]), *_CSV_FIXED[3:], *headers],
        (
            [
                *(table.benchmark, table.device_id, table.device, *map(row.axes.get, axes)),
                *(
                    "Yes" if row.skip_reason else "No",
                    row.skip_reason,
                    *map(row.values.get, figures),
                ),
            ]
            for table in tables
            for row in table.rows
        ),
    )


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
    return units.format_quantity(value, unit)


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
