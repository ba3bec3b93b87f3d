"""The Markdown back end. Tables are padded here, since tabulate would double a report's time."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache

from benchjson import deps
from benchjson.render import escape
from benchjson.render.document import Block, Bullets, Column, Fold, Grid, Heading, Line, spans

# In the colours that users of nvbench and of torch.utils.benchmark know: colorama's names.
_COLORS = {
    "FAST": ("GREEN", None),
    "SLOW": ("RED", None),
    "FAILED": ("RED", None),
    "SAME": ("BLUE", None),
    "UNSURE": ("YELLOW", None),
    "ADDED": ("CYAN", None),
    "REMOVED": ("MAGENTA", None),
    "best": ("LIGHTGREEN_EX", "BRIGHT"),
    "good": ("BLUE", "BRIGHT"),
    "bad": ("LIGHTRED_EX", "DIM"),
    "worst": ("RED", "BRIGHT"),
    "heading": ("RESET", "BRIGHT"),
}


def markdown_pieces(blocks: Iterable[Block], color: bool) -> Iterator[str]:
    """Each block, with a blank line between."""
    for number, block in enumerate(blocks):
        if isinstance(block, Grid):
            text = _table(block.columns, color)
        elif isinstance(block, Fold):
            import html

            title = html.escape(escape.visible(block.title), quote=False)
            inner = "".join(markdown_pieces(block.blocks, color))
            text = f"<details><summary>{title}</summary>\n\n{inner}\n</details>\n"
        elif isinstance(block, Heading):
            text = f"{'#' * block.level} {escape.markdown(block.text)}\n"
        elif isinstance(block, Bullets):
            text = "".join(f"- {_line(item, color)}\n" for item in block.items)
        else:
            text = f"{escape.markdown(block.text)}\n"
        yield f"\n{text}" if number else text


def paint(text: str, tone: str | None) -> str:
    """For a terminal."""
    start, end = _escape_codes(tone)
    return f"{start}{text}{end}"


@cache
def _escape_codes(tone: str | None) -> tuple[str, str]:
    if tone not in _COLORS:
        return "", ""
    colorama, (color, weight) = deps.require("colorama"), _COLORS[tone]
    start = getattr(colorama.Fore, color) + (getattr(colorama.Style, weight) if weight else "")
    return start, colorama.Style.RESET_ALL


def _line(line: Line, color: bool) -> str:
    return "".join(paint(_escaped(*span), span.tone if color else None) for span in spans(line))


def _escaped(text: str, tone: str | None) -> str:
    return escape.code(text) if tone == "code" else escape.markdown(text)


def _table(columns: Sequence[Column], color: bool) -> str:
    padded, rules = [], []
    for column in columns:
        texts, tones = [column.header, *column.cells], column.tones and [None, *column.tones]
        joined = " ".join(texts)  # what needs care is far quicker to rule out for all at once
        if tones and "code" in tones:
            texts = list(map(_escaped, texts, tones))
        elif escape.may_need_markdown(joined):
            texts = list(map(escape.markdown, texts))
        justify = str.ljust if column.left else str.rjust
        if joined.isascii():
            width = max(map(len, texts))
            texts = [justify(text, width) for text in texts]
        else:
            measure = deps.require("wcwidth").wcswidth
            widths = {text: max(measure(text), 0) for text in set(texts)}
            width = max(widths.values())
            texts = [justify(text, width + len(text) - widths[text]) for text in texts]
        padded.append(list(map(paint, texts, tones)) if color and tones else texts)
        rules.append("-" * (width + 2) if column.left else "-" * (width + 1) + ":")
    head, *lines = map(" | ".join, zip(*padded, strict=True))
    body = "| " + " |\n| ".join(lines) + " |\n" if lines else ""
    return f"| {head} |\n|{'|'.join(rules)}|\n{body}"
