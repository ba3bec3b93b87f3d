"""A panel per state: its runs in order, its levels, and the steps between them."""

from functools import partial
from itertools import pairwise

from matplotlib.axes import Axes

from benchjson.analysis.history import RunLabel
from benchjson.analysis.series import Series
from benchjson.render import units
from benchjson.render.history import series_name, short_name, step_cause
from benchjson.render.labels import metric_label
from benchjson.render.plots import canvas, ticks

PANELS_PER_PAGE = 8
_PANEL = (6.2, 2.7)
_TICKS = 4
_AXES_INCHES = 5.2
_MOST_LINES, _LINE = 5, 0.085  # of labels, and the share of the height that one takes
_KEY = "a dot is a run, and a grey line is the median between steps"


def history_pages(runs: list[RunLabel], series: list[Series]) -> list[canvas.Page]:
    one_device = len({one.device for one in series}) == 1
    caption = f"{series[0].device} · {_KEY}" if one_device else _KEY
    titles = (series_name(one) + ("" if one_device else f" · {one.device}") for one in series)
    panels = [partial(_draw, runs, *own) for own in zip(series, titles, strict=True)]
    return canvas.grid_pages(panels, (PANELS_PER_PAGE // 2, 2), _PANEL, caption)


def _draw(runs: list[RunLabel], series: Series, title: str, axes: Axes) -> None:
    axes.plot(series.runs, series.values, ".", color=canvas.BLUE, markersize=4)
    edges = [0, *series.positions, len(series.values)]
    for level, (start, end) in zip(series.levels, pairwise(edges), strict=True):
        span = series.runs[start] - 0.5, series.runs[end - 1] + 0.5
        axes.plot(span, [level] * 2, color=canvas.GREY, linewidth=1.5)
    lines = _mark_steps(series, len(runs), axes)
    low, high = axes.get_ylim()
    axes.set_ylim(low, low + (high - low) / (1 - lines * _LINE))
    axes.set_xlim(-1, len(runs))
    named = sorted({int((n + 0.5) * len(runs) / _TICKS) for n in range(_TICKS)})
    names = [
        canvas.shorten(short_name(runs[n].commit, runs[n].file, runs[n].uncommitted), 18)
        for n in named
    ]
    axes.set_xticks(named, names)
    ticks.label_quantities(axes.yaxis, series.unit, 6)
    axes.set_ylabel(canvas.wrap(metric_label(series.metric, series.statistic), 2.2))
    axes.set_title(canvas.wrap(title, _PANEL[0] - 0.8), loc="left")


def _mark_steps(series: Series, runs: int, axes: Axes) -> int:
    """Gives the lines that the labels take. If those run out, the smallest steps get none."""
    taken: list[list[tuple[float, float]]] = [[] for _ in range(_MOST_LINES)]
    steps = zip(series.positions, series.steps, strict=True)
    for position, step in sorted(steps, key=lambda own: -abs(own[1].change)):
        color = canvas.VERMILION if step.verdict == "SLOW" else canvas.GREEN
        color = canvas.GREY if step.machine else color
        name = canvas.shorten(step_cause(step), 22)
        text = f" {units.describe_change(step.change, series.unit, 1)} {name} "
        at, width = series.runs[position] - 0.5, canvas.inches_wide([text], 8) / _AXES_INCHES * runs
        start, end = (at, at + width) if at + width < runs else (at - width, at)
        free = (n for n, own in enumerate(taken) if all(b < start or end < a for a, b in own))
        line = next(free, _MOST_LINES)
        axes.axvline(at, ymax=1 - line * _LINE, color=color, linestyle="--", linewidth=1)
        if line < _MOST_LINES:
            taken[line].append((start, end))
            axes.text(
                at,
                1 - line * _LINE,
                text,
                transform=axes.get_xaxis_transform(),
                ha="left" if start == at else "right",
                va="top",
                color=color,
                fontsize=8,
                bbox={"facecolor": axes.get_facecolor(), "linewidth": 0, "pad": 0, "alpha": 0.8},
            )
    return sum(map(bool, taken))
