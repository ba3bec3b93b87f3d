"""`benchjson.to_text`."""

from typing import Literal

import msgspec

from benchjson.analysis.comparison import Comparison
from benchjson.analysis.walltime import Walltime, WalltimeBy, flatten
from benchjson.errors import UsageError
from benchjson.render import compare_text, walltime_text

Format = Literal["markdown", "json", "csv"]


def to_text(
    report: Comparison | Walltime | WalltimeBy,
    format: Format = "markdown",
    *,
    color: bool = False,
    split_axes: bool = False,
) -> str:
    """A report as the commands print it."""
    if format == "json":
        return msgspec.json.encode(report).decode() + "\n"
    if format == "csv":
        if isinstance(report, Comparison):
            return compare_text.comparison_csv(report)
        flat = flatten(report, "state") if isinstance(report, Walltime) else report
        return walltime_text.walltime_csv(flat)
    if format != "markdown":
        raise UsageError(f"format is {format!r}; choose markdown, json or csv")
    if isinstance(report, Comparison):
        return "\n".join(compare_text.comparison_markdown(report, color))
    if isinstance(report, Walltime):
        return "\n".join(walltime_text.walltime_markdown(report, split_axes))
    return "\n".join(walltime_text.walltime_by_markdown(report, split_axes))
