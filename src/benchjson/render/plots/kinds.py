"""The pages of each kind of plot, from what was read for it."""

import heapq
import re
from operator import attrgetter

from benchjson.analysis.comparison import Comparison
from benchjson.analysis.history import History, harm
from benchjson.analysis.panels import Arrangement
from benchjson.analysis.plotted import marks_of, sweep_axis, with_samples, with_stamps
from benchjson.analysis.ratios import Ratios, as_speedup
from benchjson.analysis.series import Series
from benchjson.analysis.walltime import WalltimeBy, longest
from benchjson.errors import InputError, NothingToCompareError, Warnings, some_of
from benchjson.render.plots import rows
from benchjson.render.plots.canvas import Page
from benchjson.render.plots.heatmap import heatmap_pages
from benchjson.render.plots.history import PANELS_PER_PAGE, history_pages
from benchjson.render.plots.output import MAX_PAGES, Documents
from benchjson.render.plots.samples import histogram_pages, timeline_pages
from benchjson.render.plots.scaling import scaling_pages
from benchjson.results import tags
from benchjson.results.identity import grouped
from benchjson.results.observations import Observation

_LEAST_HISTORY_PANELS = 2 * PANELS_PER_PAGE
_MOST_ROWS = MAX_PAGES * rows.ROWS_PER_PAGE
_TEMPLATE_FIELD = re.compile(r"\{(benchmark|device|axis|pair)\}")


def is_template(output: str | None) -> bool:
    return bool(output and _TEMPLATE_FIELD.search(output))


def fitting_kind(points: list[Observation]) -> str:
    """A histogram if all have samples and there is no axis to sweep."""
    swept = any(map(sweep_axis, grouped(points, attrgetter("benchmark"))))
    sampled = sum(map(len, with_samples(points))) == len(points)
    return "histogram" if sampled and not swept else "scaling"


def state_documents(
    kind: str,
    points: list[Observation],
    chosen: Arrangement,
    output: str | None,
    warnings: Warnings,
) -> Documents:
    if kind == "heatmap":
        return {output: heatmap_pages(marks_of(points), chosen, None, warnings)}
    if kind == "bandwidth":
        if shares := [point for point in points if point.measured.source == tags.UTILIZATION]:
            return {output: rows.bar_pages(marks_of(shares), chosen)}
        raise InputError(
            "no device states its peak bandwidth; try --kind scaling --metric bandwidth"
        )
    if kind == "histogram":
        if states := with_samples(points):
            return {output: histogram_pages([p for own in states for p in own], chosen)}
        raise InputError(
            "no selected state has its samples; write them with --jsonbin, keep each "
            ".json-bin folder beside its JSON, or try --kind scaling"
        )
    if kind == "timeline":
        if stamped := with_stamps(points):
            return {output: timeline_pages(stamped)}
        raise InputError(
            "no selected state has time stamps; bench-run writes them, in a .json-stamps-bin "
            "folder that must stay beside the JSON"
        )
    devices = list(dict.fromkeys(point.device_id for point in points))

    def path_of(point: Observation) -> str | None:
        return output and _fill(output, point, chosen.along, devices.index(point.device_id))

    return {
        path_of(own[0]): scaling_pages(marks_of(own), chosen) for own in grouped(points, path_of)
    }


def ratio_pages(kind: str, ratios: Ratios, chosen: Arrangement, warnings: Warnings) -> list[Page]:
    if kind == "heatmap":
        return heatmap_pages(ratios.marks, chosen, ratios.baseline, warnings)
    return scaling_pages(list(map(as_speedup, ratios.marks)), chosen, ratios.baseline)


def comparison_pages(comparison: Comparison, warnings: Warnings) -> list[Page]:
    changed = [row for row in comparison.rows if row.change is not None]
    if not changed:
        raise NothingToCompareError("no row that is shown was measured on both sides")
    if len(changed) > _MOST_ROWS:
        warnings.add("left out", f"drew the {_MOST_ROWS} largest of {len(changed)} changes")
        changed = heapq.nlargest(_MOST_ROWS, changed, key=lambda row: abs(row.change or 0))
    return rows.change_pages(comparison, changed)


def step_pages(
    history: History, series: list[Series], filtered: bool, warnings: Warnings
) -> list[Page]:
    """States with steps come first. Of the others, a large suite shows only those asked for."""
    series.sort(key=lambda one: max(map(harm, one.steps), default=(False, 0.0)), reverse=True)
    shown = max(sum(bool(one.steps) for one in series), _LEAST_HISTORY_PANELS)
    if len(series) > shown and not filtered:
        warnings.add("left out", f"left out {len(series) - shown} states without a step; see -b")
        del series[shown:]
    return history_pages(history.runs, series)


def longest_pages(report: WalltimeBy) -> list[Page]:
    report.rows = longest([row for row in report.rows if row.times.walltime], None)
    if not report.rows:
        raise InputError(
            f"{some_of(report.warnings or ['no walltime is recorded'])}; try --kind scaling"
        )
    return rows.walltime_pages(report)


def _fill(template: str, point: Observation, along: str | None, pair: int) -> str:
    values = {
        "benchmark": point.benchmark,
        "device": point.device_id or 0,
        "axis": along,
        "pair": pair,
    }
    # Names come from files, so they must not be able to choose a directory.
    return _TEMPLATE_FIELD.sub(
        lambda field: re.sub(r"[^\w-]+", "_", str(values[field[1]])).strip("_-")[:100] or "value",
        template,
    )
