"""Markdown and CSV tables.

The Markdown is padded here and not by tabulate, which would double the time of a large report.
"""

from collections.abc import Callable, Iterable, Sequence
from itertools import repeat
from typing import Any, NamedTuple

from benchjson import deps
from benchjson.errors import UsageError
from benchjson.render import escape

MAX_CELLS = 50_000_000

Paint = Callable[[str], str]


class Style(NamedTuple):
    color: bool = False
    split_axes: bool = False  # walltime: a column per axis in place of the state's name


class Column(NamedTuple):
    """`header` and `cells` are Markdown already: users' text must have been escaped."""

    header: str
    cells: Sequence[str]
    left: bool = False
    paints: Sequence[Paint | None] | None = None  # for each cell, applied after padding


class Sheet(NamedTuple):
    """Raw values, for CSV and for data frames."""

    header: Sequence[str]
    rows: Iterable[Sequence[object]]


def check_size(rows: int, columns: int) -> None:
    """States that share no axes or figures make a table that grows with their square."""
    if rows * columns > MAX_CELLS:
        raise UsageError(
            f"{rows} rows by {columns} columns is over the limit of {MAX_CELLS} cells; "
            "choose fewer states with -b, or use --format json"
        )


def markdown_table(columns: Sequence[Column]) -> str:
    padded = []
    rules = []
    for header, cells, left, paints in columns:
        texts, width = _pad([header, *cells], left)
        if paints:
            texts = [(p or str)(text) for p, text in zip([None, *paints], texts, strict=True)]
        padded.append(texts)
        rules.append("-" * (width + 2) if left else "-" * (width + 1) + ":")
    head, *lines = map(" | ".join, zip(*padded, strict=True))
    body = "| " + " |\n| ".join(lines) + " |\n" if lines else ""
    return f"| {head} |\n|{'|'.join(rules)}|\n{body}"


def csv_table(sheet: Sheet) -> str:
    import csv
    import io

    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(
        [escape.spreadsheet(cell) if isinstance(cell, str) else cell for cell in row]
        for part in ([sheet.header], sheet.rows)
        for row in part
    )
    return text.getvalue()


def records(sheet: Sheet) -> list[dict[str, Any]]:
    """Each column gets one type, which polars insists on."""
    columns: list[Sequence[Any]] = list(zip(*sheet.rows, strict=True))
    for number, values in enumerate(columns):
        if len(kinds := set(map(type, values)) - {type(None)}) > 1:
            kind = str if str in kinds else float
            columns[number] = [None if value is None else kind(value) for value in values]
    return [dict(zip(sheet.header, row, strict=True)) for row in zip(*columns, strict=True)]


def axis_headers(axes: Iterable[str], taken: Sequence[str]) -> list[str]:
    """CSV headers for axes; one that is named like a fixed column gets a prefix."""
    return [f"axis:{name}" if name in taken else name for name in axes]


def _pad(texts: list[str], left: bool) -> tuple[list[str], int]:
    justify = str.ljust if left else str.rjust
    if "".join(texts).isascii():
        width = max(map(len, texts))
        return list(map(justify, texts, repeat(width))), width
    measure = deps.require("wcwidth").wcswidth
    widths = {text: max(measure(text), 0) for text in set(texts)}
    width = max(widths.values())
    return [justify(text, width + len(text) - widths[text]) for text in texts], width
