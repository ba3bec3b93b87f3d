"""A result's tables, and the states that a run would measure, as reports."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from operator import attrgetter

from benchjson.analysis.tables import Figure, Run, StateList, Table, TableRow, Tables
from benchjson.errors import some_of
from benchjson.render import units
from benchjson.render.document import (
    Block,
    Column,
    Grid,
    Heading,
    Paragraph,
    Sheet,
    View,
    axis_headers,
    check_size,
    remark_column,
    text_columns,
)
from benchjson.render.labels import axis_columns, axis_names, device_label, point_labels
from benchjson.render.report import Report
from benchjson.render.sharing import said_once, sharing_key, state_columns
from benchjson.results import tags
from benchjson.results.identity import grouped
from benchjson.results.model import Scalar
from benchjson.stats.summary import NOISY_IQR, VERY_NOISY_IQR

_TIDY_FIXED = ("file", "benchmark", "device_id", "device", "skipped", "skip_reason")
_CSV_FIXED = ("File", "Benchmark", "Device", "Device Name", "Skipped", "Skip Reason")
_CSV_SUFFIXES = {
    "duration": " (sec)",
    "item_rate": " (elem/sec)",
    "byte_rate": " (bytes/sec)",
    "bytes": " (bytes)",
}
_HEADLINE_TAGS = {"floor": tags.CPU_FLOOR, "kernel time": f"{tags.KERNEL}/mean"}
_MEANS = [f"{timing}/mean" for timing in (tags.COLD_GPU, tags.CPU_ONLY, tags.BATCH)]
_DETAILS = (
    tags.CPU_ONLY,
    tags.CPU_FLOOR,
    tags.COLD_CPU,
    tags.PROCESS_CPU,
    tags.STOP_REASON,
    tags.CALL_MEMORY,
)


class _TablesReport(Report):
    __slots__ = ()
    tables: list[Table]

    def blocks(self, view: View) -> Iterator[Block]:
        several_files, file = _has_several_files(self.tables), None
        with_ids = len({table.device_id for table in self.tables} - {None}) > 1
        groups = grouped(self.tables, _table_key)
        devices = [device_label(g[0].device, g[0].device_id if with_ids else None) for g in groups]
        if is_one_device := len(groups) > 1 and len(set(devices)) == 1:
            yield Paragraph(f"On {devices[0]}")
        for tables, device in zip(groups, devices, strict=True):
            if several_files and file != (file := tables[0].file):
                yield Heading(1, tables[0].file)
            yield from _table_blocks(tables, "" if is_one_device else device, view)

    def sheet(self) -> Sheet:
        """In nvbench's columns. Those that share a name are told apart by their tags."""
        figures = _all_figures(self.tables)
        names = {tag: f.name + _CSV_SUFFIXES.get(f.hint or "", "") for tag, f in figures.items()}
        uses = Counter([*names.values(), *_CSV_FIXED])
        headers = [name if uses[name] == 1 else f"{name} [{tag}]" for tag, name in names.items()]
        header, rows = _sheet(self.tables, _CSV_FIXED, headers, ("No", "Yes"))
        return (
            Sheet(header, rows)
            if _has_several_files(self.tables)
            else Sheet(header[1:], (r[1:] for r in rows))
        )


class TablesReport(_TablesReport, Tables):
    pass


class RunReport(_TablesReport, Run):
    def data(self) -> object:
        return self.result


class StateListReport(Report, StateList):
    def blocks(self, view: View) -> Iterator[Block]:
        cells: dict[str, list[str]] = {}
        for states in grouped(self.states, attrgetter("index")):
            axes = axis_columns([state.axes for state in states], states[0].pow2_axes)
            row = {
                "Index": str(states[0].index),
                "Benchmark": states[0].benchmark,
                "States": str(len(states)),
                "Devices": some_of(state.device for state in states),
                "Axes": " ".join(
                    f"{axis}=[{some_of(filter(None, v))}]" for axis, v in axes.items()
                ),
                "Tags": ", ".join(sorted({tag for state in states for tag in state.tags})),
            }
            for header, text in row.items():
                cells.setdefault(header, []).append(text)
        columns = [
            Column(
                h, texts, h not in ("Index", "States"), role="remark" if h == "Axes" else "figure"
            )
            for h, texts in cells.items()
        ]
        if not view.is_page:
            shared, varying = said_once([c for c in columns[3:] if any(c.cells)])
            columns[3:] = varying
            yield from [Paragraph("; ".join(shared))] if shared else []
        yield Grid(columns) if columns else Paragraph("No states.")

    def sheet(self) -> Sheet:
        fixed = ("index", "benchmark", "device", "tags")
        axes = axis_names(state.axes for state in self.states)
        return Sheet(
            [*fixed, *axis_headers(axes, fixed)],
            (
                [s.index, s.benchmark, s.device, " ".join(s.tags), *map(s.axes.get, axes)]
                for s in self.states
            ),
        )


def _table_key(table: Table) -> object:
    axes = sharing_key(table.benchmark, (row.axes for row in table.rows), table.pow2_axes)
    # A benchmark's own figures would be columns of blanks for the others.
    own = frozenset(filter(tags.is_custom, table.figures))
    return table.file, table.device, table.device_id, axes, own


def _table_blocks(tables: list[Table], device: str, view: View) -> Iterator[Block]:
    rows, figures = [row for table in tables for row in table.rows], _all_figures(tables)
    check_size(len(rows), len(figures))
    if not rows:
        return
    is_brief = not (view.verbose or view.is_page)
    names = [table.benchmark for table in tables for _ in table.rows]
    points, pow2 = [row.axes for row in rows], tables[0].pow2_axes
    title, columns = state_columns((), names, points, pow2, in_full=not is_brief)
    title = (title or units.counted(len(tables), "benchmark")) + (device and f" on {device}")
    # nvbench's columns are means. Where those are not the headline figure, the table says so.
    headlines = [row.headline or ("mean" if row.values else "") for row in rows]
    named = set(filter(None, headlines))
    if is_brief and any(leading := [_headline_tag(row) for row in rows]):
        columns.append(_headline_column(rows, leading, figures))
        shown = [f for f in figures.values() if not _is_detail(f, set(leading) - {""})]
        figures = {f.tag: f for f in sorted(shown, key=lambda f: "/stdev/" not in f.tag)}
    if len(named) > 1:
        columns.append(Column("Headline", headlines, left=True))
    elif named - {"mean"}:
        title += f" (headline: {min(named)})"
    for tag, figure in figures.items():
        name, values = _screen_name(figure), [row.values.get(tag) for row in rows]
        if tag in tags.RATES and named - {"mean"}:
            name += "" if is_brief else f" ({'headline' if len(named) > 1 else min(named)})"
            values = [(r.headline_rates or r.values).get(tag) for r in rows]
        cells = [_cell(value, figure) for value in values]
        columns += text_columns({name: cells}) if tag == "kernel" else [Column(name, cells)]
    columns += remark_column("Remark", list(map(_remark, rows)))
    yield Heading(2, title)
    yield Grid(columns or [Column("Remark", ["no figures"] * len(rows))])


def _headline_tag(row: TableRow) -> str:
    """Empty if the row shows no time."""
    own = _HEADLINE_TAGS.get(row.headline or "", f"{tags.CPU_ONLY}/{row.headline}")
    return next((tag for tag in (own, *_MEANS) if tag in row.values), "")


def _headline_column(rows: list[TableRow], own: list[str], figures: dict[str, Figure]) -> Column:
    names = {
        "Time" if tag.startswith((tags.CPU_FLOOR, tags.CPU_ONLY)) else figures[tag].name
        for tag in filter(None, own)
    }
    cells = [tag and _cell(r.values[tag], figures[tag]) for r, tag in zip(rows, own, strict=True)]
    return Column(names.pop() if len(names) == 1 else "Time", cells)


def _is_detail(figure: Figure, leading: set[str]) -> bool:
    """Whether it waits for --verbose, given the tags that the headline column shows."""
    timing, _, statistic = figure.tag.partition("/stdev/")
    if statistic and timing in tags.TIMINGS:  # the noise of a mean says little of a floor
        return f"{timing}/mean" not in leading
    is_detail = figure.tag.startswith(_DETAILS) or figure.tag.endswith("/walltime")
    return is_detail or figure.hint == "sample_size" or leading == {figure.tag}


def _screen_name(figure: Figure) -> str:
    """What nvbench calls CPU time is the time on the wall clock."""
    for timing, name in ((tags.CPU_ONLY, "Wall Time"), (tags.COLD_CPU, "Host Time")):
        if figure.tag.startswith(timing):
            return figure.name.replace("CPU Time", name)
    return figure.name


def tidy_sheet(tables: list[Table]) -> Sheet:
    """A row per state and a column per tag, which is the same in every file."""
    headers = [f"tag:{tag}" if tag in _TIDY_FIXED else tag for tag in _all_figures(tables)]
    return _sheet(tables, _TIDY_FIXED, headers, (False, True))


def _sheet(
    tables: list[Table], fixed: Sequence[str], headers: list[str], truth: Sequence[object]
) -> Sheet:
    figures = _all_figures(tables)
    check_size(sum(len(table.rows) for table in tables), len(figures))
    axes = axis_names(row.axes for table in tables for row in table.rows)
    return Sheet(
        [*fixed[:4], *axis_headers(axes, [*fixed, *headers]), *fixed[4:], *headers],
        (
            [
                *(table.file, table.benchmark, table.device_id, table.device),
                *map(row.axes.get, axes),
                *(truth[row.skip_reason is not None], row.skip_reason),
                *map(row.values.get, figures),
            ]
            for table in tables
            for row in table.rows
        ),
    )


def _all_figures(tables: list[Table]) -> dict[str, Figure]:
    return {tag: figure for table in tables for tag, figure in table.figures.items()}


def _has_several_files(tables: list[Table]) -> bool:
    return len({table.file for table in tables}) > 1


def table_warnings(tables: list[Table]) -> list[str]:
    """A line for each failure, and one for each level of noise."""
    states = [
        (f"{table.benchmark} {label}".rstrip(), row)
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
        return value or ""
    if figure.hint == "sample_size":
        return f"{value:.0f}x"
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
    launches = ""
    if row.launch_bound:
        host, gpu = (units.format_quantity(seconds, "s") for seconds in row.launch_bound)
        launches = f"bound by its launches: {host} on the host, {gpu} on the GPU"
    return "; ".join(filter(None, [mark, launches, row.notes]))
