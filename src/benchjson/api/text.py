"""`benchjson.to_text` and `benchjson.to_records`."""

import importlib
from collections.abc import Callable, Iterable
from typing import Any, Literal

import msgspec

from benchjson.base_report import Report
from benchjson.errors import UsageError
from benchjson.render.table import Sheet, Style, csv_table, records

Format = Literal["markdown", "json", "csv", "html"]

# Report: its module in render/, and there the stem of STEM_markdown and STEM_sheet.
_RENDERERS = {
    "Comparison": ("compare_text", "comparison"),
    "Walltime": ("walltime_text", "walltime"),
    "WalltimeBy": ("walltime_text", "walltime_by"),
    "Run": ("result_text", "tables"),
    "Tables": ("result_text", "tables"),
    "Pivot": ("pivot_text", "pivot"),
    "StateList": ("plan_text", "list"),
    "History": ("history_text", "history"),
    "Suggestions": ("suggestion_text", "suggestions"),
    "Validation": ("validation_text", "validation"),
}


def to_text(
    report: Report, format: Format = "markdown", *, color: bool = False, split_axes: bool = False
) -> str:
    """A report as the commands print it. "html" is the fragment that a notebook shows."""
    markdown, sheet = _renderers(report)
    if format == "json":
        return msgspec.json.encode(getattr(report, "result", report)).decode() + "\n"
    if format == "csv":
        return csv_table(sheet(report))
    if format not in ("markdown", "html"):
        raise UsageError(f"format is {format!r}; choose markdown, json, csv or html")
    text = "\n".join(markdown(report, Style(color, split_axes)))
    if format == "html":
        from benchjson.render.notebook import markdown_as_html

        return markdown_as_html(text)
    return text


def to_records(report: Report) -> list[dict[str, Any]]:
    """The rows of a report's CSV, as dicts for `pandas.DataFrame` or `polars.DataFrame`."""
    return records(_renderers(report)[1](report))


def _renderers(report: Report) -> tuple[Callable[..., Iterable[str]], Callable[..., Sheet]]:
    """Imported late, so that a command loads only its own."""
    if not isinstance(report, Report):
        raise UsageError(f"a {type(report).__name__} is not a report")
    name, stem = _RENDERERS[type(report).__name__]
    module = importlib.import_module(f"benchjson.render.{name}")
    return getattr(module, f"{stem}_markdown"), getattr(module, f"{stem}_sheet")
