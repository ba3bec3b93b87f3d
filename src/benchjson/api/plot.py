"""`benchjson.plot`. matplotlib is imported only once the request is known to be sound."""

import os
from collections.abc import Iterable
from typing import TYPE_CHECKING, NamedTuple, cast, get_args

from benchjson import deps
from benchjson.analysis import ratios
from benchjson.analysis.comparison import Comparison
from benchjson.analysis.panels import Arrangement, check_names
from benchjson.analysis.plotted import (
    SHARE_OF_PEAK,
    states_of_comparison,
    states_of_files,
    with_axis,
)
from benchjson.analysis.roofline import BOTH_RATES, Peaks, given_peaks, placed_states
from benchjson.analysis.rules import Rules
from benchjson.analysis.walltime import Level, flatten
from benchjson.api.compare import read_comparison
from benchjson.api.report import read_history
from benchjson.api.walltime import read_walltime
from benchjson.errors import DeviceMismatchError, InputError, NothingToCompareError, UsageError
from benchjson.options import BenchmarkFilter, VerdictOptions, check_choice
from benchjson.paths import PathLike, path_text
from benchjson.results.inputs import Reader
from benchjson.results.metrics import parse_metric
from benchjson.results.observations import Observation
from benchjson.results.selection import selection_of

if TYPE_CHECKING:
    from benchjson.render.plots.output import Documents, Drawing

_ARRANGED = ("scaling", "speedup", "heatmap", "roofline", "histogram", "bandwidth")
_OF_A_COMPARISON = ("change", "scaling", "speedup", "heatmap")
KINDS = (*_ARRANGED, "change", "walltime", "timeline", "history")


class _Request(NamedTuple):
    paths: list[PathLike]
    comparison: Comparison | None
    options: VerdictOptions
    chosen: Arrangement
    baseline: str | None
    by: Level | None
    peaks: Peaks
    output: str | None
    reader: Reader


def plot(
    *inputs: PathLike | Comparison,
    kind: str | None = None,
    output: PathLike | None = None,
    show: bool = False,
    metric: str | None = None,
    higher_is_better: bool | None = None,
    along: str | None = None,
    series: str | Iterable[str] = (),
    panels: str | Iterable[str] = (),
    baseline: str | int | float | None = None,
    title: str | None = None,
    by: Level | None = None,
    peak_flops: float | None = None,
    peak_bandwidth: float | None = None,
    benchmarks: Iterable[BenchmarkFilter] = (),
    axes: Iterable[str] = (),
    ignore_devices: bool = False,
    dark: bool = False,
    jobs: int | None = None,
) -> "Drawing":
    """Draw result files and directories, or one Comparison.

    Writes `output` if it is given. Otherwise `show` opens windows, or writes a new PNG where
    there is no display. With neither, the figures are returned. `series` and `panels` take axis
    names, "file", "benchmark" and "device".
    """
    check_plot_request(kind, path_text(output))
    from benchjson.render.plots.canvas import titled
    from benchjson.render.plots.output import draw

    comparison = next((item for item in inputs if isinstance(item, Comparison)), None)
    if comparison and (len(inputs) > 1 or by or kind not in (None, *_OF_A_COMPARISON)):
        raise UsageError(f"a Comparison is drawn alone, as one of: {', '.join(_OF_A_COMPARISON)}")
    chosen = Arrangement(along, _names(series), _names(panels))
    if (chosen.series or chosen.panels) and kind not in (None, *_ARRANGED):
        raise UsageError(f"--series and --panels do not apply to --kind {kind}; leave them out")
    if baseline is not None and (comparison or kind not in (None, "speedup", "heatmap")):
        raise UsageError("--baseline needs result files, and --kind speedup or --kind heatmap")
    if (peaks := given_peaks(peak_flops, peak_bandwidth)) != Peaks() and kind != "roofline":
        raise UsageError("--peak-flops and --peak-bandwidth need --kind roofline")
    paths = [item for item in inputs if not isinstance(item, Comparison)]
    options = VerdictOptions(
        ignore_devices=ignore_devices,
        metric=metric,
        higher_is_better=higher_is_better,
        benchmarks=benchmarks,
        axes=axes,
    )
    base = None if baseline is None else str(baseline)
    request = _Request(
        paths, comparison, options, chosen, base, by, peaks, path_text(output), Reader(jobs)
    )
    kind, documents = _documents(kind, request)
    if title:
        documents = {path: [titled(p, title) for p in pages] for path, pages in documents.items()}
    return draw(kind, documents, show, dark, jobs, request.reader.warnings)


def _names(given: str | Iterable[str]) -> tuple[str, ...]:
    return (given,) if isinstance(given, str) else tuple(given or ())


def check_plot_request(kind: str | None, output: str | None) -> None:
    """Fail now, before any reading, if the plot could not be made."""
    check_choice("kind", kind, KINDS)
    if output is not None and not output.lower().endswith((".png", ".svg", ".pdf")):
        raise UsageError(f"{output}: a plot's name must end in .png, .svg or .pdf")
    deps.require("matplotlib.figure")


def _documents(kind: str | None, request: _Request) -> tuple[str, "Documents"]:
    """Without a `kind`, the one that tells most about the input."""
    from benchjson.render.plots import kinds
    from benchjson.render.plots.roofline import roofline_pages

    paths, comparison, options, chosen, baseline, by, peaks, output, reader = request
    along, arranged = chosen.along, bool(chosen.series or chosen.panels)
    if kind is None and baseline is not None:
        kind = "speedup"
    two_sides = comparison or (len(paths) == 2 and "file" not in (*chosen.series, *chosen.panels))
    if kind == "speedup" or (kind == "heatmap" and (two_sides or baseline is not None)):
        return kind, {
            output: kinds.ratio_pages(kind, _ratios(kind, request), chosen, reader.warnings)
        }
    if kind == "roofline":
        files = reader.observations(paths, BOTH_RATES, "every source")
        placed = placed_states(files, selection_of(options), peaks, reader.warnings)
        check_names([one.point for one in placed], chosen)
        return kind, {output: roofline_pages(placed, chosen)}
    if kind is None and (kinds.is_template(output) or by or along):
        kind = "walltime" if by and not kinds.is_template(output) else "scaling"
    if kind == "walltime":
        check_choice("by", by, get_args(Level))
        report = flatten(read_walltime(paths, options, reader), by or "state")
        return kind, {output: kinds.longest_pages(report)}
    if kind == "history":
        found = read_history(paths, Rules(options), reader)
        filtered = bool(options["benchmarks"] or options["axes"])
        return kind, {output: kinds.step_pages(*found, filtered, reader.warnings)}
    if kind == "change" or (kind is None and not arranged and (comparison or len(paths) == 2)):
        if not (comparison or len(paths) in (0, 2)):
            raise UsageError(f"--kind change needs two paths, not {len(paths)}: REF CMP")
        try:
            rules = Rules(options)
            ref, cmp = paths or (None, None)
            judged = comparison or read_comparison(ref, cmp, rules, reader)
            return "change", {output: kinds.comparison_pages(judged, reader.warnings)}
        except (NothingToCompareError, DeviceMismatchError):
            if kind or comparison:
                raise
    points = _points(kind, request)
    kind = kind or ("scaling" if options["metric"] else kinds.fitting_kind(points))
    return kind, kinds.state_documents(kind, points, chosen, output, reader.warnings)


def _ratios(kind: str, request: _Request) -> ratios.Ratios:
    """Over a baseline or, where two sides are judged, with their verdicts."""
    paths, comparison, options, chosen, baseline, *_, reader = request
    has_folders = len(paths) == 2 and any(map(os.path.isdir, paths))
    if not comparison and baseline is None and (kind == "heatmap" or has_folders):
        comparison = read_comparison(paths[0], paths[1], Rules(options), reader)
    if not comparison:
        points, higher = _points(kind, request), options["higher_is_better"]
        return ratios.over_baseline(points, baseline, chosen, higher, reader.warnings)
    found = ratios.of_comparison(comparison)
    kept = set(map(id, _arrangeable([mark.point for mark in found.marks], request)))
    found.marks = [mark for mark in found.marks if id(mark.point) in kept]
    return found


def _points(kind: str | None, request: _Request) -> list[Observation]:
    if request.comparison:
        points = states_of_comparison(request.comparison)
    else:
        name = cast("str | None", request.options["metric"])  # `plot` takes only one
        metric = parse_metric(None if kind in ("histogram", "timeline") else name)
        selection, of_peak = selection_of(request.options), kind == "bandwidth"
        files = request.reader.observations(
            request.paths, SHARE_OF_PEAK if of_peak else metric, "samples"
        )
        points = states_of_files(files, selection, of_peak)
    if not points:
        raise InputError("no selected state has a measurement to draw")
    return _arrangeable(points, request)


def _arrangeable(points: list[Observation], request: _Request) -> list[Observation]:
    along = request.chosen.along
    check_names(points, request.chosen)
    return with_axis(points, along, request.reader.warnings) if along else points
