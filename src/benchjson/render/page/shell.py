"""What every page has: the file around the data, and the tables that its rows share."""

import base64
import hashlib
import html
import os
import re
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import msgspec

from benchjson.render import escape, units
from benchjson.render.document import Block, Bullets, Fold, Grid
from benchjson.render.html import html_text
from benchjson.results.view import Axes

_MOST_OPEN_WARNINGS = 3


class Opens(NamedTuple):
    """A table of the summary, and for each of its lines the row whose chart it opens."""

    table: Grid
    rows: Sequence[int]


class Shared:
    """Texts and axis values that many rows repeat are stored once."""

    def __init__(self) -> None:
        self._words: dict[str, int] = {}
        self._values: dict[tuple[str, Any, bool], int] = {}

    def word(self, text: str | None) -> int:
        return self._words.setdefault(text or "", len(self._words))

    def point(self, axes: Axes, pow2_axes: Sequence[str]) -> list[int]:
        known = self._values
        return [
            known.setdefault((*item, item[0] in pow2_axes), len(known)) for item in axes.items()
        ]

    def data(self) -> dict[str, Any]:
        # Values go as text, since JavaScript would round a 64-bit integer.
        values = [
            [escape.visible(t) for t in (name, str(value), units.axis_labels([value], pow2)[value])]
            for name, value, pow2 in self._values
        ]
        return {"words": list(map(escape.visible, self._words)), "values": values}


def page(
    title: str, summary: Iterable[Block | Opens], warnings: Sequence[str], data: dict[str, Any]
) -> str:
    """`data` is what the scripts read."""
    scripts = ("common", "chart", data["kind"], "query", "address", "page")
    script = "".join(_asset(f"{name}.js") for name in scripts)
    parts = {
        "title": html.escape(escape.visible(title)),
        "summary": "".join(map(_summary_html, [*summary, *_notes(warnings)])),
        # Without a "<", no name can close the element that holds it.
        "data": msgspec.json.encode(data).decode().replace("<", "\\u003c"),
        "digest": base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        "script": script,
        "style": _asset("page.css"),
    }
    return re.sub(r"\{\{(\w+)\}\}", lambda field: parts[field[1]], _asset("page.html"))


def _notes(warnings: Sequence[str]) -> list[Block]:
    if len(warnings) > _MOST_OPEN_WARNINGS:
        return [Fold(units.counted(len(warnings), "note"), [Bullets(warnings)])]
    return [Bullets([f"Note: {text}" for text in warnings])] if warnings else []


def _summary_html(part: Block | Opens) -> str:
    if isinstance(part, Opens):
        rows = " ".join(map(str, part.rows))
        return f'<div data-opens="{rows}">{html_text([part.table], color=True)}</div>'
    return html_text([part])


def _asset(name: str) -> str:
    with open(os.path.join(os.path.dirname(__file__), name), encoding="utf-8") as file:
        return file.read()


def rounded(number: float | None) -> float | None:
    return None if number is None else float(f"{number:.5g}")
