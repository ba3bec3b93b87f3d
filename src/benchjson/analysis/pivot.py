"""Figures arranged in rows and columns, for bench-table and for `Compare`.

The JSON form is schemas/pivot.schema.json.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from operator import attrgetter
from typing import Literal

from msgspec import Struct

from benchjson.analysis.direction import chosen_direction
from benchjson.errors import UsageError, Warnings, some_of
from benchjson.paths import short_names
from benchjson.results import tags
from benchjson.results.headline import headline, shared_headline
from benchjson.results.identity import grouped
from benchjson.results.model import Scalar
from benchjson.results.observations import Observation, Observations
from benchjson.results.selection import AxisSpec, Selection, exact_spec
from benchjson.results.view import Axes, positive
from benchjson.stats.evidence import Estimate
from benchjson.stats.summary import NOISY_IQR, figures_of_summary

Key = tuple[Scalar | None, ...]  # a value per dimension; None where a state lacks the axis
Rank = Literal["best", "good", "bad", "worst"]
Ranking = Literal["row", "column"]

# How many times the best a cell may be, or must be, for each rank.
_BEST, _GOOD, _BAD, _WORST = 1.01, 1.1, 2.0, 5.0

BENCHMARK, DEVICE, FILE = _OWN_DIMENSIONS = ("benchmark", "device", "file")
MAX_CELLS = 5_000_000  # unrelated rows and columns multiply into a table of blanks


class Cell(Struct, gc=False):
    value: float | None
    figures: int = 4  # significant ones
    spread: float | None = None  # IQR / median, where that is large
    noise: float | None = None  # stdev / mean, where that is large and there is no IQR
    speedup: float | None = None  # above 1 is better than the baseline
    rank: Rank | None = None
    remark: str | None = None  # why there is no value
    statistic: str | None = None  # that `value` is


class PivotEntry(Struct, gc=False):
    group: Key
    row: Key
    column: Key
    cell: Cell


class PivotRow(Struct, gc=False):
    group: Key
    key: Key
    repeat: int  # counts states that have the same group, row and column
    cells: list[Cell | None]


class PivotTable(Struct):
    """All its values have one unit. Rows of a group are adjacent."""

    title: str | None
    metric: str
    statistic: str  # of its first cell; each cell names its own
    unit: str | None
    group_by: list[str]
    row_by: list[str]
    column_by: list[str]
    columns: list[Key] = []
    rows: list[PivotRow] = []
    higher_is_better: bool = False
    pow2_axes: tuple[str, ...] = ()

    def cells(self) -> list[Cell]:
        return [cell for row in self.rows for cell in row.cells if cell]


class Pivot(Struct):
    tables: list[PivotTable]
    baseline: str | None = None
    trim: bool = False
    warnings: list[str] = []


def arrange(table: PivotTable, entries: Sequence[PivotEntry]) -> None:
    """Groups, rows and columns keep their order of first use. No cell replaces another."""
    indices = {key: index for index, key in enumerate(dict.fromkeys(p.column for p in entries))}
    groups: dict[Key, dict[Key, list[PivotRow]]] = {}
    uses: dict[tuple[Key, Key, Key], int] = {}
    for item in entries:
        repeats = groups.setdefault(item.group, {}).setdefault(item.row, [])
        taken = uses.get(where := (item.group, item.row, item.column), 0)
        uses[where] = taken + 1
        if taken == len(repeats):
            repeats.append(PivotRow(item.group, item.row, taken + 1, [None] * len(indices)))
        repeats[taken].cells[indices[item.column]] = item.cell
    table.columns = list(indices)
    table.rows = [row for rows in groups.values() for repeats in rows.values() for row in repeats]


def rank_cells(table: PivotTable, along: Ranking, slack: float = 0.0) -> None:
    """Within each row, or each column of a group. A cell within `slack` of the best is best too."""
    lines: Iterable[Sequence[Cell | None]] = (row.cells for row in table.rows)
    if along == "column":
        groups = grouped(table.rows, attrgetter("group"))
        lines = (c for rows in groups for c in zip(*(row.cells for row in rows), strict=True))
    for line in lines:
        costs = [
            (cell, 1 / cell.value if table.higher_is_better else cell.value)
            for cell in line
            if cell and cell.value and cell.value > 0
        ]
        best = min((cost for _, cost in costs), default=0.0)
        for cell, cost in costs:
            if cost <= max(best * _BEST, best + slack):
                cell.rank = "best"
            elif cost <= best * _GOOD:
                cell.rank = "good"
            elif cost >= best * _BAD:
                cell.rank = "worst" if cost >= best * _WORST else "bad"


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


def pivot_tables(
    files: list[Observations], selection: Selection, layout: Layout, warnings: Warnings
) -> list[PivotTable]:
    items = selection.keep(list(_items(files)), lambda item: item.state.filtered_by)
    _check_names(layout, items)
    baseline = None if layout.baseline is None else find_baseline(layout, (i.where for i in items))
    if baseline and baseline.name not in layout.named:
        layout.columns.append(baseline.name)

    titled = BENCHMARK not in layout.named
    tables = []
    for members in grouped(items, lambda item: titled and item.state.benchmark):
        title = members[0].state.benchmark if titled else None
        used = list({e.unit: None for item in members if (e := item.state.estimate)})
        for unit in used:  # a table has one; states without a value join the first
            own = [i for i in members if (e.unit if (e := i.state.estimate) else used[0]) == unit]
            tables.append(_table(title, own, layout, baseline, warnings))
        if not used:
            warnings.add("left out", f"left out {title or 'everything'}: no state has the metric")
    if not tables:
        raise UsageError("no selected state has a value for the metric; choose another --metric")
    return tables


def _items(files: list[Observations]) -> Iterator[_Item]:
    for name, file in zip(short_names([file.path for file in files]), files, strict=True):
        names = [device.name for device in file.devices.values()]
        for states in grouped(file.states, attrgetter("device_id")):
            device = states[0].device
            if names.count(device) > 1:
                device = f"[{states[0].device_id}] {device}"
            for state in states:
                where: Axes = {FILE: name, BENCHMARK: state.benchmark, DEVICE: device}
                for axis, value in state.axes.items():
                    where[f"axis:{axis}" if axis in _OWN_DIMENSIONS else axis] = value
                yield _Item(where, state)


def _check_names(layout: Layout, items: list[_Item]) -> None:
    known = {name: None for item in items for name in item.where}
    for name in layout.named:
        if name not in known:
            raise UsageError(
                f"there is no axis {name!r} to pivot by; choose from: {some_of(known)}"
            )
        if layout.named.count(name) > 1:
            raise UsageError(f"{name!r} is named twice; give it to --rows, --columns or --group")


def find_baseline(layout: Layout, places: Iterable[Axes]) -> AxisSpec:
    """VALUE, looked for in the columns first, or NAME=VALUE."""
    text = layout.baseline or ""
    values: dict[str, dict[str | int | float, None]] = {}
    for where in places:
        for name, value in where.items():
            values.setdefault(name, {})[value] = None
    name, _, value = text.partition("=")
    others = [name for name in values if name not in layout.named and len(values[name]) > 1]
    choices = [
        [exact_spec(n, text) for n in names] for names in (layout.columns, layout.named, others)
    ]
    choices.append([exact_spec(name, value)] if name in values else [])
    for specs in choices:
        found = [spec for spec in specs if any(is_baseline(spec, v) for v in values[spec.name])]
        if len(found) > 1:
            raise UsageError(
                f"--baseline {text!r} is a value of {some_of(s.name for s in found)}; "
                f"write --baseline {found[0].name}={text}"
            )
        if found:
            return found[0]
    offers = (f"{n} takes {some_of(values[n])}" for n in layout.columns or layout.named or others)
    raise UsageError(
        f"--baseline {text!r} is no value here; {'; '.join(offers) or 'nothing varies'}"
    )


def is_baseline(spec: AxisSpec, value: str | int | float | None) -> bool:
    if spec.name == FILE and spec.texts[0].replace("\\", "/").endswith(f"/{value}"):
        return True  # the path as it was typed
    return value is not None and spec.matches(value)


def _table(
    title: str | None,
    items: list[_Item],
    layout: Layout,
    baseline: AxisSpec | None,
    warnings: Warnings,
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
                devices = some_of(item.where[DEVICE] for item in items)
                warnings.add("unlike sides", f"the files ran on different devices: {devices}")
    group_by, row_by, column_by = (
        [name for name in names if name in present]
        for names in (layout.group, [*layout.rows, *rest], layout.columns)
    )
    cells = [_cell(item.state) for item in items]
    measured = [item.state.estimate for item in items if item.state.estimate]
    first, sources = measured[0], {estimate.source for estimate in measured}
    metric = first.source if len(sources) == 1 else tags.CPU_ONLY
    table = PivotTable(title, metric, headline(first), first.unit, group_by, row_by, column_by)
    table.pow2_axes = tuple({axis: None for item in items for axis in item.state.pow2_axes})
    table.higher_is_better = chosen_direction(
        layout.higher_is_better, first.source, first.unit, warnings if baseline else Warnings()
    )

    def key(item: _Item, names: Sequence[str]) -> Key:
        return tuple(map(item.where.get, names))

    entries = [
        PivotEntry(key(item, group_by), key(item, row_by), key(item, column_by), cell)
        for item, cell in zip(items, cells, strict=True)
    ]
    if len({(p.group, p.row) for p in entries}) * len({p.column for p in entries}) > MAX_CELLS:
        raise UsageError(f"the table would have over {MAX_CELLS} cells; choose other --columns")
    arrange(table, entries)
    rank_cells(table, "row" if len(table.columns) > 1 else "column")
    if baseline:
        others = [name for name in (*group_by, *row_by, *column_by) if name != baseline.name]
        settings = [(key(item, others), item.state.repeat) for item in items]
        bases = {
            setting: item.state.estimate
            for setting, item in zip(settings, items, strict=True)
            if is_baseline(baseline, item.where.get(baseline.name))
        }
        for setting, item, cell in zip(settings, items, cells, strict=True):
            _add_speedup(cell, item.state.estimate, bases.get(setting), table.higher_is_better)
    return table


def _add_speedup(
    cell: Cell, own: Estimate | None, base: Estimate | None, higher_is_better: bool
) -> None:
    """By the statistic that a verdict on the two would take."""
    if own and base and (statistic := shared_headline(base, own)):
        before, after = positive(base.statistics[statistic]), positive(own.statistics[statistic])
        if before and after:
            cell.statistic, cell.value = statistic, after
            cell.speedup = positive(after / before if higher_is_better else before / after)


def _cell(state: Observation) -> Cell:
    if (estimate := state.estimate) is None:
        failed = tags.is_failure(state.skip_reason)
        return Cell(None, remark="FAILED" if failed else "skipped" if state.skip_reason else None)
    value = estimate.statistics[statistic := headline(estimate)]
    if not math.isfinite(value):
        return Cell(None, remark=str(value))
    noise = estimate.noise if estimate.noise is not None and estimate.noise < math.inf else None
    spread = None if noise is None or estimate.behaviour == "exact" else state.spread
    cell = Cell(value, figures_of_summary(estimate.samples, spread, noise), statistic=statistic)
    if spread is not None:
        cell.spread = spread if spread >= NOISY_IQR else None
    elif noise is not None and noise >= NOISY_IQR:
        cell.noise = noise
    return cell
