"""`benchjson.table`."""

from collections.abc import Iterable, Sequence

from benchjson.analysis.pivot import Layout, pivot_tables
from benchjson.analysis.tables import file_tables, select_tables
from benchjson.options import BenchmarkFilter, Filters
from benchjson.paths import PathLike
from benchjson.render.pivot import PivotReport
from benchjson.render.tables import TablesReport
from benchjson.results.inputs import Reader
from benchjson.results.metrics import parse_metric
from benchjson.results.selection import selection_of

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
) -> TablesReport | PivotReport:
    """Every visible figure, as nvbench prints them; or, given any of its options, a pivot table.

    `rows`, `columns` and `group` take axis names, "device", "file" and "benchmark".
    """
    selection = selection_of(Filters(benchmarks=benchmarks, axes=axes))
    reader = Reader(jobs, progress)
    row_by, column_by, group_by = (
        [names] if isinstance(names, str) else list(names) for names in (rows, columns, group)
    )
    if not (row_by or column_by or group_by or metric or trim or baseline is not None):
        files = reader.results(paths, file_tables, with_labels=True)
        return TablesReport.of(select_tables(files, selection, reader.warnings))
    observed = reader.observations(paths, parse_metric(metric), "spread")
    base = None if baseline is None else str(baseline)
    layout = Layout(row_by, column_by, group_by, base, higher_is_better)
    tables = pivot_tables(observed, selection, layout, reader.warnings)
    return PivotReport(tables, base, trim, reader.warnings.texts())
