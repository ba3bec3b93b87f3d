"""`benchjson.to_text`."""

from typing import Literal

import msgspec

from benchjson.analysis.comparison import Comparison
from benchjson.analysis.tables import Run, StateList
from benchjson.analysis.walltime import Walltime, WalltimeBy, flatten
from benchjson.errors import UsageError
from benchjson.render import compare_text, plan_text, result_text, walltime_text

Format = Literal["markdown", "json", "csv"]


def to_text(
    report: Comparison | Walltime | WalltimeBy | Run | StateList,
    format: Format = "markdown",
    *,
    color: bool = False,
    split_axes: bool = False,
) -> str:
    """A report as the commands print it."""
    if format == "json":
        data = report.result if isinstance(report, Run) else report
        return msgspec.json.encode(data).decode() + "\n"
    if format not in ("markdown", "csv"):
        raise UsageError(f"format is {format!r}; choose markdown, json or csv")
    as_csv = format == "csv"
    match report:
        case Comparison() if as_csv:
            return compare_text.comparison_csv(report)
        case Comparison():
            return "\n".join(compare_text.comparison_markdown(report, color))
        case Walltime() if as_csv:
            return walltime_text.walltime_csv(flatten(report, "state"))
        case Walltime():
            return "\n".join(walltime_text.walltime_markdown(report, split_axes))
        case WalltimeBy() if as_csv:
            return walltime_text.walltime_csv(report)
        case WalltimeBy():
            return "\n".join(walltime_text.walltime_by_markdown(report, split_axes))
        case Run() if as_csv:
            return result_text.tables_csv(report.tables)
        case Run():
            return "\n".join(result_text.tables_markdown(report.tables))
        case StateList():
            return (plan_text.list_csv if as_csv else plan_text.list_markdown)(report)
    raise UsageError(f"a {type(report).__name__} is not a report")
