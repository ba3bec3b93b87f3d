"""The back ends for papers and manuals: fragments of LaTeX and of reStructuredText."""

from collections.abc import Callable, Iterable, Iterator

from benchjson import deps
from benchjson.render import escape
from benchjson.render.document import Block, Bullets, Fold, Grid, Heading, Line, Paragraph, spans

_SECTIONS = ("section", "subsection", "subsubsection")


def latex_pieces(blocks: Iterable[Block]) -> Iterator[str]:
    """It needs no package."""
    for number, block in enumerate(_unfolded(blocks)):
        if isinstance(block, Grid):
            text = _table(block, "latex_raw", escape.latex)
        elif isinstance(block, Heading):
            text = f"\\{_SECTIONS[block.level - 1]}*{{{escape.latex(block.text)}}}"
        elif isinstance(block, Bullets):
            items = "".join(f"\\item {escape.latex(_plain(item))}\n" for item in block.items)
            text = f"\\begin{{itemize}}\n{items}\\end{{itemize}}"
        else:
            text = escape.latex(block.text)
        yield f"\n{text}\n" if number else f"{text}\n"


def rst_pieces(blocks: Iterable[Block]) -> Iterator[str]:
    """Headings are rubrics, which fit at any depth of the document that includes them."""
    for number, block in enumerate(_unfolded(blocks)):
        if isinstance(block, Grid):
            text = _table(block, "rst", escape.rst)
        elif isinstance(block, Heading):
            text = f".. rubric:: {escape.rst(block.text)}"
        elif isinstance(block, Bullets):
            text = "\n".join(f"- {escape.rst(_plain(item))}" for item in block.items)
        else:
            text = escape.rst(block.text)
        yield f"\n{text}\n" if number else f"{text}\n"


def _unfolded(blocks: Iterable[Block]) -> Iterator[Heading | Paragraph | Bullets | Grid]:
    for block in blocks:
        if isinstance(block, Fold):
            yield Paragraph(block.title)
            yield from _unfolded(block.blocks)
        else:
            yield block


def _plain(line: Line) -> str:
    return "".join(span.text for span in spans(line))


def _table(grid: Grid, form: str, escaped: Callable[[str], str]) -> str:
    rows = list(zip(*(map(escaped, column.cells) for column in grid.columns), strict=True))
    text: str = deps.require("tabulate").tabulate(
        rows or [("",) * len(grid.columns)],
        [escaped(column.header) for column in grid.columns],
        form,
        colalign=["left" if column.left else "right" for column in grid.columns],
        disable_numparse=True,
    )
    return text
