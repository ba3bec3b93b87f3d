"""A figure or a change over two axes. Panels with one unit share one range of colours."""

import math
from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap, LogNorm, Normalize

from benchjson.analysis.panels import Arrangement, Mark, dimension, families, place
from benchjson.analysis.pivot import BENCHMARK, DEVICE, FILE
from benchjson.analysis.plotted import sweep_axis
from benchjson.errors import UsageError, Warnings, some_of
from benchjson.render import units
from benchjson.render.plots import canvas, ticks
from benchjson.render.plots.naming import headline_label, split_shared, state_parts
from benchjson.results.identity import grouped

_PANEL = (7.4, 4.4)
_MOST_WRITTEN = (11, 20)  # columns and rows that leave room for a figure in each cell
_MOST_TICKS = 24
_MOST_CELLS = 250_000
_LEAST_RANGE = 1.1  # or noise would get the strongest colours
_NOT_AXES = (FILE, BENCHMARK, DEVICE)


class _Grid(NamedTuple):
    across: str
    down: str
    marks: list[Mark]


def heatmap_pages(
    marks: list[Mark], chosen: Arrangement, baseline: str | None, warnings: Warnings
) -> list[canvas.Page]:
    """With a `baseline`, the marks are ratios to it."""
    if len(chosen.series) > 1:
        raise UsageError("a heatmap has one axis for its rows; give --series one name")
    grids, flat = [], []
    for family in families(marks, chosen):
        for group in grouped(family, lambda m: BENCHMARK in chosen.series or m.point.benchmark):
            if found := _grids(group, chosen):
                grids += found
            else:
                flat.append(group[0].point.benchmark)
    if not grids:
        raise UsageError(
            f"a heatmap needs two axes that vary, and there are fewer in {some_of(flat)}; "
            "name them with --along and --series, or try --kind scaling"
        )
    if flat:
        warnings.add("left out", f"left out for not varying along two axes: {some_of(flat)}")
    panels = []
    for alike in grouped(grids, lambda grid: baseline or grid.marks[0].point.measured.unit):
        values = [mark.value for grid in alike for mark in grid.marks]
        panels += [
            partial(_draw, grid, _colour_range(values, baseline), baseline) for grid in alike
        ]
    return canvas.grid_pages(panels, (3, 2 if len(panels) > 2 else 1), _PANEL)


def _grids(marks: list[Mark], chosen: Arrangement) -> list[_Grid]:
    places = [place(mark.point) for mark in marks]
    sizes = {name: len({own.get(name) for own in places}) for name in places[0]}
    taken = [*chosen.series, *chosen.panels]
    along = chosen.along or sweep_axis([mark.point for mark in marks], taken)
    free = [
        n for n in sizes if sizes[n] > 1 and n not in (*_NOT_AXES, *taken, dimension(along or ""))
    ]
    free.sort(key=lambda name: -sizes[name])
    across = dimension(along) if along else free.pop(0) if free else None
    down = next(iter([*chosen.series, *free]), None)
    if not (across and down and all(across in own and down in own for own in places)):
        return []
    if sizes[across] * sizes[down] > _MOST_CELLS:
        raise UsageError(f"the heatmap would have over {_MOST_CELLS} cells; choose states with -a")

    def panel_of(item: tuple[Mark, dict[str, Any]]) -> object:
        shown = (across, down, DEVICE if down == FILE else "")
        return item[0].point.repeat, frozenset(p for p in item[1].items() if p[0] not in shown)

    groups = grouped(zip(marks, places, strict=True), panel_of)
    return [_Grid(across, down, [mark for mark, _ in group]) for group in groups]


def _colour_range(values: Sequence[float], baseline: str | None) -> tuple[float, float, bool]:
    """Its ends, and whether it is logarithmic."""
    if baseline is None:
        return min(values), max(values), ticks.needs_log(values)
    low, high = ticks.log_limits(values, 0)
    furthest = max(high, 1 / low, _LEAST_RANGE)
    return 1 / furthest, furthest, True


def _draw(
    grid: _Grid, colours: tuple[float, float, bool], baseline: str | None, axes: Axes
) -> None:
    points = [mark.point for mark in grid.marks]
    places, first = [place(point) for point in points], grid.marks[0]
    unit, label = first.point.measured.unit, headline_label(points)
    xs, ys = (
        _label(axis, name, [own[name] for own in places], name in first.point.pow2_axes)
        for axis, name in ((axes.xaxis, grid.across), (axes.yaxis, grid.down))
    )
    cells = [[math.nan] * len(xs) for _ in ys]
    spots = [(xs[own[grid.across]], ys[own[grid.down]]) for own in places]
    for mark, (x, y) in zip(grid.marks, spots, strict=True):
        cells[y][x] = mark.value
    shades: Any = "viridis"
    if baseline is not None:
        better_first = [canvas.BLUE, "#F4F4F4", canvas.VERMILION]
        order = -1 if first.higher_is_better else 1
        shades = LinearSegmentedColormap.from_list("change", better_first[::order])
    norm = (LogNorm if colours[2] else Normalize)(*colours[:2])
    mesh = axes.pcolormesh(range(len(xs) + 1), range(len(ys) + 1), cells, cmap=shades, norm=norm)
    axes.invert_yaxis()
    axes.grid(False)
    notes = []
    bar = axes.figure.colorbar(mesh, ax=axes)
    if baseline is None:
        ticks.label_quantities(bar.ax.yaxis, unit)
    else:
        ticks.label_ratios(bar.ax.yaxis, as_change=True)
        notes.append(f"change from {baseline}; blue is better")
    unproven = ("SAME", "UNSURE")
    if len(xs) <= _MOST_WRITTEN[0] and len(ys) <= _MOST_WRITTEN[1]:
        for mark, (x, y) in zip(grid.marks, spots, strict=True):
            text = ticks.change(mark.value) if baseline else ticks.quantity(mark.value, unit, 3)
            text = f"({text})" if mark.verdict in unproven else text
            red, green, blue, _ = mesh.cmap(norm(mark.value))
            axes.text(
                *(x + 0.5, y + 0.5, text.replace(" ", "\n") if len(xs) > 6 else text),
                color="black" if 0.3 * red + 0.6 * green + 0.1 * blue > 0.5 else "white",
                size=8 if len(xs) <= 8 else 6.5,
                ha="center",
                va="center",
                in_layout=False,
            )
        if any(mark.verdict in unproven for mark in grid.marks):
            notes.append("brackets mean SAME or UNSURE")
    bar.set_label(canvas.wrap(label, 3.6))
    lines = filter(None, [split_shared(state_parts(points))[0], "; ".join(notes)])
    axes.set_title("\n".join(canvas.wrap(line, 6.6, 2) for line in lines), loc="left")


def _label(axis: Any, name: str, values: list[Any], pow2: bool) -> dict[Any, int]:
    """Each value's row or column."""
    values = list(dict.fromkeys(values))
    if not any(isinstance(value, str) for value in values):
        values.sort()
    texts, step = units.axis_labels(values, pow2), math.ceil(len(values) / _MOST_TICKS)
    labels = [canvas.shorten(texts[value], 24) for value in values[::step]]
    crowded = axis.axis_name == "x" and len(labels) * (max(map(len, labels)) + 1) > 66
    positions = [number + 0.5 for number in range(0, len(values), step)]
    axis.set_ticks(positions, labels, rotation=90 * crowded)
    axis.set_label_text(canvas.wrap(name, 3.5, 1))
    return {value: number for number, value in enumerate(values)}
