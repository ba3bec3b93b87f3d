"""Each kind of plot: what it reads, and the pages it becomes. Needs matplotlib."""

import heapq
from collections.abc import Iterable, Sequence
from functools import partial

from msgspec import Struct

from benchjson.analysis import points as point_analysis
from benchjson.analysis.comparison import Comparison
from benchjson.analysis.history.steps import harm
from benchjson.analysis.metrics import Metric, parse_metric
from benchjson.analysis.observations import (
    check_metric_is_recorded,
    file_warnings,
    observe,
)
from benchjson.analysis.points import Point
from benchjson.analysis.walltime import Level, WalltimeBy
from benchjson.api.compare import compare
from benchjson.api.history import read_history
from benchjson.api.inputs import Reader
from benchjson.api.walltime import walltime
from benchjson.errors import DeviceMismatchError, InputError, NothingToCompareError, UsageError
from benchjson.render.plots import rows
from benchjson.render.plots.canvas import Page
from benchjson.render.plots.histogram import histogram_pages
from benchjson.render.plots.history import PANELS_PER_PAGE, history_pages
from benchjson.render.plots.scaling import scaling_pages
from benchjson.render.plots.timeline import timeline_pages
from benchjson.results.selection import BenchmarkFilter, listing, parse_selection

MAX_PAGES = 40
_LEAST_HISTORY_PANELS = 2 * PANELS_PER_PAGE
_MOST_ROWS = MAX_PAGES * rows.ROWS_PER_PAGE


class Request(Struct):
    paths: Sequence[str]
    comparison: Comparison | None
    metric: str | None
    higher_is_better: bool | None
    along: str | None
    by: Level | None
    benchmarks: Iterable[BenchmarkFilter]
    axes: Iterable[str]
    ignore_devices: bool
    jobs: int | None
    warnings: list[str]


def fitting_pages(request: Request) -> tuple[str, list[Page]]:
    """The kind that tells most about this input, and its pages."""
    if request.by:
        return "walltime", walltime_pages(request)
    if not request.along and (request.comparison or len(request.paths) == 2):
        try:
            return "change", change_pages(request)
        except (NothingToCompareError, DeviceMismatchError):
            if request.comparison:
                raise
    points = read_points(request)
    benchmarks = point_analysis.grouped(points, lambda point: point.benchmark)
    if not (request.along or request.metric or any(map(point_analysis.sweep_axis, benchmarks))):
        states = point_analysis.with_samples(points)
        if sum(map(len, states)) == len(points):
            return "histogram", histogram_pages(states, point_analysis.histogram)
    return "scaling", scaling_pages(points, request.along)


def change_pages(request: Request) -> list[Page]:
    comparison = request.comparison
    if comparison is None:
        if len(request.paths) not in (0, 2):
            raise UsageError(f"--kind change needs two paths, not {len(request.paths)}: REF CMP")
        comparison = compare(
            *request.paths,
            metric=request.metric,
            higher_is_better=request.higher_is_better,
            benchmarks=request.benchmarks,
            axes=request.axes,
            ignore_devices=request.ignore_devices,
            jobs=request.jobs,
        )
        request.warnings += comparison.warnings
    changed = [row for row in comparison.rows if row.change is not None]
    if not changed:
        raise NothingToCompareError("no row that is shown was measured on both sides")
    if len(changed) > _MOST_ROWS:
        request.warnings.append(f"drew the {_MOST_ROWS} largest of {len(changed)} changes")
        changed = heapq.nlargest(_MOST_ROWS, changed, key=lambda row: abs(row.change or 0))
    return rows.change_pages(comparison, changed)


def bandwidth_pages(request: Request) -> list[Page]:
    points = point_analysis.shares_of_peak(read_points(request, point_analysis.SHARE_OF_PEAK))
    if not points:
        raise InputError(
            "no device states its peak bandwidth; try --kind scaling --metric bandwidth"
        )
    return rows.bar_pages(points)


def sample_pages(request: Request) -> list[Page]:
    states = point_analysis.with_samples(read_points(request, parse_metric(None)))
    if not states:
        raise InputError(
            "no selected state has its samples; write them with --jsonbin, keep each "
            ".json-bin folder beside its JSON, or try --kind scaling"
        )
    return histogram_pages(states, point_analysis.histogram)


def stamped_pages(request: Request) -> list[Page]:
    points = point_analysis.with_stamps(read_points(request, parse_metric(None)))
    if not points:
        raise InputError(
            "no selected state has time stamps; bench-run writes them, in a .json-stamps-bin "
            "folder that must stay beside the JSON"
        )
    return timeline_pages(points, point_analysis.trace)


def step_pages(request: Request) -> list[Page]:
    """States with steps come first. Of the others, a large suite shows only those asked for."""
    found, series = read_history(
        request.paths,
        request.metric,
        request.higher_is_better,
        benchmarks=request.benchmarks,
        axes=request.axes,
        jobs=request.jobs,
    )
    request.warnings += found.warnings
    series.sort(key=lambda one: max(map(harm, one.steps), default=(False, 0.0)), reverse=True)
    shown = max(sum(bool(one.steps) for one in series), _LEAST_HISTORY_PANELS)
    if len(series) > shown and not (request.benchmarks or request.axes):
        request.warnings.append(f"left out {len(series) - shown} states without a step; see -b")
        del series[shown:]
    return history_pages(found.runs, series)


def walltime_pages(request: Request) -> list[Page]:
    report = walltime(
        *request.paths,
        by=request.by or "state",
        sort="time",
        benchmarks=request.benchmarks,
        axes=request.axes,
        jobs=request.jobs,
    )
    assert isinstance(report, WalltimeBy)
    report.rows = [row for row in report.rows if row.times.walltime]
    if not report.rows:
        raise InputError(
            f"{listing(report.warnings or ['no walltime is recorded'])}; try --kind scaling"
        )
    request.warnings += report.warnings
    return rows.walltime_pages(report)


def read_points(request: Request, metric: Metric | None = None) -> list[Point]:
    if request.comparison:
        points = point_analysis.points_of_comparison(request.comparison)
    else:
        metric = metric or parse_metric(request.metric)
        selection = parse_selection(request.benchmarks, request.axes)
        reader = Reader(partial(observe, metric, extra="samples"), metric.needs_hints, request.jobs)
        files = reader.read_paths(request.paths, request.warnings)
        check_metric_is_recorded(metric, files)
        request.warnings += file_warnings(files)
        points = point_analysis.points_of_files(files, selection)
    if not points:
        raise InputError("no selected state has a measurement to draw")
    if request.along is None:
        return points
    kept = [point for point in points if request.along in point.axes]
    if not kept:
        names = listing(name for point in points for name in point.axes)
        raise UsageError(f"there is no axis {request.along!r} to plot along; the axes are: {names}")
    if len(kept) < len(points):
        others = listing(point.benchmark for point in points if request.along not in point.axes)
        request.warnings.append(f"left out for having no axis {request.along!r}: {others}")
    return kept
