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
from benchjson.render.notebook import markdown_as_html

_MOST_WARNINGS = 10


def document(
    title: str, summary: Iterable[str], warnings: Sequence[str], data: dict[str, Any]
) -> str:
    """`summary` is blocks of Markdown. `data` is what page.js reads."""
    script, style = _asset("page.js"), _asset("page.css")
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    notes = "".join(f"- Note: {escape.markdown(text)}\n" for text in warnings[:_MOST_WARNINGS])
    parts = {
        "title": html.escape(escape.visible(title)),
        "summary": markdown_as_html("\n".join(filter(None, [*summary, notes]))),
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
        self._places: dict[str, int] = {}

    def __call__(self, text: str | None) -> int:
        return self._places.setdefault(text or "", len(self._places))

    def all(self) -> list[str]:
        return list(map(escape.visible, self._places))


def _asset(name: str) -> str:
    with open(os.path.join(os.path.dirname(__file__), name), encoding="utf-8") as file:
        return file.read()
