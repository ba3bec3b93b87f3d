"""`benchjson.walltime`."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Literal, get_args

from benchjson.analysis.walltime import (
    Level,
    Walltime,
    WalltimeBy,
    file_time,
    flatten,
    keep_longest,
    longest,
    summarize,
)
from benchjson.api.inputs import PathLike, Reader
from benchjson.errors import UsageError
from benchjson.results.discovery import printable_path
from benchjson.results.selection import BenchmarkFilter, parse_selection

if TYPE_CHECKING:
    from benchjson.analysis.suggestions import Suggestions


def walltime(
    *paths: PathLike,
    by: Level | None = None,
    sort: Literal["input", "time"] = "input",
    top: int | None = None,
    benchmarks: Iterable[BenchmarkFilter] = (),
    axes: Iterable[str] = (),
    jobs: int | None = None,
    progress: bool = False,
) -> Walltime | WalltimeBy:
    """Add up the walltimes in files and directories.

    Returns every level nested, or with `by` one flat list. `top` keeps the longest of each list.
    """
    if by not in (None, *get_args(Level)):
        raise UsageError(f"by is {by!r}; choose from {', '.join(get_args(Level))}")
    if sort not in ("input", "time"):
        raise UsageError(f"sort is {sort!r}; choose input or time")
    _check_top(top)
    selection = parse_selection(benchmarks, axes)
    warnings: list[str] = []
    files = Reader(file_time, False, jobs, progress).read_paths(paths, warnings)
    files.sort(key=lambda file: file.path)
    report = summarize(files, selection, list(map(printable_path, warnings)))
    by_time = sort == "time" or top is not None
    if by is None:
        if by_time:
            keep_longest(report, top)
        return report
    flat = flatten(report, by)
    if by_time:
        flat.rows = longest(flat.rows, top)
    return flat


def suggest(
    *paths: PathLike,
    top: int | None = None,
    benchmarks: Iterable[BenchmarkFilter] = (),
    axes: Iterable[str] = (),
    jobs: int | None = None,
    progress: bool = False,
) -> "Suggestions":
    """The axis values whose removal saves most, and the states that ended by timeout."""
    from benchjson.analysis import suggestions

    _check_top(top)
    selection = parse_selection(benchmarks, axes)
    warnings: list[str] = []
    suites = Reader(suggestions.suite_time, False, jobs, progress).read_paths(paths, warnings)
    report = summarize(
        [suite.times for suite in suites], selection, list(map(printable_path, warnings))
    )
    return suggestions.suggest(suites, report, top or suggestions.DEFAULT_TOP)


def _check_top(top: int | None) -> None:
    if top is not None and top < 1:
        raise UsageError(f"top is {top}; give a count of at least 1")
