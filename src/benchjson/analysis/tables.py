"""A result's visible figures, as one table per benchmark and device."""

from msgspec import Struct

from benchjson.analysis.observations import CPU_NAME
from benchjson.results import tags
from benchjson.results.model import Result, Scalar, Summary
from benchjson.results.view import Axes, StateView, benchmark_views, pow2_axes

# IQR / median above which a state's samples deserve a warning, and a stronger one.
NOISY_IQR = 0.10
VERY_NOISY_IQR = 0.25


class Figure(Struct, frozen=True):
    """A column."""

    tag: str
    name: str
    hint: str | None


class TableRow(Struct, gc=False):
    axes: Axes
    values: dict[str, Scalar]  # by tag
    skip_reason: str | None
    relative_iqr: float | None
    notes: str | None


class Table(Struct):
    benchmark: str
    device: str
    device_id: int | None
    pow2_axes: tuple[str, ...]
    figures: dict[str, Figure]  # by tag
    rows: list[TableRow]


class Run(Struct):
    """A finished run."""

    path: str
    result: Result[Summary]
    tables: list[Table]
    failed: int  # states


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


def result_tables(path: str, result: Result[Summary]) -> list[Table]:
    names = {device.id: device.name for device in result.devices or ()}
    tables: list[Table] = []
    for _, benchmark, views in benchmark_views(path, result):
        by_device: dict[int | None, Table] = {}
        for view in views:
            if (device := view.device_id) not in by_device:
                name = CPU_NAME if device is None else names.get(device, f"Device {device}")
                by_device[device] = Table(
                    benchmark.name, name, device, pow2_axes(benchmark), {}, []
                )
            by_device[device].rows.append(_row(view, by_device[device].figures))
        tables += by_device.values()
    return tables


def _row(view: StateView, figures: dict[str, Figure]) -> TableRow:
    values: dict[str, Scalar] = {}
    for tag, summary in view.summaries.items():
        if not summary.hide and (value := view.value(tag)) is not None:
            values[tag] = value
            if tag not in figures:
                figures[tag] = Figure(
                    tag, summary.name or tag, tags.known_hint(tag) or summary.hint
                )
    iqr = view.number(f"{tags.COLD_GPU}/iqr/relative") or view.number(
        f"{tags.CPU_ONLY}/iqr/relative"
    )
    notes = view.value(tags.NOTES)
    return TableRow(
        view.axes(), values, view.skip_reason, iqr, None if notes is None else str(notes)
    )
