"""`benchjson.plot`."""

import itertools
import os
import re
from collections.abc import Callable, Iterable
from functools import partial
from typing import TYPE_CHECKING, Any

from msgspec import Struct

from benchjson import deps
from benchjson.analysis.comparison import Comparison
from benchjson.analysis.points import Point, grouped
from benchjson.analysis.walltime import Level
from benchjson.api.inputs import PathLike, path_text
from benchjson.api.parallel import map_in_order
from benchjson.errors import UsageError
from benchjson.results.selection import BenchmarkFilter

if TYPE_CHECKING:
    from benchjson.api.plot_kinds import Request
    from benchjson.render.plots.canvas import Page

KINDS = ("scaling", "change", "histogram", "bandwidth", "walltime", "timeline", "history")
_SUFFIXES = (".png", ".svg", ".pdf")
_BYTES_LIKE_A_PAGE = 40 << 20  # of JSON, in the time that they take
_TEMPLATE_FIELD = re.compile(r"\{(benchmark|device|axis|pair)\}")


class Drawing(Struct):
    kind: str
    files: list[str]
    figures: list[Any]  # matplotlib's, a page each; only if neither saved nor shown
    warnings: list[str]


def plot(
    *inputs: PathLike | Comparison,
    kind: str | None = None,
    output: PathLike | None = None,
    show: bool = False,
    metric: str | None = None,
    higher_is_better: bool | None = None,
    along: str | None = None,
    by: Level | None = None,
    benchmarks: Iterable[BenchmarkFilter] = (),
    axes: Iterable[str] = (),
    ignore_devices: bool = False,
    dark: bool = False,
    jobs: int | None = None,
) -> Drawing:
    """Draw result files and directories, or one Comparison.

    Writes `output` if it is given. Otherwise `show` opens windows, or writes a new PNG where
    there is no display. With neither, the figures are returned.
    """
    target = path_text(output)
    check_plot_request(kind, target)
    from benchjson.api import plot_kinds
    from benchjson.render.plots import output as device

    comparison = next((item for item in inputs if isinstance(item, Comparison)), None)
    if comparison and (len(inputs) > 1 or by or kind not in (None, "change", "scaling")):
        raise UsageError("a Comparison is drawn alone, as kind 'change' or 'scaling'")
    paths = [os.fspath(item) for item in inputs if not isinstance(item, Comparison)]
    request = plot_kinds.Request(
        *(paths, comparison, metric, higher_is_better, along, by),
        *(benchmarks, axes, ignore_devices, jobs, []),
    )
    kind, documents = _documents(request, kind, target)
    drawing = Drawing(kind, [], [], request.warnings)
    with device.drawing(dark, drawing.warnings):
        for path, pages in documents.items():
            if len(pages) > plot_kinds.MAX_PAGES:
                drawing.warnings.append(
                    f"drew the first {plot_kinds.MAX_PAGES} of {len(pages)} pages; "
                    "choose states with -b and -a"
                )
                pages = pages[: plot_kinds.MAX_PAGES]
            if path is None and not show:
                drawing.figures += map(device.make_figure, pages)
            elif path or not device.show(pages):
                drawing.files += device.save(
                    pages, path or _unused_path(kind), partial(_each_page, jobs)
                )
    return drawing


def check_plot_request(kind: str | None, output: str | None) -> None:
    """Fail now, before any reading, if the plot could not be made."""
    if kind not in (None, *KINDS):
        raise UsageError(f"kind is {kind!r}; choose from {', '.join(KINDS)}")
    if output is not None and not output.lower().endswith(_SUFFIXES):
        raise UsageError(f"{output}: a plot's name must end in .png, .svg or .pdf")
    deps.require("matplotlib.figure")


def _documents(
    request: "Request", kind: str | None, output: str | None
) -> tuple[str, dict[str | None, list["Page"]]]:
    """The kind that was drawn, and the pages for each output path."""
    from benchjson.api import plot_kinds
    from benchjson.render.plots.scaling import scaling_pages

    templated = output is not None and _TEMPLATE_FIELD.search(output)
    if kind == "scaling" or (kind is None and templated):
        points = plot_kinds.read_points(request)
        devices = list(dict.fromkeys(point.device_id for point in points))

        def path_of(point: Point) -> str | None:
            return output and _fill(output, point, request.along, devices.index(point.device_id))

        groups = grouped(points, path_of)
        return "scaling", {path_of(g[0]): scaling_pages(g, request.along) for g in groups}
    if kind is None:
        kind, pages = plot_kinds.fitting_pages(request)
        return kind, {output: pages}
    make_pages = {
        "change": plot_kinds.change_pages,
        "histogram": plot_kinds.sample_pages,
        "bandwidth": plot_kinds.bandwidth_pages,
        "timeline": plot_kinds.stamped_pages,
        "history": plot_kinds.step_pages,
        "walltime": plot_kinds.walltime_pages,
    }[kind]
    return kind, {output: make_pages(request)}


def _each_page(
    jobs: int | None, save: Callable[[Any], list[str]], pages: list[Any]
) -> list[list[str]]:
    """Pages cannot be pickled, so only forked processes can help."""
    return map_in_order(
        save, pages, [_BYTES_LIKE_A_PAGE] * len(pages), 1 if jobs == 1 else None, False
    )


def _fill(template: str, point: Point, along: str | None, pair: int) -> str:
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


def _unused_path(kind: str) -> str:
    names = (f"bench-{kind}{f'-{n}' if n > 1 else ''}.png" for n in itertools.count(1))
    return next(name for name in names if not os.path.lexists(name))
