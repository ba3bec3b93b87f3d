"""A result's visible figures, as one table per benchmark and device."""

import math
from collections.abc import Callable
from operator import attrgetter

from msgspec import Struct

from benchjson.errors import Warnings
from benchjson.paths import printable_path
from benchjson.results import tags
from benchjson.results.headline import headline
from benchjson.results.identity import grouped, used_devices
from benchjson.results.kernels import COUNTERS, by_kernel, short_names
from benchjson.results.metrics import parse_metric, read_estimate, relative_iqr
from benchjson.results.model import Result, Scalar, Summary
from benchjson.results.selection import Selection
from benchjson.results.view import Axes, StateView, benchmark_views, positive, pow2_axes

[_CPU_TIME] = parse_metric(tags.CPU_ONLY).sources
_KERNEL_MEAN = f"{tags.KERNEL}/mean"
_LAUNCH_BOUND = 1.5  # times the GPU's time; a call that waits for the GPU takes a little more


class Figure(Struct, frozen=True):
    """A column."""

    tag: str
    name: str
    hint: str | None


class TableRow(Struct, gc=False):
    axes: Axes
    values: dict[str, Scalar | None]  # by tag; JSON has null for what is not finite
    skip_reason: str | None
    relative_iqr: float | None
    notes: str | None
    # Only where the headline figure is not the mean: its statistic, and the rates over it by tag.
    headline: str | None = None
    headline_rates: dict[str, float] | None = None
    # Only for a call that is bound by its launches: its time on the host, and on the GPU.
    launch_bound: tuple[float, float] | None = None


class Table(Struct):
    benchmark: str
    device: str
    device_id: int | None
    pow2_axes: tuple[str, ...]
    figures: dict[str, Figure]  # by tag
    rows: list[TableRow]
    file: str = ""
    index: int = 0  # the benchmark's


class Tables(Struct):
    """bench-table without a pivot. Its JSON form is schemas/table.schema.json."""

    tables: list[Table]
    warnings: list[str]


class FileTables(Struct):
    path: str
    tables: list[Table]
    unfinished: bool


class Run(Struct):
    """A finished run."""

    path: str
    result: Result[Summary]
    tables: list[Table]
    failed: int  # states
    warnings: list[str] = []


class ListedState(Struct, gc=False):
    benchmark: str
    index: int
    device: str
    axes: Axes
    pow2_axes: list[str]
    tags: list[str]


class StateList(Struct):
    """What a run would measure. Its JSON form is schemas/list.schema.json."""

    states: list[ListedState]


_KERNEL_FIGURES = {
    figure.tag: figure
    for figure in (
        Figure("kernel", "Kernel", None),
        Figure("calls", "Calls", None),
        Figure("time", "Time", "duration"),
        Figure("share", "Share", "percentage"),
        *(Figure(metric, own.column, own.hint) for metric, own in COUNTERS.items()),
    )
}


def file_tables(path: str, result: Result[Summary], with_hidden: bool = False) -> FileTables:
    return _tables(path, result, lambda view, figures: [_row(view, figures, with_hidden)])


def _tables(
    path: str,
    result: Result[Summary],
    rows_of: Callable[[StateView, dict[str, Figure]], list[TableRow]],
) -> FileTables:
    devices = used_devices(result)
    tables: list[Table] = []
    for index, benchmark, views in benchmark_views(path, result):
        for own in grouped(views, attrgetter("device_id")):
            device, figures = own[0].device_id, dict[str, Figure]()
            rows = [row for view in own for row in rows_of(view, figures)]
            names = benchmark.name, devices[device].name, device, pow2_axes(benchmark)
            tables.append(Table(*names, figures, rows, printable_path(path), index))
    return FileTables(path, tables, result.unfinished)


def select_tables(files: list[FileTables], selection: Selection, warnings: Warnings) -> Tables:
    tables = [table for file in files for table in file.tables]
    if selection.scopes:
        selection.check_all_used(
            [(t.benchmark, t.index, row.axes) for t in tables for row in t.rows]
        )
        for t in tables:
            t.rows = [row for row in t.rows if selection.holds(t.benchmark, t.index, row.axes)]
    for file in files:
        if file.unfinished:
            warnings.unfinished(file.path)
    return Tables([table for table in tables if table.rows], warnings.texts())


def _row(view: StateView, figures: dict[str, Figure], with_hidden: bool) -> TableRow:
    values: dict[str, Scalar | None] = {}
    for tag, summary in view.summaries.items():
        if (with_hidden or not summary.hide) and (value := view.value(tag)) is not None:
            values[tag] = value
            if tag not in figures:
                figures[tag] = Figure(
                    tag, summary.name or tag, tags.known_hint(tag) or summary.hint
                )
    notes = view.value(tags.NOTES)
    row = TableRow(
        view.axes(),
        values,
        view.skip_reason,
        relative_iqr(view),
        None if notes is None else str(notes),
    )
    time = _CPU_TIME.statistics[0][1] in view.summaries and read_estimate(view, _CPU_TIME, False)
    if time and "mean" in time.statistics and (statistic := headline(time)) != "mean":
        row.headline = statistic
        if speedup := positive(time.statistics["mean"] / (time.statistics[statistic] or math.nan)):
            rates = {tag: values.get(tag) for tag in tags.RATES}
            row.headline_rates = {t: r * speedup for t, r in rates.items() if isinstance(r, float)}
    if kernel := positive(view.number(_KERNEL_MEAN)):
        row.headline = "kernel time"
        rates = {tag: view.number(own) for tag, own in tags.OVER_KERNEL_TIME.items()}
        row.headline_rates = {t: r for t, r in rates.items() if isinstance(r, float)} or None
    if launch := positive(view.number(tags.LAUNCH_TIME)):
        on_gpu = kernel or positive(view.number(f"{tags.COLD_GPU}/mean"))
        row.launch_bound = (launch, on_gpu) if on_gpu and launch > _LAUNCH_BOUND * on_gpu else None
    return row


def kernel_tables(path: str, result: Result[Summary]) -> FileTables:
    """As `file_tables`, but with a row for each kernel of each state, the longest first."""
    return _tables(path, result, _kernel_rows)


def _kernel_rows(view: StateView, figures: dict[str, Figure]) -> list[TableRow]:
    kernels = by_kernel(view.summaries)
    kernels.sort(key=lambda own: -(positive(view.number(own["time"])) or 0.0))
    names = [view.summaries[own["time"]].name or "" for own in kernels]
    times = [positive(view.number(own["time"])) or 0.0 for own in kernels]
    rows, total = [], sum(times) or math.inf
    for own, short, name, time in zip(kernels, short_names(names), names, times, strict=True):
        calls = view.number(own.get("calls", ""))
        values: dict[str, Scalar | None] = {
            "kernel": short,
            "calls": int(calls) if calls and calls.is_integer() else calls,
            "time": time,
            "share": time / total,
        }
        values |= {metric: view.value(own[metric]) for metric in COUNTERS if metric in own}
        figures |= {figure: _KERNEL_FIGURES[figure] for figure in values}
        rows.append(TableRow(view.axes(), values | {"name": name}, None, None, None))
    return rows
