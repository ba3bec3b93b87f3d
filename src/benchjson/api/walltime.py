"""`benchjson.walltime`."""

from collections.abc import Iterable, Sequence
from operator import attrgetter
from typing import Literal, get_args

from benchjson.analysis.suggestions import DEFAULT_TOP, find_suggestions, suite_time
from benchjson.analysis.walltime import (
    Level,
    Walltime,
    file_time,
    flatten,
    keep_longest,
    longest,
    summarize,
)
from benchjson.options import BenchmarkFilter, Filters, check_choice, check_count
from benchjson.paths import PathLike
from benchjson.render.walltime import SuggestionsReport, WalltimeByReport, WalltimeReport
from benchjson.results.inputs import Reader
from benchjson.results.selection import selection_of


def walltime(
    *paths: PathLike,
    by: Level | None = None,
    sort: Literal["input", "time"] = "input",
    top: int | None = None,
    benchmarks: Iterable[BenchmarkFilter] = (),
    axes: Iterable[str] = (),
    jobs: int | None = None,
    progress: bool = False,
) -> WalltimeReport | WalltimeByReport:
    """Add up the walltimes in files and directories.

    Returns every level nested, or with `by` one flat list. `top` keeps the longest of each list.
    """
    check_choice("by", by, get_args(Level))
    check_choice("sort", sort, ("input", "time"))
    check_count("top", top)
    report = read_walltime(paths, Filters(benchmarks=benchmarks, axes=axes), Reader(jobs, progress))
    by_time = sort == "time" or top is not None
    if by is None:
        if by_time:
            keep_longest(report, top)
        return WalltimeReport.of(report)
    flat = flatten(report, by)
    if by_time:
        flat.rows = longest(flat.rows, top)
    return WalltimeByReport.of(flat)


def suggest(
    *paths: PathLike,
    top: int | None = None,
    benchmarks: Iterable[BenchmarkFilter] = (),
    axes: Iterable[str] = (),
    jobs: int | None = None,
    progress: bool = False,
) -> SuggestionsReport:
    """The axis values whose removal saves most, and the states that ended by timeout."""
    check_count("top", top)
    selection = selection_of(Filters(benchmarks=benchmarks, axes=axes))
    reader = Reader(jobs, progress)
    suites = reader.results(paths, suite_time)
    report = summarize([suite.times for suite in suites], selection, reader.warnings)
    return SuggestionsReport.of(find_suggestions(suites, report, top or DEFAULT_TOP))


def read_walltime(paths: Sequence[PathLike], filters: Filters, reader: Reader) -> Walltime:
    selection = selection_of(filters)
    files = sorted(reader.results(paths, file_time), key=attrgetter("path"))
    return summarize(files, selection, reader.warnings)
