"""What a report says, before any format: headings, paragraphs, lists and tables of plain text.

Nothing here is escaped or coloured. Each back end does that, for all of its text.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import Literal, NamedTuple

from msgspec import Struct

from benchjson.errors import UsageError

MAX_CELLS = 50_000_000


class Span(NamedTuple):
    text: str
    tone: str  # a verdict, a pivot's rank, or "code"


Line = str | Sequence[str | Span]  # "code" at its end is a shell command


class Heading(NamedTuple):
    level: int
    text: str


class Paragraph(NamedTuple):
    text: str


class Bullets(NamedTuple):
    items: Sequence[Line]


class Column(Struct, gc=False):
    header: str
    cells: Sequence[str]
    left: bool = False
    tones: Sequence[str | None] | None = None  # for each cell
    # Where room is short, labels may move above their rows, and remarks below the table.
    role: Literal["label", "figure", "remark"] = "figure"


class Grid(NamedTuple):
    """A table."""

    columns: Sequence[Column]


class Fold(NamedTuple):
    """Only its title shows at first, where the format can hide the rest."""

    title: str
    blocks: Sequence["Block"]


Block = Heading | Paragraph | Bullets | Grid | Fold


class View(NamedTuple):
    """How much a report says, and in what order."""

    split_axes: bool = False  # a column per axis, where a state would go by its name
    verbose: bool = False  # every figure, and not only the headline
    # Markdown and HTML are read from the top, can fold, and scroll sideways. A terminal is read
    # from its last line.
    is_page: bool = True
    most_rows: int | None = None  # to stay within a size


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


def spans(line: Line) -> list[Span]:
    parts = [line] if isinstance(line, str) else line
    return [Span(part, "") if isinstance(part, str) else part for part in parts]


def text_columns(cells: Mapping[str, Sequence[str]], left: bool = True) -> list[Column]:
    return [Column(header, own, left, role="label") for header, own in cells.items()]


def repeat_column(repeats: Sequence[int]) -> list[Column]:
    """Only where some state is there more than once."""
    if max(repeats, default=1) == 1:
        return []
    return text_columns({"Repeat": [f"#{n}" for n in repeats]}, left=False)


def remark_column(header: str, cells: Sequence[str]) -> list[Column]:
    """Only where some row has one."""
    return [Column(header, cells, left=True, role="remark")] if any(cells) else []


def axis_headers(axes: Iterable[str], taken: Sequence[str]) -> list[str]:
    """CSV headers for axes; one that is named like a fixed column gets a prefix."""
    return [f"axis:{name}" if name in taken else name for name in axes]
