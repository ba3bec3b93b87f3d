"""The HTML back end: a fragment for a notebook, or for the top of a page."""

import html
from collections.abc import Iterable, Sequence

from benchjson.render import escape
from benchjson.render.document import Block, Bullets, Column, Fold, Grid, Heading, Line, spans

MOST_LINES = 2000  # a notebook stores all that it shows

_STYLES = {
    **dict.fromkeys(("SLOW", "FAILED"), "color:#d7301f"),
    "FAST": "color:#1a9641",
    "SAME": "color:#2b7bd6",
    "best": "color:#1a9641;font-weight:bold",
    "good": "color:#2b7bd6;font-weight:bold",
    "bad": "color:#d9705f",
    "worst": "color:#d7301f;font-weight:bold",
}


def html_text(blocks: Iterable[Block], color: bool = False) -> str:
    parts, room = [], MOST_LINES
    for block in blocks:
        if isinstance(block, Grid):
            lines = len(block.columns[0].cells) + 1
            parts.append(_table(block.columns, room, color))
        elif isinstance(block, Fold):
            title, inner = _span(block.title, None, color), html_text(block.blocks, color)
            lines = inner.count("<tr>") + 1
            parts.append(f"<details><summary>{title}</summary>{inner}</details>")
        elif isinstance(block, Bullets):
            lines, items = len(block.items), block.items[:room]
            parts.append(f"<ul>{''.join(f'<li>{_line(item, color)}</li>' for item in items)}</ul>")
        else:
            lines, tag = 1, f"h{block.level + 2}" if isinstance(block, Heading) else "p"
            parts.append(f"<{tag}>{_span(block.text, None, color)}</{tag}>")
        if (room := room - lines) < 0:
            parts.append("<p>There is more; see to_records() or benchjson.to_text().</p>")
            break
    # The classes keep MathJax from reading a name's dollar signs as a formula.
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


def _table(columns: Sequence[Column], most_rows: int, color: bool) -> str:
    def cell(tag: str, column: Column, text: str, tone: str | None = None) -> str:
        side = "left" if column.left else "right"
        return f'<{tag} style="text-align:{side}">{_span(text.strip(), tone, color)}</{tag}>'

    head = "".join(cell("th", column, column.header) for column in columns)
    rows = (
        "".join(cell("td", c, c.cells[row], c.tones[row] if c.tones else None) for c in columns)
        for row in range(min(len(columns[0].cells), most_rows))
    )
    body = "".join(f"<tr>{row}</tr>" for row in rows)
    return f"<table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>"


def _line(line: Line, color: bool) -> str:
    return "".join(_span(*span, color) for span in spans(line))


def _span(text: str, tone: str | None, color: bool) -> str:
    text = html.escape(escape.visible(text))
    if tone == "code" and text:
        return f"<code>{text}</code>"
    return f'<span style="{_STYLES[tone]}">{text}</span>' if color and tone in _STYLES else text
