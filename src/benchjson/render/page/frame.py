"""The frame that both kinds of page share."""

import base64
import hashlib
import html
import os
import re
from collections.abc import Iterable, Sequence
from typing import Any

import msgspec

from benchjson.render import escape
from benchjson.render.document import Block, Bullets
from benchjson.render.html import html_text

_MOST_WARNINGS = 10


def page(
    title: str, summary: Iterable[Block], warnings: Sequence[str], data: dict[str, Any]
) -> str:
    """`data` is what page.js reads."""
    script, style = _asset("page.js"), _asset("page.css")
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    notes = [f"Note: {text}" for text in warnings[:_MOST_WARNINGS]]
    parts = {
        "title": html.escape(escape.visible(title)),
        "summary": html_text([*summary, Bullets(notes)] if notes else summary),
        # Without a "<", no name can close the element that holds it.
        "data": msgspec.json.encode(data).decode().replace("<", "\\u003c"),
        "digest": digest,
        "script": script,
        "style": style,
    }
    return re.sub(r"\{\{(\w+)\}\}", lambda field: parts[field[1]], _asset("page.html"))


class Words:
    """Texts that many rows repeat are stored once."""

    def __init__(self) -> None:
        self._indices: dict[str, int] = {}

    def __call__(self, text: str | None) -> int:
        return self._indices.setdefault(text or "", len(self._indices))

    def all(self) -> list[str]:
        return list(map(escape.visible, self._indices))


def _asset(name: str) -> str:
    with open(os.path.join(os.path.dirname(__file__), name), encoding="utf-8") as file:
        return file.read()


def rounded(number: float | None) -> float | None:
    return None if number is None else float(f"{number:.5g}")
