"""Markdown and CSV tables.

The Markdown is padded here and not by tabulate, which would double the time of a large report.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from benchjson import deps
from benchjson.render import escape


class Column(NamedTuple):
    """`header` and `cells` are Markdown already: users' text must have been escaped."""

    header: str
    cells: Sequence[str]
    left: bool = False
    paint: Callable[[str], str] | None = None  # applied after padding


def markdown_table(columns: Sequence[Column]) -> str:
    padded = []
    rules = []
    for header, cells, left, paint in columns:
        texts, width = _pad([header, *cells], left)
        padded.append([texts[0], *map(paint, texts[1:])] if paint else texts)
        rules.append("-" * (width + 2) if left else "-" * (width + 1) + ":")
    head, *lines = map(" | ".join, zip(*padded, strict=True))
    body = "| " + " |\n| ".join(lines) + " |\n" if lines else ""
    return f"| {head} |\n|{'|'.join(rules)}|\n{body}"


def csv_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    import csv
    import io

    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(
        [escape.spreadsheet(cell) if isinstance(cell, str) else cell for cell in row]
        for part in ([header], rows)
        for row in part
    )
    return text.getvalue()


def axis_headers(axes: Iterable[str], taken: Sequence[str]) -> list[str]:
    """CSV headers for axes; one that is named like a fixed column gets a prefix."""
    return [f"axis:{name}" if name in taken else name for name in axes]


def _pad(texts: list[str], left: bool) -> tuple[list[str], int]:
    justify = str.ljust if left else str.rjust
    if "".join(texts).isascii():
        width = max(map(len, texts))
        return [justify(text, width) for text in texts], width
    measure = deps.require("wcwidth").wcswidth
    widths = {text: max(measure(text), 0) for text in set(texts)}
    width = max(widths.values())
    return [justify(text, width + len(text) - widths[text]) for text in texts], width
