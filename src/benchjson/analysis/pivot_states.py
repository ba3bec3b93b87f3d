"""Result files as pivot tables: which dimension goes where, and the speed-ups."""

import math
from collections.abc import Iterator, Sequence

from msgspec import Struct

from benchjson.analysis.matching import by_device, keyed
from benchjson.analysis.metrics import is_better_when_higher
from benchjson.analysis.observations import Observation, Observations
from benchjson.analysis.pivot import Cell, Key, PivotTable, Placed, arrange, rank_cells
from benchjson.errors import UsageError
from benchjson.results import tags
from benchjson.results.axis_syntax import AxisSpec, exact_spec
from benchjson.results.discovery import short_names
from benchjson.results.selection import Selection, listing
from benchjson.results.view import Axes
from benchjson.stats.precision import NOISY_IQR, figures_of_summary

BENCHMARK, DEVICE, FILE = _OWN_DIMENSIONS = ("benchmark", "device", "file")
MAX_CELLS = 5_000_000  # unrelated rows and columns multiply into a table of blanks


class Layout(Struct):
    rows: list[str]
    columns: list[str]
    group: list[str]
    baseline: str | None
    higher_is_better: bool | None

    @property
    def named(self) -> list[str]:
        return [*self.rows, *self.columns, *self.group]


class _Item(Struct, gc=False):
    where: Axes  # its axes and our own dimensions
    state: Observation
    repeat: int
    source: str | None
    hint: str | None


def pivot_tables(
    files: list[Observations], selection: Selection, layout: Layout, warnings: list[str]
) -> list[PivotTable]:
    selection.check_all_used(
        [(s.benchmark, s.benchmark_index, s.axes) for file in files for s in file.states]
    )
    items = list(_items(files, selection))
    _check_names(layout, items)
    baseline = None if layout.baseline is None else _find_baseline(layout, items)
    if baseline and baseline.name not in layout.named:
        layout.columns.append(baseline.name)

    by_title: dict[str | None, list[_Item]] = {}
    for item in items:
        title = None if BENCHMARK in layout.named else item.state.benchmark
        by_title.setdefault(title, []).append(item)
    tables = []
    for title, members in by_title.items():
        kinds = list(dict.fromkeys(item.hint for item in members if item.source))
        for kind in kinds:  # a table has one unit; states without a value join the first
            own = [item for item in members if (item.hint if item.source else kinds[0]) == kind]
            tables.append(_table(title, own, layout, baseline, warnings))
        if not kinds:
            warnings.append(f"left out {title or 'everything'}: no state has the metric")
    if not tables:
        raise UsageError("no selected state has a value for the metric; choose another --metric")
    return tables


def _items(files: list[Observations], selection: Selection) -> Iterator[_Item]:
    for name, file in zip(short_names([file.path for file in files]), files, strict=True):
        names = [device.name for device in file.devices.values()]
        for device_id, states in by_device(file).items():
            device = file.device_name(device_id)
            if names.count(device) > 1:
                device = f"[{device_id}] {device}"
            for key, state in keyed(states).items():
                if selection.holds(state.benchmark, state.benchmark_index, state.axes):
                    where: Axes = {FILE: name, BENCHMARK: state.benchmark, DEVICE: device}
                    for axis, value in state.axes.items():
                        where[f"axis:{axis}" if axis in _OWN_DIMENSIONS else axis] = value
                    source = next((s for s, e in state.estimates.items() if e.statistics), None)
                    yield _Item(where, state, key[2], source, file.hints.get(source or ""))


def _check_names(layout: Layout, items: list[_Item]) -> None:
    known = {name: None for item in items for name in item.where}
    for name in layout.named:
        if name not in known:
            raise UsageError(
                f"there is no axis {name!r} to pivot by; choose from: {listing(known)}"
            )
        if layout.named.count(name) > 1:
            raise UsageError(f"{name!r} is named twice; give it to --rows, --columns or --group")


def _find_baseline(layout: Layout, items: list[_Item]) -> AxisSpec:
    """VALUE, looked for in the columns first, or NAME=VALUE."""
    text = layout.baseline or ""
    values: dict[str, dict[str | int | float, None]] = {}
    for item in items:
        for name, value in item.where.items():
            values.setdefault(name, {})[value] = None
    name, _, value = text.partition("=")
    others = [name for name in values if name not in layout.named and len(values[name]) > 1]
    choices = [
        [exact_spec(n, text) for n in names] for names in (layout.columns, layout.named, others)
    ]
    choices.append([exact_spec(name, value)] if name in values else [])
    for specs in choices:
        found = [spec for spec in specs if any(_is(spec, v) for v in values[spec.name])]
        if len(found) > 1:
            raise UsageError(
                f"--baseline {text!r} is a value of {listing(s.name for s in found)}; "
                f"write --baseline {found[0].name}={text}"
            )
        if found:
            return found[0]
    offers = (f"{n} takes {listing(values[n])}" for n in layout.columns or layout.named or others)
    raise UsageError(
        f"--baseline {text!r} is no value here; {'; '.join(offers) or 'nothing varies'}"
    )


def _is(spec: AxisSpec, value: str | int | float | None) -> bool:
    if spec.name == FILE and spec.texts[0].replace("\\", "/").endswith(f"/{value}"):
        return True  # the path as it was typed
    return value is not None and spec.matches(value)


def _table(
    title: str | None,
    items: list[_Item],
    layout: Layout,
    baseline: AxisSpec | None,
    warnings: list[str],
) -> PivotTable:
    present = {name: None for item in items for name in item.where}
    rest = [
        name
        for name in present
        if name not in layout.named and len({item.where.get(name) for item in items}) > 1
    ]
    # Where a named dimension already says the other, that one would only keep cells apart.
    for named, other in ((FILE, DEVICE), (FILE, "env"), *((name, FILE) for name in layout.named)):
        pairs = {(item.where.get(named), item.where.get(other)) for item in items}
        if named in layout.named and other in rest and len(pairs) == len(dict(pairs)):
            rest.remove(other)
            if other == DEVICE:
                devices = listing(item.where[DEVICE] for item in items)
                warnings.append(f"the files ran on different devices: {devices}")
    group_by, row_by, column_by = (
        [name for name in names if name in present]
        for names in (layout.group, [*layout.rows, *rest], layout.columns)
    )
    measured = [(item, item.state.estimates[item.source]) for item in items if item.source]
    first, estimate = measured[0]
    # Slow spells drag a CPU's mean, and timer ticks move a GPU's median.
    by_median = all(e.behaviour == "cpu" and "median" in e.statistics for _, e in measured)
    statistic = "median" if by_median else next(iter(estimate.statistics))
    sources = list(dict.fromkeys(item.source or "" for item, _ in measured))
    metric = sources[0] if len(sources) == 1 else tags.CPU_ONLY
    unit = tags.UNIT_OF_HINT.get(first.hint or "")
    table = PivotTable(title, metric, statistic, unit, group_by, row_by, column_by)
    table.pow2_axes = tuple({axis: None for item in items for axis in item.state.pow2_axes})
    table.higher_is_better = bool(
        layout.higher_is_better or is_better_when_higher(sources[0], first.hint)
    )

    def key(item: _Item, names: Sequence[str]) -> Key:
        return tuple(map(item.where.get, names))

    placed = [
        Placed(key(item, group_by), key(item, row_by), key(item, column_by), _cell(item, statistic))
        for item in items
    ]
    if len({(p.group, p.row) for p in placed}) * len({p.column for p in placed}) > MAX_CELLS:
        raise UsageError(f"the table would have over {MAX_CELLS} cells; choose other --columns")
    arrange(table, placed)
    rank_cells(table, "row" if len(table.columns) > 1 else "column")
    if baseline:
        others = [name for name in (*group_by, *row_by, *column_by) if name != baseline.name]
        settings = [(key(item, others), item.repeat) for item in items]
        are_bases = [_is(baseline, item.where.get(baseline.name)) for item in items]
        _add_speedups([p.cell for p in placed], settings, are_bases, table.higher_is_better)
    return table


def _add_speedups(
    cells: list[Cell], settings: Sequence[object], are_bases: list[bool], higher_is_better: bool
) -> None:
    bases = {
        s: cell.value
        for s, cell, is_base in zip(settings, cells, are_bases, strict=True)
        if is_base
    }
    for setting, cell in zip(settings, cells, strict=True):
        base, value = bases.get(setting), cell.value
        if base and value and base > 0 and value > 0:
            ratio = value / base if higher_is_better else base / value
            cell.speedup = ratio if 0 < ratio < math.inf else None


def _cell(item: _Item, statistic: str) -> Cell:
    state = item.state
    if item.source is None:
        failed = tags.is_failure(state.skip_reason)
        return Cell(None, remark="FAILED" if failed else "skipped" if state.skip_reason else None)
    estimate = state.estimates[item.source]
    value = estimate.statistics.get(statistic, next(iter(estimate.statistics.values())))
    if not math.isfinite(value):
        return Cell(None, remark=str(value))
    noise = estimate.noise if estimate.noise is not None and estimate.noise < math.inf else None
    spread = None if noise is None or estimate.behaviour == "exact" else state.spread
    cell = Cell(value, figures_of_summary(estimate.samples, spread, noise))
    if spread is not None:
        cell.spread = spread if spread >= NOISY_IQR else None
    elif noise is not None and noise >= NOISY_IQR:
        cell.noise = noise
    return cell
