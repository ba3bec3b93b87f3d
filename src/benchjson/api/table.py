"""`benchjson.table`."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from benchjson.analysis.tables import file_tables, kernel_tables, select_tables
from benchjson.errors import InputError, UsageError
from benchjson.options import BenchmarkFilter, Filters
from benchjson.paths import PathLike
from benchjson.render.tables import TablesReport
from benchjson.results.inputs import Reader
from benchjson.results.metrics import parse_metric
from benchjson.results.selection import selection_of

if TYPE_CHECKING:
    from benchjson.render.pivot import PivotReport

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
    kernels: bool = False,
    benchmarks: Iterable[BenchmarkFilter] = (),
    axes: Iterable[str] = (),
    jobs: int | None = None,
    progress: bool = False,
) -> "TablesReport | PivotReport":
    """Every visible figure, as nvbench prints them; or, given any of its options, a pivot table.

    `rows`, `columns` and `group` take axis names, "device", "file" and "benchmark". With
    `kernels`, each GPU state gets a row for each of its kernels.
    """
    selection = selection_of(Filters(benchmarks=benchmarks, axes=axes))
    reader = Reader(jobs, progress)
    row_by, column_by, group_by = (
        [names] if isinstance(names, str) else list(names) for names in (rows, columns, group)
    )
    if not (row_by or column_by or group_by or metric or trim or baseline is not None):
        files = reader.results(paths, kernel_tables if kernels else file_tables, with_labels=True)
        found = select_tables(files, selection, reader.warnings)
        if kernels and not found.tables:
            raise InputError(
                "no selected state records its kernels; bench-run records them for cuda states, "
                "unless --no-trace is given or their remark says that the trace failed"
            )
        return TablesReport.of(found)
    if kernels:
        raise UsageError("--kernels is a table of its own; leave out the pivot's options")
    from benchjson.analysis.pivot import Layout, pivot_tables
    from benchjson.render.pivot import PivotReport

    observed = reader.observations(paths, parse_metric(metric), "spread")
    base = None if baseline is None else str(baseline)
    layout = Layout(row_by, column_by, group_by, base, higher_is_better)
    tables = pivot_tables(observed, selection, layout, reader.warnings)
    return PivotReport(tables, base, trim, reader.warnings.texts())
