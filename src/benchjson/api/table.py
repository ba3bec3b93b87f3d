"""`benchjson.table`."""

from collections.abc import Iterable, Sequence
from functools import partial

from benchjson.analysis.metrics import parse_metric
from benchjson.analysis.observations import check_metric_is_recorded, file_warnings, observe
from benchjson.analysis.pivot import Pivot
from benchjson.analysis.pivot_states import Layout, pivot_tables
from benchjson.analysis.tables import Tables, file_tables, select_tables
from benchjson.api.inputs import PathLike, Reader
from benchjson.results.discovery import printable_path
from benchjson.results.selection import BenchmarkFilter, parse_selection

Names = str | Sequence[str]


def table(
    *paths: PathLike,
    rows: Names = (),
    columns: Names = (),
    group: Names = (),
    metric: str | None = None,
    higher_is_better: bool | None = None,
    baseline: str | int | float | None = None,
    trim: bool = False,
    benchmarks: Iterable[BenchmarkFilter] = (),
    axes: Iterable[str] = (),
    jobs: int | None = None,
    progress: bool = False,
) -> Tables | Pivot:
    """Every visible figure, as nvbench prints them; or, given any of its options, a pivot table.

    `rows`, `columns` and `group` take axis names, "device", "file" and "benchmark".
    """
    selection = parse_selection(benchmarks, axes)
    warnings: list[str] = []
    row_by, column_by, group_by = (
        [names] if isinstance(names, str) else list(names) for names in (rows, columns, group)
    )
    if not (row_by or column_by or group_by or metric or trim or baseline is not None):
        files = Reader(file_tables, True, jobs, progress).read_paths(paths, warnings)
        return select_tables(files, selection, list(map(printable_path, warnings)))

    wanted = parse_metric(metric)
    reader = Reader(partial(observe, wanted, extra="spread"), wanted.needs_hints, jobs, progress)
    observed = reader.read_paths(paths, warnings)
    check_metric_is_recorded(wanted, observed)
    warnings += file_warnings(observed)
    base = None if baseline is None else str(baseline)
    layout = Layout(row_by, column_by, group_by, base, higher_is_better)
    tables = pivot_tables(observed, selection, layout, warnings)
    return Pivot(tables, base, trim, list(dict.fromkeys(map(printable_path, warnings))))
