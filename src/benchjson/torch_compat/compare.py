"""`benchjson.Compare`, laid out as users of torch.utils.benchmark know it."""

from collections.abc import Iterable
from typing import Any

from benchjson.analysis.pivot import (
    Cell,
    PivotEntry,
    PivotRow,
    PivotTable,
    Ranking,
    arrange,
    rank_cells,
)
from benchjson.render import escape, units
from benchjson.render.markdown import paint
from benchjson.render.pivot import (
    SPREAD_LEGEND,
    PivotReport,
    column_numbers,
    noise_mark,
    table_scale,
)
from benchjson.results import tags
from benchjson.torch_compat.measurement import Measurement, as_measurement, replicates_by_spec

_TIMER_SLACK = 100e-9  # a time this near the best is as good

_BETWEEN = "  |  "
_MARK_WIDTH = 7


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


def torch_table(table: PivotTable, trim: bool) -> str:
    """The group is the thread count, and a row's key is its env and its name."""
    scale, symbol = table_scale(table)
    names = _row_names(table.rows)
    name_width = max(map(len, names))
    header = [" " * name_width]
    columns = [[name.ljust(name_width) for name in names]]
    for index, (description,) in enumerate(table.columns):
        cells = [row.cells[index] for row in table.rows]
        numbers = column_numbers(cells, scale, None if trim else 1)
        digits = max(map(len, numbers))
        texts = [number.rjust(digits) for number in numbers]
        if any(marks := list(map(noise_mark, cells))):
            texts = [
                text + mark.rjust(_MARK_WIDTH) for text, mark in zip(texts, marks, strict=True)
            ]
        title = escape.visible(str(description or ""))
        width = max(len(title), *map(len, texts))
        header.append(title.center(width))
        texts = [text.center(width) for text in texts]
        for number, cell in enumerate(cells):
            if cell and cell.rank:
                texts[number] = paint(texts[number], cell.rank)
        columns.append(texts)

    lines = [_BETWEEN.join(header)]
    width, group = len(lines[0]), None
    for row, texts_of_row in zip(table.rows, zip(*columns, strict=True), strict=True):
        if group != (group := row.group):
            lines.append(f"{group[0]} threads: ".ljust(width, "-"))
        lines.append(_BETWEEN.join(texts_of_row))
    lines += ["", f"Times are in {units.TIME_UNIT_NAMES[symbol]}s ({symbol})."]
    if any(cell.spread is not None for cell in table.cells()):
        lines.append(SPREAD_LEGEND)
    title = f" {escape.visible(table.title or '')} "
    return "\n".join([f"[{title.center(width - 2, '-')}]", *lines, ""])


def _row_names(rows: list[PivotRow]) -> list[str]:
    """An env is shown where it changes, if there is more than one."""
    envs = [escape.visible(str(row.key[0] or "")) for row in rows]
    width = max(map(len, envs)) if len(set(envs)) > 1 else 0
    names, previous = [], None
    for row, env in zip(rows, envs, strict=True):
        shown = f"({env})" if width and env and previous != (row.group, env) else ""
        repeat = f" #{row.repeat}" if row.repeat > 1 else ""
        names.append(f"  {shown.ljust(width + 4)}{escape.visible(str(row.key[1]))}{repeat}")
        previous = (row.group, env)
    return names
