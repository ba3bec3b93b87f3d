"""Figures arranged in rows and columns. bench-table and `Compare` both come through here.

The JSON form is schemas/pivot.schema.json.
"""

from collections.abc import Iterable, Sequence
from typing import Literal

from msgspec import Struct

from benchjson.results.model import Scalar

Key = tuple[Scalar | None, ...]  # a value per dimension; None where a state lacks the axis
Rank = Literal["best", "good", "bad", "worst"]
Ranking = Literal["row", "column"]

# How many times the best a cell may be, or must be, for each rank.
_BEST, _GOOD, _BAD, _WORST = 1.01, 1.1, 2.0, 5.0


class Cell(Struct, gc=False):
    value: float | None
    figures: int = 4  # significant ones
    spread: float | None = None  # IQR / median, where that is large
    noise: float | None = None  # stdev / mean, where that is large and there is no IQR
    speedup: float | None = None  # above 1 is better than the baseline
    rank: Rank | None = None
    remark: str | None = None  # why there is no value
    statistic: str | None = None  # that `value` is


class PivotEntry(Struct, gc=False):
    group: Key
    row: Key
    column: Key
    cell: Cell


class PivotRow(Struct, gc=False):
    group: Key
    key: Key
    repeat: int  # counts states that have the same group, row and column
    cells: list[Cell | None]


class PivotTable(Struct):
    """All its values have one unit. Rows of a group are adjacent."""

    title: str | None
    metric: str
    statistic: str  # of its first cell; each cell names its own
    unit: str | None
    group_by: list[str]
    row_by: list[str]
    column_by: list[str]
    columns: list[Key] = []
    rows: list[PivotRow] = []
    higher_is_better: bool = False
    pow2_axes: tuple[str, ...] = ()

    def cells(self) -> list[Cell]:
        return [cell for row in self.rows for cell in row.cells if cell]


class Pivot(Struct):
    tables: list[PivotTable]
    baseline: str | None = None
    trim: bool = False
    warnings: list[str] = []


def arrange(table: PivotTable, entries: Sequence[PivotEntry]) -> None:
    """Groups, rows and columns keep their order of first use. No cell replaces another."""
    indices = {key: index for index, key in enumerate(dict.fromkeys(p.column for p in entries))}
    groups: dict[Key, dict[Key, list[PivotRow]]] = {}
    uses: dict[tuple[Key, Key, Key], int] = {}
    for item in entries:
        repeats = groups.setdefault(item.group, {}).setdefault(item.row, [])
        taken = uses.get(where := (item.group, item.row, item.column), 0)
        uses[where] = taken + 1
        if taken == len(repeats):
            repeats.append(PivotRow(item.group, item.row, taken + 1, [None] * len(indices)))
        repeats[taken].cells[indices[item.column]] = item.cell
    table.columns = list(indices)
    table.rows = [row for rows in groups.values() for repeats in rows.values() for row in repeats]


def rank_cells(table: PivotTable, along: Ranking, slack: float = 0.0) -> None:
    """Within each row, or each column of a group. A cell within `slack` of the best is best too."""
    lines: Iterable[Sequence[Cell | None]] = (row.cells for row in table.rows)
    if along == "column":
        groups: dict[Key, list[list[Cell | None]]] = {}
        for row in table.rows:
            groups.setdefault(row.group, []).append(row.cells)
        lines = (column for rows in groups.values() for column in zip(*rows, strict=True))
    for line in lines:
        costs = [
            (cell, 1 / cell.value if table.higher_is_better else cell.value)
            for cell in line
            if cell and cell.value and cell.value > 0
        ]
        best = min((cost for _, cost in costs), default=0.0)
        for cell, cost in costs:
            if cost <= max(best * _BEST, best + slack):
                cell.rank = "best"
            elif cost <= best * _GOOD:
                cell.rank = "good"
            elif cost >= best * _BAD:
                cell.rank = "worst" if cost >= best * _WORST else "bad"
