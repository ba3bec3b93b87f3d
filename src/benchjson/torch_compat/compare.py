"""`benchjson.Compare`."""

from collections.abc import Iterable
from typing import Any

from benchjson.analysis.pivot import (
    Cell,
    PivotEntry,
    PivotTable,
    Ranking,
    arrange,
    rank_cells,
)
from benchjson.render.pivot import PivotReport
from benchjson.results import tags
from benchjson.torch_compat.layout import torch_table
from benchjson.torch_compat.measurement import Measurement, as_measurement, replicates_by_spec

_TIMER_SLACK = 100e-9  # a time this near the best is as good


class Compare:
    """Measurements, ours or torch's, as a table of medians per label. Replicates are merged.

    Rows are sub-labels and envs, columns are descriptions, and groups are thread counts.
    """

    def __init__(self, results: Iterable[Any]) -> None:
        self._results: list[Measurement] = []
        self._trim = self._warn = False
        self._ranking: Ranking | None = None
        self.extend_results(results)

    def extend_results(self, results: Iterable[Any]) -> None:
        self._results += list(map(as_measurement, results))

    def trim_significant_figures(self) -> None:
        """Show only the digits that the samples support."""
        self._trim = True

    def colorize(self, rowwise: bool = False) -> None:
        """Colour each time by how it stands to the best of its column, or of its row."""
        self._ranking = "row" if rowwise else "column"

    def highlight_warnings(self) -> None:
        """Mark noisy times with their IQR / median, as in (! 12%)."""
        self._warn = True

    def print(self) -> None:
        print(self)

    def to_records(self) -> list[dict[str, Any]]:
        """A dict per cell, in seconds, for `pandas.DataFrame` or `polars.DataFrame`."""
        return [
            {
                **{name: getattr(m, name) for name in ("label", "sub_label", "description", "env")},
                **{name: getattr(m, name) for name in ("stmt", "num_threads")},
                **{"median": m.median, "mean": m.mean, "iqr": m.iqr, "samples": len(m.raw_times)},
            }
            for m in self._merged()
        ]

    def __str__(self) -> str:
        return "\n".join(torch_table(table, self._trim) for table in self._tables())

    __repr__ = __str__

    def _repr_html_(self) -> str:
        return "".join(PivotReport(self._tables(), trim=self._trim).pieces("html", color=True))

    def _merged(self) -> list[Measurement]:
        groups = replicates_by_spec(self._results).values()
        return [group[0] if len(group) == 1 else Measurement.merge(group)[0] for group in groups]

    def _tables(self) -> list[PivotTable]:
        labels: dict[str | None, list[PivotEntry]] = {}
        for measurement in self._merged():
            spec = measurement.task_spec
            row = (spec.env, measurement.as_row_name)
            entry = PivotEntry(
                (spec.num_threads,), row, (spec.description,), self._cell(measurement)
            )
            labels.setdefault(spec.label, []).append(entry)
        tables = []
        for label, cells in labels.items():
            table = PivotTable(
                *(None if label is None else str(label), tags.CPU_ONLY, "median", "s"),
                *(["threads"], ["env", "sub_label"], ["description"]),
            )
            arrange(table, cells)
            table.rows.sort(key=lambda row: (row.group, str(row.key[0] or "")))
            if self._ranking:
                rank_cells(table, self._ranking, _TIMER_SLACK)
            tables.append(table)
        return tables

    def _cell(self, measurement: Measurement) -> Cell:
        if not measurement.raw_times:
            return Cell(None)
        cell = Cell(measurement.median)
        if self._trim:
            cell.figures = measurement.significant_figures
        if self._warn and measurement.has_warnings:
            cell.spread = measurement.relative_iqr
        return cell
