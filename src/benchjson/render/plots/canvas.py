"""Theme, pages and text, shared by every kind of plot."""

import heapq
import textwrap
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path

from benchjson.analysis.panels import chunks
from benchjson.render.escape import visible

# Okabe and Ito's palette, which stays distinct with every common form of colour blindness.
BLUE, ORANGE, GREEN, VERMILION = "#0072B2", "#E69F00", "#009E73", "#D55E00"
SKY, PURPLE, GREY = "#56B4E9", "#CC79A7", "#888888"
PALETTE = (BLUE, ORANGE, GREEN, VERMILION, SKY, PURPLE, GREY)
MARKERS = "osD^vPX"

_CHARACTERS_PER_INCH = 12


class Page(NamedTuple):
    """Drawn only on demand, so that memory follows one page."""

    size: tuple[float, float]  # inches
    draw: Callable[[Figure], None]
    has_margins: bool = False  # of its own; matplotlib's layout would double its time


def theme(dark: bool) -> dict[Any, Any]:
    ink, paper = ("#E6E6E6", "#121212") if dark else ("#1A1A1A", "white")
    inked = ("text.color", "axes.labelcolor", "axes.edgecolor", "xtick.color", "ytick.color")
    return {
        **dict.fromkeys(inked, ink),
        **dict.fromkeys(("figure.facecolor", "axes.facecolor", "savefig.facecolor"), paper),
        "text.parse_math": False,  # a name may hold dollar signs
        "text.usetex": False,
        "font.size": 9,
        "axes.titlesize": 9.5,
        "axes.grid": True,
        "axes.axisbelow": True,
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.formatter.useoffset": False,
        "grid.color": ink,
        "grid.alpha": 0.12,
        "legend.frameon": False,
        "legend.fontsize": 8.5,
        "savefig.dpi": 110,
        "svg.fonttype": "none",
    }


def grid_pages(
    panels: Sequence[Callable[[Axes], None]],
    shape: tuple[int, int],
    panel: tuple[float, float],
    caption: str = "",
) -> list[Page]:
    """Pages of at most `shape` (rows, columns) panels, each `panel` inches wide and high."""

    def page(chunk: Sequence[Callable[[Axes], None]]) -> Page:
        columns = min(shape[1], len(chunk))
        rows = -(-len(chunk) // columns)

        def draw(figure: Figure) -> None:
            for number, draw_panel in enumerate(chunk, 1):
                draw_panel(figure.add_subplot(rows, columns, number))
            if caption:
                figure.supxlabel(wrap(caption, panel[0] * columns - 0.4), fontsize=9)

        return Page((panel[0] * columns, panel[1] * rows), draw)

    return [page(chunk) for chunk in chunks(panels, shape[0] * shape[1])]


def add_axes(figure: Figure, left: float, top: float, width: float, height: float) -> Axes:
    """In inches from the top left."""
    across, down = figure.bbox.width / figure.dpi, figure.bbox.height / figure.dpi
    return figure.add_axes(
        (left / across, 1 - (top + height) / down, width / across, height / down)
    )


def add_title(figure: Figure, title: str) -> None:
    figure.suptitle(title, fontsize=10, y=1 - 0.08 * figure.dpi / figure.bbox.height)


def titled(page: Page, title: str) -> Page:
    """The page, made taller by the user's title."""
    width, height = page.size
    text = wrap(title, width * 0.72)
    extra = 0.12 + 0.22 * (text.count("\n") + 1)

    def draw(figure: Figure) -> None:
        body: Any = figure
        top: dict[str, Any] = {}
        if page.has_margins:
            body = figure.add_subfigure(figure.add_gridspec(2, 1, height_ratios=(extra, height))[1])
            top = {"y": 1 - 0.1 / (height + extra)}
        figure.suptitle(text, fontsize=12, fontweight="bold", **top)
        page.draw(body)

    return Page((width, height + extra), draw, page.has_margins)


def inches_wide(texts: Sequence[str], points: float) -> float:
    """Of the widest. Only the longest few are measured, and the margin covers the rest."""
    font = FontProperties(size=points)
    longest = heapq.nlargest(5, texts, key=len)
    widths = (text_to_path.get_text_width_height_descent(t, font, ismath=False)[0] for t in longest)
    return 1.08 * max(widths) / 72


def wrap(text: str, inches: float, lines: int = 3) -> str:
    """Users' text, broken and if need be shortened to fit a width."""
    width = int(inches * _CHARACTERS_PER_INCH)
    wrapped = textwrap.wrap(visible(text), width, break_on_hyphens=False)
    if len(wrapped) > lines:
        tail = visible(text)[-(width - 1) :]
        wrapped[lines - 1 :] = [f"…{tail}"]
    # matplotlib leaves labels that start with an underscore out of legends.
    return (" " if text.startswith("_") else "") + "\n".join(wrapped)


def shorten(text: str, most: int) -> str:
    text = visible(text)
    return text if len(text) <= most else f"{text[: most // 2]}…{text[-(most // 2 - 1) :]}"
