"""A report is an analysis's values, with the means to show them in each format."""

import sys
from collections.abc import Iterator, Sequence
from typing import Any, Literal, TypeVar, get_args

import msgspec
from msgspec import Struct
from msgspec.structs import astuple

from benchjson.options import check_choice
from benchjson.render import escape
from benchjson.render.document import Block, Sheet, View
from benchjson.render.markdown import markdown_pieces

Format = Literal["text", "markdown", "json", "csv", "html", "latex", "rst"]
_Report = TypeVar("_Report", bound="Report")


class Report:
    """Mixed into a struct of values. A subclass gives its `blocks` and its `sheet`."""

    __slots__ = ()

    @classmethod
    def of(cls: type[_Report], values: Struct) -> _Report:
        return cls(*astuple(values))

    def blocks(self, view: View) -> Iterator[Block]:
        raise NotImplementedError

    def sheet(self) -> Sheet:
        raise NotImplementedError

    def data(self) -> object:
        """What its JSON holds."""
        return self

    def pieces(
        self,
        format: Format,
        color: bool = False,
        split_axes: bool = False,
        verbose: bool = False,
        width: int | None = None,
    ) -> Iterator[str]:
        """Its text, a little at a time, so that a large report need not be held whole.

        `width` is for "text", and is the terminal's unless given.
        """
        view = View(split_axes, verbose, is_page=format in ("markdown", "html"))
        check_choice("format", format, get_args(Format))
        if format == "json":
            yield msgspec.json.encode(self.data()).decode()
            yield "\n"
        elif format == "csv":
            yield csv_text(self.sheet())
        elif format == "html":
            from benchjson.render.html import html_text

            yield html_text(self.blocks(view), color)
        elif format == "text":
            import shutil

            from benchjson.render.text import text_pieces

            width = width or shutil.get_terminal_size().columns
            yield from text_pieces(self.blocks(view), color, width)
        elif format == "markdown":
            yield from self.markdown(view, color)
        else:
            from benchjson.render.papers import latex_pieces, rst_pieces

            yield from (latex_pieces if format == "latex" else rst_pieces)(self.blocks(view))

    def markdown(self, view: View, color: bool) -> Iterator[str]:
        return markdown_pieces(self.blocks(view), color)

    def to_records(self) -> list[dict[str, Any]]:
        """The rows of its CSV, as dicts for `pandas.DataFrame` or `polars.DataFrame`."""
        header, rows = self.sheet()
        columns: list[Sequence[Any]] = list(zip(*rows, strict=True))
        for number, values in enumerate(columns):
            if len(kinds := set(map(type, values)) - {type(None)}) > 1:  # polars insists on one
                kind = str if str in kinds else float
                columns[number] = [None if value is None else kind(value) for value in values]
        return [dict(zip(header, row, strict=True)) for row in zip(*columns, strict=True)]

    def __str__(self) -> str:
        return "".join(self.pieces(default_format())).rstrip()

    def __repr__(self) -> str:
        return str(self) if default_format() == "text" else super().__repr__()

    def _repr_html_(self) -> str:
        return "".join(self.pieces("html"))

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        """IPython's plain form, which a notebook stores beside the HTML."""
        printer.text(str(self)[:20_000])


def default_format() -> Format:
    """Text for a terminal, and Markdown for anything else."""
    try:
        return "text" if sys.stdout.isatty() else "markdown"
    except (AttributeError, ValueError):  # there is no stdout, or it is closed
        return "markdown"


def csv_text(sheet: Sheet) -> str:
    import csv
    import io

    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(
        [escape.spreadsheet(cell) if isinstance(cell, str) else cell for cell in row]
        for part in ([sheet.header], sheet.rows)
        for row in part
    )
    return text.getvalue()
