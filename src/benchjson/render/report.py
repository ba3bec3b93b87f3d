"""A report is an analysis's values, with the means to show them in each format."""

from collections.abc import Iterator, Sequence
from typing import Any, Literal, TypeVar, get_args

import msgspec
from msgspec import Struct
from msgspec.structs import astuple

from benchjson.options import check_choice
from benchjson.render import escape
from benchjson.render.document import Block, Sheet
from benchjson.render.markdown import markdown_pieces

Format = Literal["markdown", "json", "csv", "html"]
_Report = TypeVar("_Report", bound="Report")


class Report:
    """Mixed into a struct of values. A subclass gives its `blocks` and its `sheet`."""

    __slots__ = ()

    @classmethod
    def of(cls: type[_Report], values: Struct) -> _Report:
        return cls(*astuple(values))

    def blocks(self, split_axes: bool = False) -> Iterator[Block]:
        """`split_axes` asks for a column per axis, where a state would go by its name."""
        raise NotImplementedError

    def sheet(self) -> Sheet:
        raise NotImplementedError

    def data(self) -> object:
        """What its JSON holds."""
        return self

    def pieces(
        self, format: Format, color: bool = False, split_axes: bool = False
    ) -> Iterator[str]:
        """Its text, a little at a time, so that a large report need not be held whole."""
        check_choice("format", format, get_args(Format))
        if format == "json":
            yield msgspec.json.encode(self.data()).decode()
            yield "\n"
        elif format == "csv":
            yield csv_text(self.sheet())
        elif format == "html":
            from benchjson.render.html import html_text

            yield html_text(self.blocks(split_axes), color)
        else:
            yield from markdown_pieces(self.blocks(split_axes), color)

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
        return "".join(self.pieces("markdown")).rstrip()

    def _repr_html_(self) -> str:
        return "".join(self.pieces("html"))

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        """IPython's plain form, which a notebook stores beside the HTML."""
        printer.text("".join(self.pieces("markdown"))[:20_000])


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
