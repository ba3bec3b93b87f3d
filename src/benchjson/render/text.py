"""The terminal's back end: plain text that fits a width.

A table that is too wide gives way in steps, and no step cuts a figure: headers wrap, remarks
become footnotes, labels move to a line above their rows, other texts wrap, and at last it is
drawn in parts.
"""

import re
from collections.abc import Iterable, Iterator, Sequence

from msgspec.structs import replace

from benchjson import deps
from benchjson.render.document import Block, Bullets, Column, Fold, Grid, Heading, Line, spans
from benchjson.render.escape import visible
from benchjson.render.markdown import paint

LEAST_WIDTH = 40
_GAP = 2  # between columns, as tabulate leaves it
_INDENT = "  "
_LONGEST_HEADER_WORD = 16
_LEAST_TEXT_WIDTH = 24
_KEPT_SPACE = "\uf8fe"  # stands in for the padding that tabulate would strip from a cell
_PHRASE = re.compile(r" *(?:\[[-+\d][^\] ]*, [^\] ]*\]\S*|\S*\d (?:[num]?s|[KMGT]?i?B)\b\S*|\S+)")
_SHELL_WORD = re.compile(r"""(?:-[-\w]+ )?(?:'[^']*'|"[^"]*"|\S)+""")  # with its flag
_QUALIFIED = re.compile(r"(?:[A-Za-z_]\w*\.)+([A-Z]\w*)")
_PIECE = re.compile(r"[^_/:,=]+[_/:,=]*|[_/:,=]+")


def text_pieces(blocks: Iterable[Block], color: bool, width: int) -> Iterator[str]:
    width, is_joined = max(width, LEAST_WIDTH), True
    for block in blocks:
        lines = _lines(block, color, width)
        yield ("" if is_joined else "\n") + "".join(f"{line.rstrip()}\n" for line in lines)
        is_joined = isinstance(block, Heading) and block.level > 1


def _lines(block: Block, color: bool, width: int) -> Iterator[str]:
    if isinstance(block, Grid):
        yield from _table(block.columns, color, width)
    elif isinstance(block, Fold):
        yield from _wrap(visible(block.title), width)
        for inner in block.blocks:
            yield from (_INDENT + line for line in _lines(inner, color, width - len(_INDENT)))
    elif isinstance(block, Bullets):
        for item in block.items:
            yield from _item("- ", item, color, width)
    else:
        tone = "heading" if color and isinstance(block, Heading) else None
        yield from (paint(line, tone) for line in _wrap(visible(block.text), width))


def _item(mark: str, line: Line, color: bool, width: int) -> Iterator[str]:
    parts = [(visible(text), tone) for text, tone in spans(line)]
    if len(parts) > 1 and parts[-1][1] == "code":
        yield from _item(mark, spans(line)[:-1], color, width)
        yield from _command(parts[-1][0], " " * len(mark) + _INDENT, width)
        return
    for number, text in enumerate(_wrap("".join(text for text, _ in parts), width - len(mark))):
        for part, tone in parts if color else ():
            text = text.replace(part, paint(part, tone), 1)
        yield (" " * len(mark) if number else mark) + text


def _command(text: str, indent: str, width: int) -> Iterator[str]:
    """Continued as a shell wants it, so that it can be pasted. A word is never broken."""
    line, *words = _SHELL_WORD.findall(text)
    for word in words:
        if _width(f"{indent}{line} {word} \\") > width:
            yield f"{indent}{line} \\"
            line = _INDENT + word
        else:
            line += f" {word}"
    yield indent + line


def _width(text: str) -> int:
    return len(text) if text.isascii() else max(deps.require("wcwidth").wcswidth(text), 0)


def _wrap(text: str, width: int) -> list[str]:
    """At spaces, though not within a figure; failing that at a name's joints, or anywhere."""
    if _width(text) <= width:
        return [text]
    lines = [""]
    for phrase in _PHRASE.findall(text):
        for piece in [phrase] if _width(phrase.lstrip()) <= width else _PIECE.findall(phrase):
            for part in [piece] if _width(piece.lstrip()) <= width else piece:
                if _width(lines[-1] + part) <= width:
                    lines[-1] += part
                else:
                    lines.append(part.lstrip())
    return list(filter(None, lines)) or [""]


def _needs(column: Column) -> int:
    """The least width, with its header wrapped."""
    word = max(map(_width, column.header.replace("_", "_ ").split()), default=0)
    return max([min(word, _LONGEST_HEADER_WORD), *map(_width, set(column.cells))])


def _needs_wrapped(column: Column) -> int:
    is_text = column.left and column.role == "figure" and not column.tones
    return min(_needs(column), _LEAST_TEXT_WIDTH) if is_text else _needs(column)


def _span(widths: Iterable[int]) -> int:
    return sum(width + _GAP for width in widths) - _GAP


def _table(given: Sequence[Column], color: bool, width: int) -> Iterator[str]:
    columns = [
        replace(column, header=visible(column.header), cells=list(map(visible, column.cells)))
        for column in given
    ]
    notes: dict[str, str] = {}
    if _span(map(_needs, columns)) > width:
        columns = [_as_marks(c, notes) if c.role == "remark" else c for c in columns]
    if _span(map(_needs, columns)) > width:
        columns = [_unqualified(c) for c in columns if any(c.cells)] or columns
    count = next((n for n, c in enumerate(columns) if c.role != "label"), len(columns) - 1)
    labels, figures, lifted = columns[:count], columns[count:], list[Column]()
    # Where the figures need several parts anyway, each part may as well keep short labels.
    room = width - len(_INDENT) - _span(map(_needs, figures)) - _GAP
    if _span(map(_needs, columns)) > width:
        while labels and _span(map(_needs, labels)) > (room if room >= -_GAP else width // 3):
            lifted.append(labels.pop(0))
    indent = _INDENT if lifted else ""
    for number, part in enumerate(_parts(labels, figures, width - len(indent))):
        head, *rows = _draw(part, color, width - len(indent))
        yield from [""] * bool(number)
        yield from (indent + line for line in head)
        for caption, row in zip(_captions(lifted, len(rows), width), rows, strict=True):
            yield from caption
            yield from (indent + line for line in row)
    for text, mark in notes.items():
        yield from _item(f"{mark} ", text, False, width)


def _as_marks(column: Column, notes: dict[str, str]) -> Column:
    marks = [text and notes.setdefault(text, f"[{len(notes) + 1}]") for text in column.cells]
    return Column("", marks, left=True, role="remark")


def _unqualified(column: Column) -> Column:
    """An axis of classes or enum members goes by their last names, if those tell them apart."""
    if column.role != "label" or column.left:
        return column
    cells = [found[1] if (found := _QUALIFIED.fullmatch(text)) else text for text in column.cells]
    return replace(column, cells=cells) if len(set(cells)) == len(set(column.cells)) else column


def _captions(lifted: list[Column], rows: int, width: int) -> Iterator[list[str]]:
    """The lines above each row. A name that spans rows gets a line to itself, once."""
    count = next((n for n, column in enumerate(lifted) if not column.left), len(lifted))
    names = [_caption(lifted[:count], row) for row in range(rows)]
    axes = [_caption(lifted[count:], row) for row in range(rows)]
    if len(set(names)) == rows or not any(names):
        names, axes = [f"{a} {b}".strip() for a, b in zip(names, axes, strict=True)], [""] * rows
    for row, (name, point) in enumerate(zip(names, axes, strict=True)):
        is_new = not row or name != names[row - 1]
        lines = _wrap(name, width) if name and is_new else []
        if point and (is_new or point != axes[row - 1]):
            lines += [f" {line}" for line in _wrap(point, width - 1)]
        yield lines


def _caption(lifted: list[Column], row: int) -> str:
    cells = ((column, column.cells[row]) for column in lifted)
    return " ".join(text if c.left else f"{c.header}={text}" for c, text in cells if text)


def _parts(labels: list[Column], figures: list[Column], width: int) -> Iterator[list[Column]]:
    part: list[Column] = []
    for column in figures:
        if part and _span(map(_needs_wrapped, [*labels, *part, column])) > width:
            yield [*labels, *part]
            part = []
        part.append(column)
    yield [*labels, *part]


def _draw(columns: list[Column], color: bool, width: int) -> list[list[str]]:
    """The lines of the head, and of each row."""
    widths = list(map(_needs, columns))
    least = list(map(_needs_wrapped, columns)) if _span(widths) > width else widths
    for number in sorted(range(len(widths)), key=lambda n: -widths[n]):
        widths[number] = max(least[number], widths[number] - max(_span(widths) - width, 0))
    widths[-1] -= max(_span(widths) - width, 0)  # only a lone text can be too long by now
    for number, column in enumerate(columns):
        if 0 < (more := _width(column.header) - widths[number]) <= width - _span(widths):
            widths[number] += more
    stacks = []  # for each column, the lines of each of its cells
    for column, own in zip(columns, widths, strict=True):
        tones = column.tones if color and column.tones else [None] * len(column.cells)
        cells = [
            [paint(_padded(line), tone) if line else "" for line in _wrap(text, own)]
            for text, tone in zip(column.cells, tones, strict=True)
        ]
        rule = ("-" if column.header else _KEPT_SPACE) * own
        stacks.append([[*_wrap(column.header, own), rule], *cells])
    table, heights = list[Sequence[str]](), []
    for number, row in enumerate(zip(*stacks, strict=True)):
        heights.append(height := max(map(len, row)))
        blanks = [[""] * (height - len(cell)) for cell in row]
        filled = (c + b if number else b + c for c, b in zip(row, blanks, strict=True))
        table += zip(*filled, strict=True)
    # The head goes in as rows, since tabulate would pad it, and room is short.
    sides = ["left" if column.left else "right" for column in columns]
    drawn = deps.require("tabulate").tabulate(
        table, tablefmt="plain", colalign=sides, disable_numparse=True
    )
    lines = iter(drawn.replace(_KEPT_SPACE, " ").split("\n"))
    return [[next(lines, "") for _ in range(height)] for height in heights]


def _padded(text: str) -> str:
    return text.rstrip(" ").ljust(len(text), _KEPT_SPACE)
