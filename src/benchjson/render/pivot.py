"""Pivot tables as a report, and the numbers in their cells."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from benchjson.analysis.pivot import Cell, Key, Pivot, PivotRow, PivotTable
from benchjson.render import units
from benchjson.render.document import (
    Block,
    Column,
    Grid,
    Heading,
    Paragraph,
    Sheet,
    View,
    axis_headers,
    repeat_column,
)
from benchjson.render.labels import metric_label
from benchjson.render.report import Report
from benchjson.stats.summary import trim_sigfig, whole_digits

SPREAD_LEGEND = "(! N%) marks noisy samples: their IQR is N% of the median."
_NOISE_LEGEND = "(! sd N%) marks noisy samples: their standard deviation is N% of the mean."
_FIGURES = ("metric", "statistic", "unit", "value", "speedup", "remark")


def table_scale(table: PivotTable) -> tuple[float, str]:
    """The divisor and symbol that show the smallest value as at least 1."""
    least = min((abs(cell.value) for cell in table.cells() if cell.value), default=0.0)
    return units.choose_scale(least, table.unit)


def column_numbers(cells: Sequence[Cell | None], scale: float, decimals: int | None) -> list[str]:
    """With `decimals` of None, each is trimmed, and all get the decimals that the roughest has."""
    values = [None if cell is None or cell.value is None else cell.value / scale for cell in cells]
    if decimals is None:
        known = [(c.figures, v) for c, v in zip(cells, values, strict=True) if c and v is not None]
        decimals = max(min((figures - whole_digits(v) for figures, v in known), default=0), 0)
        values = [
            None if c is None or v is None else trim_sigfig(v, c.figures)
            for c, v in zip(cells, values, strict=True)
        ]
    return ["" if value is None else f"{value:.{decimals}f}" for value in values]


def noise_mark(cell: Cell | None) -> str:
    if cell and cell.spread is not None:
        return f" (! {cell.spread:.0%})"
    return f" (! sd {cell.noise:.0%})" if cell and cell.noise is not None else ""


class PivotReport(Report, Pivot):
    def blocks(self, view: View) -> Iterator[Block]:
        for table in self.tables:
            yield from _table_blocks(table, self)
        cells = [cell for table in self.tables for cell in table.cells()]
        if any(cell.spread is not None for cell in cells):
            yield Paragraph(SPREAD_LEGEND)
        if any(cell.noise is not None for cell in cells):
            yield Paragraph(_NOISE_LEGEND)

    def sheet(self) -> Sheet:
        """A row per cell, so that tables of different shapes share a header."""
        records = [
            (
                ({} if table.title is None else {"benchmark": table.title})
                | dict(zip(table.group_by, row.group, strict=True))
                | dict(zip(table.row_by, row.key, strict=True))
                | dict(zip(table.column_by, column, strict=True)),
                (table.metric, c.statistic or table.statistic, table.unit),
                (c.value, c.speedup, c.remark),
            )
            for table in self.tables
            for row in table.rows
            for column, c in zip(table.columns, row.cells, strict=True)
            if c
        ]
        names = list({name: None for where, _, _ in records for name in where})
        rows = ([*map(where.get, names), *what, *figures] for where, what, figures in records)
        return Sheet([*axis_headers(names, _FIGURES), *_FIGURES], rows)


def _table_blocks(table: PivotTable, pivot: Pivot) -> Iterator[Block]:
    scale, symbol = table_scale(table)
    what = metric_label(table.metric, table.statistic)
    if pivot.baseline is not None and any(cell.speedup for cell in table.cells()):
        what = f"speed-up in {what} over {pivot.baseline}"
    elif symbol:
        what += f", {symbol}"
    yield Heading(2, f"{table.title} ({what})" if table.title else what)
    headers = _joined(table, table.column_by, table.columns, False)
    groups = [list(rows) for _, rows in groupby(table.rows, lambda row: row.group)]
    titles = _joined(table, table.group_by, [rows[0].group for rows in groups], True)
    for title, rows in zip(titles, groups, strict=True):
        if title:
            yield Heading(3, title)
        columns = _row_labels(table, rows)
        for index, header in enumerate(headers):
            cells = [row.cells[index] for row in rows]
            if any(texts := _cell_texts(cells, table, scale, symbol, pivot)):
                ranks = [cell.rank if cell else None for cell in cells]
                columns.append(Column(header or "Value", texts, tones=ranks))
        yield Grid(columns or [Column("Value", [])])


def _cell_texts(
    cells: list[Cell | None], table: PivotTable, scale: float, symbol: str, pivot: Pivot
) -> list[str]:
    if pivot.trim:  # one by one, so that a large value cannot cost a small one its decimals
        texts = [column_numbers([cell], scale, None)[0] for cell in cells]
    else:
        texts = column_numbers(cells, scale, 3)
    for number, cell in enumerate(cells):
        if cell is None or cell.value is None:
            texts[number] = (cell.remark if cell else None) or ""
        elif cell.speedup:
            texts[number] = units.format_ratio(cell.speedup)
        elif table.unit is None:  # nothing scales it, so it may be of any size
            texts[number] = f"{trim_sigfig(cell.value, cell.figures if pivot.trim else 5):.15g}"
        elif pivot.baseline is not None:  # it has no baseline, and must not pass for a ratio
            texts[number] += f" {symbol}"
    # The heading names one statistic, so a cell with another names its own.
    others = [c.statistic if c and c.statistic != table.statistic else None for c in cells]
    marks = [f" ({o})" * bool(o) + noise_mark(c) for o, c in zip(others, cells, strict=True)]
    width = max(map(len, marks))
    return [text and text + mark.ljust(width) for text, mark in zip(texts, marks, strict=True)]


def _labels(table: PivotTable, names: list[str], keys: list[Key]) -> list[list[str]]:
    """For each dimension, every key's label."""
    columns = []
    for name, values in zip(names, zip(*keys, strict=True), strict=True):
        labels = units.axis_labels((v for v in values if v is not None), name in table.pow2_axes)
        columns.append(["" if value is None else labels[value] for value in values])
    return columns


def _joined(table: PivotTable, names: list[str], keys: list[Key], with_names: bool) -> list[str]:
    columns = _labels(table, names, keys)
    return [
        " ".join(
            f"{name}={labels[index]}"
            if with_names or not _speaks_for_itself(value)
            else labels[index]
            for name, labels, value in zip(names, columns, key, strict=True)
            if value is not None
        )
        for index, key in enumerate(keys)
    ]


def _speaks_for_itself(value: object) -> bool:
    return isinstance(value, str) and value not in ("True", "False", "None")


def _row_labels(table: PivotTable, rows: list[PivotRow]) -> list[Column]:
    labels = _labels(table, table.row_by, [row.key for row in rows])
    columns = [
        Column(name, texts, left=True, role="label")
        for name, texts in zip(table.row_by, labels, strict=True)
        if any(texts)
    ]
    return columns + repeat_column([row.repeat for row in rows])
